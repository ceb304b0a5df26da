"""Layers that rearrange or join their inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Annotated, Any, ClassVar

from tepal.engine.ops import movement
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.nn.arguments import sizes, whole
from tepal.nn.layers.base import CHANNELS_LAST, Layer, Symbol


class Flatten(Layer):
    """Row by row, then column by column, then channel by channel."""

    unsupported: ClassVar = Layer.unsupported | CHANNELS_LAST

    def output_for(self, *shapes: Shape) -> Shape:
        return (prod(shapes[0]),)

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return movement.reshape(plan, inputs[0], (inputs[0].size,))


@dataclass(eq=False, repr=False)
class Reshape(Layer):
    """One size may be -1, for whatever is left."""

    target_shape: Annotated[Any, partial(sizes, least=-1)]

    def output_for(self, *shapes: Shape) -> Shape:
        size, known = prod(shapes[0]), abs(prod(self.target_shape))
        shape = tuple(size // max(known, 1) if n == -1 else n for n in self.target_shape)
        if prod(shape) != size or self.target_shape.count(-1) > 1:
            raise self.misfit(f"input that fills the shape {self.target_shape}", shapes[0])
        return shape

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return movement.reshape(plan, inputs[0], self.output_for(inputs[0].shape))


class Add(Layer):
    merges = True

    def output_for(self, *shapes: Shape) -> Shape:
        if len(set(shapes)) > 1:
            raise self.misfit("inputs of one shape", list(shapes))
        return shapes[0]

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return movement.add(plan, inputs)


@dataclass(eq=False, repr=False)
class Concatenate(Layer):
    """As in Keras, `axis` counts the batch as axis 0."""

    merges = True

    axis: Annotated[int, whole(-8, 8)] = -1

    def output_for(self, *shapes: Shape) -> Shape:
        axis = self._sample_axis(shapes[0])
        if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
            raise self.misfit(f"inputs that differ only along axis {self.axis}", list(shapes))
        return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return movement.concatenate(plan, inputs, self._sample_axis(inputs[0].shape))

    def _sample_axis(self, shape: Shape) -> int:
        if not 0 < abs(self.axis) <= len(shape):
            raise self.misfit(
                f"input with an axis {self.axis} that is not the batch", (None, *shape)
            )
        return self.axis - 1 if self.axis > 0 else self.axis + len(shape)


def add(inputs: Sequence[Symbol], **arguments: Any) -> Any:
    return Add(**arguments)(inputs)


def concatenate(inputs: Sequence[Symbol], axis: int = -1, **arguments: Any) -> Any:
    return Concatenate(axis, **arguments)(inputs)
