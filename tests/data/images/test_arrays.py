import tracemalloc
import zipfile

import numpy as np
import pytest
from PIL import Image

from tepal.data import Images, ReadOptions, fit_preprocessing, load, read_unlabelled
from tepal.errors import TepalError

LABELS = np.arange(12) % 3


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x[..., None],
        lambda x: x[:, None],
        lambda x: x / 255,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int64),
        lambda x: x.astype(np.uint16) * 257,
        np.asfortranarray,
        list,
        lambda x: [Image.fromarray(image) for image in x],
    ],
)
def test_every_usual_form_of_array_gives_the_same_images(noise, form):
    images = load((form(noise), LABELS)).examples
    np.testing.assert_array_equal(images.pixels[..., 0], noise)
    np.testing.assert_array_equal(images.fingerprints(), Images(noise[..., None]).fingerprints())


@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_ones_and_zeros_are_white_and_black(noise, dtype):
    pixels = load(((noise > 128).astype(dtype), LABELS)).examples.pixels
    np.testing.assert_array_equal(pixels[..., 0], np.where(noise > 128, 255, 0))


@pytest.mark.parametrize(
    "labels", [LABELS.tolist(), LABELS[:, None], np.eye(3)[LABELS], LABELS * 1.0]
)
def test_labels_in_a_list_a_column_or_one_hot(noise, labels):
    dataset = load((noise, labels))
    assert dataset.classes == ("0", "1", "2")
    assert not dataset.text_labels
    assert dataset.labels.tolist() == LABELS.tolist()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: (x / 127.5 - 1, LABELS), "standardising"),
        (lambda x: (np.where(x == x.max(), np.nan, x), LABELS), "NaN"),
        (lambda x: (x, LABELS[:-1]), "one label for each of 12 images"),
        (lambda x: (x[:0], LABELS[:0]), "no images"),
        (lambda x: (x.reshape(12, 2, 5, 14), LABELS), "up to 4 channels"),
        (lambda x: x, "no labels"),
    ],
)
def test_bad_arrays_are_explained(noise, spoil, message):
    with pytest.raises(TepalError, match=message):
        load(spoil(noise))


@pytest.mark.parametrize(
    ("form", "count"),
    [
        (lambda x: x[0], 1),
        (lambda x: x[0].tolist(), 1),
        (lambda x: x[0, ..., None], 1),
        (lambda x: np.stack([x[0]] * 3, axis=2), 1),
        (lambda x: x[0].ravel(), 1),
        (lambda x: x.reshape(12, -1), 12),
        (lambda x: (x[0], x[1]), 2),
        (lambda x: list(map(memoryview, np.stack([x] * 3, axis=1))), 12),  # As PyTorch's tensors.
        (lambda x: x, 12),
    ],
)
def test_prediction_tells_one_image_from_a_batch(noise, form, count):
    [images] = read_unlabelled(form(noise), (10, 14, 1))
    np.testing.assert_array_equal(images.pixels[..., 0], noise[:count])


@pytest.mark.parametrize("source", [np.ones((150, 4)), [], None, 7, [[1, 2], [3]]])
def test_prediction_refuses_what_is_no_image(source):
    with pytest.raises(TepalError):
        list(read_unlabelled(source, (28, 28, 1)))


def test_labels_given_as_text_stay_text(noise):
    assert load((noise, LABELS.astype(str))).text_labels


