"""Excel and OpenDocument workbooks, through calamine."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.outline import Outline
from tepal.data.tables.limits import check_size
from tepal.data.tables.spelling import listing, resolve
from tepal.errors import TepalError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def read_workbook(path: Path, options: ReadOptions, known: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(book, options.sheet)
            notes = (f"Read the sheet {sheet.name!r}.",) if len(book.sheet_names) > 1 else ()
    except CalamineError as error:
        raise TepalError(f"It is not a workbook that can be opened: {error}.") from error
    check_size(sheet.height, sheet.width)
    top, left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python()
    # A cell that is merged downward shows its value on every row, but stores it on the first.
    for (first, column), (last, _) in _merged_ranges(sheet):
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    records = list(enumerate(rows, top + 1))
    grid = Outline.find(records, options, known).grid(records, last=True)
    return replace(grid, notes=notes + grid.notes)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet asked for, or else the one that dwarfs all others, such as notes and summaries."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if wanted is not None:
        return _open_sheet(book, resolve("sheet", wanted, book.sheet_names))
    sheets = [
        _open_sheet(book, about.name)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    sizes = [sheet.height * (sheet.width - 1) for sheet in sheets]
    rivals = [sheet for sheet, size in zip(sheets, sizes, strict=True) if 5 * size > max(sizes)]
    if len(rivals) > 1:
        names = listing(sheet.name for sheet in rivals)
        raise TepalError(f"Several sheets hold a table: {names}. Choose one with --sheet.")
    return rivals[0] if rivals else _open_sheet(book, book.sheet_names[0])


def _open_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    from python_calamine import MergedCellsNotSupported

    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In OpenDocument files.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    from python_calamine import CalamineError

    try:
        return sheet.merged_cell_ranges
    except CalamineError:
        return []
