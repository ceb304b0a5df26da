"""The two ways to a new model: `train` and `tune`."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tepal import data as reader
from tepal.errors import TepalError, needing_extra
from tepal.files import FilePath, replacing
from tepal.model.calling import read_options, tell_user
from tepal.model.trained import Model
from tepal.workflow import outputs
from tepal.workflow.recipes.building import callback_files
from tepal.workflow.recipes.procedure import Procedure, RecipeSource, settle


def train(
    data: Any,
    target: str | None = None,
    *,
    recipe: RecipeSource = "auto",
    test: Any = None,
    epochs: int | None = None,
    seed: int = 0,
    folds: int | None = None,
    balance: bool = False,
    threads: int | None = None,
    output: FilePath | Literal[True] | None = None,
    report: FilePath | bool = True,
    resume: bool = False,
    quiet: bool = False,
    **reading: Any,
) -> Model:
    """Train a classifier and score it on rows that had no influence on the one that answers them.

    Args:
        data: A file, folder, built-in name, data frame, or pair `(X, y)`.
        target: The column to predict, if it is not clear.
        recipe: A built-in name, a TOML file, or a compiled `tepal.nn` network.
        test: Labelled data that is used for the score and nothing else.
        epochs: Replaces the recipe's number of epochs.
        seed: The same seed gives the same model, on any number of threads.
        folds: Score by cross-validation with this many folds.
        balance: Give up some accuracy to find more of the rare classes.
        threads: The most cores to use; by default, all.
        output: Save the model to this file or, if True, under a new name taken from the data.
        report: Write the HTML report to this file or, if True, beside a model that is saved.
        resume: Go on from the checkpoint of a stopped training, and refuse that of another.
        quiet: Keep notes and progress, though not warnings, off standard error.
        **reading: The fields of `tepal.data.ReadOptions`, such as `ignore`, `group` and `time`.
    """
    from tepal.workflow import training
    from tepal.workflow.fitting.checkpoint import Checkpoint

    request = _Request(data, recipe, test, epochs, seed, balance, output, report, quiet)
    request.check_outputs()
    if folds is not None and test is not None:
        raise TepalError("--folds and --test are two ways to score a model: choose one.")
    dataset = request.read(target, reading)
    procedure, tell = request.procedure_for(dataset), None if quiet else tell_user
    stem = outputs.checkpoint_stem(data, output)
    checkpoint = Checkpoint(stem, dataset, procedure, folds, tell_user)
    if (resume or output) and (note := checkpoint.take_up(insist=resume)) and tell:
        tell(note)
    with checkpoint as bookmark:
        model = Model(*training.train(dataset, procedure, folds, threads, tell, bookmark=bookmark))
        request.save(model)
    request.report_on(model)
    return model


def tune(
    data: Any,
    target: str | None = None,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    scheduler: str | None = None,
    study: FilePath | None = None,
    folds: int | None = None,
    threads: int | None = None,
    **options: Any,
) -> Model:
    """Search around a recipe for a better one, and score it on rows that the search never saw.

    Args:
        seconds: End the search after this long; 60 if neither limit is given.
        trials: End the search after this many trials.
        scheduler: The address of a Dask scheduler, whose workers then run the trials.
        study: The file that keeps the trials and resumes them; by default, beside `output`.
        folds: The number of inner folds on which each trial is judged.
        **options: The other keywords of `train`, but for `resume`. `epochs` fixes what the search
            otherwise varies, and `output` also gets the best recipe beside it, as NAME.tuned.toml.
    """
    with needing_extra("tune", "Tuning"):
        from tepal.workflow.tuning.search import Budget
        from tepal.workflow.tuning.tuner import Tuner

    shared = {name: options.pop(name) for name in _Request.__match_args__ if name in options}
    request, budget = _Request(data, **shared), Budget.of(seconds, trials)
    study = outputs.check_tuning_outputs(request.check_outputs(study), study, request.inputs)
    dataset, tell = request.read(target, options), None if request.quiet else tell_user
    tuner = Tuner(budget, folds, request.epochs is not None, threads, scheduler, study, tell)
    pipeline, record, evidence, searched = tuner.run(dataset, request.procedure_for)
    model = Model(pipeline, record, evidence, study=searched)
    request.save(model)
    if model.path:
        with replacing(model.path.with_suffix(outputs.TUNED_RECIPE)) as draft:
            draft.write_text(record.recipe.to_toml(), "utf-8")
    request.report_on(model)
    return model


@dataclass(frozen=True)
class _Request:
    """The arguments that `train` and `tune` treat alike, and the steps that follow from them."""

    data: Any
    recipe: RecipeSource = "auto"
    test: Any = None
    epochs: int | None = None
    seed: int = 0
    balance: bool = False
    output: FilePath | Literal[True] | None = None
    report: FilePath | bool = True
    quiet: bool = False
    start: float = field(init=False, default_factory=time.perf_counter)

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.data, self.test, self.recipe

    def check_outputs(self, *others: FilePath | None) -> FilePath | None:
        """Fail before any work if a result cannot be written. Returns the model's place."""
        model = outputs.new_model_path(self.data) if self.output is True else self.output
        if model:
            outputs.check_model_output(model, self.inputs)
        if self.report and self.report is not True:
            outputs.check_report(self.report, (*self.inputs, *others), model)
        return model

    def read(self, target: str | None, reading: dict[str, Any]) -> reader.Dataset:
        options = read_options(reading | {"target": target})
        data = reader.load(self.data, options)
        if self.test is not None:
            rows = reader.load_like(self.test, data.examples.layout, data.classes, options)
            data = replace(data, test=rows)
        for note in (
            *(() if self.quiet else data.notes),
            *(f"Warning: {w}" for w in data.warnings),
        ):
            tell_user(note)
        return data

    def procedure_for(self, data: reader.Dataset) -> Procedure:
        procedure = settle(self.recipe, data, self.epochs, self.seed, self.balance)
        for path in callback_files(procedure.recipe):
            outputs.check_output(path, self.inputs)
        return procedure

    def save(self, model: Model) -> None:
        model.fit_seconds = time.perf_counter() - self.start
        if self.output:
            with outputs.claiming(self.output, self.data) as path:
                model.save(path)

    def report_on(self, model: Model) -> None:
        try:
            if self.report is not True and self.report:
                model.report(self.report)
            elif self.report and model.path:
                model.report(outputs.new_report_path(model.path))
        except Exception as error:  # Whatever went wrong, the caller must still get the model.
            tell_user(f"Warning: the report was not written. {error}")
