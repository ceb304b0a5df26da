"""Choosing a table's target column, and finding the rows that have a label."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.kinds import categories_of
from tepal.data.tables.limits import MAX_CLASSES
from tepal.data.tables.numerals import has_fraction, parse_numbers
from tepal.data.tables.pictured import is_square_image
from tepal.data.tables.spelling import NO_NUMBER, NO_VALUE, listing, name_key, spell, value_key
from tepal.data.tables.table import Categories
from tepal.errors import TepalError

_SURE_NAMES = {"label", "labels", "target", "classlabel"}
_LIKELY_NAMES = {"outcome", "diagnosis", "survived", "churn"}
_POSSIBLE_NAMES = {"class", "y", "species", "variety"}
"""These also name features: the class of a ticket, a coordinate, the species of a pet."""
_PERHAPS_A_CLASS = {"na", "n/a"}
_SAVETXT = re.compile(r"-?\d\.\d{18}e[-+]\d\d")
_SYMBOL = re.compile(r"[^\W\d]|(?:([a-z])\1){1,4}", re.IGNORECASE)
_SAMPLE_ROWS = 20_000


def guess_target(grid: Grid, excluded: Collection[str | None]) -> str:
    """The column that is named like a target, or else the only one at an end that could be."""
    names = [name for name in grid.columns if name not in excluded]
    if len(sure := [name for name in names if name_key(name) in _SURE_NAMES]) == 1:
        return sure[0]
    candidates = [name for name in names if _could_be_classes(grid.columns[name])]
    if not candidates:
        raise TepalError(
            "No column looks like class labels, and Tepal does no regression. "
            f"Name the target with --target, from: {listing(names, 30)}."
        )
    if clear := _clear_target(grid, names, candidates):
        return clear
    raise TepalError(
        "It is not clear which column to predict. "
        f"Name it with --target; the candidates are: {listing(candidates, 30)}."
    )


def _clear_target(grid: Grid, names: list[str], candidates: list[str]) -> str | None:
    first, last = names[0], names[-1]
    texts = [name for name in candidates if _is_text(grid.columns[name])]
    if hinted := [n for n in candidates if name_key(n) in _LIKELY_NAMES | _POSSIBLE_NAMES]:
        name, *rivals = hinted
        doubtful = name_key(name) in _POSSIBLE_NAMES and name not in (first, last) and last in texts
        return None if rivals or doubtful else name
    if [last] in (candidates, texts):
        return last
    if grid.named:
        return None
    # Files without a header keep the label at one end, by custom, or just after an identifier.
    if last in candidates:
        return None if first in candidates else last
    alone = len(candidates) == 1 and candidates[0] in names[:2]
    before_pixels = first in candidates and is_square_image(len(names) - 1)
    return candidates[0] if alone or before_pixels else None


def labelled_rows(
    grid: Grid, target: str, options: ReadOptions, classes: Collection[str] | None = None
) -> tuple[Grid, Categories, list[str]]:
    """The rows that have a label, their labels, and notes. `classes` are a trained model's."""
    cells = _respelled(grid.columns[target])
    verbatim = options.keep_all or target in options.keep
    if classes is not None:
        missing = NO_NUMBER.difference(map(value_key, classes))
    else:
        missing = frozenset() if verbatim else _spellings_of_no_label(grid, target)
    missing = missing.union(map(value_key, options.missing))
    exact = verbatim or classes is not None
    twin = None if exact else _meant_capital(cells)
    column = categories_of(cells, missing, exact or twin is not None)
    if twin:
        notes = [
            f"Labels that differ in case, as {twin!r} and {twin.lower()!r}, are separate classes."
        ]
    else:
        notes = [] if exact else _notes_on_spelling(cells, column, target)

    labelled = column.codes > 0
    if labelled.all():
        return grid, column, notes
    if not labelled.any():
        raise TepalError(f"The target {target!r} is empty.")
    skipped = grid.lines[~labelled]
    notes.append(
        f"Skipped {len(skipped):,} row{'s' * (len(skipped) > 1)} with no label, "
        f"starting at {grid.line_word} {skipped[0]}."
    )
    rows = np.flatnonzero(labelled)
    return grid.take(rows), column.take(rows), notes


