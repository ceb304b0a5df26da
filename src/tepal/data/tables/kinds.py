"""Telling the kind of a column, and reading its cells as that kind."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tepal.data.options import ReadOptions
from tepal.data.tables import dates, numerals
from tepal.data.tables.capitals import cased_keys
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.matrix import Stored, spooled, stacked
from tepal.data.tables.names import hint_of
from tepal.data.tables.spelling import NO_NUMBER, NO_VALUE, value_key
from tepal.data.tables.table import NEITHER, Categories, Column, Table, TableLayout
from tepal.errors import TepalError

TRUTH = dict.fromkeys(["true", "yes", "t", "y", "1"], 1.0) | dict.fromkeys(
    ["false", "no", "f", "n", "0"], 0.0
)
_BOOLEANS = ({"true", "false", "yes", "no"}, {"yes", "no", "y", "n"}, {"true", "false", "t", "f"})
_UNIT_IN_NAME = re.compile(r"\(([a-z]+)\)$")
_SAMPLE = 500
_FEW, _FEW_WITH_BOUNDS = 12, 60
"""So few distinct numbers beside a word, or beside bounds such as `>20`, are categories."""
LARGEST = 1e38
"""From here on are infinities, and the largest floats, which some programs write for no data."""


def categories_of(
    cells: Cells,
    missing: Collection[str] = NO_VALUE,
    cased: Collection[str] = (),
    verbatim: bool = False,
) -> Categories:
    """The cells, with alike spellings merged under the commonest one unless `verbatim`."""
    text = cells.as_text()
    keys = ["" if (key := value_key(word)) in missing else key for word in text.words]
    if verbatim or cased:
        pairs = zip(keys, text.words, strict=True)
        keys = [key and (word if verbatim else value_key(word, cased)) for key, word in pairs]
    spelling = dict(zip(keys, text.words, strict=True))
    if len(spelling) < len(keys):
        counts = np.bincount(text.codes, minlength=len(keys))
        counts[len(cells.words) :] = 0  # A number that was stored as one has no spelling to prefer.
        spelling = {keys[code]: text.words[code] for code in counts.argsort(stable=True).tolist()}
    spelling[""] = ""
    code_of = {key: code for code, key in enumerate(sorted(spelling))}
    codes = np.array([code_of[key] for key in keys], np.int32).take(text.codes)
    return Categories(codes, list(code_of), [spelling[key] for key in code_of])


@dataclass(frozen=True)
class ColumnReader:
    """Reads the columns of one grid, letting each borrow the notation that the others show."""

    grid: Grid
    options: ReadOptions

    def recognise(self, name: str) -> Column:
        """The column's kind. A few words among many numbers are faults, which `read` names."""
        cells = self.grid.columns[name]
        if hint_of(name) == "postcode":
            return self.category(name)
        if cells.plain is not None:
            return self._number(name, [])
        sample = cells.words[:: len(cells.words) // _SAMPLE + 1]
        if numerals.are_plain(sample):
            return self._number(name, sample)
        keys = {word: value_key(word) for word in sample}
        words = [word for word, key in keys.items() if key not in self._no_number]
        if cells.numbers is None and (present := set(keys.values()) - self._no_value):
            if len(present) == 1 and cased_keys(cells):  # T and t alone are no yes and no.
                return self.category(name)
            if any(present <= spellings for spellings in _BOOLEANS):
                return Column(name, "boolean")
            if not words:
                return Column(name, "category")
        if words and 10 * sum(map(dates.is_date, words)) >= 8 * len(words):
            order = self.options.date_order or dates.order_shown_by(cells.words)
            return Column(name, "date", notation=order or "")
        unit = numerals.unit_shown_by(words[:100])
        strays = list(compress(words, np.isnan(numerals.parse_numbers(words, unit=unit))))
        if strays and not _are_faults(strays, len(words), cells):
            return self.category(name)
        return self._number(name, words, unit)

    def category(self, name: str) -> Column:
        return Column(name, "category", cased=cased_keys(self.grid.columns[name]))

    def categories(self, column: Column, name: str | None = None) -> Categories:
        """From the grid's column of the same name, or else of `name`."""
        return categories_of(self.grid.columns[name or column.name], self._no_value, column.cased)

    def numbers(self, columns: Sequence[Column], names: Sequence[str] | None = None) -> Stored:
        """[columns, rows], from the grid's columns of the same names or else of `names`."""
        pairs = list(zip(columns, names or [column.name for column in columns], strict=True))
        plain = [self.grid.columns[n].plain if c.kind == "number" else None for c, n in pairs]
        if 0 < len(ready := [values for values in plain if values is not None]) == len(pairs):
            numbers = stacked(ready)
        else:
            given = zip(plain, pairs, strict=True)
            parsed = (self._written(*pair) if values is None else values for values, pair in given)
            numbers = spooled(parsed, np.float64, (len(pairs), len(self.grid)))
        low, high = (pick.reduce(numbers, None, initial=0) for pick in (np.fmin, np.fmax))
        if not self.options.missing and -LARGEST < low <= high < LARGEST:
            return numbers
        absent = np.abs(numbers) >= LARGEST
        for value in numerals.parse_numbers(self.options.missing).tolist():
            absent |= numbers == value
        return np.where(absent, np.nan, numbers) if absent.any() else numbers

    def table(
        self,
        layout: TableLayout,
        numbers: Stored,
        categories: dict[str, Categories],
        naming: Sequence[str],
    ) -> Table:
        """Of the columns in `naming`, the one by which a user would look a row up is kept."""
        grid = self.grid
        name = max(naming, key=lambda name: hint_of(name) == "identifier", default=None)
        cells = None if name is None else grid.columns[name]
        return Table(layout, numbers, categories, grid.lines, grid.line_word, name, cells)

    def _written(self, column: Column, name: str) -> NDArray[np.float64]:
        cells = self.grid.columns[name]
        if column.kind != "number":
            cells = cells.as_text()
        values = self._parse(column, name, cells.words).take(cells.codes)
        return values if cells.numbers is None else np.where(cells.codes, values, cells.numbers)

    def _number(self, name: str, words: list[str], unit: str = "") -> Column:
        if hint_of(name) == "date" and _are_bare_dates(self.grid.columns[name]):
            return Column(name, "date")
        decimal = self.options.decimal or (words and numerals.decimal_shown_by(words[:30]))
        return Column(name, "number", unit=unit, notation=decimal or self.grid.decimal or "")

    def _parse(self, column: Column, name: str, words: list[str]) -> NDArray[np.float64]:
        if column.kind == "boolean":
            truth = TRUTH | dict.fromkeys(self._no_number, np.nan)
            return np.array([truth.get(value_key(word), NEITHER) for word in words])
        if column.kind == "date":
            values = dates.parse_dates(words, self._date_order(column, name))
        else:
            unit = column.unit or "".join(_UNIT_IN_NAME.findall(column.name))
            values = numerals.parse_numbers(words, self._decimal(column, name), unit)
        for code in np.isnan(values).nonzero()[0].tolist():
            if words[code] and value_key(words[code]) not in self._no_number:
                unit = f" in {column.unit}" if column.unit else ""
                raise TepalError(
                    f"{self._cell(name, words[code])} is not a {column.kind}{unit}. "
                    "Mend the cell, or name it with --missing if it means no value. "
                    "In training, --categorical and --ignore also settle it."
                )
        return values

    def _decimal(self, column: Column, name: str) -> str:
        words = self.grid.columns[name].words
        if self.options.decimal or not (doubtful := numerals.first_ambiguous(words)):
            return self.options.decimal or column.notation or "."
        if shown := numerals.decimal_shown_by(words[:100]) or self.grid.decimal:
            return shown
        # Commas between fields rule out decimal commas, and only semicolons suggest them.
        if self.grid.separator == "," or (self.grid.separator != ";" and "," not in doubtful):
            return "."
        if column.notation:
            return column.notation
        raise TepalError(
            f"{self._cell(name, doubtful)} could have decimals or thousands. "
            "Say which mark is the decimal one: --decimal . or --decimal ,"
        )

    def _date_order(self, column: Column, name: str) -> str:
        words = self.grid.columns[name].words
        order = self.options.date_order or dates.order_shown_by(words) or column.notation
        if order or not (doubtful := dates.first_ambiguous(words)):
            return order or "dmy"
        if self._date_order_of_others:
            return self._date_order_of_others
        raise TepalError(
            f"{self._cell(name, doubtful)} could start with the day or the month. "
            "Say which with --date-order dmy or --date-order mdy."
        )

    @cached_property
    def _date_order_of_others(self) -> str | None:
        columns = self.grid.columns.values()
        return dates.order_shown_by(word for cells in columns for word in cells.words[:_SAMPLE])

    @cached_property
    def _no_value(self) -> frozenset[str]:
        return NO_VALUE.union(map(value_key, self.options.missing))

    @cached_property
    def _no_number(self) -> frozenset[str]:
        return NO_NUMBER | self._no_value

    def _cell(self, name: str, word: str) -> str:
        return self.grid.cell(name, int(np.argmax(self.grid.columns[name].texts() == word)))


def _are_faults(strays: list[str], words: int, cells: Cells) -> bool:
    """Whether a column is of numbers although `strays`, of a sample of `words`, are none."""
    in_other_units = sum(map(numerals.is_numeral, strays))
    numbers = words - len(strays)
    if cells.numbers is not None:
        numbers += len(np.unique(cells.numbers[: 20 * _SAMPLE]))
    if numbers <= _FEW_WITH_BOUNDS and in_other_units == 0 and all(map(numerals.is_bound, strays)):
        return False
    if numbers > _FEW and 10 * (len(strays) - in_other_units) <= numbers:
        return True
    once = np.count_nonzero(cells.codes == cells.words.index(strays[0])) == 1
    return bool(len(strays) == 1 and once and numbers > 1)


def _are_bare_dates(cells: Cells) -> bool:
    words = [word for word in cells.take(slice(_SAMPLE)).as_text().words if word]
    return bool(words) and all(map(dates.is_bare, words))
