"""Room for data that need not stay in memory."""

import math
import mmap
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tepal.errors import TepalError

MOST_HELD_BYTES = 2**27
_ZEROS_AT_ONCE = 2**20


class Spool:
    """Numbers that arrive a piece at a time. Once they are many, they move to a temporary file.

    The file is then mapped, so the system keeps it in memory only while there is room to spare.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self._held = bytearray()  # Unlike an array, it grows in place.
        self._file: IO[bytes] | None = None

    def append(self, values: NDArray[Any]) -> None:
        piece = np.ascontiguousarray(values, self.dtype).data
        if self._file is None and len(self._held) + piece.nbytes <= MOST_HELD_BYTES:
            self._held += piece
            return
        with _needing_room():
            self._file = self._file or self._moved_to_a_file()
            self._file.write(piece)
            self._file.flush()

    def array(self, *shape: int) -> NDArray[Any]:
        """All that was appended, not to be written to. Nothing may be appended after this."""
        if self._file is None:
            return np.frombuffer(self._held, self.dtype).reshape(shape)
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, self.dtype).reshape(shape)

    def _moved_to_a_file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, file)  # A mapping keeps its own hold on the file.
        file.write(self._held)
        self._held = bytearray()
        return file


def mapped_bytes(*shape: int) -> NDArray[np.uint8]:
    """Zeros in a temporary file, to be written to."""
    size, zeros = math.prod(shape), bytes(_ZEROS_AT_ONCE)
    with _needing_room(), tempfile.TemporaryFile() as file:
        # Met through the mapping instead, a full disk would kill the process.
        file.writelines(zeros[: size - start] for start in range(0, size, len(zeros)))
        return np.memmap(file, np.uint8, "r+", shape=shape)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TepalError(
            f"Data this large needs room in the temporary folder: {error.strerror}. "
            "Set TMPDIR to a folder that has it."
        ) from error


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries once more to write.
        file.close()
