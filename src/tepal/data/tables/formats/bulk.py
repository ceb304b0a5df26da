"""The bulk of a large text table, tokenised by Arrow on all cores."""

import re
from dataclasses import dataclass
from typing import Literal, Self, get_args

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
_SPELLED_OUT = re.compile(r"[.,]\d*0\n|[eE+]")
"""What a number would lose of a label such as 1.0 or +1."""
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
        # Among semicolons, a mark that nothing has shown must be left for the user to settle.
        decimal = options.decimal or first.decimal or ("" if first.separator == ";" else ".")
        fraction = rf"(?:[{decimal}]\d+)?" if decimal else ""
        number = rf"[-+]?(?=.?\d)(?:0|[1-9]\d{{0,14}})?{fraction}(?:[eE][-+]?\d+)?"
        numbers = re.compile(rf"(?:{number}\n)++", re.ASCII)
        holds = [_contents(cells, numbers) for cells in first.columns.values()]
        holds += ["nothing"] * (fields - len(holds))
        return cls(first.separator or ",", decimal or ".", holds, next(iter(first.columns)))

    def read(self, block: str) -> list[Cells]:
        """The block's columns, or none if any line is irregular."""
        if not self.separator.isascii() or (self.separator == " " and _STRAY_SPACE.search(block)):
            return []
        data = block.encode() if block.endswith("\n") else f"{block}\n".encode()
        columns = self._tokenise(data)
        if not columns or self.first_name in columns[0].words:
            return []
        # Unlike `csv`, Arrow sees no quote after a space. A row may span several lines.
        text = "\0".join(word for cells in columns for word in cells.words)
        if "\n" in text or ('\0"' in text and ' "' in block):
            return []
        blank = np.ones(len(columns[0]), bool)
        for cells in columns:
            blank &= cells.blanks()
            if not blank.any():
                break
        lines = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        return [] if blank.any() or len(blank) != lines else columns

    def _tokenise(self, data: bytes) -> list[Cells]:
        from concurrent.futures import ThreadPoolExecutor

        import pyarrow as pa
        from pyarrow import csv

        padded = "whole numbers" in self.holds and _has_padded_number(data, self.separator)
        numeric = {"fractions"} if padded else {"fractions", "whole numbers"}
        types = dict.fromkeys(get_args(Holds), pa.dictionary(pa.int32(), pa.string()))
        types |= dict.fromkeys(numeric, pa.float64()) | {"nothing": pa.null()}
        fields = {str(field): types[holds] for field, holds in enumerate(self.holds)}
        # Each block has a cost for each column, so a wide table takes larger ones.
        settings = (
            csv.ReadOptions(column_names=list(fields), block_size=2**20 + 2**11 * len(fields)),
            csv.ParseOptions(delimiter=self.separator, newlines_in_values=b'"' in data),
            csv.ConvertOptions(
                column_types=fields, null_values=_BLANKS, decimal_point=self.decimal
            ),
        )
        # Arrow's threads abort the process if they free a buffer of Python's as Python exits.
        copy = pa.allocate_buffer(len(data))
        memoryview(copy).cast("B")[:] = data
        try:
            with ThreadPoolExecutor(1) as aside:  # On the main thread, Arrow can swallow Ctrl-C.
                table = aside.submit(csv.read_csv, copy, *settings).result()
        except pa.ArrowInvalid:
            return []
        places = [field for field, holds in enumerate(self.holds) if holds in numeric]
        batches = table.select(places).to_batches() if places else []
        parts = [
            batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T for batch in batches
        ]
        numbers = np.concatenate(parts, axis=1) if parts else np.empty((len(places), 0))
        whole = numbers[[self.holds[field] == "whole numbers" for field in places]]
        if (np.abs(whole) >= EXACT_INTEGERS).any():
            return []
        plain = dict(zip(places, Cells.of_matrix(numbers.T), strict=True))
        return [
            plain[field] if field in plain else cells_of(table.column(field).combine_chunks())
            for field, holds in enumerate(self.holds)
            if holds != "nothing"
        ]


def _contents(cells: Cells, numbers: re.Pattern[str]) -> Holds:
    """What the column may be read as without loss: identifiers and labels keep their spelling."""
    words = set(cells.words).difference(_BLANKS)
    lines = "\n".join(words) + "\n"
    few = len(words) <= max(len(cells) / 10, min(30, len(cells) / 2))
    if not numbers.fullmatch(lines) or (few and _SPELLED_OUT.search(lines)):
        return "text"
    return "fractions" if "." in lines or "," in lines else "whole numbers"


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Whether any field starts as `007` does."""
    octets = np.frombuffer(b"\n" + data, np.uint8)
    for start in range(0, len(data), 2**17):  # In pieces that stay in the cache.
        piece = octets[start : start + 2**17 + 2]
        before = piece[:-2]
        starts = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
        if (starts & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)).any():
            return True
    return False
