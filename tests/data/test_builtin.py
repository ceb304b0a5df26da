import gzip
import hashlib
import struct
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

from tepal import datasets
from tepal.data import builtin, load
from tepal.errors import TepalError

IMAGES = np.random.default_rng(0).integers(0, 256, (10, 8, 8), np.uint8)
LABELS = np.arange(10, dtype=np.uint8)[::-1]
NAME = "fashion-mnist"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A folder with a tiny set that stands in for Fashion-MNIST, checksums and all."""
    folder = tmp_path / "copy" / NAME
    folder.mkdir(parents=True)
    checksums = []
    for stem, step in ("train", 1), ("t10k", 3):
        for kind, array in ("images", IMAGES[::step]), ("labels", LABELS[::step]):
            content = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            content += array.tobytes()
            (folder / f"{stem}-{kind}-idx{array.ndim}-ubyte.gz").write_bytes(gzip.compress(content))
            checksums.append(hashlib.sha256(content).hexdigest())
    tiny = replace(builtin.DOWNLOADS[NAME], checksums=tuple(checksums))
    monkeypatch.setitem(builtin.DOWNLOADS, NAME, tiny)
    monkeypatch.setenv("TEPAL_DATA", str(folder.parent))
    monkeypatch.setenv("TEPAL_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def requests(copy, monkeypatch):
    """Serve the copy on loopback, and list the paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=copy.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("TEPAL_DATA", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def spoil(folder):
    path = folder / "train-images-idx3-ubyte.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes())[:-4] + b"oops"))


def test_a_set_is_downloaded_once(requests):
    for _ in range(2):
        (x_train, y_train), (x_test, y_test) = datasets.load(NAME)
        np.testing.assert_equal([x_train, y_train], [IMAGES, LABELS])
        np.testing.assert_equal([x_test, y_test], [IMAGES[::3], LABELS[::3]])
    assert len(requests) == 4


def test_a_damaged_cache_is_downloaded_again(requests, tmp_path):
    datasets.load(NAME)
    (tmp_path / "cache" / NAME / "train-images-idx3-ubyte").write_bytes(b"")
    np.testing.assert_array_equal(datasets.load(NAME)[0][0], IMAGES)
    assert len(requests) == 5


def test_a_wrong_download_is_refused_and_not_kept(requests, copy, tmp_path):
    spoil(copy)
    with pytest.raises(TepalError, match="SHA256"):
        load(NAME)
    assert not list((tmp_path / "cache" / NAME).iterdir())


def test_a_failed_download_says_how_to_work_offline(requests, copy):
    (copy / "train-images-idx3-ubyte.gz").unlink()
    with pytest.raises(TepalError, match=r"404.*TEPAL_DATA"):
        load(NAME)


def test_a_local_copy_has_named_classes_and_a_test_part(copy):
    dataset = load(NAME)
    assert dataset.classes[dataset.labels[0]] == "Ankle boot"
    assert [dataset.test.classes[label] for label in dataset.test.labels] == [
        "Ankle boot",
        "Shirt",
        "Dress",
        "T-shirt/top",
    ]


def test_a_wrong_or_missing_local_copy_is_refused(copy):
    spoil(copy)
    with pytest.raises(TepalError, match="checksum"):
        load(NAME)
    (copy / "train-images-idx3-ubyte.gz").unlink()
    with pytest.raises(TepalError, match="has no train-images"):
        load(NAME)


def test_the_real_mnist_passes_its_checksums(shared_data, monkeypatch):
    monkeypatch.setenv("TEPAL_DATA", str(shared_data))
    (x_train, y_train), (x_test, y_test) = datasets.load("mnist")
    assert (x_train.shape, x_test.shape) == ((60000, 28, 28), (10000, 28, 28))
    assert (y_train[:3].tolist(), y_test[:3].tolist()) == ([5, 0, 4], [7, 2, 1])


def test_iris_and_digits_are_scikit_learn_s():
    iris, digits = load_iris(), load_digits()
    np.testing.assert_equal(datasets.load("iris", test_split=0)[0], (iris.data, iris.target))
    assert load("iris").classes == tuple(iris.target_names)
    dataset = load("digits")
    np.testing.assert_allclose(dataset.examples.pixels[..., 0], digits.images * 255 / 16, atol=0.5)
    np.testing.assert_array_equal(dataset.labels, digits.target)


def test_a_drawn_test_part_is_stratified_seeded_and_apart():
    (x_train, _), (x_test, y_test) = datasets.load("iris")
    assert np.bincount(y_test).tolist() == [10, 10, 10]
    assert sorted([*x_train.tolist(), *x_test.tolist()]) == sorted(load_iris().data.tolist())
    np.testing.assert_array_equal(datasets.load("iris")[1][0], x_test)
    assert not np.array_equal(datasets.load("iris", seed=1)[1][0], x_test)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(TepalError, match="Did you mean 'fashion-mnist'"):
        datasets.load("fashion_mnist")


def test_the_offline_sets_import_nothing_heavy():
    script = "import sys, tepal.data as d; d.load('iris'); d.load('digits'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "scipy", "PIL", "pooch"}.intersection(modules)
