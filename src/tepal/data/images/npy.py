"""NumPy files of images: an .npz as Keras saves MNIST, or .npy files side by side."""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tepal.data.images.limits import MAX_SET_BYTES, check_bytes
from tepal.data.images.listing import unreadable
from tepal.data.images.parts import ArrayParts
from tepal.files import READ_ERRORS

_IMAGE_WORDS = {"x", "images", "image", "imgs", "data"}
_LABEL_WORDS = {"y", "labels", "label", "target", "targets"}


def holds_image_array(path: Path) -> bool:
    return any(rank >= 3 for rank in _ranks(path).values())


def npz_parts(path: Path) -> ArrayParts:
    ranks = _ranks(path)
    parts: ArrayParts = {}
    for name, rank in ranks.items():
        stem, kind = _stem_and_kind(name)
        if len(ranks) <= 2:  # Whatever a pair is called, their ranks tell them apart.
            stem, kind = "", "images" if rank >= 3 else kind or "labels"
        if kind:
            parts.setdefault(stem, {})[kind] = partial(_read_member, path, name)
    return parts


def npy_parts(paths: list[Path]) -> ArrayParts:
    """Pair files such as x_train.npy and y_train.npy. They are mapped, not loaded."""
    parts: ArrayParts = {}
    for path in paths:
        stem, kind = _stem_and_kind(path.stem)
        if kind:
            parts.setdefault(stem, {})[kind] = partial(_map, path)
    return parts


def npy_part(path: Path) -> ArrayParts:
    """A file of images, with the labels that lie beside it, if any do."""
    beside = npy_parts(sorted(path.parent.glob("*.npy"))).get(_stem_and_kind(path.stem)[0], {})
    return {"": beside | {"images": partial(_map, path)}}


def _stem_and_kind(name: str) -> tuple[str, str | None]:
    words = re.split(r"[-_. ]|(?<=^[xy])(?=train|test|val)", name.lower())
    for kind, spellings in ("labels", _LABEL_WORDS), ("images", _IMAGE_WORDS):
        if spellings.intersection(words):
            return "_".join(word for word in words if word not in spellings), kind
    return name.lower(), None


def _ranks(path: Path) -> dict[str, int]:
    ranks = {}
    with _reading(path):
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return {path.stem: len(_header(file)[0])}
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                with archive.open(name) as stream:
                    ranks[name.removesuffix(".npy")] = len(_header(stream)[0])
    return ranks


def _map(path: Path) -> NDArray[Any]:
    with _reading(path):
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    return array


def _read_member(path: Path, name: str) -> NDArray[Any]:
    with _reading(path), zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as stream:
        shape, dtype = _header(stream)
        size = math.prod(shape) * dtype.itemsize
        check_bytes(f"the array {name!r}", size, MAX_SET_BYTES)
        if size > archive.getinfo(f"{name}.npy").file_size:
            raise EOFError(f"the array {name!r} is shorter than its header says")
        stream.seek(0)
        array: NDArray[Any] = npy.read_array(stream, allow_pickle=False)
    return array


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    first = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    return shape, dtype


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*READ_ERRORS, ValueError, KeyError, OverflowError, SyntaxError, TokenError) as error:
        raise unreadable(path, error) from error
