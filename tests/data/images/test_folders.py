import os
import pickle
import shutil
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tepal.data import ReadOptions, load, load_like, read_unlabelled
from tepal.errors import TepalError


def contents(dataset):
    """Each image's level, which is its place in `write_images`, with its class."""
    levels = dataset.examples.pixels[:, 0, 0, 0].tolist()
    return dict(zip(levels, (dataset.classes[label] for label in dataset.labels), strict=True))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("wrapper", ["", "pets/", "download/pets/"])
def test_folders_name_the_classes(write_images, tmp_path, wrapper, zipped):
    names = "cat/a.png", "cat/more/b.PNG", "고양이 2/c.bmp"
    root = write_images(*(wrapper + name for name in names))
    dataset = load(shutil.make_archive(tmp_path / "set", "zip", root) if zipped else root)
    assert contents(dataset) == {0: "cat", 1: "cat", 2: "고양이 2"}
    assert dataset.examples.pixels.shape == (3, 10, 12, 1)
    assert dataset.test is None


def test_numbered_classes_are_in_numeric_order(write_images):
    assert load(write_images("10/a.png", "2/a.png", "1/a.png")).classes == ("1", "2", "10")


def test_strays_are_passed_over(write_images):
    hidden = "a/._x.png", "__MACOSX/a/x.png", ".ipynb_checkpoints/x.png"
    root = write_images("a/x.png", "b/x.png", "preview.png", *hidden)
    for name in "Thumbs.db", "notes.txt":
        (root / "a" / name).write_bytes(b"\0")
    (root / "empty").mkdir()
    dataset = load(root)
    assert contents(dataset) == {0: "a", 1: "b"}
    assert ": a/notes.txt, preview.png" in " ".join(dataset.notes)


def test_an_unreadable_image_is_left_out_of_training_but_stops_prediction(write_images):
    root = write_images("a/1.png", "a/2.png", "b/3.png")
    (root / "a" / "1.png").write_bytes(b"")
    dataset = load(root)
    assert contents(dataset) == {1: "a", 2: "b"}
    assert list(dataset.examples.names) == ["a/2.png", "b/3.png"]
    assert "a/1.png" in dataset.warnings[0]
    with pytest.raises(TepalError, match=r"1\.png"):
        list(read_unlabelled(root, (10, 12, 1)))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "test"),
        ("Training", "valid"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("trainingSet", "TESTImages"),
        ("train2017", "val2017"),
        ("TRAINset", "TESTset"),
        ("trainval", "test"),
    ],
)
def test_a_set_keeps_its_own_test_part(write_images, train, test):
    root = write_images(f"{train}/a/x.png", f"{train}/b/x.png", f"{test}/b/x.png")
    dataset = load(root)
    assert contents(dataset) == {0: "a", 1: "b"}
    assert contents(dataset.test) == {2: "b"}
    assert contents(load_like(root, (10, 12, 1), dataset.classes)) == {2: "b"}


def test_validation_images_join_training_when_there_is_a_test_part(write_images):
    dataset = load(write_images("train/a/x.png", "train/b/x.png", "val/a/x.png", "test/b/x.png"))
    assert contents(dataset) == {0: "a", 1: "b", 2: "a"}
    assert contents(dataset.test) == {3: "b"}


def test_each_class_may_hold_its_own_parts(write_images):
    dataset = load(write_images("a/train/x.png", "a/test/x.png", "b/train/x.png", "b/test/x.png"))
    assert contents(dataset) == {0: "a", 2: "b"}
    assert contents(dataset.test) == {1: "a", 3: "b"}


@pytest.mark.parametrize("folder", ["test", "test/unknown", "test/test"])
def test_a_test_folder_without_classes_is_passed_over(write_images, folder):
    dataset = load(write_images("train/a/x.png", "train/b/x.png", f"{folder}/x.png"))
    assert f"{folder}/x.png" in dataset.notes[-1]
    assert contents(dataset) == {0: "a", 1: "b"}
    assert dataset.test is None


@pytest.mark.parametrize("inner", ["", "2024/"])
def test_train_can_be_a_class(write_images, inner):
    root = write_images(f"bus/{inner}x.png", f"train/{inner}x.png")
    assert contents(load(root)) == {0: "bus", 1: "train"}


def test_classes_divided_without_a_train_part_are_read_whole(write_images):
    root = write_images("a/dev1/x.png", "a/test1/x.png", "b/dev1/x.png", "b/test1/x.png")
    assert contents(load(root)) == {0: "a", 1: "a", 2: "b", 3: "b"}


