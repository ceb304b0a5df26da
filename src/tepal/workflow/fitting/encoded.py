"""Labelled rows as a network reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tepal import nn
from tepal.data import Dataset, Images, Preprocessing
from tepal.workflow.pipeline import encode
from tepal.workflow.scoring.figures import Labels
from tepal.workflow.scoring.splits import Rows


@dataclass(frozen=True)
class Encoded:
    inputs: NDArray[Any]
    labels: Labels
    classes: tuple[str, ...]

    @classmethod
    def new(cls, data: Dataset, preprocessing: Preprocessing) -> Self:
        return cls(encode(preprocessing, data.examples)[0], data.labels, data.classes)

    @classmethod
    def training(cls, data: Dataset, preprocessing: Preprocessing) -> Self:
        """Training images define the form that others are brought into, so they stay as is."""
        if isinstance(data.examples, Images):
            return cls(data.examples.pixels, data.labels, data.classes)
        return cls.new(data, preprocessing)

    def take(self, rows: Rows | slice) -> Encoded:
        # Images that are memory-mapped stay on disk.
        inputs = (
            Images(self.inputs).take(rows).pixels if self.inputs.ndim > 2 else self.inputs[rows]
        )
        return Encoded(inputs, self.labels[rows], self.classes)

    def for_loss(self, network: nn.Model) -> tuple[NDArray[Any], NDArray[Any]]:
        """The inputs, and the labels in the form that this network's loss takes."""
        sparse = isinstance(network.loss, nn.losses.SparseCategoricalCrossentropy)
        return self.inputs, self.labels if sparse or network.output_shape[1] == 1 else self._one_hot

    @cached_property
    def _one_hot(self) -> NDArray[np.float32]:
        return nn.utils.to_categorical(self.labels, len(self.classes))
