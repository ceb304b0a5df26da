"""What `fit` and `evaluate` report beside the loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tepal.errors import TepalError
from tepal.nn.arguments import Name
from tepal.nn.arrays import Array
from tepal.nn.configurable import Configurable, finder, snake_case
from tepal.nn.losses import Loss
from tepal.nn.refusal import refuser

SHORT_NAMES = ("accuracy", "acc")


@dataclass
class _Accuracy(Configurable):
    """Counted inside the compiled loop, in the way that suits the loss."""

    keras_module = "keras.metrics"
    unsupported: ClassVar = {"dtype": (None, "float32"), "threshold": (0.5,)}

    name: Name = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name = self.name or snake_case(type(self).__name__)


class CategoricalAccuracy(_Accuracy): ...


class SparseCategoricalAccuracy(_Accuracy): ...


class BinaryAccuracy(_Accuracy): ...


categorical_accuracy, binary_accuracy = "categorical_accuracy", "binary_accuracy"
sparse_categorical_accuracy = "sparse_categorical_accuracy"

ADVICE = "Use 'accuracy', or any function of (y_true, y_pred), such as one from sklearn.metrics."
__getattr__ = refuser(__name__, ADVICE)

_find_accuracy = finder("metric", *_Accuracy.__subclasses__())


def accuracy_for(loss: Loss) -> type[_Accuracy]:
    if not loss.exclusive:
        return BinaryAccuracy
    return SparseCategoricalAccuracy if loss.sparse else CategoricalAccuracy


@dataclass(frozen=True)
class Metric:
    name: str
    function: Callable[[Array, Array], Any] | None = None  # None for the accuracy

    def measure(self, y_true: Array, y_pred: Array) -> float:
        """A function may return one number, or one for each sample."""
        assert self.function is not None
        return float(np.mean(self.function(y_true, y_pred)))


def resolve(metrics: Any, loss: Loss) -> list[Metric]:
    given = metrics if isinstance(metrics, list | tuple) else [metrics] if metrics else []
    resolved = [_resolve_one(metric, loss) for metric in given]
    names = ["loss", *(metric.name for metric in resolved)]
    if len(set(names)) < len(names):
        raise TepalError(f"Each metric needs a name of its own, but they are {names}.")
    return resolved


def _resolve_one(metric: Any, loss: Loss) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if metric in SHORT_NAMES:
        return Metric(metric)
    if callable(metric) and not isinstance(metric, type) and not hasattr(metric, "update_state"):
        name = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__)
        return Metric(name.strip("<>"), metric)
    try:
        accuracy = _find_accuracy(metric)
    except TepalError as error:
        raise TepalError(f"{error} {ADVICE}") from None
    if not isinstance(accuracy, suited := accuracy_for(loss)):
        raise TepalError(
            f"{loss.name} expects the metric {suited.__name__} or 'accuracy', "
            f"but received {type(accuracy).__name__}."
        )
    return Metric(str(accuracy.name))
