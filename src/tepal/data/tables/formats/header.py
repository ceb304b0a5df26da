"""Telling a table's header from the titles above it and the data below it."""

from collections import Counter
from collections.abc import Collection, Sequence, Sized
from itertools import pairwise

import numpy as np

from tepal.data.options import ReadOptions
from tepal.data.tables.dates import is_date
from tepal.data.tables.numerals import is_numeral, parse_numbers
from tepal.data.tables.spelling import NO_NUMBER, name_key, value_key

type Words = list[str]

COMMENT_MARKS = ("#", "//", "%", "@", "```")
_END_COLUMNS = 100
"""A wide table is judged by this many columns at each end."""


def find_header(
    rows: Sequence[Words], options: ReadOptions, known: Collection[str]
) -> tuple[int | None, int]:
    """The positions of the header, if any, and of the first row of data.

    `rows` are the first that are not blank, and `known` the column names of a trained model.
    """
    data = _Data(rows, options)
    full = data.first_full_row()
    header = None
    if options.header is not False:
        header = _row_with_names(rows[: full + 4], known, data.width)
        if header is None:
            header = _row_of_words(rows, full, data)
        if header is None and (options.header or data.is_unlike(rows[full:], bool(known))):
            header = full
    if header is None:
        # A row to be predicted must never pass for a title, however blank it is.
        fitting = (n for n, row in enumerate(rows) if known and len(row) == data.width)
        return None, min(full, next(fitting, full))
    start = header + 1
    while start < min(header + 3, len(rows) - 1) and data.is_heading(rows[start], first=False):
        start += 1
    return (None if _is_size_line(rows[header]) else header), start


def usual_length(rows: Sequence[Sized]) -> int:
    """The commonest length; on a tie, that of the later rows."""
    return Counter(map(len, reversed(rows or [[]]))).most_common(1)[0][0]


def is_value(word: str) -> bool:
    return is_numeral(word) or is_date(word)


class _Data:
    """What data looks like in this table, judging by the later of its first rows."""

    def __init__(self, rows: Sequence[Words], options: ReadOptions) -> None:
        later = rows[len(rows) // 2 :]
        self.width = usual_length(later)
        self._rows = rows
        self._blanks = NO_NUMBER.union(map(value_key, options.missing))
        later = [row for row in later if len(row) == self.width][:20]
        self.most_filled = max(map(_filled, later))
        self._numeric: list[int] = []
        self._texts: dict[int, Counter[str]] = {}
        for place in range(self.width):
            if _END_COLUMNS <= place < self.width - _END_COLUMNS:
                continue
            cells = self._present({row[place] for row in later})
            if 5 * sum(map(is_value, cells)) > 4 * len(cells):
                self._numeric.append(place)
            else:
                seen = Counter(row[place] for row in rows if place < len(row))
                self._texts[place] = Counter({word: seen[word] for word in self._present(seen)})

    def first_full_row(self) -> int:
        """The first row that is no comment, and neither a title nor a sparse note."""
        for number, row in enumerate(self._rows):
            if row[0].startswith(COMMENT_MARKS) and len(row) != self.width:
                continue
            if 2 * _filled(row) > self.most_filled or self._values(row):
                return number
        return 0

    def is_heading(self, row: Words, first: bool) -> bool:
        """Whether the row has words where data has numbers, and is not data with a slip in it."""
        values = self._values(row)
        words = len(self._present([row[p] for p in self._numeric if p < len(row)])) - values
        if first and not values:
            return words > 0
        if any(place < len(row) and seen[row[place]] > 1 for place, seen in self._texts.items()):
            return False
        if first and words > 0:
            return words >= values or self._runs_in_order(row)
        return words > values

    def is_unlike(self, rows: Sequence[Words], predicting: bool) -> bool:
        """Whether the first row is a header although it has no word above a column of numbers."""
        first, rest = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
        if len(set(first) - {""}) < _filled(first):
            return False
        if len(first) > 2 and first == [str(number) for number in range(len(first))]:
            return not predicting or len(rest) >= 10  # As pandas names the columns of an array.
        strangers = [
            first[place] not in cells
            for place, cells in enumerate(zip(*rest, strict=True))
            if first[place] and place in self._texts and 3 * len(set(cells)) <= len(rest)
        ]
        if self._numeric:
            unseen_words = bool(strangers) and all(strangers)
            return len(rest) >= 10 and unseen_words and self._runs_in_order(first)
        if len(rest) < 10 or not strangers:
            return not predicting
        return 2 * sum(strangers) > len(strangers)

    def _runs_in_order(self, row: Words) -> bool:
        """As names do that are years or wavelengths. A few falling numbers may be chance."""
        numbers = parse_numbers([row[place] for place in self._numeric if place < len(row)])
        rising = {bool(a < b) for a, b in pairwise(numbers[~np.isnan(numbers)])}
        return rising == {True} or (rising == {False} and len(numbers) > 8)

    def _present(self, cells: Collection[str]) -> Words:
        return [cell for cell in cells if value_key(cell) not in self._blanks]

    def _values(self, row: Words) -> int:
        if len(row) < self.width - 1 and not is_value(row[0]):
            return 0  # Such as: Exported, 2024-05-06
        return sum(is_value(row[place]) for place in self._numeric if place < len(row))


def _row_with_names(rows: Sequence[Words], known: Collection[str], width: int) -> int | None:
    wanted = {name_key(name) for name in known}
    matches = [len(wanted.intersection(map(name_key, row))) if wanted else 0 for row in rows]
    return matches.index(max(matches)) if 2 * max(matches) > min(width, len(wanted)) else None


def _row_of_words(rows: Sequence[Words], full: int, data: _Data) -> int | None:
    """Among the headings above the data, the most varied: units and groups repeat themselves."""
    headings: list[int] = []
    for number, row in enumerate(rows[full : full + 30], full):
        first = all(_filled(rows[above]) < data.most_filled for above in headings)
        if data.is_heading(row, first):
            headings.append(number)
        elif _filled(row) >= data.most_filled or not row[0] or is_value(row[0]):
            break  # Otherwise it may be a note, such as: Rows, 150
    order = headings if data.width > 2 else headings[::-1]
    return max(order, key=lambda number: len(set(rows[number]) - {""}), default=None)


def _is_size_line(row: Words) -> bool:
    """TensorFlow's and scikit-learn's samples start with: rows, features, the class names."""
    if len(row) < 4 or not (row[0].isdecimal() and row[1].isdecimal()):
        return False
    return int(row[0]) > int(row[1]) and not any(map(is_numeral, row[2:]))


def _filled(row: Words) -> int:
    return len(row) - row.count("")
