"""Joining a table's chunks as they arrive, so that no cell is held twice."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tepal.data.spool import Spool
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.limits import check_size
from tepal.data.tables.matrix import Stored, runs


def join(chunks: Iterable[Grid]) -> Grid:
    """All rows, with every column that any chunk has."""
    remaining = iter(chunks)
    first, second = next(remaining), next(remaining, None)
    if second is None:
        return first
    texts: defaultdict[str, _Texts] = defaultdict(_Texts)
    numbers, lines, notes = _Numbers(), [], dict[str, None]()
    for chunk in chain([first, second], remaining):
        check_size(max(numbers.rows + len(chunk), chunk.declared_rows), len(chunk.columns))
        for name, cells in chunk.columns.items():
            texts[name].put(numbers.rows, cells)
        numbers.append(chunk)
        lines.append(chunk.lines)
        notes |= dict.fromkeys(chunk.notes)
    # Arrow's allocator would keep what the chunks were read in.
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    numbers_of = dict(zip(numbers.names, numbers.matrix().T, strict=True))
    no_text = np.zeros(numbers.rows, np.int32)
    columns = {name: texts.pop(name).cells(no_text, numbers_of.get(name)) for name in list(texts)}
    return replace(chunk, columns=columns, lines=np.concatenate(lines), notes=tuple(notes))


class _Texts:
    """The words of one column."""

    def __init__(self) -> None:
        self._code_of = {"": 0}
        self._codes: dict[int, NDArray[np.int32]] = {}

    def put(self, row: int, cells: Cells) -> None:
        if len(cells.words) > 1:
            recoded = [self._code_of.setdefault(word, len(self._code_of)) for word in cells.words]
            self._codes[row] = np.array(recoded, np.int32).take(cells.codes)

    def cells(self, no_text: NDArray[np.int32], numbers: Stored | None) -> Cells:
        codes = no_text.copy() if self._codes else no_text
        for row, part in self._codes.items():
            codes[row : row + len(part)] = part
        return Cells(codes, list(self._code_of), numbers)


class _Numbers:
    """The numbers of all columns that have any, row after row, where a table can use them.

    They are float32 for as long as that changes none of them.
    """

    def __init__(self) -> None:
        self.names: dict[str, None] = {}
        self.rows = 0
        self._spool = Spool(np.float32)

    def matrix(self) -> Stored:
        return self._spool.array(self.rows, len(self.names))

    def append(self, chunk: Grid) -> None:
        given = {
            n: cells.numbers for n, cells in chunk.columns.items() if cells.numbers is not None
        }
        if new := [name for name in given if name not in self.names]:
            self._widen(self._spool.dtype, len(new))
            self.names |= dict.fromkeys(new)
        blank = np.full(len(chunk), np.nan)
        part = np.array([given.get(name, blank) for name in self.names], np.float64)
        if self._spool.dtype == np.float32 and not _fit_float32(part):
            self._widen(np.float64, 0)
        self._spool.append(part.T)
        self.rows += len(chunk)

    def _widen(self, dtype: DTypeLike, blank_columns: int) -> None:
        matrix, self._spool = self.matrix(), Spool(dtype)
        for rows in runs(self.rows, len(self.names) + blank_columns):
            padding = (0, 0), (0, blank_columns)
            self._spool.append(np.pad(matrix[rows], padding, constant_values=np.nan))


def _fit_float32(numbers: NDArray[np.float64]) -> bool:
    with np.errstate(over="ignore"):
        return bool(((numbers.astype(np.float32) == numbers) | np.isnan(numbers)).all())
