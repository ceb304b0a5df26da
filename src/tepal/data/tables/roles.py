"""Which columns say nothing that would hold for new rows, and which say too much."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tepal.data.tables.cells import Cells, unnamed
from tepal.data.tables.names import hint_of
from tepal.data.tables.table import Categories, Column, Values

_SAMPLE_ROWS = 5_000


def best_identifier(names: Iterable[str]) -> str | None:
    """Of columns that name rows, the one by which a user would look an answer up."""
    return max(names, key=lambda name: hint_of(name) == "identifier", default=None)


def judge_text(column: Column, cells: Cells) -> Column:
    """Leave out text that seldom repeats. This needs no typed values, which would be costly."""
    words, hint = cells.words[1:_SAMPLE_ROWS], hint_of(column.name)
    if not words:
        return column
    counts = np.bincount(cells.codes, minlength=len(cells.words))[1:]
    wordy = sum(word.count(" ") for word in words) >= 2 * len(words)
    free_text = replace(column, kind="text", role="ignored", reason="free text")
    if wordy and hint == "remarks" and (counts == 1).any():
        return free_text
    named_so = hint in ("identifier", "row")
    varied = len(counts) > max(20, counts.sum() / (4 if named_so else 2))
    if not (varied or len(counts) == len(cells) > 5):
        return column
    if wordy and not named_so and "name" not in column.name.lower():
        return free_text
    return replace(column, kind="text", role="identifier", reason="an identifier")


def judge_values(column: Column, values: Values, first: bool, named: bool) -> Column:
    """Count the missing values; leave out what is empty or constant, or only numbers the rows."""
    if isinstance(values, Categories):
        counts = values.counts()
        rows, missing = len(values.codes), int(counts[0])
        varied = bool(np.count_nonzero(counts) > 1)
    else:
        rows, missing = len(values), int(np.count_nonzero(np.isnan(values)))
        varied = missing > 0 or values.min() < values.max()
    column = replace(column, missing=missing)
    if missing == rows:
        return replace(column, role="ignored", reason="empty")
    nameless = named and column.name.startswith(unnamed(0)[:-1])
    if missing == rows - 1 >= 20 or (nameless and missing > 0.8 * rows):  # A note in the margin.
        return replace(column, role="ignored", reason="nearly empty")
    if not varied:
        return replace(column, role="ignored", reason="constant")
    if isinstance(values, Categories) or column.kind != "number":
        return column
    reason = _numbering(column.name, values, first)
    return replace(column, role="identifier", reason=reason) if reason else column


class LeakTest:
    """Whether rows that are neighbours by one column nearly always share their label."""

    def __init__(self, labels: NDArray[np.int32]) -> None:
        shuffled = np.random.default_rng(0).permutation(min(len(labels), _SAMPLE_ROWS))
        self._rows = shuffled * (len(labels) // len(shuffled))
        self._labels = labels[self._rows]
        shares = np.bincount(self._labels) / len(self._labels)
        self._classes = int(np.count_nonzero(shares))
        self._chance_of_change = 1 - float(shares @ shares)

    def gives_away(self, values: Values) -> bool:
        keys = (values.codes if isinstance(values, Categories) else values)[self._rows]
        order = keys.argsort(stable=True)
        labels = self._labels[order]
        changes, unavoidable = labels[1:] != labels[:-1], self._classes - 1
        # The order of categories means nothing, so only rows of the same one are compared.
        if isinstance(values, Categories):
            changes, unavoidable = changes[np.diff(keys[order]) == 0], 0
        by_chance = len(changes) * self._chance_of_change
        excess = int(np.count_nonzero(changes)) - unavoidable
        return by_chance >= 10 + 2 * unavoidable and excess < 0.03 * by_chance


def _numbering(name: str, values: NDArray[np.float64], first: bool) -> str:
    """Why these numbers name rows and measure nothing, if they do. Being distinct is no reason."""
    head = values[:_SAMPLE_ROWS]
    head = head[~np.isnan(head)]
    if len(head) < 5 or (head % 1).any() or (hint := hint_of(name)) == "quantity":
        return ""
    distinct = len(np.unique(head)) / len(head)
    if distinct <= 0.25:
        return ""
    from_one = np.nanmin(values) in (0, 1)
    if np.mean(np.diff(head) == 1) > 0.9 and (first or from_one or hint == "counter"):
        return "a row number"
    if hint in ("identifier", "row"):
        return "an identifier"
    if hint == "counter" and distinct > (0.8 if first else 0.99) and (first or len(head) >= 50):
        return "an identifier"
    if distinct < 1 or not first or len(head) < 20:
        return ""
    # Row numbers stay recognisable after the rows were shuffled or filtered.
    span = np.nanmax(values) - np.nanmin(values) + 1
    filtered = name == unnamed(1) and span <= 5 * len(values)
    return "a row number" if filtered or (from_one and span == len(values)) else ""
