"""The public face of the workflow: `train`, `tune`, `load`, `inspect` and the `Model`."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from tepal import data as reader
from tepal.data import Predictions, ReadOptions
from tepal.errors import TepalError, needing_extra, unknown
from tepal.files import FilePath, replacing
from tepal.report.subject import Subject
from tepal.workflow import evaluation, saving, summaries, training
from tepal.workflow.building import callback_files
from tepal.workflow.checkpoint import Checkpoint
from tepal.workflow.evidence import Evidence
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
from tepal.workflow.pipeline import Pipeline, encode
from tepal.workflow.plain_text import printable
from tepal.workflow.predicting import label_values, predictions
from tepal.workflow.procedure import Procedure, RecipeSource, settle
from tepal.workflow.recipe import SIZED_RECIPES, recipe_text
from tepal.workflow.record import Record, Score
from tepal.workflow.tuning.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Model:
    """A trained classifier, with its preprocessing, class names and honest score.

    The `**reading` keywords of its methods are those of `tepal.data.ReadOptions`.
    """

    pipeline: Pipeline
    record: Record
    evidence: Evidence | None = None
    """The rows that it was trained and scored on, for its plots. No file or pickle holds them."""
    path: Path | None = None
    """The file that it was last saved to or loaded from."""
    report_path: Path | None = None
    """The file that its report was last written to."""
    fit_seconds: float | None = None
    """How long training and scoring took. The file omits it, so that a seed fixes its bytes."""
    study: Study | None = None
    """The trials, if it comes straight from `tune`."""

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(label_values(self.pipeline.classes, self.record.text_labels).tolist())

    @property
    def features(self) -> list[str]:
        """The columns used; for images, their shape."""
        return summaries.features(self.pipeline)

    @property
    def score(self) -> Score:
        return self.record.score

    @property
    def history(self) -> dict[str, list[float]]:
        """Figures for each epoch of the first member; `record.curves` has every member's."""
        return self.record.curves[0].history

    def predictions(
        self,
        *data: Any,
        save_seen: FilePath | None = None,
        threads: int | None = None,
        **reading: Any,
    ) -> Iterator[Predictions]:
        """Labels, probabilities and flags, a chunk of rows at a time and in input order."""
        return predictions(self.pipeline, data, _options(reading), save_seen, threads, _tell)

    @overload
    def predict(self, *data: Any, output: None = None, **options: Any) -> NDArray[Any]: ...
    @overload
    def predict(self, *data: Any, output: FilePath, **options: Any) -> None: ...
    def predict(self, *data: Any, output: FilePath | None = None, **options: Any) -> Any:
        """Return a label per row; or stream the full answers to `output`, a table file or "-"."""
        if output is None:
            chosen = [chunk.chosen for chunk in self.predictions(*data, **options)]
            labels = label_values(self.pipeline.classes, self.record.text_labels)
            return labels[np.concatenate([np.empty(0, np.int32), *chosen])]
        if output != "-":
            check_output(output, [*data, self.path])
        return reader.write_predictions(self.predictions(*data, **options), output)

    def predict_proba(self, *data: Any, **options: Any) -> NDArray[np.float32]:
        """Probabilities, as [rows, classes]."""
        chunks = [chunk.probabilities for chunk in self.predictions(*data, **options)]
        return np.concatenate([np.empty((0, len(self.pipeline.classes)), np.float32), *chunks])

    def evaluate(
        self,
        data: Any,
        *,
        report: FilePath | None = None,
        threads: int | None = None,
        **reading: Any,
    ) -> Score:
        """Score labelled rows, leaving out any that the model learned from."""
        if report:
            check_report(report, [data, self.path])
        score, subject = self._evaluated(data, threads, **reading)
        if report:
            _write_report(report, subject)
        return score

    def report(self, path: FilePath) -> None:
        """Write the HTML report of its training."""
        check_report(path, [self.path])
        _write_report(path, self._subject)
        self.report_path = Path(path)

    def plot(self, name: str, data: Any = None, **reading: Any) -> "Figure":
        """One of the report's plots: of its training or, given `data`, of its answers to that."""
        from tepal.report.figures import figure

        return figure(name, self._subject if data is None else self._evaluated(data, **reading)[1])

    def save(self, path: FilePath) -> None:
        check_model_output(path, ())
        saving.save(path, self.pipeline, self.record)
        self.path = Path(path)

    def export(self, path: FilePath) -> list[str]:
        """Write an .onnx, .keras or .h5 file. Returns the steps that stay outside it."""
        from tepal.export import export

        check_output(path, [self.path])
        return export(self.pipeline, self.record.target, path)

    def encode(self, data: Any, **reading: Any) -> NDArray[Any]:
        """The network's input for these rows or images, as an exported Keras file takes it."""
        preprocessing = self.pipeline.preprocessing
        chunks = reader.read_unlabelled(data, preprocessing.layout, _options(reading))
        return np.concatenate([encode(preprocessing, chunk)[0] for chunk in chunks])

    def summary(self) -> None:
        """Print what the model takes, its network, how it was trained and how it scored."""
        print(summaries.model_text(self.pipeline, self.record))

    def to_dict(self) -> dict[str, Any]:
        """What `tepal train --json` prints."""
        return summaries.model_facts(self.pipeline, self.record) | {
            "fit_seconds": self.fit_seconds,
            "model": self.path and str(self.path),
            "report": self.report_path and str(self.report_path),
            **(self.study.to_dict() if self.study else {}),
        }

    @property
    def _subject(self) -> Subject:
        return Subject(self.pipeline, self.record, self.score, self.evidence)

    def _evaluated(
        self, data: Any, threads: int | None = None, **reading: Any
    ) -> tuple[Score, Subject]:
        layout, classes = self.pipeline.preprocessing.layout, self.pipeline.classes
        rows = reader.load_like(data, layout, classes, _options(reading))
        score = evaluation.evaluate(self.pipeline, self.record, rows, threads)
        return score, Subject.evaluated(self.pipeline, self.record, score, rows)

    def _repr_html_(self) -> str:
        from tepal.report.page import notebook_card

        return notebook_card(self._subject)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"evidence": None}

    def __repr__(self) -> str:
        return f"<tepal.Model of {self.record.target!r}: {summaries.headline(self.score)}>"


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
    dataset = _read(data, test, _options(reading | {"target": target}), quiet)
    procedure = _settled(recipe, dataset, epochs, seed, balance, inputs)
    tell = None if quiet else _tell
    checkpoint = Checkpoint(checkpoint_stem(data, output), dataset, procedure, folds, _tell)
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
    dataset = _read(data, test, _options(reading | {"target": target}), quiet)
    tell = None if quiet else _tell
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


