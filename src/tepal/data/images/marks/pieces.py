"""Pick out, from a map of ink density, the pieces that make up the marks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tepal.data.images.pixels import border

type Plane = NDArray[np.float32]
type Mask = NDArray[np.bool_]


def full_strength(density: Plane, least: float) -> float | None:
    """The ink's full strength, taken from the middle if the marks are there."""
    rank = max(density.shape) // 16 + 1  # The few darkest pixels may be a speck.
    middle, whole = (
        float(np.partition(part.ravel(), -min(rank, part.size))[-min(rank, part.size)])
        for part in (_middle(density), density)
    )
    return middle if middle >= max(least, whole / 3) else whole if whole >= least else None


def find_strokes(density: Plane, peak: float, grain: float) -> tuple[Mask, float]:
    """The strokes, and the density below which there is no ink."""
    # Ruled lines run from edge to edge, and are fainter than the pen.
    for share, floor in (0.3, 0.1), (0.5, 0.4), (0.7, 0.6):
        marks = main_pieces(density, max(share * peak, 3 * grain))
        if not _spans(marks):
            return marks, max(floor * peak, 2 * grain)
    return main_pieces(density, max(0.3 * peak, 3 * grain)), max(0.1 * peak, 2 * grain)


def main_pieces(density: Plane, threshold: float) -> Mask:
    """The main piece of ink and those that belong with it: not specks, nor the sheet's edge."""
    pieces, count = ndimage.label(density > threshold, np.ones((3, 3)))
    area = np.bincount(pieces.ravel(), minlength=count + 1)
    weight = np.bincount(pieces.ravel(), (density * density).ravel(), count + 1)
    weight[0] = 0

    def reach(part: NDArray[np.int32]) -> Mask:
        return np.bincount(part.ravel(), minlength=count + 1) > 0

    inner, central = ~reach(border(pieces)), reach(_middle(pieces))
    main = np.argmax(weight * np.where(inner, 1, np.where(central, 0.3, 0.001)))
    box = bounding_box(pieces == main)
    gap = max(span.stop - span.start for span in box) // 3
    near = reach(pieces[tuple(slice(max(0, span.start - gap), span.stop + gap) for span in box)])
    share = weight / weight[main]
    # What runs off the picture is a stroke only if it is as dense as the rest, and comes inside.
    dense = share >= 0.5 * area / area[main]
    stroke = inner | (dense & (central | ~inner[main]))
    belongs = np.where(near, (share > 0.02) & stroke, (share > 0.25) & inner)
    marks: Mask = belongs[pieces]
    return marks


def hugs_border(marks: Mask) -> bool:
    offsets = np.argwhere(marks).mean(axis=0) / marks.shape - 0.5
    return bool(border(marks).any() and np.abs(offsets).max() > 0.3)


def _spans(marks: Mask) -> bool:
    return any(side[0].any() and side[-1].any() for side in (marks, marks.T))


def _middle(image: NDArray[Any]) -> NDArray[Any]:
    top, left = image.shape[0] // 5, image.shape[1] // 5
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def bounding_box(mask: Mask) -> tuple[slice, slice]:
    [(rows, columns)] = ndimage.find_objects(mask.view(np.uint8))
    return rows, columns
