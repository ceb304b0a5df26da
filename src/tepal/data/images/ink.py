"""Lift the ink off a drawing or a photograph of one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from tepal.data.images.decoding import DETAIL, as_array
from tepal.data.images.pixels import border

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]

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
    levels = as_array(image).astype(np.float32) / 255
    if np.ptp(levels, axis=(0, 1)).max() < _LEAST_CONTRAST / 2:
        return None
    edge = border(levels)
    uneven = bool(np.ptp(edge, axis=0).max() > 0.02)
    dark = _lines_are_dark(image) if strokes else bool(levels.mean() < np.median(edge, 0).mean())
    levels = levels if dark else 1 - levels
    paper = _lit_paper(levels) if strokes else np.median(border(levels), axis=0)
    # A shadow dims ink and paper by the same factor. The floor holds down noise in the dark.
    density = (paper - levels) / np.maximum(paper, 0.2)
    offset, grain = _grain(density.max(axis=2) if strokes else border(density.max(axis=2)))
    density -= offset

    strongest = density.max(axis=2)
    if (peak := _peak(strongest, least=max(_LEAST_CONTRAST, 6 * grain))) is None:
        return None
    if strokes:
        marks, floor = _find_strokes(strongest, peak, grain)
        if uneven and border(marks).any() and not (_middle(marks).any() or _spans(marks)):
            return None  # Only the corner of a shadow.
        density *= ndimage.binary_dilation(marks, iterations=2)[..., None]
        contrast = float(np.quantile(strongest[marks], 0.75))
    else:
        marks, floor = _main_pieces(strongest, max(0.1 * peak, 3 * grain)), 2 * grain
        contrast = peak
    density = ((density - floor) / (contrast - floor)).clip(0, 1).astype(np.float32)
    return Ink(density, _box(marks), min(peak, 1), dark, uneven)


def _reduced(image: Image.Image, side: int) -> Image.Image:
    return image.reduce(-(-max(image.size) // side))


def _lines_are_dark(image: Image.Image) -> bool:
    """Whether thin things, at any scale, are dark. Edges, as of shadows, count for neither side."""
    image = _reduced(image, DETAIL // 2).convert("L").convert("F")
    votes = 0.0
    while True:
        levels = np.asarray(image)
        dark, light = ndimage.black_tophat(levels, 5), ndimage.white_tophat(levels, 5)
        votes += float((dark * dark * dark - light * light * light).sum())
        if max(image.size) < 32:
            return votes > 0
        image = image.reduce(2)


def _lit_paper(levels: Plane) -> Plane:
    """The paper as it is lit: a closing fills in dark lines, and keeps the edges of shadows."""
    window = max(levels.shape[:2]) // 6 * 2 + 3
    smooth = ndimage.uniform_filter(levels, (3, 3, 1)) if window > 20 else levels
    paper: Plane = ndimage.grey_closing(smooth, (window, window, 1))
    return paper


def _grain(density: Plane) -> tuple[float, float]:
    """The mean and deviation of bare paper, from its lighter side, which ink cannot reach."""
    lighter, middle = np.quantile(density.ravel()[:: density.size // 4000 + 1], (0.1, 0.4))
    deviation = float(middle - lighter)  # These quantiles lie 1.28 and 0.25 deviations down.
    return float(middle) + deviation / 4, deviation


def _peak(density: Plane, least: float) -> float | None:
    """The ink's full strength, taken from the middle if the marks are there."""
    rank = max(density.shape) // 16 + 1  # The few darkest pixels may be a speck.
    middle, whole = (
        float(np.partition(part.ravel(), -min(rank, part.size))[-min(rank, part.size)])
        for part in (_middle(density), density)
    )
    return middle if middle >= max(least, whole / 3) else whole if whole >= least else None


def _find_strokes(density: Plane, peak: float, grain: float) -> tuple[Mask, float]:
    """The strokes, and the density below which there is no ink."""
    # Ruled lines run from edge to edge, and are fainter than the pen.
    for share, floor in (0.3, 0.1), (0.5, 0.4), (0.7, 0.6):
        marks = _main_pieces(density, max(share * peak, 3 * grain))
        if not _spans(marks):
            return marks, max(floor * peak, 2 * grain)
    return _main_pieces(density, max(0.3 * peak, 3 * grain)), max(0.1 * peak, 2 * grain)


def _main_pieces(density: Plane, threshold: float) -> Mask:
    """The main piece of ink and those that belong with it: not specks, nor the sheet's edge."""
    pieces, count = ndimage.label(density > threshold, np.ones((3, 3)))
    area = np.bincount(pieces.ravel(), minlength=count + 1)
    weight = np.bincount(pieces.ravel(), (density * density).ravel(), count + 1)
    weight[0] = 0

    def reach(part: NDArray[np.int32]) -> Mask:
        return np.bincount(part.ravel(), minlength=count + 1) > 0

    inner, central = ~reach(border(pieces)), reach(_middle(pieces))
    main = np.argmax(weight * np.where(inner, 1, np.where(central, 0.3, 0.001)))
    box = _box(pieces == main)
    gap = max(span.stop - span.start for span in box) // 3
    near = reach(pieces[tuple(slice(max(0, span.start - gap), span.stop + gap) for span in box)])
    share = weight / weight[main]
    # What runs off the picture is a stroke only if it is as dense as the rest, and comes inside.
    dense = share >= 0.5 * area / area[main]
    stroke = inner | (dense & (central | ~inner[main]))
    belongs = np.where(near, (share > 0.02) & stroke, (share > 0.25) & inner)
    marks: Mask = belongs[pieces]
    return marks


def _spans(marks: Mask) -> bool:
    return any(side[0].any() and side[-1].any() for side in (marks, marks.T))


def _middle(image: NDArray[Any]) -> NDArray[Any]:
    top, left = image.shape[0] // 5, image.shape[1] // 5
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def _box(mask: Mask) -> tuple[slice, slice]:
    [(rows, columns)] = ndimage.find_objects(mask.view(np.uint8))
    return rows, columns
