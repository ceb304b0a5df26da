"""A table as its file has it, before any column is given a kind."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count
from numbers import Real
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Rows
from tepal.data.tables.limits import check_size
from tepal.data.tables.matrix import Stored, runs
from tepal.data.tables.numerals import decimal_shown_by
from tepal.data.tables.spelling import NO_VALUE, spell
from tepal.errors import TepalError

EXACT_INTEGERS = 2**53
"""From here on, a float cannot hold every digit."""


@dataclass(eq=False, slots=True)
class Cells:
    """One column. Each cell is blank, a number or text.

    Text is held once per distinct word, so Python only ever loops over `words`.
    """

    codes: NDArray[np.int32]
    """Indices into `words`; 0 where the cell holds no text."""
    words: list[str]
    """Starts with the empty word. May repeat a word."""
    numbers: Stored | None = None
    """NaN where the cell holds no number; None if none does."""

    @classmethod
    def of_text(cls, texts: Sequence[str]) -> Cells:
        codes, distinct = _factorised(texts)
        return cls(codes, list(map(str.strip, distinct)))

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> Cells:
        """From Python objects of any type."""
        types = set(map(type, values))
        if types <= {str}:
            return cls.of_text(values)
        if types <= {float, int, NoneType} and types != {NoneType}:
            with suppress(OverflowError):
                numbers = np.array(values, np.float64)
                if int not in types or not (np.abs(numbers) >= EXACT_INTEGERS).any():
                    return cls.of_array(numbers)
        # Most such columns are words with gaps. Among other types, True would be taken for 1.
        repeating = types <= {str, float, NoneType} or types <= {bool, NoneType}
        codes, distinct = _factorised(values) if repeating else (None, values)
        cells = [_number_or_text(value) for value in distinct]
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells])
        text = cls.of_text([cell if isinstance(cell, str) else "" for cell in cells])
        column = cls(text.codes, text.words, None if np.isnan(numbers).all() else numbers)
        return column if codes is None else column.take(codes)

    @classmethod
    def of_codes(cls, codes: NDArray[Any], distinct: list[Any]) -> Cells:
        """A code is a position in `distinct`, or −1 for a blank."""
        return cls.of_values([*distinct, ""]).take(codes.astype(np.intp, copy=False))

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Cells:
        kind = array.dtype.kind
        if (numbers := _as_numbers(array)) is not None:
            return cls(np.zeros(len(array), np.int32), [""], numbers)
        if kind == "b":
            return cls.of_codes(array.astype(np.int8), [False, True])
        if kind == "m":
            return cls.of_array(array / np.timedelta64(1, "h"))
        if kind == "U" and (array.copy().view(f"{array.dtype.str[0]}u4") > sys.maxunicode).any():
            raise TepalError("An array of text is damaged: it holds what is no character.")
        if kind == "M":
            array = np.datetime_as_string(array.astype("datetime64[us]"), "auto")
        return cls.of_values(array.tolist())

    @classmethod
    def of_matrix(cls, matrix: NDArray[Any]) -> list[Cells]:
        """One for each column of [rows, columns]. Numbers stay where they are."""
        if (numbers := _as_numbers(matrix)) is None:
            return [cls.of_array(column) for column in matrix.T]
        no_text = np.zeros(len(matrix), np.int32)
        return [cls(no_text, [""], column) for column in numbers.T]

    @property
    def plain(self) -> Stored | None:
        """The numbers, if no cell holds text."""
        return self.numbers if len(self.words) == 1 else None

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> Cells:
        if self.plain is not None:
            return Cells(self.codes[rows], self.words, self.plain[rows])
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


def _as_numbers(array: NDArray[Any]) -> Stored | None:
    """The array, if it is of numbers that lose no digit as floats. It is seldom copied."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "f":
        return array.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind not in "iu":
        return None
    largest = max(int(array.max(initial=0)), -int(array.min(initial=0))) if size > 4 else 0
    return array.astype(f"={kind}{size}", copy=False) if largest < EXACT_INTEGERS else None


def _factorised(values: Sequence[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """The position of each value among the distinct ones, which start with the empty word."""
    code_of = defaultdict(count(1).__next__, {"": 0})
    return np.fromiter(map(code_of.__getitem__, values), np.int32, len(values)), list(code_of)


def _number_or_text(value: Any) -> float | str:
    if value is None:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool):
        exact = not isinstance(value, int | np.integer) or abs(int(value)) < EXACT_INTEGERS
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
    notation: str = ""
    """The decimal mark of the cells that were turned into numbers as they were read."""
    path: Path = Path()
    """The table's file, beside which the files that its cells name are sought."""
    notes: tuple[str, ...] = ()
    test: Grid | None = None
    declared_rows: int = 0
    """How many rows all chunks have together, if the file says so in advance."""
    namesakes: tuple[tuple[str, str], ...] = ()
    """Each name that the source repeats, with the one that the later column was given."""

    @classmethod
    def of(cls, names: Iterable[object] | None, columns: Sequence[Cells], first: int = 1) -> Grid:
        """Columns of consecutive rows. Blank or repeated names are made distinct."""
        rows = len(columns[0]) if columns else 0
        check_size(rows, len(columns))
        named: dict[str, Cells] = {}
        namesakes = []
        given = [""] * len(columns) if names is None else names
        for number, (name, cells) in enumerate(zip(given, columns, strict=True), 1):
            plain = distinct = " ".join(str(name).split()) or unnamed(number)
            while distinct in named:
                distinct = f"{distinct}_{number}"
            named[distinct] = cells
            namesakes += [(plain, distinct)] if distinct != plain else []
        lines = np.arange(first, first + rows)
        return cls(named, lines, named=names is not None, namesakes=tuple(namesakes))

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first cells show."""
        words = (word for cells in self.columns.values() for word in cells.words[:10])
        return self.notation or decimal_shown_by(words, 100)

    def take(self, rows: Rows) -> Grid:
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def chunks(self) -> Iterator[Grid]:
        """The rows in order. Text is not cut up, since all of a column settles its notation."""
        parts = list(runs(len(self), len(self.columns), fewest=2**11, values=2**22))
        if len(parts) == 1 or any(cells.plain is None for cells in self.columns.values()):
            return iter([self])
        return map(self.take, parts)

    def cell(self, name: str, row: int) -> str:
        """How a message about one cell starts: Line 7, column 'age': 'ten'."""
        text = self.columns[name].take(slice(row, row + 1)).texts()[0]
        return f"{self.line_word.title()} {self.lines[row]}, column {name!r}: {text[:60]!r}"


def unnamed(number: int) -> str:
    """The name given to a column that has none."""
    return f"column_{number}"