def test_one_class_can_be_scored_but_not_trained_on(write_images):
    root = write_images("b/x.png", "b/y.png")
    assert load_like(root, (10, 12, 1), ("a", "b")).labels.tolist() == [1, 1]
    with pytest.raises(TepalError, match="only one class"):
        load(root)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["x.png", "y.png"], "folder per class"),
        (["train/a/x.png", "train/b/x.png", "test/a/x.png", "test/c/x.png"], "never saw: .?c"),
        (
            [f"{name}/{year}/x.png" for name in ("BulletTrain", "Bus") for year in (2023, 2024)],
            "whether 'BulletTrain' is the training part, or a class like .?Bus",
        ),
        (
            [f"fold{n}/{part}/{c}/x.png" for n in "12" for part in ("train", "test") for c in "ab"],
            "whether the classes are .?fold1.*fold2.? or .?a",
        ),
    ],
)
def test_a_layout_that_cannot_be_trained_on_is_explained(write_images, names, message):
    with pytest.raises(TepalError, match=message):
        load(write_images(*names))


@pytest.mark.parametrize(
    ("size", "asked", "expected"),
    [((96, 80), None, (80, 96)), ((400, 300), None, (48, 64)), ((9, 9), (20, 30), (20, 30))],
)
def test_the_working_size(write_images, size, asked, expected):
    root = write_images("a/x.png", "b/x.png", size=size)
    assert load(root, ReadOptions(image_size=asked)).examples.layout == (*expected, 1)


@pytest.mark.parametrize("asked", [0, -3, 100_000, 2.5, (8, 8, 3)])
def test_an_impossible_working_size_is_refused(write_images, asked):
    with pytest.raises(TepalError, match="--image-size"):
        load(write_images("a/x.png", "b/x.png"), ReadOptions(image_size=asked))


def test_mixed_sizes_and_colours_share_one_array_in_order(write_images):
    root = write_images(*(f"{'ab'[n % 2]}/{n}.png" for n in range(40)))
    Image.new("RGB", (300, 100), (40, 0, 200)).save(root / "b" / "99.png")
    dataset = load(root)
    assert dataset.examples.layout == (10, 12, 3)
    assert contents(dataset) == {n: "ab"[n % 2] for n in range(40)} | {40: "b"}


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("utf-8", ("狗", "猫")),
        ("cp949", ("강아지", "고양이")),
        ("cp932", ("いぬ", "ねこ")),
        ("cp850", ("niño", "pájaro")),
    ],
)
def test_zip_names_in_an_unstated_encoding(write_images, tmp_path, encoding, classes):
    spelled = [name.encode(encoding) for name in classes]
    stand_ins = [letter * len(name) for letter, name in zip("qz", spelled, strict=True)]
    root = write_images(*(f"{name}/x.png" for name in stand_ins))
    shutil.make_archive(tmp_path / "set", "zip", root)
    content = (tmp_path / "set.zip").read_bytes()
    for stand_in, name in zip(stand_ins, spelled, strict=True):
        content = content.replace(stand_in.encode(), name)
    (tmp_path / "set.zip").write_bytes(content)
    assert load(tmp_path / "set.zip").classes == classes