def test_arrays_are_resized_on_request(noise):
    pixels = load((noise, LABELS), ReadOptions(image_size=(5, 7))).examples.pixels
    expected = Image.fromarray(noise[3]).resize((7, 5), Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(pixels[3, ..., 0], expected)


@pytest.mark.parametrize(
    "names",
    [
        ("x_train", "y_train", "x_test", "y_test"),
        ("train_images", "train_labels", "test_images", "test_labels"),
        ("Xtrain", "Ytrain", "Xval", "Yval"),
    ],
)
@pytest.mark.parametrize("packed", [True, False])
def test_numpy_files_with_a_test_part(noise, tmp_path, names, packed):
    arrays = dict(zip(names, (noise[:8], LABELS[:8], noise[8:], LABELS[8:]), strict=True))
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    dataset = load(tmp_path / "set.npz" if packed else tmp_path)
    np.testing.assert_array_equal(dataset.examples.pixels[..., 0], noise[:8])
    np.testing.assert_array_equal(dataset.test.examples.pixels[..., 0], noise[8:])
    assert dataset.test.labels.tolist() == LABELS[8:].tolist()


def test_an_npy_file_finds_its_labels_beside_it(noise, tmp_path):
    np.save(tmp_path / "images.npy", noise)
    np.save(tmp_path / "labels.npy", LABELS)
    assert load(tmp_path / "images.npy").labels.tolist() == LABELS.tolist()


def test_a_train_and_a_test_pair_as_keras_gives_them(noise):
    dataset = load(((noise[:8], LABELS[:8]), (noise[8:], LABELS[8:])))
    assert (len(dataset), dataset.test.labels.tolist()) == (8, LABELS[8:].tolist())


def test_an_unnamed_pair_in_an_npz(noise, tmp_path):
    np.savez(tmp_path / "set.npz", LABELS, noise)
    assert load(tmp_path / "set.npz").labels.tolist() == LABELS.tolist()


def test_pickles_in_an_npz_are_not_run(noise, tmp_path):
    np.savez(tmp_path / "set.npz", x=noise, y=LABELS.astype(object))
    with pytest.raises(TepalError, match="Object arrays"):
        load(tmp_path / "set.npz")


@pytest.mark.parametrize(("count", "message"), [(10**6, "shorter than"), (10**12, "the limit is")])
def test_an_npz_header_is_checked_before_allocating(tmp_path, count, message):
    np.savez(tmp_path / "set.npz", y=LABELS)
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, 28, 28)}
    with zipfile.ZipFile(tmp_path / "set.npz", "a") as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(TepalError, match=message):
        load(tmp_path / "set.npz")


@pytest.mark.parametrize("count", [-5, 10**6, 10**30])
def test_an_npy_header_that_the_file_cannot_fill_is_refused(tmp_path, count):
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, 28, 28)}
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(TepalError, match=r"Cannot read .*x\.npy"):
        list(read_unlabelled(tmp_path / "x.npy", (28, 28, 1)))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_an_npy_file_stays_on_disk_through_splitting_and_fitting(tmp_path, dtype):
    x = np.zeros((8000, 48, 48), dtype)
    x[:, 20:28, 10:38] = 128 + np.arange(8000)[:, None, None] % 100
    for part, rows in {"train": slice(7000), "val": slice(7000, None), "test": slice(2)}.items():
        np.save(tmp_path / f"x_{part}.npy", x[rows])
        np.save(tmp_path / f"y_{part}.npy", np.arange(8000)[rows] % 2)
    tracemalloc.start()
    part = load(tmp_path).take(np.arange(1, 8000))
    fit_preprocessing(part.examples, labels=part.labels)
    part.examples.fingerprints()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.size / 2
    np.testing.assert_array_equal(part.examples.pixels[..., 0], x[1:])


def test_prediction_converts_a_chunk_at_a_time_by_the_whole_array_s_range():
    x = np.ones((64, 1024, 1024), np.uint16)
    x[-1] = 200
    tracemalloc.start()
    levels = [images.pixels[:, 0, 0, 0].tolist() for images in read_unlabelled(x, (8, 8, 1))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.size
    assert np.concatenate(levels).tolist() == [1] * 63 + [200]


@pytest.mark.parametrize("shape", [(4, 4, 1), (3, 3, 3)])
def test_fingerprints_are_equal_only_for_equal_images(shape):
    one_pixel_each = np.eye(np.prod(shape), dtype=np.uint8).reshape(-1, *shape)
    pixels = np.concatenate([one_pixel_each * level for level in (1, 2, 128, 128)])
    prints = Images(pixels).fingerprints().reshape(4, -1)
    assert len(np.unique(prints)) == prints[:3].size
    np.testing.assert_array_equal(prints[2], prints[3])


def test_kaggle_s_rows_of_pixels(shared_data):
    path = shared_data / "as-saved" / "kaggle_mnist_validationsample.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    dataset = load(path)
    np.testing.assert_array_equal(dataset.examples.pixels, rows[:, 1:].reshape(500, 28, 28, 1))
    np.testing.assert_array_equal(dataset.labels, rows[:, 0])
