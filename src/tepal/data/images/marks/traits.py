"""Measure marks on a plain background, fast enough to check every image that is predicted."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.pixels import Pixels, blocks, border

# Each runs from 0 to 1: the share of the border that is background; the ink's strength; and, as
# shares of the frame, the marks' longer side, line width, box centre and centre of mass.
Trait = Literal["plain", "contrast", "size", "stroke", "box_y", "box_x", "mass_y", "mass_x"]
Floats = NDArray[np.float32]
Traits = dict[Trait, Floats]

FAINT = 24  # Levels within which a pixel still counts as background.


def measure(pixels: Pixels, background: tuple[int, ...], dark: bool) -> Traits:
    """The traits of each image."""
    measured = []
    for block in blocks(pixels):
        # With images along the last axis, every operation below runs over long rows.
        tile = np.ascontiguousarray(pixels[block].transpose(1, 2, 3, 0))
        level = np.array(background, np.uint8)[:, None].repeat(tile.shape[3], axis=1)
        edge = border(tile)
        plain = (np.maximum(edge, level) - np.minimum(edge, level)).max(axis=1) <= FAINT
        ink = level - np.minimum(tile, level) if dark else np.maximum(tile, level) - level
        traits = ink_traits(ink[:, :, 0] if len(background) == 1 else ink.max(axis=2))
        traits["plain"] = np.divide(_count(plain, axis=0), len(plain))
        measured.append(traits)
    return {trait: np.concatenate([part[trait] for part in measured]) for trait in measured[0]}


def ink_traits(ink: Pixels) -> Traits:
    """The traits of ink `[height, width, image]`, where 0 is the background."""
    side = max(ink.shape[:2])
    peak = ink.max(axis=0).max(axis=0)
    solid = ink > peak // 3
    rows, columns = _count(solid, axis=1), _count(solid, axis=0)
    (top, bottom), (left, right) = _extent(rows), _extent(columns)
    # Twice the area over the perimeter is a line's width. Counting steps along rows and columns
    # overstates a curve's length by 4/π.
    steps = rows[0] + rows[-1] + _count(solid[1:] ^ solid[:-1], axis=0).sum(axis=0)
    steps += columns[0] + columns[-1] + _count(solid[:, 1:] ^ solid[:, :-1], axis=0).sum(axis=0)
    stroke = 2 * rows.sum(axis=0) / np.maximum(steps * np.float32(np.pi / 4), 1)
    return {
        "contrast": peak / np.float32(255),
        "size": np.maximum(bottom - top, right - left),
        "stroke": stroke / side,
        "box_y": (top + bottom) / 2,
        "box_x": (left + right) / 2,
        "mass_y": _centre(rows),
        "mass_x": _centre(columns),
    }


def _count(mask: NDArray[np.bool_], axis: int) -> Floats:
    # Adding bytes as bytes is several times faster than widening each first.
    counts: Floats = mask.view(np.uint8).sum(axis, np.min_scalar_type(mask.shape[axis]))
    return counts.astype(np.float32)


def _extent(profile: Floats) -> tuple[Floats, Floats]:
    """Where a profile starts and stops along its first axis."""
    reach = np.arange(1, len(profile) + 1, dtype=np.float32)[:, None] / len(profile)
    present = np.minimum(profile, 1)
    return 1 - (present[::-1] * reach).max(axis=0), (present * reach).max(axis=0)


def _centre(profile: Floats) -> Floats:
    middles = (np.arange(len(profile), dtype=np.float32)[:, None] + 0.5) / len(profile)
    centre: Floats = (profile * middles).sum(axis=0) / np.maximum(profile.sum(axis=0), 1)
    return centre
