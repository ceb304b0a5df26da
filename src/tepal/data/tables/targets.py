"""Choosing a table's target column, and finding the rows that have a label."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tepal.data.options import ReadOptions
from tepal.data.tables.capitals import cased_keys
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
    cased = () if exact else cased_keys(cells)
    column = categories_of(cells, missing, cased, verbatim=exact)
    notes = [] if exact else _notes_on_spelling(cells, column, target, cased)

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
    column = categories_of(cells, cased=cased_keys(cells))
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


def _notes_on_spelling(
    cells: Cells, column: Categories, target: str, cased: Collection[str]
) -> list[str]:
    """Every label that is not taken as it stands, or that may mean no label, is pointed out."""
    class_of = dict(zip(column.keys, column.spellings, strict=True))
    notes = []
    if symbols := [name for name in column.spellings if value_key(name) in cased]:
        notes.append(f"Labels that differ in case are separate classes: {listing(symbols)}.")
    for word in filter(None, dict.fromkeys(cells.words[:MAX_CLASSES])):
        key = value_key(word, cased)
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


def _is_text(cells: Cells) -> bool:
    words = [word for word in cells.words[:100] if value_key(word) not in NO_NUMBER]
    return bool(np.isnan(parse_numbers(words)).any())
