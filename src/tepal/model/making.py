"""The two ways to a new model: `train` and `tune`."""

import time
from dataclasses import replace
from typing import Any, Literal

from tepal import data as reader
from tepal.data import ReadOptions
from tepal.errors import TepalError, needing_extra
from tepal.files import FilePath, replacing
from tepal.model.calling import read_options, tell_user
from tepal.model.trained import Model
from tepal.workflow import training
from tepal.workflow.fitting.checkpoint import Checkpoint
from tepal.workflow.outputs import (
    TUNED_RECIPE,
    check_model_output,
    check_output,
    check_report,
    check_tuning_outputs,
    checkpoint_stem,
    claiming,
    new_model_path,
    new_report_path,
)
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
    start, inputs = time.perf_counter(), (data, test, recipe)
    if output:
        check_model_output(new_model_path(data) if output is True else output, inputs)
    if report and report is not True:
        check_report(report, inputs, output)
    if folds is not None and test is not None:
        raise TepalError("--folds and --test are two ways to score a model: choose one.")
    dataset = _read(data, test, read_options(reading | {"target": target}), quiet)
    procedure = _settled(recipe, dataset, epochs, seed, balance, inputs)
    tell = None if quiet else tell_user
    checkpoint = Checkpoint(checkpoint_stem(data, output), dataset, procedure, folds, tell_user)
    if (resume or output) and (note := checkpoint.take_up(insist=resume)) and tell:
        tell(note)
    with checkpoint as bookmark:
        model = Model(*training.train(dataset, procedure, folds, threads, tell, bookmark=bookmark))
        model.fit_seconds = time.perf_counter() - start
        if output:
            with claiming(output, data) as path:
                model.save(path)
    _report_on(model, report)
    return model


def tune(
    data: Any,
    target: str | None = None,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    scheduler: str | None = None,
    study: FilePath | None = None,
    recipe: RecipeSource = "auto",
    test: Any = None,
    epochs: int | None = None,
    seed: int = 0,
    folds: int | None = None,
    balance: bool = False,
    threads: int | None = None,
    output: FilePath | Literal[True] | None = None,
    report: FilePath | bool = True,
    quiet: bool = False,
    **reading: Any,
) -> Model:
    """Search around `recipe` for a better one, and score it on rows that the search never saw.

    The arguments are those of `train`, and these:

    Args:
        seconds: End the search after this long; 60 if neither limit is given.
        trials: End the search after this many trials.
        scheduler: The address of a Dask scheduler, whose workers then run the trials.
        study: The file that keeps the trials and resumes them; by default, beside `output`.
        epochs: Fixes the number of epochs, which the search otherwise varies.
        folds: The number of inner folds on which each trial is judged.
        output: Also gets the best recipe beside it, as NAME.tuned.toml.
    """
    with needing_extra("tune", "Tuning"):
        from tepal.workflow.tuning.search import Budget
        from tepal.workflow.tuning.tuner import Tuner

    start, inputs, budget = time.perf_counter(), (data, test, recipe), Budget.of(seconds, trials)
    if report and report is not True:
        check_report(report, (*inputs, study), output)
    study = check_tuning_outputs(new_model_path(data) if output is True else output, study, inputs)
    dataset = _read(data, test, read_options(reading | {"target": target}), quiet)
    tell = None if quiet else tell_user
    tuner = Tuner(budget, folds, epochs is not None, threads, scheduler, study, tell)
    pipeline, record, evidence, searched = tuner.run(
        dataset, lambda rows: _settled(recipe, rows, epochs, seed, balance, inputs)
    )
    model = Model(pipeline, record, evidence, study=searched)
    model.fit_seconds = time.perf_counter() - start
    if output:
        with claiming(output, data) as path:
            model.save(path)
        with replacing(path.with_suffix(TUNED_RECIPE)) as draft:
            draft.write_text(record.recipe.to_toml(), "utf-8")
    _report_on(model, report)
    return model


def _read(data: Any, test: Any, options: ReadOptions, quiet: bool) -> reader.Dataset:
    dataset = reader.load(data, options)
    if test is not None:
        rows = reader.load_like(test, dataset.examples.layout, dataset.classes, options)
        dataset = replace(dataset, test=rows)
    for note in (*(() if quiet else dataset.notes), *(f"Warning: {w}" for w in dataset.warnings)):
        tell_user(note)
    return dataset


def _settled(
    recipe: RecipeSource,
    data: reader.Dataset,
    epochs: int | None,
    seed: int,
    balance: bool,
    inputs: tuple[Any, ...],
) -> Procedure:
    procedure = settle(recipe, data, epochs, seed, balance)
    for path in callback_files(procedure.recipe):
        check_output(path, inputs)
    return procedure


def _report_on(model: Model, report: FilePath | bool) -> None:
    try:
        if report is True:
            if model.path:
                model.report(new_report_path(model.path))
        elif report:
            model.report(report)
    except Exception as error:  # Whatever went wrong, the caller must still get the model.
        tell_user(f"Warning: the report was not written. {error}")
