import gzip
import random
import struct
import tracemalloc

import numpy as np
import pytest

from tepal.data import load, read_unlabelled
from tepal.data.images.idx import read_idx
from tepal.data.images.listing import File
from tepal.errors import TepalError

LABELS = np.arange(12, dtype=np.uint8) % 3


@pytest.mark.parametrize(
    "spelling",
    [
        "{}-idx{}-ubyte.gz",
        "{}.idx{}-ubyte",
        "raw/{}-idx{}-ubyte",
        "{0}-idx{1}-ubyte/{0}-idx{1}-ubyte",
    ],
)
def test_a_folder_of_idx_files(write_idx, noise, tmp_path, spelling):
    for stem, rows in ("train", slice(8)), ("t10k", slice(8, None)):
        write_idx(tmp_path / spelling.format(f"{stem}-images", 3), noise[rows])
        write_idx(tmp_path / spelling.format(f"{stem}-labels", 1), LABELS[rows])
    dataset = load(tmp_path)
    np.testing.assert_array_equal(dataset.examples.pixels[..., 0], noise[:8])
    assert dataset.test.labels.tolist() == LABELS[8:].tolist()
    [new] = read_unlabelled(tmp_path, (10, 14, 1))
    np.testing.assert_array_equal(new.pixels[..., 0], noise[8:])


def test_one_file_finds_its_labels(write_idx, noise, tmp_path):
    path = write_idx(tmp_path / "mine-images-idx3-ubyte", noise)
    with pytest.raises(TepalError, match="without labels"):
        load(path)
    write_idx(tmp_path / "mine-labels-idx1-ubyte.gz", LABELS)
    write_idx(tmp_path / "other-labels-idx1-ubyte", LABELS[::-1])
    assert load(path).labels.tolist() == LABELS.tolist()


def test_two_sets_in_one_folder_are_not_mixed(write_idx, noise, tmp_path):
    write_idx(tmp_path / "a" / "train-images-idx3-ubyte", noise)
    write_idx(tmp_path / "b" / "train-images-idx3-ubyte", noise)
    with pytest.raises(TepalError, match="two sets"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("code", "dtype"), [(9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")]
)
def test_every_type_is_big_endian(write_idx, tmp_path, code, dtype):
    path = write_idx(tmp_path / "values", np.array([[1, -2], [3, 100]], dtype), code)
    assert read_idx(File("values", path)).tolist() == [[1, -2], [3, 100]]


@pytest.mark.parametrize(("count", "message"), [(2**32 - 1, "the limit is"), (10**6, "shorter")])
def test_a_header_s_claim_allocates_nothing(count, message):
    content = gzip.compress(struct.pack(">4I", 0x803, count, 28, 28))
    tracemalloc.start()
    with pytest.raises(TepalError, match=message):
        read_idx(File("claim", content))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20


def test_a_damaged_file_is_refused_or_matches_its_header():
    generator = random.Random(0)
    whole = struct.pack(">4I", 0x803, 2, 3, 4) + bytes(range(24))

    def damaged(content):
        content = bytearray(content)
        for _ in range(generator.randrange(3)):
            place = generator.randrange(len(content))
            content[place : place + generator.randrange(3)] = generator.randbytes(
                generator.randrange(3)
            )
        return bytes(content[: generator.choice([None, None, generator.randrange(len(content))])])

    outcomes = []
    for _ in range(3000):
        plain = damaged(whole)
        content = generator.choice([plain, damaged(gzip.compress(plain, mtime=0))])
        try:
            array = read_idx(File("fuzz", content))
        except TepalError:
            outcomes.append(False)
        else:
            assert array.shape == struct.unpack_from(f">{plain[3]}I", plain, 4)
            assert array.tobytes() == plain[4 + 4 * plain[3] :]
            outcomes.append(True)
    assert 100 < sum(outcomes) < 2900
