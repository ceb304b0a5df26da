"""Finding the table among rows of cells: its header, and the titles and totals around it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from tepal.data.cells import Cells, Grid
from tepal.data.dates import is_date
from tepal.data.limits import check_size
from tepal.data.numerals import is_numeral, parse_numbers
from tepal.data.options import ReadOptions
from tepal.data.spelling import NO_NUMBER, name_key, spell, value_key
from tepal.errors import TepalError

Record = tuple[int, Sequence[Any]]
"""A row's line number and its cells."""
Words = list[str]

_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|average|avg|mean|median|count)( \(.*\))?:?"
    r"|summe|gesamt|totale|totaal|somme|suma|итого|всего|合计|总计|合計|総計|합계|총계"
)
_COMMENT = ("#", "//", "%", "@", "```")


@dataclass(frozen=True)
class Outline:
    """Where a table starts and what its columns are, as its first rows show."""

    header: Words | None
    width: int
    first_line: int
    """The line of the first row of data."""
    separator: str | None
    """None for a worksheet."""
    notes: tuple[str, ...]

    @classmethod
    def find(
        cls,
        records: Sequence[Record],
        options: ReadOptions,
        known: Collection[str],
        separator: str | None = None,
    ) -> Outline:
        """`known` holds the column names of a trained model, if the rows are meant for one."""
        check_size(0, max((len(cells) for _, cells in records), default=0))
        head = [record for record in records[: 100 + 2 * len(known)] if _filled(record[1])][:200]
        head = head or [record for record in records if _filled(record[1])][:200]
        lines, rows = [line for line, _ in head], [_words(cells) for _, cells in head]
        if not rows:
            raise TepalError("There is no table here: the data is empty.")
        titles = _count_titles(rows)
        start, header = _find_header(rows[titles:], options, known)
        start += titles
        names = None if header is None else rows[titles + header]
        top = start if header is None else titles + header
        if names and _is_size_line(names):
            names, top = None, start
        body = rows[start:]
        usual = Counter(map(len, body)).most_common(1)[0][0] if body else 0
        width = max((_extent(row) for row in body if len(row) == usual), default=0)
        if names is None:
            width = usual if known and usual <= len(known) else width
        else:
            names = _completed(names, rows[top - 1] if top > titles else [], width, usual)
            width = len(names)
        skipped = [line for row, line in enumerate(lines[:start]) if row != top]
        notes = _skipping(skipped, _line_word(separator), "above the data")
        if names is None:
            notes += ("There is no header, so the columns are named column_1, column_2 and so on.",)
        first_line = lines[start] if body else lines[-1] + 1
        return cls(names, width, first_line, separator, notes)

    def grid(self, records: Sequence[Record], last: bool) -> Grid:
        """The rows of data among these records. `last` says that the table ends with them."""
        kept = [record for record in records if self._is_data(*record)]
        footer: list[int] = []
        while last and len(kept) > 1 and self._is_footer(kept):
            footer.insert(0, kept.pop()[0])
        for line, cells in kept:
            if len(cells) != self.width:
                self._check_width(line, cells)
        columns = list(zip(*(cells for _, cells in kept), strict=False)) or [()] * self.width
        grid = self.grid_of([Cells.of_values(cells) for cells in columns[: self.width]], 1)
        notes = self.notes + _skipping(footer, grid.line_word, "below the data")
        return replace(grid, lines=np.array([line for line, _ in kept], np.int64), notes=notes)

    def grid_of(self, columns: Sequence[Cells], first_line: int) -> Grid:
        grid = Grid.of(self.header, columns, first_line)
        return replace(
            grid, typed=False, line_word=_line_word(self.separator), separator=self.separator
        )

    def _is_data(self, line: int, cells: Sequence[Any]) -> bool:
        if line < self.first_line or not cells:
            return False
        first = str(cells[0]).strip()
        if not first:
            return _filled(cells) > 0
        if first.startswith(_COMMENT) and len(cells) < self.width:
            return False
        # Files that were joined end to end repeat their header.
        return not (self.header and first == self.header[0] and _words(cells) == self.header)

    def _is_footer(self, records: Sequence[Record]) -> bool:
        """Whether the last record is a row of totals or a footnote."""
        row = _words(records[-1][1])
        position, word = next((position, word) for position, word in enumerate(row) if word)
        above = [cells[position] for _, cells in records[-500:-1] if position < len(cells)]
        if _is_value(word) or word in above:
            return False
        if _TOTAL.fullmatch(value_key(word)):
            return True
        if _filled(row) > 1 or self.width < 2:
            return False
        # A lone word that is like those above it is an identifier whose row is blank or cut short.
        spaces = max((str(cell).count(" ") for cell in above[:-3] or above[:1]), default=0)
        return word.count(" ") > spaces or not word[0].isalnum()

    def _check_width(self, line: int, cells: Sequence[Any]) -> None:
        if len(cells) < self.width or _extent(_words(cells)) > self.width:
            advice = "" if len(cells) < self.width else "quote any value that holds the separator, "
            raise TepalError(
                f"Line {line} has {len(cells)} "
                f"field{'s' * (len(cells) != 1)} where the table has {self.width}. "
                f"Mend that line, {advice}or give --separator if it was misread."
            )


