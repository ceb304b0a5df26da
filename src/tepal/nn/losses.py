"""Cross-entropy in Keras's three spellings."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tepal.engine.memory import Variable
from tepal.engine.ops.activations import Activated, activate
from tepal.engine.ops.linear import dense
from tepal.engine.passes import Objective
from tepal.engine.plan import Plan, Tensor
from tepal.errors import TepalError
from tepal.nn.arguments import Flag, Fraction, Name
from tepal.nn.arrays import Array, check_labels
from tepal.nn.configurable import Configurable, finder, serialize, snake_case
from tepal.nn.refusal import refuser


@dataclass
class Loss(Configurable):
    """Computed from the logits behind the final softmax or sigmoid, so nothing is clipped."""

    keras_module = "keras.losses"
    unsupported: ClassVar = {
        "reduction": ("sum_over_batch_size", "auto", "mean"),
        "axis": (-1,),
        "ignore_class": (None,),
        "dtype": (None, "float32"),
    }
    exclusive: ClassVar = True
    sparse: ClassVar = False

    from_logits: Flag = False
    label_smoothing: Fraction = 0.0
    name: Name = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name = self.name or snake_case(type(self).__name__)

    @abstractmethod
    def targets(self, y: Array, units: int) -> Array:
        """`y` as [samples, values], once it is known to suit this loss and so many outputs."""

    def objective(self, units: int, weighted: bool) -> Objective:
        if self.exclusive and units == 1:
            raise TepalError(
                f"{self.name} expects an output for each class, but the last layer has one unit. "
                "For one sigmoid unit use binary_crossentropy."
            )
        return Objective(self._logits, self.exclusive, self.sparse, self.label_smoothing, weighted)

    def _logits(self, plan: Plan, y: Tensor) -> Tensor:
        last, logits = y.origin if isinstance(y.origin, Activated) else ("linear", y)
        if last == ("softmax" if self.exclusive else "sigmoid"):
            return logits
        if last == "sigmoid":
            # Keras divides the sigmoids by their sum, which is the softmax of their logarithms.
            return activate(plan, logits, "log_sigmoid")
        if last == "softmax" and y.size == 2:
            # Each output is the sigmoid of its logit less the other's.
            return dense(plan, logits, Variable([[1, -1], [-1, 1]], trainable=False), None)
        if self.from_logits and last != "softmax":
            return y
        wanted = "softmax" if self.exclusive else "sigmoid"
        raise TepalError(
            f"{self.name} expects the last layer to end in {wanted}, or from_logits=True and no "
            f"activation, but it ends in {last}."
        )

    def _misfit(self, expected: str, y: Array, hint: str = "") -> TepalError:
        return TepalError(
            f"{self.name} expects y of shape {expected}, but received {y.shape}.{hint}"
        )

    def _probabilities(self, y: Array) -> Array:
        if (outside := (y < 0) | (y > 1)).any():
            raise TepalError(f"{self.name} expects y from 0 to 1, but received {y[outside][0]:g}.")
        return y


class CategoricalCrossentropy(Loss):
    """For one-hot labels."""

    def targets(self, y: Array, units: int) -> Array:
        if y.shape[1:] != (units,):
            numbered = y.size == len(y)
            hint = " For class numbers use sparse_categorical_crossentropy, or to_categorical."
            raise self._misfit(f"(samples, {units}), like the output", y, hint if numbered else "")
        return self._probabilities(y)


class SparseCategoricalCrossentropy(Loss):
    """For labels that are class numbers."""

    sparse = True

    def targets(self, y: Array, units: int) -> Array:
        if y.size != len(y):
            raise self._misfit("(samples,)", y, " For one-hot labels use categorical_crossentropy.")
        check_labels(y, units, f"{self.name}, with {units} output units,")
        return y.reshape(-1, 1)


class BinaryCrossentropy(Loss):
    """For outputs that are each a yes or a no."""

    exclusive = False

    def targets(self, y: Array, units: int) -> Array:
        if y.ndim > 2 or y.size != len(y) * units:
            raise self._misfit(f"(samples, {units}), like the output", y)
        return self._probabilities(y.reshape(-1, units))


def classes_of(targets: Array) -> Array:
    """The class number of each row, from either kind of label."""
    numbers: Any = targets.argmax(1) if targets.shape[1] > 1 else targets[:, 0].round()
    return np.asarray(numbers, np.int64)


categorical_crossentropy = "categorical_crossentropy"
sparse_categorical_crossentropy = "sparse_categorical_crossentropy"
binary_crossentropy = "binary_crossentropy"

get = deserialize = finder("loss", *Loss.__subclasses__())

__getattr__ = refuser(__name__)

__all__ = [
    "BinaryCrossentropy",
    "CategoricalCrossentropy",
    "Loss",
    "SparseCategoricalCrossentropy",
    "binary_crossentropy",
    "categorical_crossentropy",
    "deserialize",
    "get",
    "serialize",
    "sparse_categorical_crossentropy",
]