def check_is_classes(column: Categories, target: str) -> None:
    """Refuse a target that is a quantity, or a name for each row."""
    rows, count = len(column.codes), len(column.keys) - 1
    numbers = parse_numbers(column.spellings[1:][:: count // _SAMPLE_ROWS + 1])
    if np.isnan(numbers).mean() > 0.1:
        why = "these are names, not classes" if count > max(20, rows / 2) else ""
    else:
        why = "predicting a continuous number is regression, which Tepal does not do"
        why *= _is_continuous(numbers, rows)
    if why:
        raise TepalError(
            f"The target {target!r} has {count:,} distinct values in {rows:,} rows: {why}. "
            f"Choose another --target, or add --categorical {target!r} if they really are classes."
        )


def _is_continuous(distinct: NDArray[np.float64], rows: int) -> bool:
    count = len(distinct)
    if has_fraction(distinct):
        return count > 10 or count > max(2, rows / 2)
    numbered = np.nanmin(distinct) in (0, 1) and np.nanmax(distinct) <= 1.1 * count
    return count > max(10, rows / 3) or (count > 30 and not numbered)


def _could_be_classes(cells: Cells) -> bool:
    if len(cells.words) > 2 * MAX_CLASSES:
        return False
    if cells.plain is not None and has_fraction(cells.plain[:100]):
        return False
    if cells.numbers is not None and len(np.unique(cells.numbers[:_SAMPLE_ROWS])) > MAX_CLASSES:
        return False
    column = categories_of(cells)
    rows, count = np.count_nonzero(column.codes), len(column.keys) - 1
    if count < 2 or count > max(2, rows / 2) or 2 * rows < len(cells):
        return False
    numbers = parse_numbers(column.spellings[1:])
    return bool(np.isnan(numbers).mean() > 0.1 or (count <= 30 and not has_fraction(numbers)))


def _spellings_of_no_label(grid: Grid, target: str) -> frozenset[str]:
    cells = grid.columns[target]
    words = {value_key(word): word for word in cells.words[:MAX_CLASSES]}
    if not _is_text(cells) and (cells.numbers is not None or words.keys() - NO_NUMBER):
        return NO_NUMBER
    # NA can be a region or a grade, unless this table also has it for missing values.
    doubtful = {words[key] for key in _PERHAPS_A_CLASS & words.keys()}
    others = (other.words for name, other in grid.columns.items() if name != target)
    if doubtful and any(doubtful.intersection(other) for other in others):
        return NO_VALUE
    return NO_VALUE - _PERHAPS_A_CLASS


def _notes_on_spelling(cells: Cells, column: Categories, target: str) -> list[str]:
    """Every label that is not taken as it stands, or that may mean no label, is pointed out."""
    class_of = dict(zip(column.keys, column.spellings, strict=True))
    notes = []
    for word in filter(None, dict.fromkeys(cells.words[:MAX_CLASSES])):
        key = value_key(word)
        if class_of.get(key) != word:
            reading = repr(class_of[key]) if key in class_of else "no label"
            notes.append(
                f"The label {word!r} is read as {reading}; "
                f"--keep {target!r} takes every label as written."
            )
        elif key in NO_VALUE or key == "none":
            notes.append(
                f"The label {word!r} is a class; if it means no label, add --missing {word}."
            )
    return notes[:5]


def _respelled(cells: Cells) -> Cells:
    """Nobody means a label as `numpy.savetxt` spells it: 1.000000000000000000e+00."""
    if not all(map(_SAVETXT.fullmatch, cells.words[1:])):
        return cells
    return replace(cells, words=["", *(spell(float(word)) for word in cells.words[1:])])


def _meant_capital(cells: Cells) -> str | None:
    """A label whose capitals tell it from another, if the labels are letters or genotypes.

    People type words and one-letter answers in either case, but seldom in each equally often.
    """
    counts: Counter[str] = Counter()
    for word, count in zip(cells.words[:MAX_CLASSES], np.bincount(cells.codes), strict=False):
        counts[word] += count if _SYMBOL.fullmatch(word) else 0
    counts = +counts
    symbols = {word.lower() for word in counts}
    twins = [
        sorted(spellings, key=counts.__getitem__)[-2:]
        for symbol in sorted(symbols)
        if len(spellings := [word for word in counts if word.lower() == symbol]) > 1
    ]
    even = [pair for pair in twins if counts[pair[0]] >= max(2, counts[pair[1]] / 3)]
    answers = len(symbols) <= 3 and any(set(pair) <= symbols for pair in ("yn", "tf", "mf"))
    meant = len(twins) >= 5 or (even and 2 * len(even) >= len(symbols) and not answers)
    return min(twins[0]) if meant else None


def _is_text(cells: Cells) -> bool:
    words = [word for word in cells.words[:100] if value_key(word) not in NO_NUMBER]
    return bool(np.isnan(parse_numbers(words)).any())
