"""What a report is about: data, a model, or a model on data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tepal.data import Dataset
from tepal.report.colours import GREY, PALETTE
from tepal.report.importance import Importance, permutation_importance
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.record import Evidence, Record, Score, Scorer


@dataclass(frozen=True)
class Subject:
    """Each part is None where it is not known; a model from a file has no evidence."""

    pipeline: Pipeline | None = None
    record: Record | None = None
    score: Score | None = None
    evidence: Evidence | None = None

    @classmethod
    def evaluated(cls, pipeline: Pipeline, record: Record, score: Score, data: Dataset) -> Self:
        """Where the model learned from all of `data`, the score is of other rows."""
        if score.seen_rows == len(data):
            return cls(pipeline, record, score, Evidence(data))
        scorer = Scorer(pipeline, score.answers.rows)
        return cls(pipeline, record, score, Evidence(data, data, data, (scorer,)))

    @property
    def data(self) -> Dataset | None:
        return self.evidence.data if self.evidence else None

    @property
    def target(self) -> str:
        known = self.record or self.data
        assert known is not None
        return known.target

    @property
    def classes(self) -> tuple[str, ...]:
        known = self.pipeline or self.data
        assert known is not None
        return known.classes

    @cached_property
    def counts(self) -> list[int]:
        """The rows in each class."""
        if self.data is not None:
            return list(np.bincount(self.data.labels, minlength=len(self.classes)).tolist())
        assert self.record
        return list(self.record.class_counts)

    def largest(self, most: int) -> list[int]:
        """The largest classes that have any rows, in their usual order."""
        by_size = sorted(range(len(self.counts)), key=lambda index: -self.counts[index])
        return sorted(index for index in by_size[:most] if self.counts[index])

    @cached_property
    def colours(self) -> list[str]:
        """One for each class, the same in every plot: grey once the palette is used up."""
        given = dict(zip(self.largest(len(PALETTE)), PALETTE, strict=False))
        return [given.get(index, GREY) for index in range(len(self.classes))]

    @cached_property
    def importance(self) -> Importance | None:
        if self.evidence is None or self.record is None:
            return None
        return permutation_importance(self.evidence, self.record)