def _count_titles(rows: Sequence[Words]) -> int:
    """How many leading rows are comments, or too sparse to be a header or data."""
    usual = sorted(map(_filled, rows))[len(rows) * 3 // 4]
    for count, row in enumerate(rows):
        comment = row[0].startswith(_COMMENT) and len(row) != len(rows[-1])
        sparse = _filled(row) == 1 < usual and not any(map(is_numeral, row))
        if not (comment or sparse):
            return count
    return 0


def _find_header(
    rows: Sequence[Words], options: ReadOptions, known: Collection[str]
) -> tuple[int, int | None]:
    """The positions of the first row of data and of the header."""
    if options.header is False:
        return 0, None
    later = rows[len(rows) // 2 :][:30]
    width = Counter(map(len, reversed(later))).most_common(1)[0][0]
    later = [row for row in later if len(row) == width]
    numeric = [place for place, cells in enumerate(zip(*later, strict=True)) if _hold_values(cells)]

    def is_preamble(row: Words, first: bool) -> bool:
        if not numeric:
            return 2 * _filled(row) <= width and first
        cells = [row[place] for place in numeric if place < len(row)]
        values = sum(map(_is_value, cells))
        words = (
            sum(value_key(cell) not in NO_NUMBER | set(options.missing) for cell in cells) - values
        )
        return words > (0 if first else values) or (len(row) < width - 1 and not values)

    # Notes above a header are sparse. Only the first full row is suspect for a single word.
    full = next((row for row, cells in enumerate(rows) if 2 * _filled(cells) > width), 0)
    candidates = rows[: full + 4]
    wanted = {name_key(name) for name in known}
    matches = [sum(name_key(cell) in wanted for cell in set(row)) for row in candidates if wanted]
    if matches and 2 * max(matches) > min(width, len(wanted)):
        header = matches.index(max(matches))
    else:
        wordy = [row for row, cells in enumerate(candidates) if is_preamble(cells, row <= full)]
        wordy = [row for count, row in enumerate(wordy) if row <= full or row - 1 in wordy[:count]]
        if full not in wordy and (
            options.header or _is_unlike(rows[full:], numeric, options, known)
        ):
            wordy.append(full)
        if not wordy or wordy[-1] < full:
            return (wordy[-1] + 1 if wordy and numeric else 0), None
        # The names are the most varied row: a row of units or of groups repeats itself.
        header = max(
            wordy if width > 2 else wordy[::-1], key=lambda row: len(set(rows[row]) - {""})
        )
    start = header + 1
    while start < min(header + 3, len(rows) - 1) and is_preamble(rows[start], False):
        start += 1
    return start, header


def _is_unlike(
    rows: Sequence[Words], numeric: Sequence[int], options: ReadOptions, known: Collection[str]
) -> bool:
    """Whether the first row is a header although it has no word above a column of numbers."""
    first, rest = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    names = [cell for cell in first if cell]
    if len(set(names)) < len(names):
        return False
    if len(first) > 2 and first == [str(number) for number in range(len(first))]:
        return True  # As pandas names the columns of an array.
    columns = {place: Counter(cells) for place, cells in enumerate(zip(*rest, strict=True))}
    strangers = [
        first[place] not in counts
        for place, counts in columns.items()
        if place not in numeric and 3 * len(counts) <= len(rest)
    ]
    if numeric:  # Names such as years or wavelengths run in order.
        steps = {a < b for a, b in pairwise(parse_numbers([first[place] for place in numeric]))}
        in_order = steps == {True} or (steps == {False} and len(numeric) > 8)
        return bool(strangers) and all(strangers) and in_order
    if len(rest) < 10 or not strangers:
        return not known
    return 2 * sum(strangers) > len(strangers)


def _is_size_line(names: Words) -> bool:
    """TensorFlow's and scikit-learn's samples start with: rows, features, the class names."""
    return (
        len(names) > 3
        and names[0].isdecimal()
        and names[1].isdecimal()
        and not (any(map(is_numeral, names[2:])) or int(names[0]) <= int(names[1]))
    )


def _completed(names: Words, above: Words, width: int, fields: int) -> Words:
    """One name for each column, taking a blank one from the upper row of a two-row header."""
    if len(names) == _extent(names) == width - 1 == fields - 1:
        return ["", *names]  # R writes no name above its row names.
    names = [name or upper for name, upper in zip(names, above + [""] * len(names), strict=False)]
    return names[: max(width, _extent(names))]


def _line_word(separator: str | None) -> str:
    return "line" if separator else "row"


def _skipping(lines: Sequence[int], line_word: str, where: str) -> tuple[str, ...]:
    listed = ", ".join(map(str, lines[:5])) + (", …" if len(lines) > 5 else "")
    return (f"Skipped {line_word}{'s' * (len(lines) > 1)} {listed} {where}.",) if lines else ()


def _words(cells: Sequence[Any]) -> Words:
    return [spell(cell) if isinstance(cell, float) else str(cell).strip() for cell in cells]


def _filled(cells: Sequence[Any]) -> int:
    return sum(1 for cell in cells if str(cell).strip())


def _extent(row: Words) -> int:
    """The length of the row without its trailing blanks."""
    return next((length for length in range(len(row), 0, -1) if row[length - 1]), 0)


def _is_value(word: str) -> bool:
    return is_numeral(word) or is_date(word)


def _hold_values(cells: Sequence[str]) -> bool:
    present = [cell for cell in set(cells) if value_key(cell) not in NO_NUMBER]
    return 5 * sum(map(_is_value, present)) > 4 * len(present)
