"""Everything that stands between a raw row and its answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal import nn
from tepal.data import Examples, Flags, Predictions, Preprocessing
from tepal.engine.ops.activations import activate
from tepal.engine.ops.movement import add, concatenate
from tepal.engine.ops.normalization import rescale
from tepal.engine.plan import Plan, Tensor
from tepal.nn.arrays import check_fit
from tepal.nn.inference import Predictor
from tepal.workflow.calibration import SMALLEST_PROBABILITY, Calibration, Floats
from tepal.workflow.scoring.figures import Labels


@dataclass(frozen=True)
class Pipeline:
    preprocessing: Preprocessing
    members: tuple[nn.Model, ...]
    """Networks that end in a softmax or a sigmoid."""
    calibration: Calibration
    classes: tuple[str, ...]
    priorities: tuple[float, ...]
    """The class with the largest probability × priority is chosen."""
    baseline: Pipeline | None = None
    """A logistic regression that learned from the same rows, for a score to be set against."""

    def predict(self, examples: Examples, threads: int | None = None) -> Predictions:
        inputs, flags = encode(self.preprocessing, examples)
        probabilities = self.probabilities(inputs, threads)
        for row in np.isnan(probabilities[:, 0]).nonzero()[0].tolist():
            probabilities[row] = 1 / len(self.classes)
            flags.setdefault(row, []).append("values too large for the network: this is a guess")
        return Predictions(examples, self.classes, probabilities, flags, self.choose(probabilities))

    def probabilities(self, inputs: NDArray[Any], threads: int | None = None) -> Floats:
        """For inputs as the preprocessing gives them."""
        check_fit(inputs, self.preprocessing.input_shape, "The model")
        return self._predictor(np.ascontiguousarray(inputs), threads)

    def choose(self, probabilities: Floats) -> Labels:
        equal = min(self.priorities) == max(self.priorities)
        merits = probabilities if equal else probabilities * self.priorities
        chosen: Labels = merits.argmax(axis=1).astype(np.int32)
        return chosen

    @cached_property
    def _predictor(self) -> Predictor:
        ensemble = _Ensemble(self.members, self.calibration)
        return Predictor(ensemble, self.members[0].input.sample_shape, (len(self.classes),))


@dataclass(frozen=True)
class _Ensemble:
    """The members and their calibration as one network, which the engine runs in one call.

    It averages log probabilities. Unlike a mean of probabilities, that is about as confident as one
    member, so a calibration fitted to single members' answers suits the whole ensemble.
    """

    members: tuple[nn.Model, ...]
    calibration: Calibration

    def __call__(self, plan: Plan, x: Tensor) -> Tensor:
        logs = []
        for member in self.members:
            p = member.trace(plan, x)
            if p.size == 1:
                p = concatenate(plan, [rescale(plan, p, -1, 1), p], axis=0)
            logs.append(activate(plan, p, "floored_log", SMALLEST_PROBABILITY))
        scale = 1 / (len(logs) * self.calibration.temperature)
        scores = rescale(plan, add(plan, logs), scale, self.calibration.offsets)
        return activate(plan, scores, "softmax")


def encode(preprocessing: Preprocessing, examples: Examples) -> tuple[NDArray[Any], Flags]:
    # Examples are read by their preprocessing's layout, so both are of tables or both of images.
    return preprocessing.apply(examples)  # type: ignore[arg-type]
