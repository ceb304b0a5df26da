"""A model's answers, and writing them as a table."""

import csv
import io
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Flags
from tepal.data.sources import Examples
from tepal.errors import TepalError, unknown
from tepal.files import FilePath, replacing

type Columns = dict[str, list[Any]]

_EXCEL_ROWS = 1_048_576
_FORMULA = re.compile(r"(?![-+]+$|[-+][\d.,]+([eE][-+]?\d+)?%?$)[-+=@\t\r].", re.DOTALL)
"""What a spreadsheet would run. A signed number or a bare sign it leaves alone."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """The answers for some examples, in their order."""

    examples: Examples
    classes: tuple[str, ...]
    probabilities: NDArray[np.floating[Any]]
    """[rows, classes]"""
    flags: Flags
    chosen: NDArray[np.integer[Any]]
    """Indices into `classes`."""

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def labels(self) -> list[str]:
        return [self.classes[index] for index in self.chosen.tolist()]

    @property
    def confidence(self) -> NDArray[np.floating[Any]]:
        """The probability of each row's chosen class."""
        return np.take_along_axis(self.probabilities, self.chosen[:, None], axis=1)[:, 0]

    def columns(self, identifier: str | None) -> Columns:
        """The output table, with the examples' names under `identifier` if there is one."""
        names = self.examples.names
        named = (
            {identifier: [""] * len(self) if names is None else list(names)} if identifier else {}
        )
        flags = [""] * len(self)
        for row, doubts in self.flags.items():
            flags[row] = "; ".join(doubts)
        scores = zip(self.classes, self.probabilities.T, strict=True)
        return {
            **named,
            "prediction": self.labels,
            "confidence": rounded(self.confidence),
            **{f"p_{name}": rounded(column) for name, column in scores},
            "flags": flags,
        }


def write_predictions(batches: Iterable[Predictions], path: FilePath | None = None) -> None:
    """Write to a file in the format of its suffix, or else as CSV to standard output."""
    if path is None or path == "-":
        _print_csv(_tables(batches))
        return
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise unknown("output format", suffix, _WRITERS)
    with replacing(path) as draft:
        _WRITERS[suffix](_tables(batches), draft)


def _tables(batches: Iterable[Predictions]) -> Iterator[Columns]:
    """All with the columns of the first, since they may come from different files."""
    identifier = None
    for count, batch in enumerate(batches):
        identifier = identifier if count else batch.examples.identifier
        yield batch.columns(identifier)


def _rows(
    tables: Iterable[Columns], spell: Callable[[list[Any]], Iterable[Any]] = iter
) -> Iterator[Iterable[Any]]:
    """The header and then every row, with `spell` applied to each column."""
    for count, table in enumerate(tables):
        if not count:
            yield spell(list(table))
        yield from zip(*map(spell, filter(None, table.values())), strict=True)


def rounded(probabilities: NDArray[np.floating[Any]]) -> list[Any]:
    """To the seven digits that a float32 has, however small: rare classes must still rank."""
    values = probabilities.astype(np.float64)
    factors = 10.0 ** (6 - np.floor(np.log10(values.clip(1e-16))))
    nested: list[Any] = (np.rint(values * factors) / factors).tolist()
    return nested


def _as_text(column: list[Any]) -> Iterable[str]:
    if not isinstance(column[0], str):  # This writes floats several times as fast as `repr`.
        return msgspec.json.encode(column).decode()[1:-1].split(",")
    guarded = {cell: f"'{cell}" for cell in filter(_FORMULA.match, set(column))}
    return map(guarded.get, column, column, strict=True)


def _print_csv(tables: Iterable[Columns]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    _write_rows(tables, sys.stdout, ",")


def _write_delimited(tables: Iterable[Columns], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        _write_rows(tables, file, "\t" if path.suffix.lower() == ".tsv" else ",")


def _write_rows(tables: Iterable[Columns], file: TextIO, separator: str) -> None:
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(_rows(tables, _as_text))


def _write_json_lines(tables: Iterable[Columns], path: Path) -> None:
    with path.open("wb") as file:
        for table in tables:
            rows = zip(*table.values(), strict=True)
            records = [dict(zip(table, row, strict=True)) for row in rows]
            file.write(msgspec.json.Encoder().encode_lines(records))


def _write_excel(tables: Iterable[Columns], path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    try:
        with Workbook(packed, {"constant_memory": True}) as book:
            _fill_sheet(book.add_worksheet("predictions"), tables)
    except FileCreateError as error:  # It wraps the OSError, such as that of a full disk.
        traceback.clear_frames(error.args[0].__traceback__)  # Closes the zip before its buffer.
        raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _fill_sheet(sheet: Any, tables: Iterable[Columns]) -> None:
    sheet.freeze_panes(1, 0)
    for row, cells in enumerate(_rows(tables)):
        if row >= _EXCEL_ROWS:
            raise TepalError(f"Excel holds only {_EXCEL_ROWS:,} rows. Write .csv or .parquet.")
        for column, cell in enumerate(cells):
            write = sheet.write_string if isinstance(cell, str) else sheet.write_number
            write(row, column, cell)


def _write_parquet(tables: Iterable[Columns], path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    batches = map(pa.table, tables)
    first = next(batches)
    with path.open("wb") as file, ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)


_WRITERS = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
