"""The rows behind a score. A report shows them; a model file never holds them."""

from dataclasses import dataclass
from typing import NamedTuple

from tepal.data import Dataset
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.splits import Rows

MOST_SCORERS = 10


class Scorer(NamedTuple):
    """A pipeline, and rows of the scored data that had no influence on it."""

    pipeline: Pipeline
    rows: Rows


@dataclass(frozen=True)
class Evidence:
    data: Dataset
    scored: Dataset | None = None
    """What the score's answers are rows of."""
    doubted: Dataset | None = None
    """What the score's likely mislabels are rows of."""
    scorers: tuple[Scorer, ...] = ()
