"""Random rotations, shifts, zooms and flips. A run of them becomes one resampling."""

from typing import NamedTuple

from tepal.engine import memory
from tepal.engine.host import LANES
from tepal.engine.jit.kernel import Kernel, inline, variants
from tepal.engine.jit.vector import (
    Floats,
    Integers,
    Vector,
    Vectors,
    cos,
    floor,
    gather,
    lane_numbers,
    sin,
    to_integers,
    where,
)
from tepal.engine.operands import Buffer
from tepal.engine.ops.activations import relu
from tepal.engine.ops.maths import clip
from tepal.engine.ops.randomness import DRAW, Draw, random_stream, uniform
from tepal.engine.plan import Plan, Tensor

IDENTITY = (1, 0, 0, 0, 1, 0)  # x' = a·x + b·y + c and y' = d·x + e·y + f, from the image's centre
PIXEL_COST = 50


class Range(NamedTuple):
    low: float
    high: float


class Motion(NamedTuple):
    """The ranges that one layer draws from, for each sample."""

    angle: tuple[float, float] = (0, 0)  # radians
    zoom_x: tuple[float, float] = (1, 1)
    zoom_y: tuple[float, float] = (1, 1)
    keep_aspect: bool = True
    shift_x: tuple[float, float] = (0, 0)  # pixels
    shift_y: tuple[float, float] = (0, 0)
    flip_x: bool = False
    flip_y: bool = False


class Sampling(NamedTuple):
    fill_mode: str
    fill_value: float
    bilinear: bool


class Warped(NamedTuple):
    """A tensor's origin: that source, resampled through these matrices."""

    source: Tensor
    matrices: Buffer
    sampling: Sampling | None


@inline
def _between(limits: Range, stream: Integers, index: int) -> Vector:
    return limits.low + (limits.high - limits.low) * uniform(stream, index)


@Kernel
def compose(
    earlier: Vectors,
    matrix: Vectors,
    angle: Range,
    zoom_x: Range,
    zoom_y: Range,
    keep_aspect: bool,
    shift_x: Range,
    shift_y: Range,
    flip_x: bool,
    flip_y: bool,
    seed: int,
    draw: Draw,
) -> None:
    """A matrix leads from an output pixel back to its source, so later motions apply first."""
    stream = random_stream(seed, draw)
    turn = _between(angle, stream, 0)
    scale_x, scale_y = (
        _between(zoom_x, stream, 1),
        _between(zoom_y, stream, 1 if keep_aspect else 2),
    )
    scale_x = where(uniform(stream, 3) < 0.5 * flip_x, -scale_x, scale_x)
    scale_y = where(uniform(stream, 4) < 0.5 * flip_y, -scale_y, scale_y)
    right, down = _between(shift_x, stream, 5), _between(shift_y, stream, 6)
    cosine, sine = cos(turn), sin(turn)
    for row in (0, 3):
        by_x, by_y = earlier[row], earlier[row + 1]
        matrix[row] = (by_x * cosine + by_y * sine) * scale_x
        matrix[row + 1] = (by_y * cosine - by_x * sine) * scale_y
        matrix[row + 2] = earlier[row + 2] - by_x * right - by_y * down


# A fill mode brings a coordinate back to where the image has a value for it.


@inline
def constant(at: Vector, size: int) -> Vector:
    return at


@inline
def nearest(at: Vector, size: int) -> Vector:
    return clip(at, 0, size - 1)


@inline
def wrap(at: Vector, size: int) -> Vector:
    return at - size * floor(at * (1 / size))


@inline
def reflect(at: Vector, size: int) -> Vector:
    return nearest(size - 0.5 - abs(wrap(at + 0.5, 2 * size) - size), size)


FILL_MODES = {mode.__name__: mode for mode in (constant, nearest, reflect, wrap)}


class Image(NamedTuple):
    height: int
    width: int
    channels: int


class Neighbours(NamedTuple):
    """Along one axis, for each pixel of an output row: two adjacent pixels and their weights."""

    first: Vectors
    first_weight: Vectors
    second_weight: Vectors


