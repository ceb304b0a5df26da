"""Aligned storage, and the weights that live in it."""

from ctypes import addressof, c_char
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tepal.engine.host import LANES, vectors_for

CACHE_LINE = 16  # floats


def address(array: NDArray[Any]) -> int:
    """Of a writable array. A plan asks hundreds of times, and `array.ctypes` is far slower."""
    return addressof(c_char.from_buffer(array))


def allocate(floats: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line."""
    spacious = np.zeros(floats + CACHE_LINE, np.float32)
    start = -address(spacious) // 4 % CACHE_LINE
    return spacious[start : start + floats]


def pitch_for(columns: int) -> int:
    """Floats from one row of a matrix to the next: a whole number of vectors."""
    pitch = vectors_for(columns) * LANES
    # Rows that are a large power of two apart compete for the same few cache sets.
    return pitch + CACHE_LINE if pitch % 128 == 0 else pitch


class Variable:
    """A weight array, stored as a matrix with the last axis along zero-padded rows."""

    def __init__(self, value: ArrayLike, name: str = "variable", trainable: bool = True) -> None:
        self.name, self.trainable = name, trainable
        self.shape: tuple[int, ...] = np.shape(value)
        self.size = prod(self.shape)
        self.columns = self.shape[-1]
        self.rows = self.size // self.columns
        self.pitch = pitch_for(self.columns)
        self.storage = allocate(self.rows * self.pitch)
        self.l1 = self.l2 = 0.0
        self.assign(value)

    def numpy(self) -> NDArray[np.float32]:
        """A copy of the value."""
        return self._matrix().copy().reshape(self.shape)

    def assign(self, value: ArrayLike) -> None:
        self._matrix()[:] = np.reshape(value, (self.rows, self.columns))

    def _matrix(self) -> NDArray[np.float32]:
        return self.storage.reshape(self.rows, self.pitch)[:, : self.columns]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        # By value, because the layout belongs to one CPU.
        return Variable, (self.numpy(), self.name, self.trainable), {"l1": self.l1, "l2": self.l2}

    def __repr__(self) -> str:
        return f"<Variable {self.name} {self.shape}>"
