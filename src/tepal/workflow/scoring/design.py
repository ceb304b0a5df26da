"""Choosing the rows that give an honest score, and what may learn from which."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.data import Dataset
from tepal.errors import TepalError
from tepal.workflow.recipes.recipe import Recipe, whole_number
from tepal.workflow.scoring.repeats import Repeats
from tepal.workflow.scoring.splits import Rows, Split, Splitter

MOST_FOLDS = 1000
ENOUGH_SCORED_ROWS = 500
ENOUGH_SCORED_GROUPS = 20


class Run(NamedTuple):
    """One run of the whole procedure."""

    learn: Rows | None
    """None for all the training rows."""
    held: Rows | None
    """Rows of the scored data; None if the run gives no score, or holds back its own rows."""


@dataclass(frozen=True)
class Design:
    """The first run's model is the one shipped."""

    runs: list[Run]
    scored: Dataset
    units: Rows
    """Of the scored data."""
    method: str
    note: str
    seen_rows: int = 0


def design(
    data: Dataset, recipe: Recipe, folds: int | None, repeats: Repeats, splitter: Splitter
) -> Design:
    everything, timed = Run(None, None), data.times is not None
    rows = held_rows(data)

    def on_training_data(runs: list[Run], method: str, note: str) -> Design:
        return Design(runs, data, repeats.units, method, note)

    if folds is not None:
        splits = exact_folds(splitter, folds)
        others = "earlier periods" if timed else "other folds"
        note = (
            f"Each of {folds} folds was scored by a model trained from scratch on the {others}. "
            "The model itself learned from all rows."
        )
        note += " The data's own test part was not used." if data.test else ""
        runs = [everything, *map(Run._make, splits)]
        return on_training_data(runs, "cross-validation", note)
    if data.test is not None:
        return _on_test(data.test, data.groups, repeats)
    if recipe.members > 1:
        count = max(2, round(1 / recipe.holdout))
        splits = [splitter.holdout(recipe.holdout)] if timed else splitter.folds(count)
        splits = splits[: _outer_folds_to_score(data, len(splits))]
        method = "outer holdout" if len(splits) == 1 else "outer folds"
        times = "once" if len(splits) == 1 else f"{len(splits)} times"
        note = (
            f"For the score, the whole training was repeated {times} with {rows} held back. "
            "The model itself learned from all rows."
        )
        return on_training_data([everything, *map(Run._make, splits)], method, note)
    if recipe.finish:
        note = (
            f"The score is that of a twin of the model, from which {rows} were held back. "
            "The model itself learned from those too, in its closing epochs."
        )
        return on_training_data([everything], "twin holdout", note)
    note = f"The score is from {rows} that were held back from the model."
    return on_training_data([Run(*splitter.holdout(recipe.holdout))], "holdout", note)


def held_rows(data: Dataset) -> str:
    """What a split of this data holds back, in words."""
    if data.times is not None:
        return "the latest rows"
    return "rows" if data.groups is None else "whole groups"


def exact_folds(splitter: Splitter, folds: int) -> list[Split]:
    splits = splitter.folds(whole_number("folds", folds, 2, MOST_FOLDS))
    if len(splits) < folds:
        raise TepalError(
            f"--folds {folds} is too many: there are {len(splits)} separate rows or groups."
        )
    return splits


def _outer_folds_to_score(data: Dataset, folds: int) -> int:
    """How many of them to run: each costs nearly as much as the model itself."""
    share = ENOUGH_SCORED_ROWS / len(data)
    if data.groups is not None:
        share = max(share, ENOUGH_SCORED_GROUPS / len(np.unique(data.groups)))
    return min(folds, math.ceil(share * folds))


def _on_test(test: Dataset, trained_groups: NDArray[Any] | None, training: Repeats) -> Design:
    repeats = Repeats.find(test, training.natural)
    unseen = repeats.unseen(training.memory())
    if trained_groups is not None and test.groups is not None:
        unseen = unseen[~np.isin(test.groups[unseen], trained_groups[trained_groups >= 0])]
    if not len(unseen):
        grouped = " or in a training row's group" * (trained_groups is not None)
        raise TepalError(
            f"Every test row is also a training row{grouped}, so they can give no honest score. "
            "Leave out --test, and rows will be held back for the score."
        )
    note = "The score is from test rows that had no part in training."
    seen = len(test) - len(unseen)
    return Design([Run(None, unseen)], test, repeats.units, "test set", note, seen)