@inline
def _locate(found: Neighbours, i: int, at: Vector, last: int) -> None:
    first = where(at > 0, floor(at), 0)  # even NaN lands inside the image
    found.first[i] = first = where(first < last, first, last)
    found.first_weight[i] = relu(1 - abs(at - first), 0)
    found.second_weight[i] = relu(1 - abs(at - first - 1), 0)


@variants
def _resample(fill_mode: str) -> Kernel:
    fold, fills, wraps = FILL_MODES[fill_mode], fill_mode == "constant", fill_mode == "wrap"

    @Kernel
    def resample(
        x: Floats,
        y: Vectors,
        matrix: Vectors,
        across: Neighbours,
        down: Neighbours,
        image: Image,
        bilinear: bool,
        fill_value: float,
    ) -> None:
        height, width, channels = image
        middle_x, middle_y, pixel = (width - 1) / 2, (height - 1) / 2, channels * LANES
        # The four pixels are a fixed distance apart, so they share one vector of offsets.
        right, below = pixel * (width > 1), width * pixel * (height > 1)
        last_x, last_y = max(0, width - 2 + wraps), max(0, height - 2 + wraps)
        for row in range(height):
            start_x = matrix[1] * (row - middle_y) - matrix[0] * middle_x + matrix[2] + middle_x
            start_y = matrix[4] * (row - middle_y) - matrix[3] * middle_x + matrix[5] + middle_y
            for i in range(width):
                at_x, at_y = start_x + matrix[0] * i, start_y + matrix[3] * i
                if not bilinear:
                    at_x, at_y = floor(at_x + 0.5), floor(at_y + 0.5)
                _locate(across, i, fold(at_x, width), last_x)
                _locate(down, i, fold(at_y, height), last_y)

            for c in range(channels):
                upper, lower = x + c * LANES, x + (c * LANES + below)
                for i in range(width):
                    x0, y0 = across.first[i], down.first[i]
                    top = to_integers((y0 * width + x0) * channels) * LANES + lane_numbers()
                    bottom, turn = top, lane_numbers() * 0
                    if wraps:
                        turn = to_integers(where(x0 == last_x, -width, 0)) * right
                        bottom = top + to_integers(where(y0 == last_y, -height, 0)) * below
                    west, east = across.first_weight[i], across.second_weight[i]
                    north, south = down.first_weight[i], down.second_weight[i]
                    above = west * gather(upper, top) + east * gather(upper + right, top + turn)
                    under = west * gather(lower, bottom)
                    under += east * gather(lower + right, bottom + turn)
                    value = north * above + south * under
                    if fills:
                        value += fill_value * (1 - (west + east) * (north + south))
                    y[(row * width + i) * channels + c] = value

    return resample


def warp(
    plan: Plan, x: Tensor, motion: Motion, sampling: Sampling | None, seed: int | None
) -> Tensor:
    """A flip needs no `sampling` of its own, and so merges with any neighbour."""
    if not plan.training:
        return x
    before = x.origin if isinstance(x.origin, Warped) else None
    if before and (None in (before.sampling, sampling) or before.sampling == sampling):
        x, sampling = before.source, sampling or before.sampling
        earlier: object = before.matrices
    else:
        earlier = identity = memory.allocate(len(IDENTITY) * LANES)
        identity.reshape(-1, LANES).T[:] = IDENTITY
    matrices = plan.tensor((len(IDENTITY),)).buffer
    seed = plan.next_seed(seed)
    plan.emit(compose(earlier=earlier, matrix=matrices, seed=seed, draw=DRAW, **motion._asdict()))

    y = plan.tensor(x.shape, origin=Warped(x, matrices, sampling))
    fill_mode, fill_value, bilinear = sampling or Sampling("nearest", 0.0, bilinear=False)
    across, down = (
        tuple(plan.tensor(x.shape[1:2]).buffer for _ in Neighbours._fields) for _ in range(2)
    )
    call = _resample(fill_mode)(
        x=x.buffer,
        y=y.buffer,
        matrix=matrices,
        across=across,
        down=down,
        image=x.shape,
        bilinear=bilinear,
        fill_value=fill_value,
    )
    plan.emit(call, PIXEL_COST * x.size, only_for=y)
    return y
