"""What a model remembers of its training."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from tepal.data import Dataset, row_names
from tepal.workflow.fitting.progress import Curves
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.scoring.diagnosis import Diagnosis
from tepal.workflow.scoring.figures import Answers, Figures
from tepal.workflow.scoring.repeats import Fingerprints
from tepal.workflow.scoring.splits import Rows

MOST_SUSPECTS = 25


class Suspect(Struct, frozen=True):
    """A row whose label the model doubts, although it never learned from it."""

    row: int
    """Its position in the data that was read, from 0."""
    name: str
    label: str
    prediction: str
    label_probability: float


class Score(Figures, frozen=True, kw_only=True):
    """The figures, and how they were come by."""

    score_method: str
    rows: int
    """All the labelled rows that were read."""
    classes: tuple[str, ...]
    rare_classes: tuple[str, ...]
    seen_rows: int = 0
    """Rows left out of the figures because the model learned from them."""
    likely_mislabelled: tuple[Suspect, ...]
    notes: tuple[str, ...]
    answers: Answers

    def to_dict(self) -> dict[str, Any]:
        """Everything but the answers row by row, ready for JSON."""
        fields = msgspec.structs.asdict(self)
        del fields["answers"]
        return dict(msgspec.to_builtins(fields))


class Record(Struct, frozen=True, kw_only=True):
    recipe_name: str
    recipe: Recipe
    seed: int
    balance: bool
    versions: dict[str, str]
    target: str
    text_labels: bool
    """Whether the labels were given as strings, and so stay text even if they spell numbers."""
    class_counts: tuple[int, ...]
    trained_rows: int
    fingerprints: Fingerprints
    """Of the rows that the model learned from; none if few distinct rows are possible."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    curves: tuple[Curves, ...]
    """One per member."""
    diagnosis: Diagnosis
    score: Score


def suspects(answers: Answers, data: Dataset) -> tuple[Suspect, ...]:
    """The wrong answers that leave the given label the least probability."""
    likeliest, belief = answers.probabilities.argmax(axis=1), answers.label_probabilities
    wrong = np.flatnonzero(likeliest != answers.labels)
    worst = wrong[np.argsort(belief[wrong], kind="stable")[:MOST_SUSPECTS]]
    names = row_names(data.examples, answers.rows[worst])
    return tuple(
        Suspect(
            row=int(answers.rows[index]),
            name=name,
            label=data.classes[answers.labels[index]],
            prediction=data.classes[likeliest[index]],
            label_probability=float(belief[index]),
        )
        for index, name in zip(worst, names, strict=True)
    )


class Scorer(NamedTuple):
    """A pipeline, and rows of the scored data that had no influence on it."""

    pipeline: Pipeline
    rows: Rows


@dataclass(frozen=True)
class Evidence:
    """The rows behind a score. A report shows them; a model file never holds them."""

    data: Dataset
    scored: Dataset | None = None
    """What the score's answers are rows of."""
    doubted: Dataset | None = None
    """What the score's likely mislabels are rows of."""
    scorers: tuple[Scorer, ...] = ()
