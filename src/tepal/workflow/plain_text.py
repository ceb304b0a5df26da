"""Laying out text for a terminal."""

import re
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Show control characters from the data as text, where a terminal would obey them."""
    return re.sub("[\0-\t\v-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def counted_rows(count: int) -> str:
    return counted(count, "row")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    from rich.cells import cell_len

    body = [list(map(printable, row)) for row in rows]
    columns = []
    for number, cells in enumerate(zip(map(printable, headings), *body, strict=True)):
        width = max(map(cell_len, cells))
        numeric = number and all(re.fullmatch(r"[\d.,%-]*", cell) for cell in cells[1:])
        gaps = ((" " * (width - cell_len(cell)), cell) for cell in cells)
        columns.append([gap + cell if numeric else cell + gap for gap, cell in gaps])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)) if body else ""


def paragraphs(*parts: str) -> str:
    return printable("\n\n".join(filter(None, parts)))
