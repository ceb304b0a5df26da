"""Learn the form of a training set whose images are marks on a plain background."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.images.marks.traits import FAINT, TRAITS, Trait, Traits, by_name, measure
from tepal.data.images.pixels import Pixels, border

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
type Ranges = dict[Trait, tuple[Share, Share]]
Level = Annotated[int, msgspec.Meta(ge=0, le=255)]

# How far past the training images' range a trait may be before an image is unlike them.
_SLACK: Mapping[Trait, float] = {
    "plain": 0.15,
    "contrast": 0.25,
    "size": 0.12,
    "stroke": 0.03,
    "box_y": 0.07,
    "box_x": 0.07,
    "mass_y": 0.07,
    "mass_x": 0.07,
}
_SAMPLE_VALUES = 2**20  # Pixel values that fitting looks at, about.


class Marks(msgspec.Struct, frozen=True):
    """What the training images' marks and background are like."""

    background: tuple[Level, ...]
    """One level per channel."""
    dark: bool
    """Whether the marks are darker than the background."""
    strokes: bool
    """Whether they are lines, as a pen makes, rather than solid things."""
    usual: Ranges
    """The range of each trait that a redrawn image is brought into. It spans every class's own
    range, so a trait that tells classes apart survives."""
    familiar: Ranges
    """The wider range within which an image is left alone."""

    def __post_init__(self) -> None:
        if not self.usual.keys() == self.familiar.keys() == _SLACK.keys():
            raise ValueError(f"expected a range for each of {', '.join(_SLACK)}")
        if 0 in self.usual["size"]:
            raise ValueError("the marks have no size")

    @classmethod
    def fit(cls, pixels: Pixels, labels: NDArray[Any] | None = None) -> Self | None:
        """The form of these images, or None if they are not marks on a plain background."""
        if min(pixels.shape[1:3]) < 8 or not len(pixels):
            return None
        labels = np.zeros(len(pixels), np.int32) if labels is None else labels
        rows = _sample_of_each_class(labels, max(200, _SAMPLE_VALUES // pixels[0].size))
        sample, labels = np.asarray(pixels[rows]), labels[rows]
        edges = border(sample.transpose(1, 2, 0, 3))  # [pixel, image, channel]
        background = tuple(
            int(np.bincount(e.ravel()).cumsum().searchsorted(e.size / 2)) for e in edges.T
        )
        level = np.array(background)
        darker = int(np.count_nonzero(sample < np.clip(level - FAINT, 0, 255).astype(np.uint8)))
        lighter = int(np.count_nonzero(sample > np.clip(level + FAINT, 0, 255).astype(np.uint8)))
        if min(darker, lighter) >= 0.05 * max(darker, lighter):
            return None
        dark = darker > lighter
        traits = measure(sample, background, dark)
        named = by_name(traits)
        marked = named["contrast"] > FAINT / 255
        if np.mean(named["plain"] > 0.5) < 0.9 or marked.mean() < 0.1:
            return None
        thickness = named["stroke"][marked] / named["size"][marked]  # A disc has 0.5.
        strokes = bool(np.quantile(thickness, 0.9) < 0.3)
        return cls(background, dark, strokes, *_ranges(traits[marked], labels[marked]))

    @property
    def one_size(self) -> bool:
        """Whether the marks are all about as large, so that size says nothing of the class."""
        low, high = self.usual["size"]
        return high - low <= 0.1 * high

    @property
    def centred(self) -> bool:
        """Whether they all lie at about one place, so that position says nothing of the class."""
        spread = {trait: high - low for trait, (low, high) in self.usual.items()}
        box, mass = max(spread["box_y"], spread["box_x"]), max(spread["mass_y"], spread["mass_x"])
        return min(box, mass) <= 0.06

    def unfamiliar(self, traits: Traits) -> NDArray[np.bool_]:
        """Which of the measured images are unlike the training images."""
        low, high = np.array([self.familiar[trait] for trait in TRAITS], traits.dtype).T
        return np.asarray(((traits < low) | (traits > high)).any(axis=1))


def _sample_of_each_class(labels: NDArray[Any], size: int) -> NDArray[np.intp]:
    """Rows spread evenly through each class, so that a rare class is not missed."""
    classes = np.flatnonzero(np.bincount(labels))
    each = max(8, size // len(classes))
    members = (np.flatnonzero(labels == label) for label in classes)
    return np.sort(np.concatenate([rows[:: -(-len(rows) // each)] for rows in members]))


def _ranges(traits: Traits, labels: NDArray[Any]) -> tuple[Ranges, Ranges]:
    """The usual and the familiar range of each trait, over all classes."""
    by_class = [
        np.quantile(traits[labels == c], (0.02, 0.2, 0.8, 0.98), axis=0) for c in set(labels)
    ]
    least, low, high, most = np.stack(by_class, axis=1)  # [class, trait]
    slack = np.array([_SLACK[trait] for trait in TRAITS])

    def spanning(lows: NDArray[Any], highs: NDArray[Any]) -> Ranges:
        ends = np.stack([lows.min(axis=0), highs.max(axis=0)], axis=1).astype(float)
        return dict(zip(TRAITS, map(tuple, ends.clip(0, 1).round(3).tolist()), strict=True))

    # A sample misses the ends of a long tail, so each tail is taken to run as far again.
    return spanning(low, high), spanning(2 * least - low - slack, 2 * most - high + slack)
