"""Running the folds of several trials side by side, through joblib."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

from joblib import Parallel, delayed

from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.tuning.judging import Deadline, Problem, Tally, judge


class Workers(Protocol):
    def judge(self, recipes: Sequence[Recipe], deadline: Deadline) -> Iterator[Tally | None]:
        """Each fold of each recipe, in order. Once time is up, Nones or an early end."""


@dataclass(frozen=True)
class Threads:
    """This computer's cores. The kernels release the GIL, so threads can share the data."""

    problem: Problem
    cores: int

    def judge(self, recipes: Sequence[Recipe], deadline: Deadline) -> Iterator[Tally | None]:
        tasks = list(product(recipes, range(len(self.problem.folds))))
        width = min(self.cores, len(tasks))
        run = Parallel(width, backend="threading", batch_size=1, return_as="generator")
        yield from run(
            delayed(judge)(self.problem, *task, self.cores // width, deadline) for task in tasks
        )
