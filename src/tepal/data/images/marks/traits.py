"""Measure marks on a plain background, fast enough to check every image that is predicted."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.pixels import Pixels, blocks, border

# Each runs from 0 to 1: the share of the border that is background; the ink's strength; and, as
# shares of the frame, the marks' longer side, line width, box centre and centre of mass.
Trait = Literal["plain", "contrast", "size", "stroke", "box_y", "box_x", "mass_y", "mass_x"]
Floats = NDArray[np.float64]
Traits = dict[Trait, Floats]

FAINT = 24  # Levels within which a pixel still counts as background.


def measure(pixels: Pixels, background: tuple[int, ...], dark: bool) -> Traits:
    """The traits of each image."""
    parts = [_measure_block(pixels[block], background, dark) for block in blocks(pixels)]
    if len(parts) == 1:
        return parts[0]
    return {trait: np.concatenate([part[trait] for part in parts]) for trait in parts[0]}


def _measure_block(pixels: Pixels, background: tuple[int, ...], dark: bool) -> Traits:
    # With images along the last axis, every operation runs over long rows.
    tile = np.ascontiguousarray(pixels.transpose(1, 2, 3, 0))
    level = np.array(background, np.uint8)[:, None].repeat(len(pixels), axis=1)
    edge = border(tile)
    plain = (np.maximum(edge, level) - np.minimum(edge, level)).max(axis=1) <= FAINT
    ink = level - np.minimum(tile, level) if dark else np.maximum(tile, level) - level
    traits = ink_traits(ink[:, :, 0] if len(background) == 1 else ink.max(axis=2))
    return traits | {"plain": _count(plain) / len(plain)}


def ink_traits(ink: Pixels) -> Traits:
    """The traits of ink `[height, width, image]`, where 0 is the background."""
    height, width, _ = ink.shape
    peak = ink.max(axis=0).max(axis=0)
    solid = ink > peak // 3
    rows, columns = _count(solid, axis=1), _count(solid)
    area = np.maximum(rows.sum(axis=0), 1)
    (top, bottom), (left, right) = _extent(rows), _extent(columns)
    # Twice the area over the perimeter is a line's width. Each pixel has four sides, less those
    # that it shares; counting sides overstates a curve's length by 4/π.
    neighbours = solid[1:] & solid[:-1], solid[:, 1:] & solid[:, :-1]
    shared = sum(_count(pairs).sum(axis=0) for pairs in neighbours)
    stroke = area / (2 * area - shared) * (4 / np.pi / max(height, width))
    return {
        "contrast": peak / 255,
        "size": np.where(peak, np.maximum(bottom - top, right - left), -1),  # Blank is never usual.
        "stroke": stroke,
        "box_y": (top + bottom) / 2,
        "box_x": (left + right) / 2,
        "mass_y": np.arange(0.5, height) @ rows / area / height,
        "mass_x": np.arange(0.5, width) @ columns / area / width,
    }


def _count(mask: NDArray[np.bool_], axis: int = 0) -> Floats:
    # Adding in the narrowest type is several times faster than widening each first.
    counts: Floats = np.add.reduce(mask.view(np.uint8), axis, np.min_scalar_type(mask.shape[axis]))
    return counts.astype(np.float64)


def _extent(profile: Floats) -> tuple[Floats, Floats]:
    """Where a profile starts and stops along its first axis."""
    present = profile > 0
    return present.argmax(axis=0) / len(profile), 1 - present[::-1].argmax(axis=0) / len(profile)
