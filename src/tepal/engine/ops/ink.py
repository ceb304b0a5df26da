"""Measures marks on a plain background. Every image that is predicted goes through this first."""

from math import pi
from typing import NamedTuple

import numpy as np

from tepal.engine.jit.kernel import Kernel, inline
from tepal.engine.jit.vector import Floats, Vector, Vectors, floor, splat, where
from tepal.engine.plan import Plan, Tensor

FIGURES = 8
PLAIN, CONTRAST, SIZE, STROKE, BOX_Y, BOX_X, MASS_Y, MASS_X = range(FIGURES)


class Frame(NamedTuple):
    height: int
    width: int
    channels: int
    background: Floats  # a level per channel
    faint: int  # levels within which a pixel still counts as background


@Kernel
def measure_ink(x: Vectors, ink: Vectors, figures: Vectors, frame: Frame, sign: float) -> None:
    peak = splat(0)
    for p in range(frame.height * frame.width):
        ink[p] = _excess(x + p * frame.channels, frame, sign)
        peak = _larger(ink[p], peak)
    figures[PLAIN] = _plain_share(x, frame)
    figures[CONTRAST] = peak / 255
    _measure_shape(ink, floor(peak / 3), figures, frame.height, frame.width)


@inline
def _larger(a: Vector, b: Vector) -> Vector:
    return where(a > b, a, b)


@inline
def _excess(pixel: Vectors, frame: Frame, sign: float) -> Vector:
    """How much lighter than the background the pixel is, or with a `sign` of -1, darker."""
    most = splat(0)
    for c in range(frame.channels):
        most = _larger((pixel[c] - frame.background[c]) * sign, most)
    return most


@inline
def _plain_share(x: Vectors, frame: Frame) -> Vector:
    plain, pixels = splat(0), 0
    for row in range(frame.height):
        step = max(1, frame.width - 1) if 0 < row < frame.height - 1 else 1
        for column in range(0, frame.width, step):
            pixel = x + (row * frame.width + column) * frame.channels
            away = _larger(_excess(pixel, frame, 1.0), _excess(pixel, frame, -1.0))
            plain, pixels = plain + where(away > frame.faint, 0, 1), pixels + 1
    return plain / pixels


@inline
def _measure_shape(ink: Vectors, least: Vector, figures: Vectors, height: int, width: int) -> None:
    """Of the pixels above `least`. With none, the size is -1."""
    area = shared = moment_y = moment_x = bottom = right = splat(0)
    top, left = splat(height), splat(width)
    for row in range(height):
        line, before, in_row, edge = ink + row * width, splat(0), splat(0), splat(0)
        for column in range(width):
            is_solid = line[column] > least
            line[column] = solid = where(is_solid, 1, 0)
            shared += solid * (before + line[column - width] if row else before)
            left = where(is_solid & (edge < left), edge, left)
            edge += 1
            right = _larger(solid * edge, right)
            before, in_row, moment_x = solid, in_row + solid, moment_x + solid * edge
        area, moment_y = area + in_row, moment_y + in_row * (row + 1)
        top = where((in_row > 0) & (top > row), row, top)
        bottom = where(in_row > 0, row + 1, bottom)
    area = _larger(area, splat(1))
    figures[SIZE] = _larger((bottom - top) / height, (right - left) / width)
    # Twice the area over the perimeter is a line's width. Each pixel has four sides, less those
    # that it shares; counting sides overstates a curve's length by 4/π.
    figures[STROKE] = area / (2 * area - shared) * (4 / pi / max(height, width))
    figures[BOX_Y], figures[BOX_X] = (top + bottom) / (2 * height), (left + right) / (2 * width)
    figures[MASS_Y] = (moment_y / area - 0.5) / height
    figures[MASS_X] = (moment_x / area - 0.5) / width


def ink_figures(
    plan: Plan, x: Tensor, background: tuple[int, ...], faint: int, dark: bool
) -> Tensor:
    """The figures of images whose marks are darker, or lighter, than the background's levels."""
    ink, figures = plan.tensor(x.shape[:2]), plan.tensor((FIGURES,))
    frame = (*x.shape, np.array(background, np.float32), faint)
    call = measure_ink(
        x=x.buffer, ink=ink.buffer, figures=figures.buffer, frame=frame, sign=-1 if dark else 1
    )
    plan.emit(call, 4 * x.size + 12 * ink.size)
    return figures
