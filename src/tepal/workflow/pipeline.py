"""Everything that stands between a raw row and its answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal import nn
from tepal.data import Examples, Flags, Predictions, Preprocessing
from tepal.workflow.calibration import Calibration, Floats, mean_logits
from tepal.workflow.scores import Labels


@dataclass(frozen=True)
class Pipeline:
    preprocessing: Preprocessing
    members: tuple[nn.Model, ...]
    """Networks that end in a softmax or a sigmoid."""
    calibration: Calibration
    classes: tuple[str, ...]
    priorities: tuple[float, ...]
    """The class with the largest probability × priority is chosen."""

    def predict(self, examples: Examples, threads: int | None = None) -> Predictions:
        inputs, flags = encode(self.preprocessing, examples)
        probabilities = self.probabilities(inputs, threads)
        for row in np.flatnonzero(np.isnan(probabilities[:, 0])).tolist():
            probabilities[row] = 1 / len(self.classes)
            flags.setdefault(row, []).append("values too large for the network: this is a guess")
        return Predictions(examples, self.classes, probabilities, flags, self.choose(probabilities))

    def probabilities(self, inputs: NDArray[Any], threads: int | None = None) -> Floats:
        return self.calibration.apply(self.logits(inputs, threads))

    def logits(self, inputs: NDArray[Any], threads: int | None = None) -> Floats:
        if not len(inputs):
            return np.empty((0, len(self.classes)), np.float32)
        return mean_logits(net.predict(inputs, verbose=0, threads=threads) for net in self.members)

    def choose(self, probabilities: Floats) -> Labels:
        chosen: Labels = (probabilities * self.priorities).argmax(axis=1).astype(np.int32)
        return chosen


def encode(preprocessing: Preprocessing, examples: Examples) -> tuple[NDArray[Any], Flags]:
    # Examples are read by their preprocessing's layout, so both are of tables or both of images.
    return preprocessing.apply(examples)  # type: ignore[arg-type]