def load(path: FilePath) -> Model:
    """Open a .tepal file. Nothing in it can run code."""
    return Model(*saving.load(path), path=Path(path))


def inspect(
    data: Any, target: str | None = None, *, report: FilePath | None = None, **reading: Any
) -> dict[str, Any]:
    """What `train` would read: each column's kind and role, class counts, notes and warnings."""
    if report:
        check_report(report, [data])
    dataset = reader.load(data, _options(reading | {"target": target}))
    if report:
        _write_report(report, Subject(evidence=Evidence(dataset)))
    return reader.describe(dataset)


def plot(name: str, data: Any, target: str | None = None, **reading: Any) -> "Figure":
    """One of the report's plots that need no model: classes, shares, features or samples."""
    from tepal.report.figures import figure

    dataset = reader.load(data, _options(reading | {"target": target}))
    return figure(name, Subject(evidence=Evidence(dataset)))


def recipe(source: FilePath) -> str:
    """The TOML text of a built-in recipe, or of the recipe that a model file was trained with."""
    if source in SIZED_RECIPES:
        raise TepalError(f"{source} is sized to the data: train with it, then name the model here.")
    return load(source).record.recipe.to_toml() if Path(source).is_file() else recipe_text(source)


def _read(data: Any, test: Any, options: ReadOptions, quiet: bool) -> reader.Dataset:
    dataset = reader.load(data, options)
    if test is not None:
        rows = reader.load_like(test, dataset.examples.layout, dataset.classes, options)
        dataset = replace(dataset, test=rows)
    for note in (*(() if quiet else dataset.notes), *(f"Warning: {w}" for w in dataset.warnings)):
        _tell(note)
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
        _tell(f"Warning: the report was not written. {error}")


def _write_report(path: FilePath, subject: Subject) -> None:
    from tepal.report.page import write_report

    write_report(path, subject)


def _options(keywords: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for name in keywords.keys() - known:
        raise unknown("option", name, known)
    return ReadOptions(**keywords)


def _tell(note: str) -> None:
    print(printable(note), file=sys.stderr)
