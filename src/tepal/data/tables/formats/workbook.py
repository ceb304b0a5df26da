"""Excel and OpenDocument workbooks, through calamine."""

import pickle
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.outline import Outline
from tepal.data.tables.limits import check_size
from tepal.data.tables.spelling import listing, resolve
from tepal.errors import TepalError


def read_workbook(path: Path, options: ReadOptions, known: Collection[str]) -> Grid:
    content = path.read_bytes()
    book = _run_reader(content, options.sheet)
    if options.sheet is not None and not book["candidates"]:
        book = _run_reader(content, resolve("sheet", options.sheet, book["names"]))
    candidates, records = book["candidates"], book["records"]
    if len(candidates) > 1:
        raise TepalError(
            f"Several sheets hold a table: {listing(candidates)}. Choose one with --sheet."
        )
    check_size(len(records), len(records[0][1]) if records else 0)
    notes = (f"Read the sheet {candidates[0]!r}.",) if len(book["names"]) > 1 else ()
    grid = Outline.find(records, options, known).grid(records, last=True)
    return replace(grid, notes=notes + grid.notes)


def _run_reader(content: bytes, sheet: str | None) -> Any:
    """In another process, because calamine ends its own when it runs out of memory."""
    from subprocess import CalledProcessError

    from tepal.scripts import run_script

    script = Path(__file__).with_name("workbook_reader.py")
    try:
        book = pickle.loads(run_script(script, pickle.dumps((content, sheet))))
    except CalledProcessError:
        raise TepalError(
            "It is damaged, or too large for the memory. A sheet takes room for every cell up to "
            "its last one: look for a stray value far from the table, or save the sheet as CSV."
        ) from None
    if "refusal" in book:
        raise TepalError(f"It is not a workbook that can be opened: {book['refusal']}.")
    return book
