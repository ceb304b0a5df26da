"""Penalties on weights: l1·Σ|w| + l2·Σw², added to the loss."""

from dataclasses import dataclass
from typing import Annotated, Any

from tepal.nn.arguments import NonNegative, optional
from tepal.nn.configurable import Configurable, finder
from tepal.nn.refusal import refuser


class Regularizer(Configurable):
    keras_module = "keras.regularizers"

    @property
    def strengths(self) -> tuple[float, float]:
        return getattr(self, "l1", 0.0), getattr(self, "l2", 0.0)


@dataclass
class L1(Regularizer):
    l1: NonNegative = 0.01


@dataclass
class L2(Regularizer):
    l2: NonNegative = 0.01


@dataclass
class L1L2(Regularizer):
    l1: NonNegative = 0.0
    l2: NonNegative = 0.0


l1, l2, l1_l2 = L1, L2, L1L2

get = deserialize = optional(finder("regularizer", L1, L2, L1L2))
RegularizerLike = Annotated[Any, get]

__getattr__ = refuser(__name__, "It has L1, L2 and L1L2.")
