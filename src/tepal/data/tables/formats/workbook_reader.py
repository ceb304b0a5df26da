"""A script that turns a workbook on standard input into one sheet's rows, both pickled.

It imports nothing of Tepal, to start quickly.
"""

import pickle
import sys
from contextlib import suppress
from io import BytesIO
from itertools import groupby
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)


def read(content: bytes, wanted: str | None) -> dict[str, Any]:
    """All sheets' names, the candidates' names and, if there is just one, its rows."""
    with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
        if wanted is None:
            sheets = _largest(book) or [_open(book, book.sheet_names[0])]
        else:
            sheets = [_open(book, name) for name in book.sheet_names if name == wanted]
        return {
            "names": book.sheet_names,
            "candidates": [sheet.name for sheet in sheets],
            "records": _records(sheets[0]) if len(sheets) == 1 else [],
        }


def _largest(book: CalamineWorkbook) -> list[CalamineSheet]:
    """The visible sheets that no other dwarfs, as a table does its notes and summaries."""
    sheets = [
        _open(book, about.name)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    sizes = [sheet.height * (sheet.width - 1) for sheet in sheets]
    return [sheet for sheet, size in zip(sheets, sizes, strict=True) if 5 * size > max(sizes)]


def _open(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In OpenDocument files.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _records(sheet: CalamineSheet) -> list[tuple[int, list[Any]]]:
    """Each row with its number. One empty row stands for any run of them."""
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python()
    # A cell that is merged downward shows its value on every row, but stores it on the first.
    with suppress(CalamineError):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if top <= first < top + len(rows) and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
    empty = [""] * sheet.width
    runs = groupby(enumerate(rows, top + 1), lambda record: record[1] == empty)
    return [record for blank, run in runs for record in ([next(run)] if blank else run)]


if __name__ == "__main__":
    try:
        answer = read(*pickle.load(sys.stdin.buffer))
    except CalamineError as error:
        answer = {"refusal": str(error)}
    pickle.dump(answer, sys.stdout.buffer)
