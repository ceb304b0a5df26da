"""Joining a table's chunks as they arrive, so that no cell is held twice."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.limits import check_size


def join(chunks: Iterable[Grid]) -> Grid:
    """All rows, with every column that any chunk has."""
    remaining = iter(chunks)
    first, second = next(remaining), next(remaining, None)
    if second is None:
        return first
    columns: defaultdict[str, _GrowingCells] = defaultdict(_GrowingCells)
    notes: list[str] = []
    lines, rows = [], 0
    for chunk in chain([first, second], remaining):
        check_size(max(rows + len(chunk), chunk.declared_rows), len(chunk.columns))
        for name, cells in chunk.columns.items():
            columns[name].put(rows, cells)
        lines.append(chunk.lines)
        notes += chunk.notes
        rows += len(chunk)
    # The numbers end up in one array, where `stacked` finds them. Unused rows cost no memory.
    numbers = np.empty((len(columns), rows))
    return replace(
        first,
        columns={
            name: columns.pop(name).cells(row)
            for name, row in zip(list(columns), numbers, strict=True)
        },
        notation=chunk.notation,
        lines=np.concatenate(lines),
        notes=tuple(dict.fromkeys(notes)),
    )


class _GrowingCells:
    def __init__(self) -> None:
        self._code_of = {"": 0}
        self._codes: dict[int, NDArray[np.int32]] = {}
        self._numbers = bytearray()  # Unlike an array, it grows in place.

    def put(self, row: int, cells: Cells) -> None:
        if len(cells.words) > 1:
            recoded = [self._code_of.setdefault(word, len(self._code_of)) for word in cells.words]
            self._codes[row] = np.array(recoded, np.int32).take(cells.codes)
        if cells.numbers is not None:
            self._pad_numbers(row)
            self._numbers += np.ascontiguousarray(cells.numbers, np.float64).data

    def cells(self, numbers: NDArray[np.float64]) -> Cells:
        """The whole column, with its numbers moved to `numbers` if it has any."""
        codes = np.zeros(len(numbers), np.int32)
        for row, part in self._codes.items():
            codes[row : row + len(part)] = part
        if not self._numbers:
            return Cells(codes, list(self._code_of))
        self._pad_numbers(len(numbers))
        numbers[:] = np.frombuffer(self._numbers)
        return Cells(codes, list(self._code_of), numbers)

    def _pad_numbers(self, rows: int) -> None:
        if gap := rows - len(self._numbers) // 8:
            self._numbers += np.full(gap, np.nan).data
