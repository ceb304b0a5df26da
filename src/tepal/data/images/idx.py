"""IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes, then the values."""

import gzip
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.limits import MAX_SET_BYTES, check_bytes
from tepal.data.images.listing import File, unreadable
from tepal.data.images.parts import ArrayParts
from tepal.errors import TepalError
from tepal.files import READ_ERRORS

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_NAME = re.compile(r"(.*?)[-_.]?(images|labels)[-_.](?:idx\d(?:[-_.]\w+)?|ubyte)(?:\.gz)?", re.I)
_PIECE = 2**20


def is_idx_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def idx_parts(files: list[File]) -> ArrayParts:
    return {
        stem: {kind: partial(read_idx, file) for kind, file in pair.items()}
        for stem, pair in idx_pairs(files).items()
    }


def idx_part(path: Path) -> ArrayParts:
    """The pair that one IDX file belongs to."""
    beside = [File(str(other), other) for other in sorted(path.parent.iterdir()) if other.is_file()]
    given = [File(str(path), path)]
    [stem] = idx_pairs(given)
    return {stem: idx_parts(given + beside)[stem]}


def idx_pairs(files: list[File]) -> dict[str, dict[str, File]]:
    """The "images" and "labels" files under each stem, such as "train" or "t10k"."""
    pairs: dict[str, dict[str, File]] = {}
    for file in files:
        if found := _NAME.fullmatch(PurePath(file.name).name):
            pair = pairs.setdefault(found[1].lower(), {})
            first = pair.setdefault(found[2].lower(), file)
            # A file often lies beside its own .gz, or again in a folder named after it.
            if _home(first) != _home(file):
                raise TepalError(f"{first.name} and {file.name} are of two sets: name one folder.")
    return pairs


def read_idx(file: File) -> NDArray[Any]:
    """The array in an IDX file, gzipped or not."""
    try:
        with unpacked(file) as stream:
            header = stream.read(4)
            if len(header) < 4 or any(header[:2]) or header[2] not in _TYPES or header[3] > 4:
                raise unreadable(file.name, "it is not an IDX file")
            dtype = np.dtype(_TYPES[header[2]])
            shape = np.frombuffer(_exactly(4 * header[3], stream), ">u4").tolist()
            if not shape or 0 in shape:
                raise unreadable(file.name, "it is empty")
            size = math.prod(shape) * dtype.itemsize
            check_bytes(f"The array in {file.name}", size, MAX_SET_BYTES)
            values = _exactly(size, stream)
            if stream.read(1):
                raise unreadable(file.name, "it is longer than its header says")
    except READ_ERRORS as error:
        raise unreadable(file.name, error) from error
    return np.frombuffer(values, dtype).reshape(shape)


@contextmanager
def unpacked(file: File) -> Iterator[IO[bytes] | gzip.GzipFile]:
    # Browsers unpack a download and keep its name, so the suffix proves nothing.
    with file.open() as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        yield gzip.GzipFile(fileobj=stream) if gzipped else stream


def _home(file: File) -> list[str]:
    return [part for part in PurePath(file.name).parts if not is_idx_name(part)]


def _exactly(size: int, stream: IO[bytes] | gzip.GzipFile) -> bytearray:
    # Memory grows with what the file holds, never with what its header claims.
    content = bytearray()
    while len(content) < size:
        if not (piece := stream.read(min(_PIECE, size - len(content)))):
            raise EOFError("it is shorter than its header says")
        content += piece
    return content
