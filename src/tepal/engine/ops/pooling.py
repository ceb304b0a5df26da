"""Max and average pooling."""

from math import inf
from typing import NamedTuple

import numpy as np

from tepal.engine.jit.kernel import Kernel, variants
from tepal.engine.jit.vector import Floats, Indices, Vectors, keep_rolled, splat, where
from tepal.engine.ops.activations import Activated, activate
from tepal.engine.ops.movement import fill
from tepal.engine.ops.transposition import unpack
from tepal.engine.ops.windows import Window
from tepal.engine.plan import Plan, Tensor


class Pools(NamedTuple):
    corners: Indices
    positions: int
    pixels: Indices
    area: int
    channels: int


@variants
def max_forward(remembers: bool) -> Kernel:
    @Kernel
    def max_forward(x: Vectors, y: Vectors, winners: Vectors, pools: Pools) -> None:
        for p in range(pools.positions):
            for c in range(pools.channels):
                pool = x + (pools.corners[p] + c)
                best, winner, candidate = pool[0], splat(0), splat(0)
                for i in range(1, pools.area):
                    keep_rolled()
                    value = pool[pools.pixels[i]]
                    candidate += 1
                    # A tie goes to the first, as in Keras.
                    winner = where(value > best, candidate, winner)
                    best = where(value > best, value, best)
                y[p * pools.channels + c] = best
                if remembers:
                    winners[p * pools.channels + c] = winner

    return max_forward


@Kernel
def max_backward(dy: Vectors, winners: Vectors, dx: Vectors, pools: Pools, overlap: bool) -> None:
    for p in range(pools.positions):
        gradient, winner = dy + p * pools.channels, winners + p * pools.channels
        for i in range(pools.area):
            pixel = dx + (pools.corners[p] + pools.pixels[i])
            for c in range(pools.channels):
                keep_rolled()
                share = where(winner[c] == i, gradient[c], 0)
                pixel[c] = pixel[c] + share if overlap else share


@Kernel
def average_forward(x: Vectors, y: Vectors, shares: Floats, pools: Pools) -> None:
    for p in range(pools.positions):
        for c in range(pools.channels):
            pool, whole = x + (pools.corners[p] + c), splat(0)
            for i in range(pools.area):
                whole += pool[pools.pixels[i]]
            y[p * pools.channels + c] = whole * shares[p]


@Kernel
def average_backward(dy: Vectors, shares: Floats, dx: Vectors, pools: Pools, overlap: bool) -> None:
    for p in range(pools.positions):
        gradient, fraction = dy + p * pools.channels, shares[p]
        for i in range(pools.area):
            pixel = dx + (pools.corners[p] + pools.pixels[i])
            for c in range(pools.channels):
                share = gradient[c] * fraction
                pixel[c] = pixel[c] + share if overlap else share


def max_pool(plan: Plan, x: Tensor, window: Window) -> Tensor:
    if x.packed:
        return unpack(plan, max_pool(plan, x.packed, window), x.channels)
    if isinstance(x.origin, Activated) and x.origin.name == "relu":
        # The two commute, gradients included, and this way relu has less to do.
        return activate(plan, max_pool(plan, x.origin.source, window), "relu")
    pooling = _Pooling(plan, x, window, outside=-inf)
    winners = plan.tensor(pooling.y.shape).buffer
    return pooling.emit(max_forward(x.learns), max_backward, 1, winners=winners)


def average_pool(plan: Plan, x: Tensor, window: Window) -> Tensor:
    if x.packed:
        return unpack(plan, average_pool(plan, x.packed, window), x.channels)
    # As in Keras, padding does not count in the divisor.
    shares = (1 / window.pixels_inside(x.shape)).astype(np.float32)
    pooling = _Pooling(plan, x, window, outside=0.0)
    return pooling.emit(average_forward, average_backward, len(pooling.pixels), shares=shares)


class _Pooling:
    def __init__(self, plan: Plan, x: Tensor, window: Window, outside: float) -> None:
        self.plan, self.window = plan, window
        self.x, self.corners, self.pixels = window.place(plan, x, outside)
        self.y = plan.tensor((*window.positions(x.shape), x.channels), x.learns)

    def emit(self, forward: Kernel, backward: Kernel, spreads_to: int, **shared: object) -> Tensor:
        """Each pool's gradient goes to so many of its pixels."""
        plan, x, y, window = self.plan, self.x, self.y, self.window
        area = len(self.pixels)
        shared["pools"] = (self.corners, len(self.corners), self.pixels, area, x.channels)
        plan.emit(forward(x=x.buffer, y=y.buffer, **shared), 3 * area * y.size)

        @plan.on_gradient(y)
        def _(dy: Tensor) -> None:
            dx = plan.tensor(x.shape, density=min(1, dy.density * spreads_to * y.size / x.size))
            wider = map(int.__gt__, window.size, window.strides, strict=True)
            overlap = any(wider) and len(self.corners) > 1
            if overlap or area * y.size < x.size:
                plan.emit(fill(y=dx.buffer, size=dx.size, value=0.0), dx.size)
            call = backward(dy=dy.buffer, dx=dx.buffer, overlap=overlap, **shared)
            plan.emit(call, 3 * area * y.size)
            x.gradients.append(dx)

        return y
