"""Cutting the table out of rows of cells, without the titles, totals and footnotes around it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice, starmap
from math import inf
from typing import Any, Self

import numpy as np

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.formats.header import (
    COMMENT_MARKS,
    Words,
    find_header,
    is_value,
    usual_length,
)
from tepal.data.tables.limits import check_size
from tepal.data.tables.numerals import parse_numbers
from tepal.data.tables.spelling import spell, value_key
from tepal.errors import TepalError

type Record = tuple[int, Sequence[Any]]
"""A row's line number and its cells."""

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|average|avg|mean|median|count)( \(.*\))?:?"
    r"|summe|gesamt|totale|totaal|somme|suma|итого|всего|合计|总计|合計|総計|합계|총계"
)
_ENOUGH_ROWS = 100


@dataclass(frozen=True)
class Outline:
    """Where a table starts and what its columns are, as its first rows show."""

    header: Words | None
    width: int
    first_line: int
    """The line of the first row of data."""
    separator: str | None
    """None for a worksheet."""
    skipped: list[int]
    """The lines above the data, other than the header."""
    notation: str = ""
    """For `Grid.notation`."""

    @classmethod
    def find(
        cls,
        records: Sequence[Record],
        options: ReadOptions,
        known: Collection[str],
        separator: str | None = None,
    ) -> Self:
        """`known` holds the column names of a trained model, if the rows are meant for one."""
        check_size(0, max((len(cells) for _, cells in records), default=0))
        filled = ((line, row) for line, cells in records if any(row := _words(cells)))
        head = list(islice(filled, 2 * _ENOUGH_ROWS))
        if not head:
            raise TepalError("There is no table here: the data is empty.")
        lines, rows = [line for line, _ in head], [row for _, row in head]
        header, start = find_header(rows, options, known)

        fields = usual_length(rows[start:])
        width = max((_extent(row) for row in rows[start:] if len(row) == fields), default=0)
        if separator is None:  # A worksheet's rows are all as long as its longest.
            width = fields
        names = None
        if header is not None:
            names = _completed(rows[header], rows[header - 1] if header else [], width)
            distinct = len({row[0] for row in rows[start:]}) == len(rows) - start
            if distinct and len(rows[header]) == _extent(names) == width - 1 == fields - 1:
                names = ["", *names]  # R writes no name above its row names.
            width = len(names)
        elif fields <= len(known):
            width = fields  # The last value may be blank in all of a few new rows.
        skipped = [line for number, line in enumerate(lines[:start]) if number != header]
        return cls(names, width, [*lines, lines[-1] + 1][start], separator, skipped)

    def grid(self, records: Sequence[Record], last: bool) -> Grid:
        """The rows of data among these records. `last` says that the table ends with them."""
        kept = [record for record in records if self._is_data(*record)]
        footer: list[int] = []
        while last and len(kept) > 1 and self._ends_in_footer(kept):
            footer.insert(0, kept.pop()[0])
        for line, cells in kept:
            if len(cells) != self.width:
                self._check_width(line, cells)
        columns = list(zip(*(cells for _, cells in kept), strict=False)) or [()] * self.width
        grid = self.grid_of([Cells.of_values(cells) for cells in columns[: self.width]], 1)
        lines = [line for line, _ in kept]
        end = lines[-1] if last and lines else inf
        among = {line for line, _ in records if self.first_line <= line < end}.difference(lines)
        above = self.skipped if records and records[0][0] < self.first_line else []
        notes = [
            f"Skipped {grid.line_word}{'s' * (len(skipped) > 1)} "
            f"{', '.join(map(str, skipped[:5]))}{', …' * (len(skipped) > 5)} {where} the data."
            for where, skipped in (("above", above), ("among", sorted(among)), ("below", footer))
            if skipped
        ]
        return replace(grid, lines=np.array(lines, np.int64), notes=tuple(notes))

    def grid_of(self, columns: Sequence[Cells], first_line: int) -> Grid:
        grid = Grid.of(self.header, columns, first_line)
        line_word = "line" if self.separator else "row"
        return replace(
            grid, typed=False, line_word=line_word, separator=self.separator, notation=self.notation
        )

    def is_all_data(self, records: Sequence[Record]) -> bool:
        """Whether these, the table's last records, hold no footer and nothing else to skip."""
        return all(starmap(self._is_data, records)) and not self._ends_in_footer(records)

    def _is_data(self, line: int, cells: Sequence[Any]) -> bool:
        if line < self.first_line or not cells:
            return False
        first = str(cells[0]).strip()
        if not first:
            return any(_words(cells))
        if len(cells) < self.width and first.startswith(COMMENT_MARKS):
            return False
        # Files that were joined end to end repeat their header.
        return not (self.header and first == self.header[0] and _words(cells) == self.header)

    def _ends_in_footer(self, records: Sequence[Record]) -> bool:
        *others, row = (_words(cells) for _, cells in records[-_ENOUGH_ROWS - 1 :])
        above = list(zip(*(other for other in others if len(other) >= self.width), strict=False))
        if above and (_is_total(row, above) or _is_footnote(row, above)):
            return True
        # Sums need no word beside them.
        sums = [(place, cell) for place, cell in enumerate(row) if cell]
        return (
            len(sums) > 1
            and all(is_value(cell) for _, cell in sums)
            and all(
                _sums_up(
                    cell,
                    _words([cells[place] for _, cells in records[:-1] if place < len(cells)]),
                    np.nansum,
                )
                for place, cell in sums
            )
        )

    def _check_width(self, line: int, cells: Sequence[Any]) -> None:
        if len(cells) < self.width or _extent(_words(cells)) > self.width:
            raise TepalError(
                f"Line {line} has {len(cells)} field{'s' * (len(cells) != 1)} where the table "
                f"has {self.width}. Mend that line, or give --separator if it was misread."
            )


