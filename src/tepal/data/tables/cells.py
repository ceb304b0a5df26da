"""A table as its file has it, before any column is given a kind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Rows
from tepal.data.tables.limits import check_size
from tepal.data.tables.numerals import decimal_shown_by
from tepal.data.tables.spelling import NO_VALUE, spell

EXACT_INTEGERS = 2**53
"""From here on, a float cannot hold every digit."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Each cell is blank, a number or text.

    Text is held once per distinct word, so Python only ever loops over `words`.
    """

    codes: NDArray[np.int32]
    """Indices into `words`; 0 where the cell holds no text."""
    words: list[str]
    """Starts with the empty word. May repeat a word."""
    numbers: NDArray[np.float64] | None = None
    """NaN where the cell holds no number; None if none does."""

    @classmethod
    def of_text(cls, texts: Sequence[str]) -> Cells:
        code_of = dict(zip(dict.fromkeys(["", *texts]), count()))
        codes = np.fromiter(map(code_of.__getitem__, texts), np.int32, len(texts))
        return cls(codes, list(map(str.strip, code_of)))

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> Cells:
        """From Python objects of any type."""
        types = set(map(type, values))
        if types <= {str}:
            return cls.of_text(values)
        if types <= {float, int} and all(abs(value) < EXACT_INTEGERS for value in values):
            return cls.of_array(np.array(values, np.float64))
        cells = [_number_or_text(value) for value in values]
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells])
        text = cls.of_text([cell if isinstance(cell, str) else "" for cell in cells])
        return cls(text.codes, text.words, None if np.isnan(numbers).all() else numbers)

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Cells:
        kind = array.dtype.kind
        if kind == "f" or (kind in "iu" and np.abs(array).max(initial=0) < EXACT_INTEGERS):
            return cls(np.zeros(len(array), np.int32), [""], array.astype(np.float64, copy=False))
        if kind == "M":
            return cls.of_text(
                np.datetime_as_string(array.astype("datetime64[us]"), "auto").tolist()
            )
        return (
            cls.of_array(array / np.timedelta64(1, "h"))
            if kind == "m"
            else cls.of_values(array.tolist())
        )

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> Cells:
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.words)) > 0
        used[0] = True
        return Cells(
            codes if used.all() else (np.cumsum(used, dtype=np.int32) - 1)[codes],
            [self.words[code] for code in np.flatnonzero(used).tolist()],
            None if self.numbers is None else self.numbers[rows],
        )

    def blanks(self) -> NDArray[np.bool_]:
        """Which cells hold no value."""
        blank = np.array([word.casefold() in NO_VALUE for word in self.words])[self.codes]
        return blank if self.numbers is None else blank & np.isnan(self.numbers)

    def as_text(self) -> Cells:
        """The same cells with numbers spelled out, after the words that were there."""
        if self.numbers is None:
            return self
        is_number = ~np.isnan(self.numbers)
        distinct, inverse = np.unique(self.numbers[is_number], return_inverse=True)
        codes = self.codes.copy()
        codes[is_number] = inverse + len(self.words)
        return Cells(codes, self.words + [spell(number) for number in distinct.tolist()])

    def texts(self) -> NDArray[np.object_]:
        """Every cell as a string."""
        text = self.as_text()
        return np.array(text.words, object)[text.codes]


def _number_or_text(value: Any) -> float | str:
    if value is None:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool):
        exact = not isinstance(value, int | np.integer) or abs(value) < EXACT_INTEGERS
        return float(value) if exact else str(value)
    if isinstance(value, timedelta):
        return value / timedelta(hours=1)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@dataclass(frozen=True, eq=False)
class Grid:
    """Named columns of cells: a whole table, or one chunk of its rows."""

    columns: dict[str, Cells]
    lines: NDArray[np.int64]
    """Where each row is in its source, counted from 1."""
    named: bool = True
    """False if the source has no names, so that columns can match only by position."""
    typed: bool = True
    """False if text in the source may be a number, as in CSV files and worksheets."""
    line_word: str = "row"
    separator: str | None = None
    path: Path = Path()
    """The table's file, beside which the files that its cells name are sought."""
    notes: tuple[str, ...] = ()
    test: Grid | None = None
    declared_rows: int = 0
    """How many rows all chunks have together, if the file says so in advance."""

    @classmethod
    def of(cls, names: Iterable[object] | None, columns: Sequence[Cells], first: int = 1) -> Grid:
        """Columns of consecutive rows. Blank or repeated names are made distinct."""
        rows = len(columns[0]) if columns else 0
        check_size(rows, len(columns))
        named: dict[str, Cells] = {}
        given = [""] * len(columns) if names is None else names
        for number, (name, cells) in enumerate(zip(given, columns, strict=True), 1):
            distinct = " ".join(str(name).split()) or unnamed(number)
            while distinct in named:
                distinct = f"{distinct}_{number}"
            named[distinct] = cells
        return cls(named, np.arange(first, first + rows), named=names is not None)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first cells show."""
        return decimal_shown_by(
            (w for cells in self.columns.values() for w in cells.words[:10]), 100
        )

    def take(self, rows: Rows) -> Grid:
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def cell(self, name: str, row: int) -> str:
        """How a message about one cell starts: Line 7, column 'age': 'ten'."""
        text = self.columns[name].take(slice(row, row + 1)).texts()[0]
        return f"{self.line_word.title()} {self.lines[row]}, column {name!r}: {text[:60]!r}"


def unnamed(number: int) -> str:
    """The name given to a column that has none."""
    return f"column_{number}"
