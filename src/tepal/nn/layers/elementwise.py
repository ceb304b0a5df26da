"""Activation layers, and dropout."""

from dataclasses import dataclass, field
from typing import ClassVar

from tepal.engine.ops.activations import activate
from tepal.engine.ops.dropout import dropout
from tepal.engine.plan import Plan, Tensor
from tepal.errors import TepalError
from tepal.nn import activations
from tepal.nn.activations import ActivationLike
from tepal.nn.arguments import BelowOne, Limit, NonNegative, Seed
from tepal.nn.configurable import Config
from tepal.nn.layers.base import Layer


@dataclass(eq=False, repr=False)
class Activation(Layer):
    activation: ActivationLike

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return activations.apply(plan, inputs[0], self.activation)


@dataclass(eq=False, repr=False)
class ReLU(Layer):
    unsupported: ClassVar = Layer.unsupported | {"threshold": (0,)}

    max_value: Limit = None
    negative_slope: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_value is not None and self.negative_slope:
            raise TepalError("ReLU does not support max_value and negative_slope together.")

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        if self.max_value is not None:
            return activate(plan, inputs[0], "capped_relu", self.max_value)
        name = "leaky_relu" if self.negative_slope else "relu"
        return activate(plan, inputs[0], name, self.negative_slope)


@dataclass(eq=False, repr=False)
class LeakyReLU(Layer):
    negative_slope: NonNegative = 0.3
    alpha: Limit = field(default=None, kw_only=True)  # the older name, which Keras still takes

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha is not None:
            self.negative_slope = self.alpha

    def get_config(self) -> Config:
        return {name: value for name, value in super().get_config().items() if name != "alpha"}

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return activate(plan, inputs[0], "leaky_relu", self.negative_slope)


@dataclass(eq=False, repr=False)
class ELU(Layer):
    alpha: NonNegative = 1.0

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return activate(plan, inputs[0], "elu", self.alpha)


class Softmax(Layer):
    unsupported: ClassVar = Layer.unsupported | {"axis": (-1,)}

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return activate(plan, inputs[0], "softmax")


@dataclass(eq=False, repr=False)
class Dropout(Layer):
    """In training, zeroes each value with probability `rate` and scales the rest up to match."""

    unsupported: ClassVar = Layer.unsupported | {"noise_shape": (None,)}

    rate: BelowOne
    seed: Seed = field(default=None, kw_only=True)

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return dropout(plan, inputs[0], self.rate, self.seed)

    def lower_as_predicting(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return inputs[0]
