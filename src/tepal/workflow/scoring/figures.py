"""The figures that say how good a classifier is, from its answers to rows that it never saw."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tepal.workflow.calibration import SMALLEST_PROBABILITY, Floats
from tepal.workflow.scoring.splits import Rows
from tepal.workflow.scoring.uncertainty import interval, paired_p_value

type Labels = NDArray[np.int32]

MAJORITY = "majority class"
LOGISTIC = "logistic regression"

CALIBRATION_BINS = 10
# A class is rare below this part of an equal share: 20% of two classes, 4% of ten.
RARE = 0.4


class Answers(Struct, frozen=True):
    """What a classifier said of labelled rows."""

    rows: Rows
    """Positions in the data that was scored."""
    labels: Labels
    chosen: Labels
    probabilities: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Answers]) -> Answers:
        fields = cls.__struct_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in fields))

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.equal(self.chosen, self.labels)

    @property
    def label_probabilities(self) -> Floats:
        return self.probabilities[np.arange(len(self.labels)), self.labels]


class ClassFigures(Struct, frozen=True):
    """None stands for a share of no rows."""

    label: str
    rows: int
    precision: float | None
    recall: float | None
    recall_interval: tuple[float, float] | None
    f1: float | None


class Baseline(Struct, frozen=True):
    name: str
    accuracy: float
    balanced_accuracy: float
    verdict: Literal["better", "indistinguishable", "worse"]
    """What the model is, against this baseline on the same rows."""
    p_value: float


class Figures(Struct, frozen=True, kw_only=True):
    accuracy: float
    accuracy_interval: tuple[float, float]
    scored_rows: int
    balanced_accuracy: float
    macro_f1: float
    log_loss: float
    roc_auc: float | None
    calibration_error: float
    per_class: tuple[ClassFigures, ...]
    confusion_matrix: list[list[int]]
    """A row per true class and a column per predicted class."""
    baselines: tuple[Baseline, ...]


def measure(
    answers: Answers,
    units: Rows,
    classes: Sequence[str],
    baselines: Mapping[str, Labels],
    balance: bool = False,
) -> Figures:
    """Score `answers`; with `balance`, the verdicts on baselines weigh all classes equally."""
    labels, right, count = answers.labels, answers.right, len(classes)
    per_class = tuple(_class_figures(answers, units, *entry) for entry in enumerate(classes))
    cells = np.bincount(labels * count + answers.chosen, minlength=count * count)
    class_weights = 1 / np.bincount(labels)[labels]
    return Figures(
        accuracy=float(right.mean()),
        accuracy_interval=interval(right, units),
        scored_rows=len(labels),
        balanced_accuracy=float(np.average(right, weights=class_weights)),
        macro_f1=float(np.mean([entry.f1 for entry in per_class if entry.f1 is not None])),
        log_loss=float(-np.log(answers.label_probabilities.clip(SMALLEST_PROBABILITY)).mean()),
        roc_auc=_roc_auc(answers),
        calibration_error=_calibration_error(answers),
        per_class=per_class,
        confusion_matrix=cells.reshape(count, count).tolist(),
        baselines=tuple(
            _baseline(name, chosen == labels, right, units, class_weights, balance)
            for name, chosen in baselines.items()
        ),
    )


def rare_classes(classes: Sequence[str], counts: Sequence[int]) -> tuple[str, ...]:
    """The classes with far less than an equal share, rarest first."""
    limit = RARE * sum(counts) / len(classes)
    return tuple(name for rows, name in sorted(zip(counts, classes, strict=True)) if rows < limit)


def _class_figures(answers: Answers, units: Rows, index: int, label: str) -> ClassFigures:
    actual, predicted = answers.labels == index, answers.chosen == index
    rows, claimed, found = int(actual.sum()), int(predicted.sum()), int(predicted[actual].sum())
    return ClassFigures(
        label=label,
        rows=rows,
        precision=found / claimed if claimed else None,
        recall=found / rows if rows else None,
        recall_interval=interval(predicted[actual], units[actual]) if rows else None,
        f1=2 * found / (rows + claimed) if rows + claimed else None,
    )


def _baseline(
    name: str,
    right: NDArray[np.bool_],
    model_right: NDArray[np.bool_],
    units: Rows,
    class_weights: NDArray[np.float64],
    balance: bool,
) -> Baseline:
    gains = (model_right.astype(np.float64) - right) * (class_weights if balance else 1)
    p_value = paired_p_value(gains, units)
    lead: Literal["better", "worse"] = "better" if gains.sum() > 0 else "worse"
    return Baseline(
        name=name,
        accuracy=float(right.mean()),
        balanced_accuracy=float(np.average(right, weights=class_weights)),
        verdict="indistinguishable" if p_value >= 0.05 else lead,
        p_value=p_value,
    )


def _roc_auc(answers: Answers) -> float | None:
    """The mean over classes of the chance that one of its rows outranks one of the rest."""
    present = np.unique(answers.labels)
    if len(present) < 2:
        return None
    areas = []
    for index in present[1:] if answers.probabilities.shape[1] == 2 else present:
        scores, actual = answers.probabilities[:, index], answers.labels == index
        rest, own = np.sort(scores[~actual]), scores[actual]
        outranked = np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")
        areas.append(outranked.mean() / (2 * len(rest)))
    return float(np.mean(areas))


def _calibration_error(answers: Answers) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence (Guo et al., 2017)."""
    confidence = answers.probabilities.max(axis=1)
    right = answers.probabilities.argmax(axis=1) == answers.labels
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
