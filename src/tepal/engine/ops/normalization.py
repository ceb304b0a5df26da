"""Batch normalisation (Ioffe and Szegedy, 2015), and the fixed scaling that shares its kernel.

Each sample's sums stay in its own lane until the threads meet, which fixes their order.
"""

from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tepal.engine import memory
from tepal.engine.jit.kernel import Kernel
from tepal.engine.jit.vector import Floats, Vectors, splat, total, where
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT, ITEM, SAMPLES, TILES, Buffer, whole
from tepal.engine.ops.maths import filled_lanes
from tepal.engine.ops.movement import contribute_stored
from tepal.engine.plan import Plan, Span, Tensor


class Extent(NamedTuple):
    positions: int
    channels: int


class Channels(NamedTuple):
    """The channels that this call serves, and the size of the batch."""

    first: int
    many: int
    samples: int
    tiles: int


class Moments(NamedTuple):
    mean: Floats
    variance: Floats


class Weights(NamedTuple):
    gamma: Variable
    beta: Variable
    moving_mean: Variable
    moving_variance: Variable


@Kernel
def affine(
    x: Vectors, y: Vectors, centre: Floats, scale: Floats, shift: Floats, of: Extent
) -> None:
    for p in range(of.positions):
        source, target = x + p * of.channels, y + p * of.channels
        for c in range(of.channels):
            target[c] = (source[c] - centre[c]) * scale[c] + shift[c]


@Kernel
def scales(scale: Floats, gamma: Floats, variance: Floats, epsilon: float, channels: int) -> None:
    for c in range(channels):
        scale[c] = gamma[c] / sqrt(variance[c] + epsilon)


@Kernel
def sample_moments(x: Vectors, means: Vectors, variances: Vectors, of: Extent) -> None:
    for c in range(of.channels):
        # Measured from the first value, so that a large mean cannot swamp a small variance.
        sums, squares = splat(0), splat(0)
        for p in range(1, of.positions):
            offset = x[p * of.channels + c] - x[c]
            sums += offset
            squares += offset * offset
        mean = sums * (1 / of.positions)
        means[c], variances[c] = x[c] + mean, squares * (1 / of.positions) - mean * mean


@Kernel
def batch_moments(
    means: Vectors,
    variances: Vectors,
    batch: Moments,
    moving: Moments,
    momentum: float,
    of: Extent,
    share: Channels,
) -> None:
    for c in range(share.first, share.first + share.many):
        sums, spread = splat(0), splat(0)
        for tile in range(share.tiles):
            sums += where(filled_lanes(tile, share.samples), means[tile * of.channels + c], 0)
        mean = total(sums) / share.samples
        for tile in range(share.tiles):
            offset = means[tile * of.channels + c] - mean
            term = variances[tile * of.channels + c] + offset * offset
            spread += where(filled_lanes(tile, share.samples), term, 0)
        variance = max(total(spread) / share.samples, 0)
        batch.mean[c], batch.variance[c] = mean, variance
        moving.mean[c] += (mean - moving.mean[c]) * (1 - momentum)
        moving.variance[c] += (variance - moving.variance[c]) * (1 - momentum)


@Kernel
def sample_gradients(
    x: Vectors, dy: Vectors, mean: Floats, sums: Vectors, products: Vectors, of: Extent
) -> None:
    for c in range(of.channels):
        plain, weighted = splat(0), splat(0)
        for p in range(of.positions):
            i = p * of.channels + c
            plain += dy[i]
            weighted += dy[i] * (x[i] - mean[c])
        sums[c], products[c] = plain, weighted


@Kernel
def batch_gradients(
    sums: Vectors,
    products: Vectors,
    batch: Moments,
    epsilon: float,
    d_gamma: Floats,
    d_beta: Floats,
    slope: Floats,
    level: Floats,
    of: Extent,
    share: Channels,
) -> None:
    for c in range(share.first, share.first + share.many):
        plain, weighted = splat(0), splat(0)
        for tile in range(share.tiles):
            plain += sums[tile * of.channels + c]
            weighted += products[tile * of.channels + c]
        deviation, count = sqrt(batch.variance[c] + epsilon), share.samples * of.positions
        d_gamma[c], d_beta[c] = total(weighted) / deviation, total(plain)
        slope[c], level[c] = d_gamma[c] / (deviation * count), d_beta[c] / count


