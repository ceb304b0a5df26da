"""Which columns say nothing that would hold for new rows, and which say too much."""

import re

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tepal.data.tables.cells import Cells, unnamed
from tepal.data.tables.table import Categories, Column, Values

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|identifier)$|^id[\W_]|^unnamed: 0|^__index_level"
    r"|^row[\W_]?(names?|num(ber)?|no\.?|id)?$|^(编号|序号|番号|번호)$)|[a-z](Id|ID)$"
    r"|(?i:^(customer|user|client|patient|passenger|employee|order|sample|record)id$)"
)
_COUNTER = re.compile(r"(^|[\W_])(index|idx|no|nr|num|number|code|key|serial)\.?$|^#$", re.I)
_REMARKS = re.compile(r"comment|remark|description|(^|[\W_])notes?$", re.I)
_SAMPLE_ROWS = 5_000


def is_identifier_name(name: str) -> bool:
    return _IDENTIFIER.search(name) is not None


def judge_text(column: Column, cells: Cells) -> Column:
    """Leave out text that seldom repeats. This needs no typed values, which would be costly."""
    counts = np.bincount(cells.codes, minlength=len(cells.words))[1:]
    words = cells.words[1:_SAMPLE_ROWS]
    if not words:
        return column
    wordy = sum(word.count(" ") for word in words) >= 2 * len(words)
    share = len(counts) / counts.sum()
    if wordy and _REMARKS.search(column.name) and (counts == 1).any():
        return replace(column, kind="text", role="ignored", reason="free text")
    most = 0.25 if is_identifier_name(column.name) else 0.5
    if (share > most and len(counts) > 20) or len(counts) == len(cells) > 5:
        if wordy and not is_identifier_name(column.name) and "name" not in column.name.lower():
            return replace(column, kind="text", role="ignored", reason="free text")
        return replace(column, kind="text", role="identifier", reason="an identifier")
    return column


def judge_values(column: Column, values: Values, first: bool, named: bool) -> Column:
    """Count the missing values; leave out what is empty or constant, or only numbers the rows."""
    if isinstance(values, Categories):
        counts = values.counts()
        rows, missing, varied = (
            len(values.codes),
            int(counts[0]),
            bool(np.count_nonzero(counts) > 1),
        )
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


def gives_away(values: Values, labels: NDArray[np.int32]) -> bool:
    """Whether rows that are neighbours by this column nearly always share their label."""
    rows = np.random.default_rng(0).permutation(min(len(labels), _SAMPLE_ROWS))
    rows *= len(labels) // len(rows)
    keys = values.codes[rows] if isinstance(values, Categories) else values[rows]
    order = np.argsort(keys, stable=True)
    keys, labels = keys[order], labels[rows][order]
    changes = labels[1:] != labels[:-1]
    shares = np.bincount(labels) / len(labels)
    # The order of categories means nothing, so only rows of the same one are compared.
    if isinstance(values, Categories):
        changes = changes[keys[1:] == keys[:-1]]
        unavoidable = 0
    else:
        unavoidable = int(np.count_nonzero(shares)) - 1
    by_chance = len(changes) * (1 - shares @ shares)
    return bool(
        by_chance >= 10 + 2 * unavoidable and changes.sum() - unavoidable < 0.03 * by_chance
    )


def _numbering(name: str, values: NDArray[np.float64], first: bool) -> str:
    """Why these numbers name rows and measure nothing, if they do. Being distinct is no reason."""
    head = values[:_SAMPLE_ROWS]
    head = head[~np.isnan(head)]
    if len(head) < 5 or (head != np.rint(head)).any():
        return ""
    distinct = len(np.unique(head))
    steps = np.diff(head)
    from_one = np.nanmin(values) in (0, 1)
    if 4 * distinct > len(head) and np.mean(steps == 1) > 0.9 and (first or from_one):
        return "a row number"
    if 4 * distinct > len(head) and is_identifier_name(name):
        return "an identifier"
    if distinct < len(head) or not first:
        return ""
    if _COUNTER.search(name):
        return "an identifier"
    # Row numbers stay recognisable after the rows were shuffled or filtered.
    span = np.nanmax(values) - np.nanmin(values) + 1
    if name == unnamed(1) and len(head) >= 20 and span <= 5 * len(values):
        return "a row number"
    return "a row number" if from_one and span == len(values) >= 20 else ""
