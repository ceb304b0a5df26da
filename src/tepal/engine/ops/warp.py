"""Random rotations, shifts, zooms and flips. A run of them becomes one resampling."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from tepal.engine import memory
from tepal.engine.host import LANES
from tepal.engine.jit.kernel import Kernel, inline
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
from tepal.engine.ops.randomness import DRAW, Draw, random_stream, uniform
from tepal.engine.plan import Plan, Tensor

IDENTITY = (1, 0, 0, 0, 1, 0)  # x' = a·x + b·y + c and y' = d·x + e·y + f, from the image's centre
PIXEL_COST = 80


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


@inline
def nearest(index: Vector, size: int) -> Vector:
    return index


@inline
def wrap(index: Vector, size: int) -> Vector:
    return index - size * floor((index + 0.5) * (1 / size))


@inline
def reflect(index: Vector, size: int) -> Vector:
    return size - 0.5 - abs(wrap(index, 2 * size) - (size - 0.5))


FILL_MODES: dict[str, Callable[[Vector, int], Vector]] = {
    "constant": nearest,
    "nearest": nearest,
    "reflect": reflect,
    "wrap": wrap,
}


@cache
def _resample(fill_mode: str) -> Kernel:
    fold, constant = FILL_MODES[fill_mode], fill_mode == "constant"

    @Kernel
    def resample(
        x: Floats,
        y: Vectors,
        matrix: Vectors,
        height: int,
        width: int,
        channels: int,
        bilinear: bool,
        fill_value: float,
    ) -> None:
        middle_x, middle_y, pixel = (width - 1) / 2, (height - 1) / 2, channels * LANES
        for row in range(height):
            start_x = matrix[1] * (row - middle_y) + matrix[2] + middle_x
            start_y = matrix[4] * (row - middle_y) + matrix[5] + middle_y
            for column in range(width):
                at_x = start_x + matrix[0] * (column - middle_x)
                at_y = start_y + matrix[3] * (column - middle_x)
                if not bilinear:
                    at_x, at_y = floor(at_x + 0.5), floor(at_y + 0.5)
                x0, y0 = floor(at_x), floor(at_y)
                west, east = 1 - (at_x - x0), at_x - x0
                north, south = 1 - (at_y - y0), at_y - y0
                if constant:
                    west, east = _inside(x0, width, west), _inside(x0 + 1, width, east)
                    north, south = _inside(y0, height, north), _inside(y0 + 1, height, south)
                left = _offsets(fold(x0, width), width, pixel) + lane_numbers()
                right = _offsets(fold(x0 + 1, width), width, pixel) + lane_numbers()
                top = _offsets(fold(y0, height), height, width * pixel)
                bottom = _offsets(fold(y0 + 1, height), height, width * pixel)
                for c in range(channels):
                    plane = x + c * LANES
                    upper = gather(plane, top + left) * west + gather(plane, top + right) * east
                    lower = gather(plane, bottom + left) * west
                    lower += gather(plane, bottom + right) * east
                    value = upper * north + lower * south
                    if constant:
                        value += fill_value * (1 - (west + east) * (north + south))
                    y[(row * width + column) * channels + c] = value

    return resample


@inline
def _inside(index: Vector, size: int, weight: Vector) -> Vector:
    return where((index >= 0) & (index < size), weight, 0)


@inline
def _offsets(index: Vector, size: int, stride: int) -> Integers:
    # Written so that even NaN lands inside the image.
    index = where(index > 0, index, 0)
    return to_integers(where(index < size - 1, index, size - 1)) * stride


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
    height, width, channels = x.shape
    call = _resample(fill_mode)(
        x=x.buffer,
        y=y.buffer,
        matrix=matrices,
        height=height,
        width=width,
        channels=channels,
        bilinear=bilinear,
        fill_value=fill_value,
    )
    plan.emit(call, PIXEL_COST * x.size, only_for=y)
    return y
