"""Dense layers and convolutions, which differ only in their tables of offsets."""

from tepal.engine.memory import Variable
from tepal.engine.ops.linear.backward import Backward
from tepal.engine.ops.linear.forward import Linear
from tepal.engine.ops.linear.toom_cook import ToomCook
from tepal.engine.ops.linear.winograd import Winograd
from tepal.engine.ops.matrices import spaced
from tepal.engine.ops.windows import Window
from tepal.engine.plan import Plan, Shape, Tensor


def dense(plan: Plan, x: Tensor, kernel: Variable, bias: Variable | None) -> Tensor:
    source, pixel = x.packed or x, spaced(1, 1)
    corners = spaced(x.positions, source.channels)
    layer = Linear(plan, source, kernel, bias, corners, pixel, x.packed is not None)
    return _emit(layer, x.shape[:-1], Backward)


def convolve(
    plan: Plan, x: Tensor, kernel: Variable, bias: Variable | None, window: Window
) -> Tensor:
    padded, corners, pixels = window.place(plan, x.packed or x, outside=0.0)
    forward, backward = (Winograd, ToomCook) if window.strides == (1, 1) else (Linear, Backward)
    layer = forward(plan, padded, kernel, bias, corners, pixels, x.packed is not None)
    return _emit(layer, window.positions(x.shape), backward)


def _emit(layer: Linear, positions: Shape, backward: type[Backward]) -> Tensor:
    y = layer.forward(positions)
    layer.plan.on_gradient(y)(lambda dy: backward(layer, dy).emit())
    return y
