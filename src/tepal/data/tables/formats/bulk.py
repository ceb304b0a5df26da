"""The bulk of a large text table, tokenised by Arrow on all cores."""

import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import EXACT_INTEGERS, Cells, Grid
from tepal.data.tables.formats.frames import cells_of

Holds = Literal["whole numbers", "fractions", "text", "nothing"]

_BLANKS = [
    space + word
    for word in ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "?", "-", "#N/A")
    for space in ("", " ")
]
_STRAY_SPACE = re.compile(r"\t|\s\s|^ ")


@dataclass(frozen=True)
class RegularRows:
    """Reads lines that are each one full row, with plain numbers wherever the first rows were."""

    separator: str
    decimal: str
    holds: list[Holds]
    """For each field. Those that hold nothing come from separators at the end of a line."""
    first_name: str
    """If this turns up in the first column, the header is repeated there."""

    @classmethod
    def like(cls, first: Grid, fields: int, options: ReadOptions) -> Self:
        decimal = options.decimal or first.decimal or ("," if first.separator == ";" else ".")
        holds = [_contents(cells, decimal) for cells in first.columns.values()]
        holds += ["nothing"] * (fields - len(holds))
        return cls(first.separator or ",", decimal, holds, next(iter(first.columns)))

    def read(self, block: str) -> list[Cells]:
        """The block's columns, or none if any line is irregular."""
        if not self.separator.isascii() or (self.separator == " " and _STRAY_SPACE.search(block)):
            return []
        columns = self._tokenise(block.encode())
        if not columns or self.first_name in columns[0].words:
            return []
        blank = np.ones(len(columns[0]), bool)
        for cells in columns:
            # Unlike `csv`, Arrow sees no quote after a space. A row may span several lines.
            text = "\0".join(cells.words)
            if "\n" in text or ('\0"' in text and ' "' in block):
                return []
            if blank.any():
                blank &= cells.blanks()
        return [] if blank.any() or len(blank) != block.count("\n") else columns

    def _tokenise(self, data: bytes) -> list[Cells]:
        import pyarrow as pa
        from pyarrow import csv

        text = pa.dictionary(pa.int32(), pa.string())
        types = {"fractions": pa.float64(), "text": text, "nothing": pa.null()}
        padded = "whole numbers" in self.holds and _has_padded_number(data, self.separator)
        types["whole numbers"] = text if padded else pa.float64()
        schema = pa.schema((str(field), types[holds]) for field, holds in enumerate(self.holds))
        try:
            table = csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(column_names=schema.names),
                csv.ParseOptions(delimiter=self.separator, newlines_in_values=b'"' in data),
                csv.ConvertOptions(
                    column_types=schema, null_values=_BLANKS, decimal_point=self.decimal
                ),
            )
        except pa.ArrowInvalid:
            return []
        columns = []
        for column, holds in zip(table.columns, self.holds, strict=True):
            if holds != "nothing":
                columns.append(cells_of(column.combine_chunks()))
            if holds == "whole numbers" and _lost_digits(columns[-1]):
                return []
        return columns


def _contents(cells: Cells, decimal: str) -> Holds:
    """What the column may be read as without loss: identifiers and labels keep their spelling."""
    words = set(cells.words).difference(_BLANKS)
    number = re.compile(rf"[-+]?(?=.?\d)(0|[1-9]\d{{0,14}})?([{decimal}]\d+)?([eE][-+]?\d+)?")
    labels = len(words) < len(cells) / 10 and any(re.search(r"[.,]\d*0$|[eE+]", w) for w in words)
    if not words or labels or not all(map(number.fullmatch, words)):
        return "text"
    return "fractions" if decimal in "".join(words) else "whole numbers"


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Whether any field starts as `007` does."""
    octets = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    for start in range(0, len(data), 2**16):  # In pieces that stay in the cache.
        piece = octets[start : start + 2**16 + 2]
        before = piece[:-2]
        starts = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
        if (starts & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)).any():
            return True
    return False


def _lost_digits(cells: Cells) -> bool:
    return cells.numbers is not None and bool((np.abs(cells.numbers) >= EXACT_INTEGERS).any())
