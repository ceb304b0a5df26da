"""The bulk of a large text table, tokenised by pandas on several cores."""

import io
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.formats.frames import cells_of
from tepal.data.tables.numerals import decimal_shown_by

_PIECE = 2**22
_FLOAT, _INTEGER, _TEXT = "float64", "int64", "str"  # "category" would turn 007 into 7.
_BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "?", "-", "#N/A"]


@dataclass(frozen=True)
class RegularRows:
    """Reads lines that are each one full row, with plain numbers wherever the first rows were."""

    separator: str
    decimal: str
    types: list[str]
    """The pandas type of each column."""

    @classmethod
    def like(cls, first: Grid, options: ReadOptions) -> Self:
        shown = decimal_shown_by(
            (w for cells in first.columns.values() for w in cells.words[:10]), 100
        )
        decimal = options.decimal or shown or ("," if first.separator == ";" else ".")
        types = [_type_of(cells, decimal) for cells in first.columns.values()]
        return cls(first.separator or ",", decimal, types)

    def read(self, block: str) -> list[list[Cells]]:
        """The columns of each piece of the block, or nothing if any line is irregular."""
        if not self.separator.isascii() or "\0" in block:
            return []
        pieces, start = [], 0
        while start < len(block):
            end = block.find("\n", start + _PIECE) + 1 or len(block)
            pieces.append(block[start:end])
            start = end
        with ThreadPoolExecutor(min(len(pieces), os.cpu_count() or 1)) as threads:
            results = list(threads.map(self._read_piece, pieces))
        return results if all(results) else []

    def _read_piece(self, text: str) -> list[Cells]:
        import pandas as pd

        data = text.encode()
        types = self.types
        if _INTEGER in types and _has_padded_number(data, self.separator):
            types = [_TEXT if kind == _INTEGER else kind for kind in types]
        blanks: Any = {n: _BLANKS for n, kind in enumerate(types) if kind == _FLOAT}
        try:
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=self.separator,
                decimal=self.decimal,
                header=None,
                skipinitialspace=True,
                dtype=dict(enumerate(types)),
                na_values=blanks,
                keep_default_na=False,
                low_memory=False,
            )
        except (ValueError, OverflowError, TypeError):
            return []
        columns = [cells_of(series) for _, series in frame.items()]
        return columns[: len(types)] if self._accounts_for(data, columns) else []

    def _accounts_for(self, data: bytes, columns: list[Cells]) -> bool:
        """pandas pads short rows and skips lines in silence, so both are counted here."""
        rows, octets = len(columns[0]), np.frombuffer(data, np.uint8)
        separators = rows * (len(columns) - 1)
        filled = np.zeros(rows, bool)
        for cells in columns:
            if self.separator in "".join(cells.words):
                within = np.array([word.count(self.separator) for word in cells.words])
                separators += within[cells.codes].sum()
            if not filled.all():
                filled |= ~cells.blanks()
        return bool(
            rows == np.count_nonzero(octets == ord("\n"))
            and separators == np.count_nonzero(octets == ord(self.separator))
            and filled.all()
            and len(columns) >= len(self.types)
            and all(cells.blanks().all() for cells in columns[len(self.types) :])
        )


def _type_of(cells: Cells, decimal: str) -> str:
    """The fastest type that loses nothing. Integers that may name rows must stay exact."""
    words = [word for word in cells.words if word not in _BLANKS]
    distinct = len(words) == len(cells)
    if distinct and all(re.fullmatch(r"0|[1-9]\d{0,17}", word) for word in words):
        return _INTEGER
    number = re.compile(rf"[-+]?(?=.?\d)(0|[1-9]\d{{0,14}})?([{decimal}]\d+)?([eE][-+]?\d+)?")
    # A few values such as `1.0` may be labels, which keep their spelling.
    labels = len(words) < len(cells) / 10 and any(re.search(r"[.,]\d*0$|[eE+]", w) for w in words)
    if words and not labels and all(map(number.fullmatch, words)):
        return _FLOAT
    return _TEXT


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Whether any field starts as `007` does."""
    octets = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    zeros = np.flatnonzero(octets == ord("0"))
    starts_field = np.isin(octets[zeros - 1], list(f'\n"{separator}'.encode()))
    return bool((starts_field & (octets[zeros + 1] - ord("0") < 10)).any())
