"""Layers that shift and scale each channel."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from tepal.engine.memory import Variable
from tepal.engine.ops.normalization import Weights, batch_normalize, rescale
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.errors import TepalError
from tepal.nn.arguments import Flag, Fraction, NonNegative, number, whole
from tepal.nn.initializers import InitializerLike
from tepal.nn.layers.base import Layer, WeightSpec
from tepal.nn.regularizers import RegularizerLike


def _single_axis(value: Any) -> int:
    return whole(-8, 8)(value[0] if isinstance(value, list | tuple) and len(value) == 1 else value)


def _per_channel(value: Any) -> float | list[float]:
    if isinstance(value, list | tuple | np.ndarray):
        return [number()(item) for item in value]
    return number()(value)


@dataclass(eq=False, repr=False)
class BatchNormalization(Layer):
    """Standardises each channel: by the batch in training, by moving averages otherwise."""

    unsupported: ClassVar = Layer.unsupported | {
        **dict.fromkeys(["beta_constraint", "gamma_constraint", "renorm_clipping"], (None,)),
        **dict.fromkeys(["synchronized", "renorm"], (False,)),
        "renorm_momentum": (0.99,),
    }

    axis: Annotated[int, _single_axis] = -1
    momentum: Fraction = 0.99
    epsilon: NonNegative = 1e-3
    center: Flag = True
    scale: Flag = True
    beta_initializer: InitializerLike = "zeros"
    gamma_initializer: InitializerLike = "ones"
    moving_mean_initializer: InitializerLike = "zeros"
    moving_variance_initializer: InitializerLike = "ones"
    beta_regularizer: RegularizerLike = None
    gamma_regularizer: RegularizerLike = None

    def output_for(self, *shapes: Shape) -> Shape:
        if self.axis not in (-1, len(shapes[0])):
            raise self.misfit("to work on the last axis, axis=-1", f"axis={self.axis}")
        return shapes[0]

    def weight_specs(self, shape: Shape) -> dict[str, WeightSpec]:
        channels, specs = shape[-1:], {}
        if self.scale:
            specs["gamma"] = WeightSpec(channels, self.gamma_initializer, self.gamma_regularizer)
        if self.center:
            specs["beta"] = WeightSpec(channels, self.beta_initializer, self.beta_regularizer)
        return specs | {
            "moving_mean": WeightSpec(channels, self.moving_mean_initializer, learned=False),
            "moving_variance": WeightSpec(
                channels, self.moving_variance_initializer, learned=False
            ),
        }

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return self._normalize(plan, inputs[0], frozen=not self.trainable)

    def lower_as_predicting(self, plan: Plan, *inputs: Tensor) -> Tensor:
        if plan.training and self.trainable_weights:
            raise TepalError(
                f"{self.title} cannot learn in a call with training=False. Set its trainable to "
                "False, or leave out training=False."
            )
        return self._normalize(plan, inputs[0], frozen=True)

    def _normalize(self, plan: Plan, x: Tensor, frozen: bool) -> Tensor:
        neutral = {
            name: Variable(np.full(x.shape[-1], value), trainable=False)
            for name, value in [("gamma", 1), ("beta", 0)]
        }
        weights = Weights(**neutral | self._variables)
        return batch_normalize(plan, x, weights, self.momentum, self.epsilon, frozen)


@dataclass(eq=False, repr=False)
class Rescaling(Layer):
    """x·scale + offset"""

    scale: Annotated[Any, _per_channel]
    offset: Annotated[Any, _per_channel] = 0.0

    def output_for(self, *shapes: Shape) -> Shape:
        for size in (np.size(self.scale), np.size(self.offset)):
            if size not in (1, shapes[0][-1]):
                raise self.misfit(f"{size} channels", shapes[0])
        return shapes[0]

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return rescale(plan, inputs[0], self.scale, self.offset)
