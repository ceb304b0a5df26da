"""A table's numbers as one array of [features, rows], which may be too large to copy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike, NDArray

from tepal.data.spool import Spool

type Stored = NDArray[np.floating[Any] | np.integer[Any]]
"""Numbers as float64, or in a type whose values a float64 holds exactly."""

_VALUES_IN_CACHE = 2**17
_MOST_COPIED = 2**21
"""So many numbers are cheap to copy, which spares a model's plots from later edits to its data."""


def runs(
    count: int, values_each: int, fewest: int = 1, values: int = _VALUES_IN_CACHE
) -> Iterator[slice]:
    """Cuts so many rows or columns into runs of about `values` in all."""
    step = max(fewest, values // max(1, values_each))
    return (slice(start, start + step) for start in range(0, count, step))


def stacked(columns: Sequence[Stored]) -> Stored:
    """[columns, rows]. Many numbers that already lie so in one array or file are not copied."""
    first, shape = columns[0], (len(columns), len(columns[0]))
    if len(columns) * len(first) <= _MOST_COPIED:
        return np.array(columns)
    if first.base is not None:
        homes = {(id(column.base), column.dtype, column.strides) for column in columns}
        steps = set(np.diff([column.ctypes.data for column in columns]).tolist())
        if len(homes) == len(steps) == 1:
            return as_strided(first, shape, (*steps, *first.strides), writeable=False)
    return spooled(columns, np.result_type(*{column.dtype for column in columns}), shape)


def spooled(columns: Iterable[Stored], dtype: DTypeLike, shape: tuple[int, int]) -> Stored:
    """[columns, rows], without all of them in memory at once."""
    spool = Spool(dtype)
    for column in columns:
        spool.append(column)
    return spool.array(*shape)


def extremes(
    numbers: Stored, picked: NDArray[np.intp] | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intp]]:
    """The lowest and the highest value of each feature, and how many blanks it has."""
    low, high = np.full((2, len(numbers)), np.nan)
    blanks = np.zeros(len(numbers), np.intp)
    for rows in runs(numbers.shape[1] if picked is None else len(picked), len(numbers), fewest=256):
        part = np.ascontiguousarray(gathered(numbers, picked, rows))
        low = np.fmin(low, np.fmin.reduce(part, axis=1))
        high = np.fmax(high, np.fmax.reduce(part, axis=1))
        if (blank := np.isnan(part)).any():  # Counting packed bits is the fastest along an axis.
            blanks += np.bitwise_count(np.packbits(blank, axis=1)).sum(axis=1, dtype=np.intp)
    return low, high, blanks


def gathered(numbers: Stored, picked: NDArray[np.intp] | None, rows: slice) -> Stored:
    if picked is None:
        return numbers[:, rows]
    # `take` is the faster, but it would first copy an array that is not contiguous.
    return numbers.take(picked[rows], 1) if numbers.flags.c_contiguous else numbers[:, picked[rows]]
