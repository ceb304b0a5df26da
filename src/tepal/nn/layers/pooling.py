"""Layers that shrink an image by summarising windows of it."""

from dataclasses import dataclass
from math import prod
from typing import Annotated, Any, ClassVar

from tepal.engine.ops.movement import reshape
from tepal.engine.ops.pooling import average_pool, max_pool
from tepal.engine.ops.windows import Window
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.nn.arguments import Flag, Padding, Pair, optional, pair
from tepal.nn.layers.base import CHANNELS_LAST, MOST_VALUES_PER_SAMPLE, Layer


def window_positions(layer: Layer, window: Window, shape: Shape) -> tuple[int, int]:
    """The height and width of the output, once the window is known to fit."""
    positions = window.positions(layer.image(shape))
    if min(positions) < 1:
        raise layer.misfit("an image of at least {}×{}".format(*window.size), shape)
    if prod(window.padded(shape)) > 2 * MOST_VALUES_PER_SAMPLE:
        raise layer.misfit("a window that is not far larger than the image", window.size)
    return positions


@dataclass(eq=False, repr=False)
class _Pooling(Layer):
    unsupported: ClassVar = Layer.unsupported | CHANNELS_LAST

    pool_size: Pair = (2, 2)
    strides: Annotated[Any, optional(pair)] = None
    padding: Padding = "valid"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.strides = self.strides or self.pool_size
        self.window = Window(self.pool_size, self.strides, self.padding == "same")

    def output_for(self, *shapes: Shape) -> Shape:
        return (*window_positions(self, self.window, shapes[0]), shapes[0][-1])


class MaxPooling2D(_Pooling):
    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return max_pool(plan, inputs[0], self.window)


class AveragePooling2D(_Pooling):
    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return average_pool(plan, inputs[0], self.window)


@dataclass(eq=False, repr=False, kw_only=True)
class _GlobalPooling(Layer):
    unsupported: ClassVar = Layer.unsupported | CHANNELS_LAST
    pooling: ClassVar[Any]

    keepdims: Flag = False

    def output_for(self, *shapes: Shape) -> Shape:
        channels = self.image(shapes[0])[-1]
        return (1, 1, channels) if self.keepdims else (channels,)

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        (x,) = inputs
        pooled = self.pooling(plan, x, Window((x.shape[0], x.shape[1]), strides=(1, 1)))
        return reshape(plan, pooled, self.output_for(x.shape))


class GlobalAveragePooling2D(_GlobalPooling):
    pooling = staticmethod(average_pool)


class GlobalMaxPooling2D(_GlobalPooling):
    pooling = staticmethod(max_pool)
