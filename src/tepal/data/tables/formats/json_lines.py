"""JSON Lines, and JSON files that are one array of objects."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TextIO

import numpy as np

from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.delimited import read_lines
from tepal.data.tables.formats.frames import grid_of, grid_of_records
from tepal.errors import TepalError

_START = re.compile(r'([#/`].*\n)*\s*(\[\s*)?\{\s*"')
_BLOCK = 2**20


def is_json(head: str) -> bool:
    return _START.match(head) is not None


def read_json(block: str, stream: TextIO) -> Iterator[Grid]:
    """The table in `block` and the rest of `stream`, in chunks."""
    if block.lstrip().startswith("["):
        yield grid_of(json.loads(block + stream.read()))
        return
    keys: dict[str, None] = {}
    line = 0
    while block:
        records = {}
        for text in io.StringIO(block):
            line += 1
            if text.strip():
                records[line] = _json_object(text, line)
        grid = grid_of_records(list(records.values()), keys)
        keys |= {key: None for record in records.values() for key in record}
        yield replace(grid, lines=np.array(list(records), np.int64), line_word="line")
        block = read_lines(stream, _BLOCK)


def _json_object(text: str, line: int) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except json.JSONDecodeError as error:
        raise TepalError(f"Line {line} is not one JSON object: {error.msg}.") from error
    if not isinstance(record, dict):
        raise TepalError(f"Line {line} is not a JSON object.")
    return record