@Kernel
def input_gradient(
    x: Vectors,
    dy: Vectors,
    dx: Vectors,
    mean: Floats,
    scale: Floats,
    slope: Floats,
    level: Floats,
    of: Extent,
    tile: int,
    samples: int,
) -> None:
    """What is left of dy once its best straight line in x is taken away."""
    filled = filled_lanes(tile, samples)
    for p in range(of.positions):
        for c in range(of.channels):
            i = p * of.channels + c
            rest = dy[i] - level[c] - (x[i] - mean[c]) * slope[c]
            dx[i] = where(filled, rest * scale[c], 0)


def rescale(plan: Plan, x: Tensor, scale: ArrayLike, shift: ArrayLike) -> Tensor:
    """x·scale + shift, by one number or by one for each channel."""
    # A whole row of an image at a time, since a loop over one or three channels is slow.
    factors, shifts = (np.full(x.shape[-2:], value, np.float32) for value in (scale, shift))
    of = Extent(x.size // factors.size, factors.size)
    return _fixed_affine(plan, x, of, np.zeros_like(factors), factors, shifts)


def batch_normalize(
    plan: Plan, x: Tensor, weights: Weights, momentum: float, epsilon: float, frozen: bool
) -> Tensor:
    gamma, beta = weights.gamma, weights.beta
    moving = weights.moving_mean.storage, weights.moving_variance.storage
    of, channels = Extent(x.positions, x.channels), x.channels
    scale = Buffer(plan.tiles, channels)
    find_scale = partial(
        scales, scale=scale, gamma=gamma.storage, epsilon=epsilon, channels=channels
    )
    if frozen or not plan.training:
        plan.emit(find_scale(variance=moving[1]), channels)
        return _fixed_affine(plan, x, of, moving[0], scale, beta.storage)

    def across_tiles(kernel: Kernel, **arguments: object) -> None:
        plan.meet()
        call = kernel(**arguments, batch=batch, of=of, share=(ITEM, COUNT, SAMPLES, TILES))
        plan.emit(call, 4 * plan.tiles, Span(channels, channels))
        plan.meet()

    batch = mean, variance = memory.allocate(channels), memory.allocate(channels)
    means, variances = (plan.tensor((channels,)).buffer for _ in range(2))
    plan.emit(sample_moments(x=x.buffer, means=means, variances=variances, of=of), 4 * x.size)
    across_tiles(
        batch_moments,
        means=whole(means),
        variances=whole(variances),
        moving=moving,
        momentum=momentum,
    )
    y = plan.tensor(x.shape, x.learns or plan.learns(gamma, beta))
    plan.emit(find_scale(variance=variance), channels)
    call = affine(x=x.buffer, y=y.buffer, centre=mean, scale=scale, shift=beta.storage, of=of)
    plan.emit(call, 2 * x.size)

    @plan.on_gradient(y)
    def _(dy: Tensor) -> None:
        sums, products = (plan.tensor((channels,)).buffer for _ in range(2))
        d_gamma, d_beta, slope, level = (memory.allocate(gamma.pitch) for _ in range(4))
        shared = {"x": x.buffer, "dy": dy.buffer, "mean": mean, "of": of}
        plan.emit(sample_gradients(sums=sums, products=products, **shared), 4 * x.size)
        across_tiles(
            batch_gradients,
            sums=whole(sums),
            products=whole(products),
            epsilon=epsilon,
            d_gamma=d_gamma,
            d_beta=d_beta,
            slope=slope,
            level=level,
        )
        for weight, gradient in [(gamma, d_gamma), (beta, d_beta)]:
            if weight.trainable:
                contribute_stored(plan, weight, gradient)
        if x.learns:
            dx = plan.tensor(x.shape)
            line = {"scale": scale, "slope": slope, "level": level}
            call = input_gradient(dx=dx.buffer, tile=ITEM, samples=SAMPLES, **line, **shared)
            plan.emit(call, 4 * x.size)
            x.gradients.append(dx)

    return y


def _fixed_affine(
    plan: Plan, x: Tensor, of: Extent, centre: object, scale: object, shift: object
) -> Tensor:
    y, scaled = plan.tensor(x.shape, x.learns), partial(affine, scale=scale, of=of)
    plan.emit(scaled(x=x.buffer, y=y.buffer, centre=centre, shift=shift), 2 * x.size)

    @plan.on_gradient(y)
    def _(dy: Tensor) -> None:
        dx, zeros = plan.tensor(x.shape), memory.allocate(of.channels)
        plan.emit(scaled(x=dy.buffer, y=dx.buffer, centre=zeros, shift=zeros), 2 * x.size)
        x.gradients.append(dx)

    return y
