"""Activation functions, each beside its slope in terms of the input x and the output y."""

from collections.abc import Callable
from math import inf, pi, sqrt
from typing import NamedTuple

from tepal.engine.jit.kernel import Kernel, inline, variants
from tepal.engine.jit.vector import Vector, Vectors, splat, where
from tepal.engine.ops.maths import exp, log, normal_cdf, softplus
from tepal.engine.ops.transposition import unpack
from tepal.engine.plan import Plan, Tensor

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805  # Klambauer et al., 2017
RELU_DENSITY = 0.6  # the share of values that it usually lets through


class Activated(NamedTuple):
    """A tensor's origin: this activation of that source."""

    name: str
    source: Tensor


@inline
def relu(x: Vector, _: float) -> Vector:
    return where(x < 0, 0, x)


@inline
def relu_slope(x: Vector, y: Vector, _: float) -> Vector:
    return where(y > 0, 1, 0)


@inline
def capped_relu(x: Vector, cap: float) -> Vector:
    return where(x > cap, cap, relu(x, 0))


@inline
def capped_relu_slope(x: Vector, y: Vector, cap: float) -> Vector:
    return where((y > 0) & (y < cap), 1, 0)


@inline
def leaky_relu(x: Vector, leak: float) -> Vector:
    return where(x < 0, leak * x, x)


@inline
def leaky_relu_slope(x: Vector, y: Vector, leak: float) -> Vector:
    return where(x < 0, leak, 1)


@inline
def elu(x: Vector, alpha: float) -> Vector:
    return where(x > 0, x, alpha * (exp(x) - 1))


@inline
def elu_slope(x: Vector, y: Vector, alpha: float) -> Vector:
    return where(y > 0, 1, y + alpha)


@inline
def selu(x: Vector, _: float) -> Vector:
    return SELU_SCALE * elu(x, SELU_ALPHA)


@inline
def selu_slope(x: Vector, y: Vector, _: float) -> Vector:
    return where(y > 0, SELU_SCALE, y + SELU_SCALE * SELU_ALPHA)


@inline
def gelu(x: Vector, _: float) -> Vector:
    return x * normal_cdf(x)


@inline
def gelu_slope(x: Vector, y: Vector, _: float) -> Vector:
    return normal_cdf(x) + x * exp(-0.5 * x * x) * (1 / sqrt(2 * pi))


@inline
def sigmoid(x: Vector, _: float) -> Vector:
    return 1 / (1 + exp(-x))


@inline
def sigmoid_slope(x: Vector, y: Vector, _: float) -> Vector:
    return y * (1 - y)


@inline
def log_sigmoid(x: Vector, _: float) -> Vector:
    return -softplus(-x)


@inline
def log_sigmoid_slope(x: Vector, y: Vector, _: float) -> Vector:
    return sigmoid(-x, 0)


@inline
def silu(x: Vector, _: float) -> Vector:
    return x * sigmoid(x, 0)


@inline
def silu_slope(x: Vector, y: Vector, _: float) -> Vector:
    return y + sigmoid(x, 0) * (1 - y)


@inline
def tanh(x: Vector, _: float) -> Vector:
    return 1 - 2 / (1 + exp(2 * x))


@inline
def tanh_slope(x: Vector, y: Vector, _: float) -> Vector:
    return 1 - y * y


@inline
def floored_log(x: Vector, floor: float) -> Vector:
    """Of a probability."""
    return -log(1 / where(x < floor, floor, x))


@inline
def floored_log_slope(x: Vector, y: Vector, floor: float) -> Vector:
    return where(x < floor, 0, 1 / x)


type Function = Callable[[Vector, float], Vector]
type Slope = Callable[[Vector, Vector, float], Vector]