def test_a_zip_that_unpacks_past_the_limit_is_refused_from_its_index(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name in "a/x.png", "b/x.png":
            archive.writestr(name, b"")
            archive.getinfo(name).file_size = 10 * 2**30
    with pytest.raises(TepalError, match=r"20\.0 GiB; the limit is 16 GiB"):
        load(tmp_path / "set.zip")


def test_a_zip_cut_short_is_named(write_images, tmp_path):
    shutil.make_archive(tmp_path / "set", "zip", write_images("a/x.png", "b/x.png"))
    (tmp_path / "cut.zip").write_bytes((tmp_path / "set.zip").read_bytes()[:-30])
    with pytest.raises(TepalError, match=r"Cannot read .*cut\.zip"):
        load(tmp_path / "cut.zip")


def test_a_zipped_set_can_be_sent_to_another_process(write_images, tmp_path):
    dataset = load(shutil.make_archive(tmp_path / "set", "zip", write_images("a/x.png", "b/x.png")))
    copy = pickle.loads(pickle.dumps(dataset))
    with copy.examples.original(1).open() as stream:
        assert Image.open(stream).getpixel((0, 0)) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_linked_folders_are_followed_but_not_in_circles(write_images, tmp_path):
    root = write_images("a/x.png", "b/x.png")
    (root / "b").rename(tmp_path / "elsewhere")
    (root / "b").symlink_to(tmp_path / "elsewhere")
    (root / "a" / "up").symlink_to(root)
    assert list(load(root).examples.names) == ["a/x.png", "b/x.png"]


@pytest.mark.parametrize("pattern", [r"u\d+", r"\.(u\d+)\.\d"])
def test_a_pattern_groups_files_across_classes(write_images, pattern):
    root = write_images("u9/a.u01.1.png", "u9/a.u02.2.png", "v/b.u01.3.png")
    first, second, third = load(root, ReadOptions(group=pattern)).groups
    assert first == third != second


@pytest.mark.parametrize(
    ("pattern", "message"), [("*.png", "regular expression"), (r"u\d", r"nothing in b/y\.png")]
)
def test_a_pattern_that_does_not_fit_is_refused(write_images, pattern, message):
    with pytest.raises(TepalError, match=message):
        load(write_images("a/u1.png", "b/y.png"), ReadOptions(group=pattern))


def test_a_table_of_paths_is_read_beside_the_table(write_images):
    root = write_images("img/1.png", "img/2.png")
    (root / "labels.csv").write_text("file,label\nimg/2.png,b\nimg\\1.png,a\n")
    assert contents(load(root / "labels.csv")) == {1: "b", 0: "a"}


def test_a_frame_s_columns_of_paths_and_labels(write_images):
    root = write_images("1.png", "2.png")
    frame = pd.DataFrame({"path": [str(root / "2.png"), str(root / "1.png")], "pet": ["b", "a"]})
    assert contents(load((frame["path"], frame["pet"]))) == {1: "b", 0: "a"}


def test_names_are_composed_and_can_be_written_as_utf8(write_images):
    try:
        root = write_images("cafe\u0301/x.png", "th\udce9/x.png")
    except OSError:
        pytest.skip("needs a file system that takes any bytes in a name")
    assert load(root).classes == ("caf\u00e9", "th\\xe9")


def test_prediction_takes_any_mix_of_sources_in_order(write_images):
    root = write_images("one.png", "more/2.png", "more/10.png", "bytes.png")
    sources = [
        root / "one.png",
        str(root / "more"),
        (root / "bytes.png").read_bytes(),
        Image.new("L", (5, 5), 4),
        np.full((30, 20, 3), 5, np.uint8),
    ]
    [images] = read_unlabelled(sources, (10, 12, 1))
    assert images.pixels[:, 0, 0, 0].tolist() == [0, 1, 2, 3, 4, 5]
    assert images.names[2] == str(root / "more" / "10.png")


def test_prediction_reads_a_large_folder_in_chunks(write_images):
    root = write_images(*(f"{n}.png" for n in range(50)))
    chunks = [images.pixels[:, 0, 0, 0] for images in read_unlabelled(root, (512, 512, 3))]
    assert len(chunks) > 1
    assert np.concatenate(chunks).tolist() == list(range(50))


def test_the_shapes_archive(shared_data):
    dataset = load(shared_data / "shapes.zip", ReadOptions(group=r"u\d+"))
    assert dataset.examples.pixels.shape == (1863, 70, 70, 1)
    assert len(dataset.classes) == len(set(dataset.groups)) == 4


@pytest.mark.parametrize("python", [sys.executable, "no such program"], ids=["found", "missing"])
def test_thousands_of_files_keep_their_order_across_processes(
    write_images, tmp_path, monkeypatch, python
):
    monkeypatch.setenv("TEPAL_THREADS", "3")
    monkeypatch.setattr(sys, "executable", python)
    pngs = [path.read_bytes() for path in sorted(write_images("0.png", "1.png", "2.png").iterdir())]
    odd = {1500: b"", 1501: pngs[1] + bytes(20_000)}
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for n in range(2200):
            archive.writestr(f"{n // 1100}/{n}.png", odd.get(n, pngs[n % 3]))
    dataset = load(tmp_path / "many.zip")
    assert dataset.examples.pixels[:, 0, 0, 0].tolist() == [n % 3 for n in range(2200) if n != 1500]
    assert "1/1500.png" in dataset.warnings[0]


def test_a_copy_of_the_set_inside_itself_is_no_class(tmp_path):
    for folder in ("rose", "tulip", "flowers/rose", "flowers/tulip"):
        (tmp_path / folder).mkdir(parents=True)
        Image.new("L", (8, 8)).save(tmp_path / folder / "1.png")
    dataset = load(tmp_path)
    assert (dataset.classes, len(dataset)) == (("rose", "tulip"), 2)
    assert "flowers/rose/1.png" in dataset.notes[-1]
