"""The sets that are known by name."""

import hashlib
import io
import os
import shutil
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Dataset
from tepal.data.images.idx import idx_pairs, read_idx, unpacked
from tepal.data.images.listing import File, list_files
from tepal.data.images.parts import ArrayParts
from tepal.data.images.pixels import Shape, to_uint8
from tepal.data.images.read import grouped, labelled
from tepal.data.images.sets import from_arrays
from tepal.data.options import ReadOptions
from tepal.data.tables.loading import load_table
from tepal.errors import TepalError, unknown
from tepal.files import READ_ERRORS, cache_folder


@dataclass(frozen=True)
class Download:
    address: str
    checksums: tuple[str, ...]
    """SHA-256 of each of `_FILES`, unpacked: mirrors differ in how they gzip them."""
    classes: tuple[str, ...]


_FILES = {
    ("train", "images"): "train-images-idx3-ubyte",
    ("train", "labels"): "train-labels-idx1-ubyte",
    ("t10k", "images"): "t10k-images-idx3-ubyte",
    ("t10k", "labels"): "t10k-labels-idx1-ubyte",
}
DOWNLOADS = {
    "mnist": Download(  # LeCun, Cortes and Burges.
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
        tuple("0123456789"),
    ),
    "fashion-mnist": Download(  # Xiao, Rasul and Vollgraf.
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
        (
            *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
            *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
        ),
    ),
}
NAMES = ("iris", "digits", *DOWNLOADS)

_IRIS_COLUMNS = ("sepal_length", "sepal_width", "petal_length", "petal_width")
_IRIS_SPECIES = ("setosa", "versicolor", "virginica")


def load(name: str, options: ReadOptions, shape: Shape | None = None) -> Dataset:
    """A built-in set. Given a model's `shape`, a set's test part stands for it."""
    if name == "iris":
        return load_table(iris_columns(), replace(options, target=options.target or "species"))
    if name == "digits":
        return labelled(whole(name), options, shape)
    dataset = grouped(from_arrays(downloaded(name), options, shape), options)
    classes = DOWNLOADS[name].classes
    test = None if dataset.test is None else replace(dataset.test, classes=classes)
    return replace(dataset, classes=classes, test=test)


def iris_columns() -> dict[str, NDArray[Any]]:
    measurements, species = whole("iris")
    columns = dict(zip(_IRIS_COLUMNS, measurements.T, strict=True))
    return columns | {"species": np.take(_IRIS_SPECIES, species)}


def whole(name: str) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Iris or the 8×8 digits, from scikit-learn's files: importing it would take a second."""
    package = find_spec("sklearn")
    if package is None or package.origin is None:
        raise TepalError(f"The {name} set comes with scikit-learn, which is not installed.")
    folder = Path(package.origin).parent / "datasets" / "data"
    if name == "iris":
        rows = np.loadtxt(folder / "iris.csv", delimiter=",", skiprows=1)
        return rows[:, :-1], rows[:, -1].astype(np.uint8)
    rows = np.loadtxt(folder / "digits.csv.gz", np.uint8, delimiter=",")
    return to_uint8(rows[:, :-1], white=16).reshape(-1, 8, 8), rows[:, -1].astype(np.uint8)


def downloaded(name: str) -> ArrayParts:
    """The "train" and "t10k" parts of a set, each file fetched and checked when it is read."""
    if name not in DOWNLOADS:
        raise unknown("built-in set", name, NAMES)
    place = os.environ.get("TEPAL_DATA", "")
    if place.startswith(("http://", "https://")):
        read = partial(_fetch, f"{place.rstrip('/')}/{name}", name)
    elif place:
        read = partial(_read_copy, Path(place).expanduser(), name)
    else:
        read = partial(_fetch, DOWNLOADS[name].address, name)
    parts: ArrayParts = {}
    for (stem, kind), checksum in zip(_FILES, DOWNLOADS[name].checksums, strict=True):
        parts.setdefault(stem, {})[kind] = partial(read, stem, kind, checksum)
    return parts


def _read_copy(place: Path, name: str, stem: str, kind: str, checksum: str) -> NDArray[Any]:
    folder = place if place.name == name else place / name
    file = idx_pairs(list_files(folder)).get(stem, {}).get(kind) if folder.is_dir() else None
    if file is None:
        raise TepalError(f"TEPAL_DATA is set, but {folder} has no {_FILES[stem, kind]}.gz.")
    array = read_idx(file)
    # The file's header, for unsigned bytes, rebuilt so as not to unpack the file twice.
    digest = hashlib.sha256(np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes())
    digest.update(array.data)
    if digest.hexdigest() != checksum:
        raise TepalError(f"{folder / file.name} is not {name}'s own file: its checksum differs.")
    return array


def _fetch(address: str, name: str, stem: str, kind: str, checksum: str) -> NDArray[Any]:
    import pooch

    def download_unpacked(url: str, target: str, _: object) -> None:
        packed = io.BytesIO()
        pooch.HTTPDownloader()(url, packed, None)
        with unpacked(File(url, packed.getvalue())) as stream, Path(target).open("wb") as file:
            shutil.copyfileobj(stream, file)

    cache = cache_folder()
    filename = _FILES[stem, kind]
    url = f"{address}/{filename}.gz"
    try:
        path = pooch.retrieve(
            url, checksum, filename, Path(cache, name), downloader=download_unpacked
        )
    except (*READ_ERRORS, ValueError) as error:
        raise TepalError(
            f"Cannot download {url}: {str(error).rstrip('.')}. To work offline, put the set's four "
            f"files in a folder named {name}, and set TEPAL_DATA to the folder that holds it."
        ) from error
    return read_idx(File(path, Path(path)))