FUNCTIONS: dict[str, tuple[Function, Slope]] = {
    "relu": (relu, relu_slope),
    "capped_relu": (capped_relu, capped_relu_slope),
    "leaky_relu": (leaky_relu, leaky_relu_slope),
    "elu": (elu, elu_slope),
    "selu": (selu, selu_slope),
    "gelu": (gelu, gelu_slope),
    "sigmoid": (sigmoid, sigmoid_slope),
    "log_sigmoid": (log_sigmoid, log_sigmoid_slope),
    "silu": (silu, silu_slope),
    "tanh": (tanh, tanh_slope),
    "floored_log": (floored_log, floored_log_slope),
}
# For the others the input need not be kept, so it never leaves the cache.
SLOPE_READS_INPUT = {"leaky_relu", "gelu", "log_sigmoid", "silu", "floored_log"}


@variants
def _forward(name: str) -> Kernel:
    function, _ = FUNCTIONS[name]

    @Kernel
    def forward(x: Vectors, y: Vectors, size: int, parameter: float) -> None:
        for i in range(size):
            y[i] = function(x[i], parameter)

    return forward


@variants
def _backward(name: str) -> Kernel:
    _, slope = FUNCTIONS[name]

    @Kernel
    def backward(
        x: Vectors, y: Vectors, dy: Vectors, dx: Vectors, size: int, parameter: float
    ) -> None:
        for i in range(size):
            dx[i] = dy[i] * slope(x[i], y[i], parameter)

    return backward


def activate(plan: Plan, x: Tensor, name: str, parameter: float = 0.0) -> Tensor:
    if name == "linear":
        return x
    if x.packed and name != "softmax":
        y = unpack(plan, activate(plan, x.packed, name, parameter), x.channels)
        y.origin = Activated(name, x)
        return y
    passed = RELU_DENSITY if name in ("relu", "capped_relu") else 1.0
    y = plan.tensor(x.shape, x.learns, Activated(name, x), passed)
    if name == "softmax":
        return _softmax(plan, x, y)
    forward, backward = _forward(name), _backward(name)
    plan.emit(forward(x=x.buffer, y=y.buffer, size=x.size, parameter=parameter), x.size, only_for=y)

    @plan.on_gradient(y)
    def _(dy: Tensor) -> None:
        dx = plan.tensor(x.shape, density=dy.density * passed)
        kept = x if name in SLOPE_READS_INPUT else y
        call = backward(
            x=kept.buffer, y=y.buffer, dy=dy.buffer, dx=dx.buffer, size=x.size, parameter=parameter
        )
        plan.emit(call, x.size)
        x.gradients.append(dx)

    return y


@inline
def exponentials(x: Vectors, y: Vectors, classes: int) -> tuple[Vector, Vector]:
    """Writes y = exp(x − max x), and returns max x and Σy."""
    peak, whole = splat(-inf), splat(0)
    for c in range(classes):
        peak = where(x[c] > peak, x[c], peak)
    for c in range(classes):
        y[c] = exp(x[c] - peak)
        whole += y[c]
    return peak, whole


@Kernel
def softmax_forward(x: Vectors, y: Vectors, positions: int, classes: int) -> None:
    for position in range(positions):
        start = position * classes
        _, whole = exponentials(x + start, y + start, classes)
        for c in range(start, start + classes):
            y[c] = y[c] / whole


@Kernel
def softmax_backward(y: Vectors, dy: Vectors, dx: Vectors, positions: int, classes: int) -> None:
    for position in range(positions):
        start, expected = position * classes, splat(0)
        for c in range(start, start + classes):
            expected += y[c] * dy[c]
        for c in range(start, start + classes):
            dx[c] = y[c] * (dy[c] - expected)


def _softmax(plan: Plan, x: Tensor, y: Tensor) -> Tensor:
    sizes = {"positions": x.positions, "classes": x.channels}
    plan.emit(softmax_forward(x=x.buffer, y=y.buffer, **sizes), 20 * x.size, only_for=y)

    @plan.on_gradient(y)
    def _(dy: Tensor) -> None:
        dx = plan.tensor(x.shape)
        plan.emit(softmax_backward(y=y.buffer, dy=dy.buffer, dx=dx.buffer, **sizes), 2 * x.size)
        x.gradients.append(dx)

    return y
