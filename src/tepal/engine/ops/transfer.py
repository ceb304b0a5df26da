"""Between the caller's arrays, which have a row per sample, and tiles."""

from typing import Any, NamedTuple

import numpy as np

from tepal.engine.host import LANES
from tepal.engine.jit.kernel import Kernel, inline
from tepal.engine.jit.vector import Bytes, Floats, Indices, load, splat, stack, store, transpose
from tepal.engine.operands import ITEM, SAMPLES, STEP, Feed
from tepal.engine.plan import Plan, Shape, Tensor


class Selection(NamedTuple):
    """Which rows a tile holds."""

    order: Indices
    shuffled: bool
    start: int
    tile: int
    samples: int


@inline
def _read(source: Floats | Bytes, x: Floats, size: int, which: Selection) -> None:
    starts, square = stack(0), stack(splat(0))
    for lane in range(LANES):
        place = which.start + min(which.tile * LANES + lane, which.samples - 1)
        starts[lane] = size * (which.order[place] if which.shuffled else place)
    if size < LANES:
        for i in range(size):
            for lane in range(LANES):
                x[i * LANES + lane] = source[starts[lane] + i]
        return
    for next_square in range(0, size, LANES):
        first = min(next_square, size - LANES)  # the last square overlaps the one before
        for lane in range(LANES):
            square[lane] = load(source, starts[lane] + first)
        transpose(square)
        for i in range(LANES):
            store(x, (first + i) * LANES, square[i])


@Kernel
def read_floats(source: Floats, x: Floats, size: int, which: Selection) -> None:
    _read(source, x, size, which)


@Kernel
def read_bytes(source: Bytes, x: Floats, size: int, which: Selection) -> None:
    _read(source, x, size, which)


@Kernel
def write_floats(y: Floats, target: Floats, size: int, start: int, tile: int, samples: int) -> None:
    for lane in range(min(LANES, samples - tile * LANES)):
        row = target + (start + tile * LANES + lane) * size
        for i in range(size):
            row[i] = y[i * LANES + lane]


READERS = {np.dtype(np.float32): read_floats, np.dtype(np.uint8): read_bytes}


def read(
    plan: Plan, source: Feed, shape: Shape, dtype: np.dtype[Any], order: Feed | None
) -> Tensor:
    x = plan.tensor(shape)
    which = (order, order is not None, STEP * plan.batch, ITEM, SAMPLES)
    plan.emit(READERS[dtype](source=source, x=x.buffer, size=x.size, which=which), 4 * x.size)
    return x


def write(plan: Plan, y: Tensor, target: Feed) -> None:
    """The rows land in the order that they were visited."""
    start = STEP * plan.batch
    call = write_floats(
        y=y.buffer, target=target, size=y.size, start=start, tile=ITEM, samples=SAMPLES
    )
    plan.emit(call, LANES * y.size)
