"""Lift the ink off a drawing or a photograph of one."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from tepal.data.images.marks.pieces import (
    Plane,
    bounding_box,
    find_strokes,
    full_strength,
    hugs_border,
    main_pieces,
)
from tepal.data.images.pixels import border

DETAIL = 640  # The longest side at which a picture is examined.
_LEAST_CONTRAST = 0.06  # Of the range from the paper to black; anything fainter is no mark.


@dataclass(frozen=True)
class Ink:
    density: Plane
    """`[height, width, channel]`: 0 where there is only paper, and 1 at the ink's full strength."""
    box: tuple[slice, slice]
    """The rows and columns that the marks span."""
    contrast: float
    dark: bool
    """Whether the marks were darker than the paper."""
    uneven: bool
    """Whether the paper had shadows or grain."""


def lift(image: Image.Image, strokes: bool) -> Ink | None:
    """The marks in an image, without paper, shadows or specks. None if it is blank.

    Only around `strokes` can the paper be followed through shadows: a solid thing and a shadow
    look alike.
    """
    image = _reduced(image, DETAIL)
    levels: Plane = np.divide(np.atleast_3d(np.asarray(image)), 255, dtype=np.float32)
    if np.ptp(levels, axis=(0, 1)).max() < _LEAST_CONTRAST / 2:
        return None
    uneven = bool(np.ptp(border(levels), axis=0).max() > 0.02)
    dark = _is_dark(image, strokes)
    levels = levels if dark else 1 - levels
    paper = _lit_paper(levels) if strokes else np.median(border(levels), axis=0)
    density = paper - levels
    if dark:  # A shadow dims ink and paper by one factor. The floor holds down noise in the dark.
        density /= np.maximum(paper, 0.2)
    offset, grain = _grain(density.max(axis=2) if strokes else border(density.max(axis=2)))
    density -= offset

    strongest = density.max(axis=2)
    if (peak := full_strength(strongest, least=max(_LEAST_CONTRAST, 6 * grain))) is None:
        return None
    if strokes:
        marks, floor = find_strokes(strongest, peak, grain)
        if uneven and peak < 0.5 and hugs_border(marks):
            return None  # Only where a shadow runs off the picture.
        density *= ndimage.binary_dilation(marks, iterations=2)[..., None]
        contrast = float(np.quantile(strongest[marks], 0.75))
    else:
        marks, floor = main_pieces(strongest, max(0.1 * peak, 3 * grain)), 2 * grain
        contrast = peak
    density = ((density - floor) / (contrast - floor)).clip(0, 1).astype(np.float32)
    return Ink(density, bounding_box(marks), min(peak, 1), dark, uneven)


def _reduced(image: Image.Image, side: int) -> Image.Image:
    return image.reduce(-(-max(image.size) // side))


def _is_dark(image: Image.Image, strokes: bool) -> bool:
    """Whether the marks are darker than the paper."""
    grey = _reduced(image, DETAIL // 2).convert("L").convert("F")
    levels = np.asarray(grey)
    low, paper, high = np.quantile(border(levels), (0.3, 0.5, 0.7))
    if strokes:
        # The border may show a table or a shadow, so it is asked only if the lines leave doubt.
        dark, light = _thin_things(grey)
        if max(dark, light) > 4 * min(dark, light) or high - low > 0.1 * np.ptp(levels):
            return dark > light
    return bool(levels.mean() < paper)


def _thin_things(grey: Image.Image) -> tuple[float, float]:
    """How much is thin and dark, and thin and light, at any scale. Edges count for neither."""
    dark = light = 0.0
    for halvings in range(max(1, (max(grey.size) // 16).bit_length())):
        levels = np.asarray(grey.reduce(2**halvings))
        dark += float((ndimage.black_tophat(levels, 5) ** 3).sum())
        light += float((ndimage.white_tophat(levels, 5) ** 3).sum())
    return dark, light


def _lit_paper(levels: Plane) -> Plane:
    """The paper as it is lit: a closing fills in dark lines, and keeps the edges of shadows."""
    window = max(levels.shape[:2]) // 6 * 2 + 3  # Wider than any stroke.
    smooth = ndimage.uniform_filter(levels, (3, 3, 1)) if window > 20 else levels
    paper: Plane = ndimage.grey_closing(smooth, (window, window, 1))
    return paper


def _grain(density: Plane) -> tuple[float, float]:
    """The mean and deviation of bare paper, from its lighter side, which ink cannot reach."""
    lighter, middle = np.quantile(density.ravel()[:: density.size // 4000 + 1], (0.1, 0.4))
    deviation = float(middle - lighter)  # These quantiles lie 1.28 and 0.25 deviations down.
    return float(middle) + deviation / 4, deviation
