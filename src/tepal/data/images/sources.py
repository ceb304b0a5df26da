"""Find the pictures or arrays in whatever a user passes."""

import io
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import is_one_hot
from tepal.data.images import idx, npy
from tepal.data.images.arrays import as_batch, as_pixels
from tepal.data.images.examples import Picture
from tepal.data.images.limits import MAX_FILE_BYTES
from tepal.data.images.listing import File, is_image_name, list_files
from tepal.data.images.parts import ArrayParts, choose_parts
from tepal.data.images.pixels import Shape
from tepal.errors import TepalError


class Upload(NamedTuple):
    """An image file that exists only in memory. Its name is never opened."""

    name: str
    content: bytes


def holds_images(source: Any) -> bool:
    """Whether `source` is images, or an `(images, labels)` pair, rather than a table."""
    if isinstance(source, str | os.PathLike):
        if is_image_name(os.fspath(source)):
            return True
        path = Path(source)
        if path.suffix.lower() in (".npy", ".npz") and path.is_file():
            return npy.holds_image_array(path)
        return _is_collection(path) or idx.is_idx_name(path.name)
    if _is_picture(source):
        return True
    if getattr(source, "ndim", None) == 1:  # Perhaps a column of paths.
        source = np.asarray(source)[:1].tolist()
    if not isinstance(source, list | tuple) or not source:
        return getattr(source, "ndim", 0) >= 3
    first = source[0]
    if isinstance(first, str):  # It may be a table's cell.
        return is_image_name(first)
    matrices = getattr(first, "ndim", 0) == 2 and not is_pair(source)
    return matrices or holds_images(first)


def _is_collection(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def _is_picture(source: Any) -> bool:
    # Whoever holds a Pillow image has imported Pillow; nobody else should pay for it.
    pillow = sys.modules.get("PIL.Image")
    return isinstance(
        source, (Upload, bytes, bytearray, io.BytesIO, *([pillow.Image] if pillow else []))
    )


def is_pair(source: Any) -> bool:
    if not isinstance(source, tuple) or len(source) != 2 or _is_picture(source):
        return False
    examples, labels = source
    if any(isinstance(item, str | os.PathLike) or _is_picture(item) for item in source):
        return False
    # Two arrays of one shape are two images, unless there are as many features as classes.
    shape = getattr(labels, "shape", ())
    return (
        len(shape) < 2
        or getattr(examples, "shape", None) != shape
        or is_one_hot(np.asarray(labels))
    )


def contents(path: Path) -> tuple[ArrayParts, list[File]]:
    """What lies at a path: arrays, or else files."""
    if not path.exists():
        raise TepalError(f"Cannot read {path}: there is no such file or folder.")
    if _is_collection(path):
        files = list_files(path)
        classes = {file.name.rpartition("/")[0] for file in files if is_image_name(file.name)}
        if len(classes) > 1:
            return {}, files
        parts = idx.idx_parts(files) or npy.npy_parts(sorted(path.glob("*.npy")))
        return parts, [] if parts else files
    if path.suffix.lower() == ".npz":
        return npy.npz_parts(path), []
    if path.suffix.lower() == ".npy":
        return npy.npy_part(path), []
    if idx.is_idx_name(path.name):
        return idx.idx_part(path), []
    return {}, [File(str(path), path)]


def pictures_or_array(source: Any, shape: Shape | None) -> list[Picture] | NDArray[Any]:
    if isinstance(source, str | os.PathLike):
        return _at_path(Path(source), shape)
    if isinstance(source, Upload):
        return [File(*source)]
    if isinstance(source, io.BytesIO):  # Whole, even if it was just written to.
        source = source.getvalue()
    elif isinstance(source, io.BufferedIOBase | io.RawIOBase):
        source = source.read(MAX_FILE_BYTES + 1)
    if isinstance(source, bytes | bytearray):
        return [File("", bytes(source))]
    if _is_picture(source):
        return [source]
    if isinstance(source, list | tuple) or np.asanyarray(source).dtype.kind in "OU":
        items = list(source) if np.iterable(source) else []
        if not items:
            raise TepalError(f"Expected images, but got {source!r}.")
        items = [np.asarray(item) if _is_image_array(item) else item for item in items]
        if all(map(_is_image_array, items)) and len({(a.shape, a.dtype) for a in items}) == 1:
            return np.array(items)
        if not isinstance(items[0], list | int | float | np.number):
            return [picture for item in items for picture in _pictures(item, shape)]
    try:
        array = np.asanyarray(source)
    except ValueError as error:
        raise TepalError("The lists of pixels differ in length.") from error
    return as_batch(array, shape) if shape else array


def _is_image_array(item: Any) -> bool:
    """NumPy's, or another library's."""
    return getattr(item, "ndim", 0) in (2, 3)


def _pictures(item: Any, shape: Shape | None) -> list[Picture]:
    found = item[None] if _is_image_array(item) else pictures_or_array(item, shape)
    return list(as_pixels(found, shape)) if isinstance(found, np.ndarray) else found


def _at_path(path: Path, shape: Shape | None) -> list[Picture] | NDArray[Any]:
    if is_image_name(path.name) and path.is_file():
        return [File(str(path), path)]
    parts, files = contents(path)
    if stems := [stem for stem, part in parts.items() if "images" in part]:
        train, test, _ = choose_parts(stems)
        return pictures_or_array(parts[(test or train)[0]]["images"](), shape)
    if _is_collection(path):
        files = [file for file in files if is_image_name(file.name)]
    if not files:
        raise TepalError(f"There are no images in {path}.")
    return [File(str(path / f.name), f.content) for f in files] if path.is_dir() else list(files)
