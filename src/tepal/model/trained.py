"""A trained model, and opening one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from tepal import data as reader
from tepal.data import Predictions
from tepal.files import FilePath
from tepal.model.calling import read_options, save_report, tell_user
from tepal.workflow import model_file, summaries
from tepal.workflow.outputs import check_model_output, check_output, check_report
from tepal.workflow.pipeline import Pipeline, encode
from tepal.workflow.predicting import label_values, predictions
from tepal.workflow.record import Evidence, Record, Score
from tepal.workflow.tuning.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tepal.report.subject import Subject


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
        return list(self._labels.tolist())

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
        chunks = self._answers(*data, save_seen=save_seen, threads=threads, **reading)
        # Flags are found on first use, and by then the caller may have reused its array.
        return (replace(chunk, flags=dict(chunk.flags)) for chunk in chunks)

    @overload
    def predict(self, *data: Any, output: None = None, **options: Any) -> NDArray[Any]: ...
    @overload
    def predict(self, *data: Any, output: FilePath, **options: Any) -> None: ...
    def predict(self, *data: Any, output: FilePath | None = None, **options: Any) -> Any:
        """Return a label per row; or stream the full answers to `output`, a table file or "-"."""
        if output is None:
            chosen = [chunk.chosen for chunk in self._answers(*data, **options)]
            return self._labels[np.concatenate([np.empty(0, np.int32), *chosen])]
        if output != "-":
            check_output(output, [*data, self.path])
        return reader.write_predictions(self._answers(*data, **options), output)

    def predict_proba(self, *data: Any, **options: Any) -> NDArray[np.float32]:
        """Probabilities, as [rows, classes]."""
        chunks = [chunk.probabilities for chunk in self._answers(*data, **options)]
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
            save_report(report, subject)
        return score

    def report(self, path: FilePath) -> None:
        """Write the HTML report of its training."""
        check_report(path, [self.path])
        save_report(path, self._subject)
        self.report_path = Path(path)

    def plot(self, name: str, data: Any = None, **reading: Any) -> "Figure":
        """One of the report's plots: of its training or, given `data`, of its answers to that."""
        from tepal.report.figures import figure

        return figure(name, self._subject if data is None else self._evaluated(data, **reading)[1])

    def save(self, path: FilePath) -> None:
        check_model_output(path, ())
        model_file.save(path, self.pipeline, self.record)
        self.path = Path(path)

    def export(self, path: FilePath) -> list[str]:
        """Write an .onnx, .keras or .h5 file. Returns the steps that stay outside it."""
        from tepal.export import export

        check_output(path, [self.path])
        return export(self.pipeline, self.record.target, path)

    def encode(self, data: Any, **reading: Any) -> NDArray[Any]:
        """The network's input for these rows or images, as an exported Keras file takes it."""
        preprocessing = self.pipeline.preprocessing
        chunks = reader.read_unlabelled(data, preprocessing.layout, read_options(reading))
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

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return label_values(self.pipeline.classes, self.record.text_labels)

    @property
    def _subject(self) -> Subject:
        from tepal.report.subject import Subject

        return Subject(self.pipeline, self.record, self.score, self.evidence)

    def _answers(
        self,
        *data: Any,
        save_seen: FilePath | None = None,
        threads: int | None = None,
        **reading: Any,
    ) -> Iterator[Predictions]:
        options = read_options(reading)
        return predictions(self.pipeline, data, options, save_seen, threads, tell_user)

    def _evaluated(
        self, data: Any, threads: int | None = None, **reading: Any
    ) -> tuple[Score, Subject]:
        from tepal.report.subject import Subject
        from tepal.workflow.evaluation import evaluate

        layout, classes = self.pipeline.preprocessing.layout, self.pipeline.classes
        rows = reader.load_like(data, layout, classes, read_options(reading))
        score = evaluate(self.pipeline, self.record, rows, threads)
        return score, Subject.evaluated(self.pipeline, self.record, score, rows)

    def _repr_html_(self) -> str:
        from tepal.report.page import notebook_card

        return notebook_card(self._subject)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"evidence": None}

    def __repr__(self) -> str:
        return f"<tepal.Model of {self.record.target!r}: {summaries.headline(self.score)}>"


def load(path: FilePath) -> Model:
    """Open a .tepal file. Nothing in it can run code."""
    return Model(*model_file.load(path), path=Path(path))
