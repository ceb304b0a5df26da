"""Training a model together with its honest score."""

import math
import platform
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from tepal.data import Dataset
from tepal.version import __version__
from tepal.workflow.evaluation import answer, score
from tepal.workflow.fitting.baselines import baseline_choices, fit_logistic
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.fitting.fit import Fit, Fitting, Setup
from tepal.workflow.fitting.progress import Bookmark
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.record import Evidence, Record, Scorer, suspects
from tepal.workflow.scoring.design import Design, design
from tepal.workflow.scoring.diagnosis import diagnose
from tepal.workflow.scoring.figures import Answers, Labels
from tepal.workflow.scoring.repeats import Repeats
from tepal.workflow.scoring.splits import Splitter

# Each run encodes the data for itself. More than two go side by side only within this many values.
MOST_VALUES_AT_ONCE = 2**25
MOST_SCORERS = 10


def fit_unscored(data: Dataset, procedure: Procedure, threads: int | None = None) -> Pipeline:
    """Learn from all the rows, and spend no time on a score."""
    setup = Setup.of(procedure, data, Repeats.find(data).splitter(data, procedure.seed))
    with Cores(threads, procedure.recipe.members) as cores:
        return Fitting(setup, cores).run().pipeline


def train(
    data: Dataset,
    procedure: Procedure,
    folds: int | None = None,
    threads: int | None = None,
    tell: Callable[[str], None] | None = None,
    plan: Design | None = None,
    bookmark: Bookmark | None = None,
) -> tuple[Pipeline, Record, Evidence]:
    """With `tell`, pass it the notes before training starts, and show progress.

    A `plan` is for a caller that has already set rows aside for the score.
    """
    repeats = Repeats.find(data)
    splitter = repeats.splitter(data, procedure.seed)
    plan = plan or design(data, procedure.recipe, folds, repeats, splitter)
    runner = _Runner(data, procedure, plan, splitter, bookmark or Bookmark())
    first = runner.setup(0)
    procedure = first.procedure
    notes = (*repeats.notes, *procedure.notes)
    if tell:
        for note in notes:
            tell(note)

    runs, values = len(plan.runs), len(data) * math.prod(first.preprocessing.input_shape)
    at_once = min(runs, max(2, MOST_VALUES_AT_ONCE // values))
    epochs = runs * procedure.epochs if tell else None
    with Cores(threads, at_once * procedure.recipe.members, epochs) as cores:
        outcomes = cores.map(
            lambda n: runner.run(n, runner.setup(n) if n else first, cores), runs, at_once
        )

    shipped, learned = outcomes[0].fit, plan.runs[0].learn
    assert shipped
    scoring = [(answers, choices) for _, answers, choices in outcomes if answers]
    answers = Answers.concatenate([answers for answers, _ in scoring])
    baselines = {
        name: np.concatenate([each[name] for _, each in scoring]) for name in scoring[0][1]
    }
    counts = tuple(np.bincount(data.labels, minlength=len(data.classes)).tolist())
    figures = score(plan, answers, baselines, counts, procedure.balance)
    doubted, doubts = plan.scored, figures.likely_mislabelled
    # An ensemble's members have between them answered every training row without learning it.
    if shipped.out_of_fold and not shipped.twin:
        doubted, doubts = data, suspects(shipped.out_of_fold, data)
    rows = len(data) + len(data.test or ())
    record = Record(
        recipe_name=procedure.name,
        recipe=procedure.recipe,
        seed=procedure.seed,
        balance=procedure.balance,
        versions={
            "tepal": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "numba": version("numba"),
        },
        target=data.target,
        text_labels=data.text_labels,
        class_counts=counts,
        trained_rows=len(first.data),
        fingerprints=repeats.memory(slice(None) if learned is None else learned),
        notes=(*data.notes, *notes),
        warnings=data.warnings,
        curves=shipped.curves,
        diagnosis=diagnose(shipped.curves, figures, max(counts) / len(data)),
        score=replace(figures, rows=rows, likely_mislabelled=doubts),
    )
    scorers = [
        Scorer(fit.twin or fit.pipeline, own.rows) for fit, own, _ in outcomes if fit and own
    ]
    return shipped.pipeline, record, Evidence(data, plan.scored, doubted, tuple(scorers))


class _Outcome(NamedTuple):
    fit: Fit | None
    """None for the later of many folds, whose networks would only fill the memory."""
    answers: Answers | None
    baselines: dict[str, Labels]


@dataclass(frozen=True)
class _Runner:
    """Carries out the runs of a plan, by their number."""

    data: Dataset
    procedure: Procedure
    plan: Design
    splitter: Splitter
    bookmark: Bookmark

    def setup(self, number: int) -> Setup:
        if (rows := self.plan.runs[number].learn) is None:
            return Setup.of(self.procedure, self.data, self.splitter)
        return Setup.of(self.procedure, self.data.take(rows), self.splitter.take(rows))

    def run(self, number: int, setup: Setup, cores: Cores) -> _Outcome:
        rows, shipped = self.plan.runs[number].held, number == 0
        fitting = Fitting(setup, cores, shipped=shipped, bookmark=self.bookmark / number)
        if rows is None:
            fit = _with_baseline(fitting)
            if len(self.plan.runs) > 1:
                return _Outcome(fit, None, {})
            return _Outcome(fit, fit.out_of_fold, _choices_beside_twin(setup, fit, cores))
        held = self.plan.scored.take(rows)
        encoded = Encoded.new(held, setup.preprocessing)
        fit = _with_baseline(replace(fitting, watch=encoded if shipped else None))
        return _Outcome(
            fit if number <= MOST_SCORERS else None,
            answer(fit.pipeline, encoded, rows, cores.threads),
            baseline_choices(fit.pipeline, _majority(setup), held, encoded, cores.threads),
        )


def _with_baseline(fitting: Fitting) -> Fit:
    fit, baseline = fitting.run(), fit_logistic(fitting.setup, fitting.cores)
    return fit._replace(pipeline=replace(fit.pipeline, baseline=baseline))


def _choices_beside_twin(setup: Setup, fit: Fit, cores: Cores) -> dict[str, Labels]:
    assert setup.finishing
    learn, held = map(setup.data.take, setup.finishing)
    setup = setup._replace(data=learn)
    pipeline = replace(fit.pipeline, baseline=fit_logistic(setup, cores))
    encoded = Encoded.new(held, setup.preprocessing)
    return baseline_choices(pipeline, _majority(setup), held, encoded, cores.threads)


def _majority(setup: Setup) -> np.intp:
    return np.bincount(setup.data.labels).argmax()
