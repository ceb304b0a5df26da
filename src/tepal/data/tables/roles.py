"""Which columns say nothing that would hold for new rows, and which say too much."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tepal.data.tables.cells import Grid, unnamed
from tepal.data.tables.matrix import Stored, extremes
from tepal.data.tables.names import hint_of
from tepal.data.tables.numerals import has_fraction
from tepal.data.tables.table import Categories, Column, Table

_SAMPLE_ROWS = 5_000
_NAMELESS = unnamed(0).removesuffix("0")


def judge_text(column: Column, grid: Grid) -> Column:
    """Leave out text that seldom repeats. This needs no typed values, which would be costly."""
    cells, hint = grid.columns[column.name], hint_of(column.name)
    named_so = hint in ("identifier", "row")
    # Under such a name a column may be mostly numbers, and yet have words that are no faults.
    if column.kind != "category" and (not named_so or (grid.typed and cells.plain is not None)):
        return column
    sample = (cells if column.kind == "category" else cells.take(slice(_SAMPLE_ROWS))).as_text()
    words = sample.words[1:_SAMPLE_ROWS]
    if not words:
        return column
    counts = np.bincount(sample.codes, minlength=len(sample.words))[1:]
    wordy = sum(word.count(" ") for word in words) >= 2 * len(words)
    remarks = wordy and hint == "remarks" and (counts == 1).any()
    varied = len(counts) > max(20, counts.sum() / (4 if named_so else 2))
    if not (remarks or varied or len(counts) == len(sample) > 5):
        return column
    text = replace(column, kind="text", missing=int(cells.blanks().sum()))
    if remarks or (wordy and not named_so and "name" not in column.name.lower()):
        return replace(text, role="ignored", reason="free text")
    return replace(text, role="identifier", reason="an identifier")


def judge_categories(column: Column, values: Categories, grid: Grid) -> Column:
    counts = values.counts()
    return _judge_gaps(column, int(counts[0]), bool(np.count_nonzero(counts) > 1), grid)


def judge_numbers(columns: Sequence[Column], numbers: Stored, grid: Grid) -> Iterator[Column]:
    """Also leave out what only numbers the rows."""
    lows, highs, blanks = extremes(numbers)
    varied, fractional = (blanks > 0) | (lows < highs), has_fraction(numbers[:, :20])
    firsts = (next(iter(grid.columns)), unnamed(1))
    for place, unjudged in enumerate(columns):
        column = _judge_gaps(unjudged, int(blanks[place]), varied[place], grid)
        counting = column.role == "feature" and column.kind == "number" and not fractional[place]
        reason = counting and _numbering(
            column.name, numbers[place], lows[place], highs[place], column.name in firsts
        )
        yield replace(column, role="identifier", reason=reason) if reason else column


def leaks(table: Table, labels: NDArray[np.int32]) -> list[str]:
    """The features by which neighbouring rows nearly always share their label."""
    shuffled = np.random.default_rng(0).permutation(min(len(labels), _SAMPLE_ROWS))
    rows = shuffled * (len(labels) // len(shuffled))
    table, labels = table.take(rows), labels[rows]
    shares = np.bincount(labels) / len(labels)
    chance, unavoidable = 1 - shares @ shares, int(np.count_nonzero(shares)) - 1

    def are_too_few(changes: Any, pairs: int, unavoidable: int) -> Any:
        by_chance = pairs * chance
        return (by_chance >= 10 + 2 * unavoidable) & (changes - unavoidable < 0.03 * by_chance)

    def sorts_the_labels(numbers: Stored) -> Any:
        changes = np.count_nonzero(np.diff(labels[numbers.argsort(stable=True)]), axis=1)
        return are_too_few(changes, len(labels) - 1, unavoidable)

    # A few of the rows have no more changes than all, and enough of them to clear most features.
    few = table.part(rows=slice(len(labels) // 16 + 2 * unavoidable + 10))
    found = {
        name
        for name, at in compress(table.layout.numeric.items(), sorts_the_labels(few))
        if sorts_the_labels(table.part(slice(at, at + 1)))[0]
    }
    for name, column in table.categories.items():
        # The order of categories means nothing, so only rows of the same one are compared.
        order = column.codes.argsort(stable=True)
        changes = np.diff(labels[order])[np.diff(column.codes[order]) == 0]
        if are_too_few(np.count_nonzero(changes), len(changes), 0):
            found.add(name)
    return [name for name in table.layout.features if name in found]


def _judge_gaps(column: Column, missing: int, varied: bool, grid: Grid) -> Column:
    """Count the missing values, and leave out what is empty or constant."""
    column, rows = replace(column, missing=missing), len(grid)
    if missing == rows:
        return replace(column, role="ignored", reason="empty")
    nameless = grid.named and column.name.startswith(_NAMELESS)
    if missing == rows - 1 >= 20 or (nameless and missing > 0.8 * rows):  # A note in the margin.
        return replace(column, role="ignored", reason="nearly empty")
    return column if varied else replace(column, role="ignored", reason="constant")


def _numbering(name: str, values: Stored, low: float, high: float, first: bool) -> str:
    """Why these numbers name rows and measure nothing, if they do. Being distinct is no reason."""
    head = values[:_SAMPLE_ROWS].astype(np.float64)
    head = head[~np.isnan(head)]
    if len(head) < 5 or has_fraction(head) or (hint := hint_of(name)) == "quantity":
        return ""
    distinct = len(np.unique(head)) / len(head)
    if distinct <= 0.25:
        return ""
    from_one = low in (0, 1)
    if np.mean(np.diff(head) == 1) > 0.9 and (first or from_one or hint == "counter"):
        return "a row number"
    if hint in ("identifier", "row"):
        return "an identifier"
    if hint == "counter" and distinct > (0.8 if first else 0.99) and (first or len(head) >= 50):
        return "an identifier"
    if distinct < 1 or not first or len(head) < 20:
        return ""
    # Row numbers stay recognisable after the rows were shuffled or filtered.
    span = high - low + 1
    filtered = name == unnamed(1) and span <= 5 * len(values)
    return "a row number" if filtered or (from_one and span == len(values)) else ""
