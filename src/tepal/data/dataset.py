"""Labelled examples, as training and evaluation take them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tepal.data.images.examples import Images
    from tepal.data.tables.table import Table

Rows = NDArray[np.integer[Any]] | NDArray[np.bool_] | slice
Flags = dict[int, list[str]]
"""What is doubtful about each row that has any doubt, by its position."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Raw examples with their labels."""

    examples: Table | Images
    labels: NDArray[np.int32]
    """Indices into `classes`."""
    classes: tuple[str, ...]
    """Spelled as in the data."""
    target: str = "label"
    notes: tuple[str, ...] = ()
    """Sentences that say how the data was read."""
    warnings: tuple[str, ...] = ()
    """Sentences that say why a score on this data may mislead."""
    groups: NDArray[np.integer[Any]] | None = None
    """Equal for rows that must stay on one side of a split."""
    times: NDArray[np.float64] | None = None
    """Larger for later rows."""
    test: Dataset | None = None
    """The data's own test part, with the same classes."""
    text_labels: bool = False
    """Whether the source held its labels as strings, so that "3" is not the number 3."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Rows) -> Dataset:
        """These rows alone, without the test part."""
        return replace(
            self,
            examples=self.examples.take(rows),
            labels=self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            test=None,
        )
