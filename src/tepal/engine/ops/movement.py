"""Operations that only move or add numbers: reshaping, padding and merging."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.engine.host import LANES
from tepal.engine.jit.kernel import Kernel
from tepal.engine.jit.vector import Vectors, splat
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT, ITEM, Shifted
from tepal.engine.plan import Plan, Shape, Tensor


@Kernel
def fill(y: Vectors, size: int, value: float) -> None:
    for i in range(size):
        y[i] = splat(value)


class Runs(NamedTuple):
    """Equally spaced stretches of a tensor."""

    data: Vectors
    start: int
    pitch: int


@Kernel
def copy_runs(x: Runs, y: Runs, runs: int, length: int) -> None:
    for run in range(runs):
        source, target = x.data + (x.start + run * x.pitch), y.data + (y.start + run * y.pitch)
        for i in range(length):
            target[i] = source[i]


@Kernel
def add_pair(left: Vectors, right: Vectors, y: Vectors, size: int) -> None:
    for i in range(size):
        y[i] = left[i] + right[i]


@Kernel
def sum_rows(out: Vectors, x: Vectors, rows: int, pitch: int, size: int, accumulate: bool) -> None:
    for i in range(size):
        column = x + i
        result = out[i] if accumulate else splat(0)
        # Four rows at a time, so that the additions do not wait for one another.
        for _ in range(rows // 4):
            result += (column[0] + column[pitch]) + (column[2 * pitch] + column[3 * pitch])
            column = column + 4 * pitch
        for row in range(rows % 4):
            result += column[row * pitch]
        out[i] = result


def contribute_stored(plan: Plan, variable: Variable, gradient: NDArray[np.float32]) -> None:
    """Add a term to a weight's gradient that is already in memory, laid out like the weight."""
    rows, size = Shifted(gradient, ITEM * variable.pitch), COUNT * (variable.pitch // LANES)
    plan.contribute(variable, partial(sum_rows, x=rows, rows=1, pitch=0, size=size))


def reshape(plan: Plan, x: Tensor, shape: Shape) -> Tensor:
    y = Tensor(shape, x.buffer, x.learns, density=x.density)
    plan.on_gradient(y)(lambda dy: x.gradients.append(replace(dy, shape=x.shape)))
    return y


def add(plan: Plan, terms: Sequence[Tensor]) -> Tensor:
    def add_two(left: Tensor, right: Tensor) -> Tensor:
        y = plan.tensor(left.shape, left.learns or right.learns)
        plan.emit(add_pair(left=left.buffer, right=right.buffer, y=y.buffer, size=y.size), y.size)

        @plan.on_gradient(y)
        def _(dy: Tensor) -> None:
            left.gradients.append(dy)
            right.gradients.append(dy)

        return y

    return reduce(add_two, terms)


def concatenate(plan: Plan, parts: Sequence[Tensor], axis: int) -> Tensor:
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    y = plan.tensor(tuple(shape), any(part.learns for part in parts))
    runs, start = prod(shape[:axis]), 0
    for part in parts:
        _embed(plan, part, y, runs, start, pitch=y.size // runs)
        start += part.size // runs
    return y


def pad(plan: Plan, x: Tensor, shape: Shape, top: int, left: int, value: float) -> Tensor:
    """An image placed inside a larger one that is otherwise `value`."""
    if shape == x.shape:
        return x
    _, width, channels = shape
    y = plan.tensor(shape, x.learns, density=x.density)
    plan.emit(fill(y=y.buffer, size=y.size, value=value), y.size)
    _embed(plan, x, y, x.shape[0], (top * width + left) * channels, pitch=width * channels)
    return y


def _embed(plan: Plan, part: Tensor, whole: Tensor, runs: int, start: int, pitch: int) -> None:
    """Copy `part` into equally spaced runs of `whole`, and its gradient back out."""
    length = part.size // runs
    copy = partial(copy_runs, runs=runs, length=length)
    plan.emit(copy(x=(part.buffer, 0, length), y=(whole.buffer, start, pitch)), part.size)

    if part.learns:

        @plan.on_gradient(whole)
        def _(dy: Tensor) -> None:
            dx = plan.tensor(part.shape, density=dy.density)
            plan.emit(copy(x=(dy.buffer, start, pitch), y=(dx.buffer, 0, length)), part.size)
            part.gradients.append(dx)


def backpropagate(plan: Plan) -> None:
    """Emit the backward pass, from whichever tensors a loss has given a gradient."""
    for y, backward in reversed(plan.tape):
        if y.gradients:
            y.gradients = [add(plan, y.gradients)]
            backward(y.gradients[0])
    plan.tape.clear()