def _is_total(row: Words, above: Sequence[Sequence[str]]) -> bool:
    """`Average` and `total` can be categories too, so the word alone is not enough."""
    pairs = list(zip(row, above, strict=False))
    for word, column in pairs:
        if _TOTAL.fullmatch(value_key(word)) and word not in column and any(map(is_value, row)):
            if len(column) >= _ENOUGH_ROWS - 10 or is_value(column[0]):
                return True
            blank_texts = any(not cell and all(c) and not is_value(c[0]) for cell, c in pairs)
            return blank_texts or any(
                _sums_up(*pair, how) for pair in pairs for how in (np.nansum, np.mean)
            )
    return False


def _sums_up(cell: str, column: Sequence[str], how: Callable[[Any], Any]) -> bool:
    numbers = parse_numbers([cell, *filter(None, column)])
    return (
        len(numbers) > 4
        and cell not in column
        and bool(np.isclose(numbers[0], how(numbers[1:]), rtol=1e-3))
    )


def _is_footnote(row: Words, above: Sequence[Sequence[str]]) -> bool:
    """A lone phrase in the first column, unlike an identifier whose row is blank or cut short."""
    place = next((place for place, column in enumerate(above) if any(column)), 0)
    word = "".join(row)
    if len(above) < 2 or row[place : place + 1] != [word] or is_value(word) or word in above[place]:
        return False
    usual = above[place][0]
    return (
        is_value(usual)
        or word.count(" ") > usual.count(" ") + 1
        or not word[0].isalnum()
        or ":" in word
    )


def _completed(names: Words, above: Words, width: int) -> Words:
    """One name for each column, taking a blank one from the upper row of a two-row header."""
    if len(above) == len(names) and len(above) - above.count("") > 1:
        names = [name or upper for name, upper in zip(names, above, strict=True)]
    return names[: max(width, _extent(names))]


def _words(cells: Sequence[Any]) -> Words:
    if set(map(type, cells)) == {str}:
        return list(map(str.strip, cells))
    return [spell(cell) if isinstance(cell, float) else str(cell).strip() for cell in cells]


def _extent(row: Words) -> int:
    """The length of the row without its trailing blanks."""
    return next((length for length in range(len(row), 0, -1) if row[length - 1]), 0)
