"""Dividing the rows between the search and the score, before any trial."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import joblib
import msgspec
import numpy as np

from tepal.data import Dataset, Images
from tepal.errors import TepalError
from tepal.version import __version__
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.scoring.design import Design, Run, design, exact_folds, held_rows
from tepal.workflow.scoring.repeats import Repeats
from tepal.workflow.scoring.splits import Rows, Split, Splitter
from tepal.workflow.tuning.judging import Problem

DEFAULT_FOLDS = 5
ENOUGH_JUDGED_ROWS = 3000


@dataclass(frozen=True)
class Division:
    data: Dataset
    repeats: Repeats
    splitter: Splitter
    rows: Rows
    """Those that the search may see."""
    scoring: Design

    @classmethod
    def of(cls, data: Dataset, procedure: Procedure) -> Division:
        recipe, repeats = procedure.recipe, Repeats.find(data)
        splitter = repeats.splitter(data, procedure.seed)
        if data.test is not None:
            plan = design(data, recipe, None, repeats, splitter)
            note = "The score is from test rows that had no part in the search or in training."
            return cls(data, repeats, splitter, np.arange(len(data)), replace(plan, note=note))
        # Without regard to class, or the scored rows' labels would decide what the search sees.
        split = replace(splitter, labels=np.zeros_like(data.labels)).holdout(recipe.holdout)
        note = (
            f"The score is from {held_rows(data)} that the search never saw, answered by "
            "the chosen recipe trained on the rest. The model itself learned from all rows."
        )
        runs = [Run(None, None), Run(*split)]
        plan = Design(runs, data, repeats.units, "tuning holdout", note)
        return cls(data, repeats, splitter, split.learn, plan)

    def searched(self) -> Dataset:
        examples = self.data.examples
        # The files behind images stay here, where a cluster could not open them.
        examples = Images(examples.pixels) if isinstance(examples, Images) else examples
        return replace(self.data, examples=examples).take(self.rows)

    def problem(self, searched: Dataset, procedure: Procedure, folds: int | None) -> Problem:
        splitter = self.splitter.take(self.rows)
        splits = (
            _default_folds(searched, splitter) if folds is None else exact_folds(splitter, folds)
        )
        return Problem(searched, splitter, splits, replace(procedure, metrics=()))

    def subject(self, problem: Problem, settings: list[str]) -> dict[str, str]:
        """What a study must share with this one to be resumed. A cause precedes its effects."""
        data, procedure = self.data, problem.procedure
        recipe = msgspec.json.encode(procedure.recipe, order="sorted")
        fingerprints = self.repeats.fingerprints
        parts = {
            "version of Tepal": __version__,
            "data set, or way of reading it": (fingerprints, data.labels, data.classes),
            "--group or --time": (self.repeats.units, data.times),
            "--seed": procedure.seed,
            "--balance": procedure.balance,
            "--test": self.scoring.method,
            "--recipe or --epochs": (recipe, procedure.frozen_weights, settings),
            "--folds": (self.rows, problem.folds),
        }
        return {name: joblib.hash(part) for name, part in parts.items()}


def _default_folds(data: Dataset, splitter: Splitter) -> list[Split]:
    """As many as it takes to tell recipes apart: each costs nearly as much as the model itself."""
    wanted = min(DEFAULT_FOLDS, math.ceil(DEFAULT_FOLDS * ENOUGH_JUDGED_ROWS / len(data)))
    if data.times is None:
        return splitter.folds(DEFAULT_FOLDS)[: wanted if data.groups is None else None]
    # Equal periods need many distinct times, so step back from the latest for as long as they last.
    splits = [splitter.holdout(1 / DEFAULT_FOLDS)]
    with suppress(TepalError):
        while len(splits) < wanted:
            earlier = splits[-1].learn
            learn, held = splitter.take(earlier).holdout(1 / DEFAULT_FOLDS)
            splits.append(Split(earlier[learn], earlier[held]))
    return splits
