"""Judging one recipe on one inner fold: the unit of work, here or on a cluster."""

import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tepal.data import Dataset
from tepal.errors import TepalError
from tepal.workflow.evaluation import answer
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.fitting.fit import Fitting, Setup, priorities
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.scoring.splits import Split, Splitter
from tepal.workflow.tuning.study import Settings, Trial


@dataclass(frozen=True)
class Problem:
    """All that a search may see. The scored rows are no part of it."""

    data: Dataset
    splitter: Splitter
    folds: list[Split]
    procedure: Procedure


class Deadline:
    """It travels as the time that is left, since a worker's clock is not ours."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def __reduce__(self) -> tuple[Any, ...]:
        return Deadline, (self.left,)

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def expire(self) -> None:
        self._end = time.monotonic()


class Tally(NamedTuple):
    """Sums over a fold's rows, or why there are none."""

    weight: float = 0.0
    squared_error: float = 0.0
    right: float = 0.0
    failure: str = ""


def judge(
    problem: Problem, recipe: Recipe, fold: int, threads: int, deadline: Deadline
) -> Tally | None:
    """Follow the whole recipe on the fold's rows, and answer the rest. None if time runs out."""
    if not deadline.left:
        return None
    data, (learn, held) = problem.data, problem.folds[fold]
    procedure = replace(problem.procedure, recipe=recipe)
    try:
        setup = Setup.of(procedure, data.take(learn), problem.splitter.take(learn))
        with Cores(threads, recipe.members, wanted=lambda: deadline.left > 0) as cores:
            pipeline = Fitting(setup, cores, shipped=False).run().pipeline
        answers = answer(pipeline, Encoded.new(data.take(held), setup.preprocessing), held, threads)
    except CancelledError:
        return None
    except TepalError as error:
        return Tally(failure=str(error))
    # With --balance, rows and probabilities are weighed as if all classes were equally common.
    weights = np.array(priorities(data.labels, len(data.classes), procedure.balance))
    errors = answers.probabilities * weights
    errors /= errors.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    errors[np.arange(len(held)), answers.labels] -= 1
    weight = weights[answers.labels]
    figures = (1, np.square(errors).sum(axis=1), answers.right)
    total, squared_error, right = (float((weight * figure).sum()) for figure in figures)
    return Tally(total, squared_error, right)


def verdict(settings: Settings, tallies: Sequence[Tally]) -> Trial:
    """Pool a trial's folds."""
    weights, squared_errors, right, failures = zip(*tallies, strict=True)
    if any(failures):
        return Trial(settings, failure=next(filter(None, failures)))
    return Trial(settings, sum(squared_errors) / sum(weights), sum(right) / sum(weights))
