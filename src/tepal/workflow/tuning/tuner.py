"""From data and a starting recipe to the best recipe's model and its honest score."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from tepal.data import Dataset, fit_preprocessing
from tepal.errors import needing_extra
from tepal.workflow import training
from tepal.workflow.fitting.cores import usable_cores
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.plain_text import counted
from tepal.workflow.recipes.building import adapted, build
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.record import Evidence, Record
from tepal.workflow.tuning.judging import Problem
from tepal.workflow.tuning.planning import Division
from tepal.workflow.tuning.proposing import as_optuna_trials
from tepal.workflow.tuning.search import Budget, search
from tepal.workflow.tuning.space import Space
from tepal.workflow.tuning.study import Settings, Study, damaged, open_study
from tepal.workflow.tuning.workers import Workers, on_threads

# Frozen layers keep their weights, which suit only the shapes and inputs that they were made for.
FIXED_BY_FROZEN_LAYERS = ("width_factor", "scaling", "bins")


@dataclass(frozen=True)
class Tuner:
    budget: Budget
    folds: int | None = None
    keep_epochs: bool = False
    threads: int | None = None
    scheduler: str | None = None
    study_path: Path | None = None
    tell: Callable[[str], None] | None = None

    def run(
        self, data: Dataset, procedure_for: Callable[[Dataset], Procedure]
    ) -> tuple[Pipeline, Record, Evidence, Study]:
        """`procedure_for` gives the starting recipe, which may be sized to the rows it is shown."""
        division = Division.of(data, procedure_for(data))
        searched = division.searched()
        start = _checked(procedure_for(searched), searched)
        problem = division.problem(searched, start, self.folds)
        fixed = ("epochs",) * self.keep_epochs + FIXED_BY_FROZEN_LAYERS * bool(start.frozen_weights)
        space = Space.around(start.recipe, searched.examples, fixed)

        study = open_study(self.study_path, division.subject(problem, list(space.knobs)))
        try:
            as_optuna_trials(space, study.trials)
        except (TypeError, ValueError) as error:
            raise damaged(self.study_path, error) from error
        if study.trials:
            self._say(f"Resuming {self.study_path} after {counted(len(study.trials), 'trial')}.")
        if not self.budget.spent_by(study):
            study = self._search(study, problem, space)

        settings = space.start if study.best is None else study.trials[study.best].settings
        best = replace(start, recipe=space.recipe_for(settings), name=f"tuned {start.name}")
        if factor := space.changes(settings).get("augmentation_factor"):
            scaled = f"The search multiplied the amounts of augmentation by {factor}."
            best = replace(best, notes=(*best.notes, scaled))
        note = f"{_outcome(study, space, len(problem.folds))}\n{division.scoring.note}"
        plan = replace(division.scoring, note=note)
        return *training.train(data, best, None, self.threads, self.tell, plan), study

    def _search(self, study: Study, problem: Problem, space: Space) -> Study:
        if self.study_path:
            self._say(f"Trials are kept in {self.study_path}; the same command resumes them.")
        with (
            self._workers(problem) as workers,
            closing(search(study, problem, space, self.budget, workers)) as progress,
        ):
            for later in progress:
                later.save(self.study_path)
                if len(later.trials) > len(study.trials):
                    self._say(_latest_trial(later))
                study = later
        return study

    def _workers(self, problem: Problem) -> AbstractContextManager[Workers]:
        cores = usable_cores(self.threads)
        if self.scheduler is None:
            return nullcontext(on_threads(problem, cores))
        with needing_extra("dask", "--scheduler"):
            from tepal.workflow.tuning.cluster import connected
        return connected(self.scheduler, problem)

    def _say(self, sentence: str) -> None:
        if self.tell:
            self.tell(sentence)


def _checked(procedure: Procedure, data: Dataset) -> Procedure:
    """A recipe that cannot be built is refused as in training, before the search reads its keys."""
    preprocessing = fit_preprocessing(data.examples, procedure.recipe.encoding, data.labels)
    procedure, shape = procedure.suited_to(preprocessing), preprocessing.input_shape
    build(adapted(procedure.recipe, shape), shape, len(data.classes), steps_per_epoch=1)
    return procedure


def _latest_trial(study: Study) -> str:
    number, trial = len(study.trials), study.trials[-1]
    if trial.failure:
        return f"Trial {number} failed: {trial.failure}"
    best = " (best so far)" if study.best == number - 1 else ""
    return f"Trial {number}: Brier score {trial.brier:.4f}{best}"


def _outcome(study: Study, space: Space, folds: int) -> str:
    if study.best is None:
        return "No trial finished in time, so the starting recipe was kept. Give more --seconds."
    first, best = study.trials[0], study.trials[study.best]
    among = f"{counted(len(study.trials), 'trial')} on {counted(folds, 'inner fold')}"
    if best is first:
        return f"After {among}, the starting recipe was still the best."
    return (
        f"Of {among}, trial {study.best + 1} had the best Brier score ({best.brier:.4f}; the "
        f"starting recipe's was {first.brier:.4f}), with {_listed(space.changes(best.settings))}."
    )


def _listed(settings: Settings) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings.items())
