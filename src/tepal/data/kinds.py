"""Telling the kind of a column, and reading its cells as that kind."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tepal.data import dates, numerals
from tepal.data.cells import Cells, Grid
from tepal.data.options import ReadOptions
from tepal.data.spelling import NO_NUMBER, NO_VALUE, value_key
from tepal.data.table import NUMERIC, Categories, Column, Values
from tepal.errors import TepalError

_TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
_BOOLEANS = ({"true", "false", "yes", "no"}, {"yes", "no", "y", "n"}, {"true", "false", "t", "f"})
_SAMPLE = 500
_FEW = 12
"""So few distinct numbers beside a word, as in `1, 2, 3+`, are categories."""
_LARGEST = 1e38
"""From here on are infinities, and the largest floats, which some programs write for no data."""
_EXPECTED = {"number": "a number", "date": "a date", "boolean": "yes or no"}


def categories_of(
    cells: Cells, missing: Collection[str] = NO_VALUE, key_of: Callable[[str], str] = value_key
) -> Categories:
    """The cells with spellings of one key merged under the commonest one."""
    text = cells.as_text()
    keys = ["" if value_key(word) in missing else key_of(word) for word in text.words]
    counts = np.bincount(text.codes, minlength=len(keys))
    counts[len(cells.words) :] = 0  # A number that was stored as one has no spelling to prefer.
    spelling = {keys[code]: text.words[code] for code in np.argsort(counts, stable=True).tolist()}
    spelling[""] = ""
    code_of = {key: code for code, key in enumerate(sorted(spelling))}
    codes = np.array([code_of[key] for key in keys], np.int32)[text.codes]
    return Categories(codes, list(code_of), [spelling[key] for key in code_of])


@dataclass(frozen=True)
class ColumnReader:
    """Reads the columns of one grid, letting each borrow the notation that the others show."""

    grid: Grid
    options: ReadOptions

    def recognise(self, name: str) -> Column:
        """The column's kind. A few words among many numbers are faults, which `read` names."""
        cells = self.grid.columns[name]
        stride = len(cells.words) // _SAMPLE + 1
        keys = {word: value_key(word) for word in cells.words[::stride]}
        words = [word for word, key in keys.items() if key not in self._no_number]
        if cells.numbers is None and (present := set(keys.values()) - self._no_value):
            if any(present <= spellings for spellings in _BOOLEANS):
                return Column(name, "boolean")
            if not words:
                return Column(name, "category")
        if (
            cells.numbers is None
            and words
            and 10 * sum(map(dates.is_date, words)) >= 8 * len(words)
        ):
            return Column(name, "date", notation=dates.order_shown_by(cells.words) or "")
        unit = numerals.unit_shown_by(words)
        numbers = sum(map(numerals.is_numeral, words))
        strays = np.count_nonzero(np.isnan(numerals.parse_numbers(words, unit=unit)))
        if strays and cells.numbers is not None:
            numbers += len(np.unique(cells.numbers[~np.isnan(cells.numbers)][: 20 * _SAMPLE]))
        typo = strays == 1 and numbers > 3 and self._is_rare(cells, words)
        if strays and not typo and (numbers <= _FEW or 10 * (len(words) - numbers) > numbers):
            return Column(name, "category")
        return Column(
            name, "number", unit=unit, notation=numerals.decimal_shown_by(words[:50]) or ""
        )

    def read(self, column: Column, name: str) -> Values:
        """The cells of the grid's column `name`, as `column` describes them."""
        cells = self.grid.columns[name]
        if column.kind not in NUMERIC:
            return categories_of(cells, self._no_value)
        values = cells.numbers
        if values is None or len(cells.words) > 1:
            of_words = self._parse(column, name)[cells.codes]
            values = of_words if values is None else np.fmax(values, of_words)
        if cells.numbers is not None and column.kind != "number":
            wrong = ~np.isnan(cells.numbers)
            if column.kind == "boolean":
                wrong &= (cells.numbers != 0) & (cells.numbers != 1)
            if wrong.any():
                raise self._wrong_kind(column, name, int(wrong.argmax()))
        absent = np.abs(values) >= _LARGEST
        if self.options.missing:
            absent |= np.isin(values, numerals.parse_numbers(self.options.missing))
        return np.where(absent, np.nan, values) if absent.any() else values

    def settled(self, column: Column) -> Column:
        """The column with the notation that it is read in, to be recorded for new rows."""
        if column.notation or column.kind != "date":
            return column
        return replace(column, notation=self.options.date_order or "")

    def _parse(self, column: Column, name: str) -> NDArray[np.float64]:
        words = self.grid.columns[name].words
        if column.kind == "boolean":
            truth = _TRUTH | {"1": 1.0, "0": 0.0}
            values = np.array([truth.get(value_key(word), np.nan) for word in words])
        elif column.kind == "date":
            values = dates.parse_dates(words, self._date_order(column, name))
        else:
            values = numerals.parse_numbers(words, self._decimal(column, name), column.unit)
        for code in np.isnan(values).nonzero()[0].tolist():
            if words[code] and value_key(words[code]) not in self._no_number:
                raise self._wrong_kind(column, name, self._row_of(name, words[code]))
        return values

    def _decimal(self, column: Column, name: str) -> str:
        words = self.grid.columns[name].words
        if self.options.decimal or not (doubtful := numerals.first_ambiguous(words)):
            return self.options.decimal or "."
        if shown := numerals.decimal_shown_by(words[:_SAMPLE]) or self._decimal_of_others:
            return shown
        # Commas between fields rule out decimal commas, and only semicolons suggest them.
        if self.grid.separator == "," or (self.grid.separator != ";" and "," not in doubtful):
            return "."
        if column.notation:
            return column.notation
        raise TepalError(
            f"{self.grid.cell(name, self._row_of(name, doubtful))} could have decimals or "
            "thousands. Say which mark is the decimal one: --decimal . or --decimal ,"
        )

    def _date_order(self, column: Column, name: str) -> str:
        words = self.grid.columns[name].words
        if self.options.date_order or not (doubtful := dates.first_ambiguous(words)):
            return self.options.date_order or dates.order_shown_by(words) or "dmy"
        shown = dates.order_shown_by(words) or column.notation or self._date_order_of_others
        if shown:
            return shown
        raise TepalError(
            f"{self.grid.cell(name, self._row_of(name, doubtful))} could start with the day or "
            "the month. Say which with --date-order dmy or --date-order mdy."
        )

    @cached_property
    def _decimal_of_others(self) -> str | None:
        columns = self.grid.columns.values()
        return numerals.decimal_shown_by(word for cells in columns for word in cells.words[:30])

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

    def _is_rare(self, cells: Cells, words: Sequence[str]) -> bool:
        """Whether the one word that is no number fills a single cell."""
        stray = words[int(np.isnan(numerals.parse_numbers(words)).argmax())]
        return bool(np.count_nonzero(cells.codes == cells.words.index(stray)) == 1)

    def _row_of(self, name: str, word: str) -> int:
        cells = self.grid.columns[name]
        return int(np.argmax(cells.codes == cells.words.index(word)))

    def _wrong_kind(self, column: Column, name: str, row: int) -> TepalError:
        unit = f" in {column.unit}" if column.unit else ""
        return TepalError(
            f"{self.grid.cell(name, row)} is not {_EXPECTED[column.kind]}{unit}. Mend the cell, or "
            "name it with --missing if it means no value. In training, --categorical and --ignore "
            "also settle it."
        )
