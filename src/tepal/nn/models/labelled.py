"""Labelled examples, checked against a network and its loss."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tepal.errors import TepalError
from tepal.nn.arrays import Array, as_numbers
from tepal.nn.losses import Loss, classes_of


@dataclass(frozen=True)
class Labelled:
    inputs: Array
    targets: Array  # [samples, values]
    y: Array  # the same, shaped as the user gave them, for the user's metrics
    weights: Array | None

    @classmethod
    def check(cls, inputs: Array, y: Any, sample_weight: Any, loss: Loss, units: int) -> Labelled:
        labels = as_numbers(y, "y")
        weights = None if sample_weight is None else as_numbers(sample_weight, "sample_weight")
        if not len(inputs):
            raise TepalError("x has no samples.")
        if len(labels) != len(inputs):
            raise TepalError(f"x has {len(inputs):,} samples, but y has {len(labels):,}.")
        if weights is not None and not weights.size == len(weights) == len(inputs):
            raise TepalError(
                f"sample_weight must have shape ({len(inputs)},), not {weights.shape}."
            )
        return cls(inputs, loss.targets(labels, units), np.asarray(y), weights)

    def __len__(self) -> int:
        return len(self.inputs)

    def positions(self, rows: Any) -> Array:
        """`rows`, once they are known to be rows of this data; for None, all its rows."""
        if rows is None:
            return np.arange(len(self))
        given = np.asarray(rows)
        listed = given.ndim == 1 and given.size and given.dtype.kind in "iu"
        if not (listed and given.min() >= 0 and given.max() < len(self)):
            raise TepalError(f"rows must list one or more row numbers from 0 to {len(self) - 1}.")
        return given

    def take(self, rows: Array | slice) -> Labelled:
        weights = None if self.weights is None else self.weights[rows]
        return Labelled(self.inputs[rows], self.targets[rows], self.y[rows], weights)

    def weighted_by_class(self, class_weight: Any, units: int) -> Labelled:
        if self.weights is not None:
            raise TepalError("Give class_weight or sample_weight, not both.")
        classes = range(max(units, 2))
        if not isinstance(class_weight, Mapping) or any(c not in classes for c in class_weight):
            raise TepalError(
                f"class_weight must map class numbers from 0 to {classes[-1]} to weights, "
                f"but it is {class_weight!r}."
            )
        table = as_numbers([class_weight.get(c, 1.0) for c in classes], "class_weight")
        return replace(self, weights=table[classes_of(self.targets)])

    def split(self, fraction: float, seed: int) -> tuple[Array, Array]:
        """Rows to train on and rows to validate on, at random within each class."""
        held = len(self) - int(len(self) * (1 - fraction))
        if not 0 < held < len(self):
            raise TepalError(
                f"validation_split={fraction} leaves one side of {len(self)} rows empty."
            )
        shuffled = np.random.default_rng(seed).permutation(len(self))
        by_class = shuffled[np.argsort(classes_of(self.targets)[shuffled], kind="stable")]
        evenly = ((np.arange(held) + 0.5) * len(self) / held).astype(np.int64)
        return np.sort(np.delete(by_class, evenly)), np.sort(by_class[evenly])
