"""Training a model together with its honest score."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from tepal.data import Dataset
from tepal.version import __version__
from tepal.workflow.evaluation import answer, score
from tepal.workflow.fitting.baselines import baseline_choices
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.fit import Fit, Fitting
from tepal.workflow.fitting.progress import Bookmark
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.recipes.recipe import whole_number
from tepal.workflow.record import MOST_SCORERS, Evidence, Record, Scorer, suspects
from tepal.workflow.scoring.design import Design, design
from tepal.workflow.scoring.diagnosis import diagnose
from tepal.workflow.scoring.figures import Answers, Labels, measure
from tepal.workflow.scoring.repeats import Repeats
from tepal.workflow.scoring.splits import Splitter

MOST_FOLDS = 1000


def fit_unscored(data: Dataset, procedure: Procedure, threads: int | None = None) -> Pipeline:
    """Learn from all the rows, and spend no time on a score."""
    splitter = Repeats.find(data).splitter(data, procedure.seed)
    with Cores(threads, procedure.recipe.members) as crew:
        return Fitting(procedure, data, splitter, crew).run().pipeline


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
    folds = None if folds is None else whole_number("folds", folds, 2, MOST_FOLDS)
    plan = plan or design(data, procedure.recipe, folds, repeats, splitter)
    notes = (*repeats.notes, *procedure.notes)
    if tell:
        for note in notes:
            tell(note)

    runs = len(plan.trials)
    epochs = runs * procedure.epochs if tell else None
    with Cores(threads, runs * procedure.recipe.members, epochs) as crew:
        runner = _Runner(data, procedure, plan, splitter, crew, bookmark or Bookmark())
        outcomes = crew.map(runner.run, range(runs))

    shipped, learned = outcomes[0].fit, plan.trials[0].learn
    scoring = [(answers, choices) for _, answers, choices in outcomes if answers]
    answers = Answers.concatenate([answers for answers, _ in scoring])
    baselines = {
        name: np.concatenate([each[name] for _, each in scoring]) for name in scoring[0][1]
    }
    figures = measure(answers, plan.units[answers.rows], data.classes, baselines, procedure.balance)
    # An ensemble's members have between them answered every training row without learning it.
    if shipped.out_of_fold and not shipped.untouched:
        doubts, doubted = shipped.out_of_fold, data
    else:
        doubts, doubted = answers, plan.scored
    counts = tuple(np.bincount(data.labels, minlength=len(data.classes)).tolist())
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
        trained_rows=len(data if learned is None else learned),
        fingerprints=repeats.memory(slice(None) if learned is None else learned),
        notes=(*data.notes, *notes),
        warnings=data.warnings,
        curves=shipped.curves,
        diagnosis=diagnose(shipped.curves, figures, max(counts) / len(data)),
        score=score(
            figures,
            answers,
            plan.scored,
            counts,
            method=plan.method,
            note=plan.note,
            rows=len(data) + len(data.test or ()),
            seen_rows=plan.seen_rows,
            doubted=suspects(doubts, doubted),
        ),
    )
    scorers = [Scorer(fit.twin or fit.pipeline, own.rows) for fit, own, _ in outcomes if own]
    evidence = Evidence(data, plan.scored, doubted, tuple(scorers[:MOST_SCORERS]))
    return shipped.pipeline, record, evidence


class _Outcome(NamedTuple):
    fit: Fit
    answers: Answers | None
    baselines: dict[str, Labels]


@dataclass(frozen=True)
class _Runner:
    data: Dataset
    procedure: Procedure
    plan: Design
    splitter: Splitter
    crew: Cores
    bookmark: Bookmark

    def run(self, number: int) -> _Outcome:
        trial, bookmark = self.plan.trials[number], self.bookmark / number
        learn, splitter, shipped = self.data, self.splitter, number == 0
        if trial.learn is not None:
            learn, splitter = learn.take(trial.learn), splitter.take(trial.learn)
        held = None if trial.held is None else self.plan.scored.take(trial.held)
        watch = held if shipped else None
        fit = Fitting(self.procedure, learn, splitter, self.crew, watch, shipped, bookmark).run()
        if held is not None and trial.held is not None:
            answers = answer(fit.pipeline, held, trial.held, self.crew.threads)
        elif len(self.plan.trials) == 1:
            assert fit.untouched
            assert fit.out_of_fold
            learn, held = map(learn.take, fit.untouched)
            answers = fit.out_of_fold
        else:
            return _Outcome(fit, None, {})
        preprocessing = fit.pipeline.preprocessing
        choices = baseline_choices(learn, held, preprocessing, self.procedure, self.crew)
        return _Outcome(fit, answers, choices)
