"""Separated text: choosing the tokeniser's options, and reading in blocks of whole lines.

Python's `csv` reads small files, a large one's header and footer, and any block with something odd
in it, because it starts at once and knows its line. `bulk` reads the rest, much faster.
"""

import csv
import io
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, TextIO

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.bulk import RegularRows
from tepal.data.tables.formats.header import usual_length
from tepal.data.tables.formats.outline import Outline, Record
from tepal.data.tables.numerals import is_numeral
from tepal.errors import TepalError

_HEAD = 2**16
_BLOCK = 2**23
_TAIL = 2**13
_IMPORTING_ARROW, _EACH_COLUMN = 2**21, 2**8
"""What Arrow costs before it reads anything, in characters that `csv` reads meanwhile."""
_LONGEST_LINE = 2**24
_END = "\uffff"
"""Put after the last line, where only a value with an open quote takes it in."""
_SEPARATORS = "\t;|, "
"""On a tie the earlier wins, since it is the less likely to be part of a value."""
_BADLY_SPLIT = re.compile(r"[\t;|]|,(?! [^\W\d])|\d +[-.]?\d")


def read_delimited(
    head: str, stream: TextIO, options: ReadOptions, known: Collection[str]
) -> Iterator[Grid]:
    """The table in `head` and the rest of `stream`, in chunks."""
    while head.count("\n") < 50 and len(head) < 16 * _HEAD and (more := read_lines(stream)):
        head += more
    separator = _given_separator(options) or _sniff_separator(head)
    records, line = _tokenise(head, stream, separator, 1)
    outline = Outline.find(records, options, known, separator)
    block = read_lines(stream, _BLOCK)
    start_up = 0 if "pyarrow" in sys.modules else _IMPORTING_ARROW
    if len(block) < min(_BLOCK, start_up + _HEAD + _EACH_COLUMN * outline.width):
        yield outline.grid(records + _tokenise(block, stream, separator, line)[0], last=True)
        return

    first = outline.grid(records, last=False)
    regular = RegularRows.like(first, usual_length([cells for _, cells in records]), options)
    outline = replace(outline, notation=options.decimal or first.decimal or "")
    if len(first) == line - outline.first_line:
        # Read again, these rows are numbers like the rest, so their columns need no parsing.
        line = outline.first_line
        block = head.split("\n", line - 1)[-1] + block
        if first.notes:
            yield first.take(slice(0))
    else:
        yield first
    yield from _read_bulk(block, stream, line, outline, regular)


def _read_bulk(
    block: str, stream: TextIO, line: int, outline: Outline, regular: RegularRows
) -> Iterator[Grid]:
    # Totals and footnotes may lurk in the last lines, which must be enough to judge them by.
    tail = _TAIL + 64 * outline.width
    while block:
        following = read_lines(stream, _BLOCK)
        if len(following) < min(tail, _BLOCK):
            block, following = (block + following).rstrip("\n"), ""
        end = len(block) if following else _end_of_data(block, tail, outline, line)
        if end and (columns := regular.read(block[:end])):
            yield outline.grid_of(columns, line)
            line, block = line + len(columns[0]), block[end:]
        if block:
            rest = io.StringIO(following)
            records, line = _tokenise(block, chain(rest, stream), regular.separator, line)
            following = rest.read() or read_lines(stream, _BLOCK)
            yield outline.grid(records, last=not following)
        block = following


def _end_of_data(block: str, tail: int, outline: Outline, line: int) -> int:
    """The end of the last block, or the start of its last lines if they are not all data."""
    start = block.rfind("\n", 0, -tail) + 1
    with suppress(csv.Error):
        rows = _reader(io.StringIO(block[start:]), outline.separator or ",")
        if outline.is_all_data(list(enumerate(rows, line))):
            return len(block)
    return start


def read_lines(stream: TextIO, size: int = _HEAD) -> str:
    """About `size` characters, up to the end of a line."""
    text, rest = stream.read(size), stream.readline(_LONGEST_LINE)
    if len(rest) == _LONGEST_LINE:
        raise TepalError(f"This is not a table: a line has over {_LONGEST_LINE:,} characters.")
    return text + rest


def _given_separator(options: ReadOptions) -> str | None:
    named = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    separator = named.get(options.separator or "", options.separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise TepalError(f"The separator must be one character, 'tab' or 'space': {separator!r}.")
    return separator


def _sniff_separator(head: str) -> str:
    """The separator that gives rows of one length whose cells need no further splitting."""
    lines = [line + "\n" for line in head.split("\n", 200)[:200] if line.strip()]

    def score(separator: str) -> float:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(_reader(lines, separator))
        if (width := usual_length(rows)) < 2:
            return 0
        cells = [cell.strip() for row in (*rows[-10:], *rows[:1]) for cell in row[:50]]
        odd = sum(bool(_BADLY_SPLIT.search(cell)) and not is_numeral(cell) for cell in cells)
        # Text has spaces anyway, so they must do better than a real separator.
        regular = sum(len(row) == width for row in rows) / len(rows)
        return regular + (1 - odd / len(cells)) / 2 - 0.01 * (separator == " ")

    present = [mark for mark in _SEPARATORS if mark in head or (mark == " " and "\t" in head)]
    scores = {separator: score(separator) for separator in present}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _tokenise(
    block: str, stream: Iterable[str], separator: str, line: int
) -> tuple[list[Record], int]:
    """The block's records and the next line's number. Reads on if the block ends inside quotes."""
    records: list[Record] = []
    first, lines = line, io.StringIO(block).readlines()
    reader = _reader(chain(lines, stream, [_END]), separator)
    with suppress(csv.Error):  # Raised when a quoted value runs on past the limit on its size.
        while reader.line_num < len(lines):
            if (cells := next(reader)) and cells[-1].endswith(_END):
                break
            records.append((line, cells))
            line = first + reader.line_num
    if line < first + len(lines):
        raise TepalError(f"Line {line} opens a quote that is never closed, or has a huge value.")
    return records, line
