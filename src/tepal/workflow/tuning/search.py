"""Running trials until the budget is spent."""

import math
import time
from collections.abc import Generator
from dataclasses import dataclass
from numbers import Real

from msgspec.structs import replace

from tepal.errors import TepalError
from tepal.workflow.recipes.recipe import whole_number
from tepal.workflow.tuning.judging import Deadline, Problem, verdict
from tepal.workflow.tuning.proposing import rest_of_round
from tepal.workflow.tuning.space import Space
from tepal.workflow.tuning.study import Study
from tepal.workflow.tuning.workers import Workers

DEFAULT_SECONDS = 60
MOST_TRIALS = 100_000


@dataclass(frozen=True)
class Budget:
    """For the whole search, over all its runs. It ends at whichever limit comes first."""

    seconds: float
    trials: int

    @classmethod
    def of(cls, seconds: float | None, trials: int | None) -> Budget:
        if seconds is None:
            seconds = DEFAULT_SECONDS if trials is None else math.inf
        elif not (isinstance(seconds, Real) and 0 < seconds < math.inf):
            raise TepalError(f"--seconds must be a number above 0, not {seconds!r}.")
        most = MOST_TRIALS if trials is None else whole_number("trials", trials, 1, MOST_TRIALS)
        return cls(float(seconds), most)

    def spent_by(self, study: Study) -> bool:
        return len(study.trials) >= self.trials or study.seconds >= self.seconds


def search(
    study: Study, problem: Problem, space: Space, budget: Budget, workers: Workers
) -> Generator[Study]:
    """Yield the study as each trial joins it, and once more if time runs out."""
    start = time.monotonic() - study.seconds
    deadline = Deadline(budget.seconds - study.seconds)
    try:
        while len(study.trials) < budget.trials and deadline.left:
            proposals = rest_of_round(space, study.trials, problem.procedure.seed)
            proposals = proposals[: budget.trials - len(study.trials)]
            tallies = workers.judge([space.recipe_for(each) for each in proposals], deadline)
            # A trial that time cuts short is dropped, with all later ones: a study has no gaps.
            finished = zip(*[tallies] * len(problem.folds), strict=False)
            for trial in map(verdict, proposals, finished, strict=False):
                if trial.failure and not study.trials:
                    raise TepalError(trial.failure)
                trials = (*study.trials, trial)
                study = replace(study, trials=trials, seconds=time.monotonic() - start)
                yield study
        if not deadline.left:
            yield replace(study, seconds=time.monotonic() - start)
    finally:
        # After Ctrl-C or an error, the other threads would train on unseen.
        deadline.expire()
