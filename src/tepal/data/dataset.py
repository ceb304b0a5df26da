"""Labelled examples, as training and evaluation take them."""

from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tepal.errors import TepalError

if TYPE_CHECKING:
    from tepal.data.images.examples import Images
    from tepal.data.tables.table import Table

type Rows = NDArray[np.integer[Any]] | NDArray[np.bool_] | slice
type Flags = MutableMapping[int, list[str]]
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
    """Equal for rows that must stay on one side of a split.

    A named group has the same number in every file. A row without one has a negative number.
    """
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


def group_numbers(names: Iterable[str]) -> NDArray[np.int64]:
    digests = (blake2b(name.encode(errors="replace"), digest_size=7) for name in names)
    return np.array([int.from_bytes(digest.digest()) for digest in digests], np.int64)


def one_label_each(given: ArrayLike, count: int, things: str) -> Any:
    """The labels along one axis, also from a column, or the one-hot rows of `to_categorical`."""
    labels = given
    if np.ndim(given) == 2:
        rows = np.asarray(given)
        labels = rows[:, 0] if rows.shape[1] == 1 else rows.argmax(1) if is_one_hot(rows) else rows
    if np.shape(labels) != (count,):
        raise TepalError(
            f"Expected one label for each of {count:,} {things}, "
            f"but the labels have the shape {np.shape(given)}."
        )
    return labels


def is_one_hot(rows: NDArray[Any]) -> bool:
    return rows.ndim == 2 and bool(np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all())
