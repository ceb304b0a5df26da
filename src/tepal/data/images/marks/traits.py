"""The traits by which marks on a plain background are told from others."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.pixels import Pixels, Shape

if TYPE_CHECKING:
    from tepal.nn.inference import Predictor

# Each runs from 0 to 1: the share of the border that is background; the ink's strength; and, as
# shares of the frame, the marks' longer side, line width, box centre and centre of mass. A blank
# image has a size of -1, which is never usual. They stand in the order of the engine's figures.
Trait = Literal["plain", "contrast", "size", "stroke", "box_y", "box_x", "mass_y", "mass_x"]
TRAITS: tuple[Trait, ...] = get_args(Trait)
type Traits = NDArray[np.float32]  # [image, trait]

FAINT = 24  # Levels within which a pixel still counts as background.


def measure(pixels: Pixels, background: tuple[int, ...], dark: bool) -> Traits:
    return _measurer(pixels.shape[1:], background, dark)(np.ascontiguousarray(pixels), threads=1)


def by_name(traits: Traits) -> dict[Trait, NDArray[np.float32]]:
    return dict(zip(TRAITS, traits.T, strict=True))


@lru_cache(maxsize=8)
def _measurer(shape: Shape, background: tuple[int, ...], dark: bool) -> Predictor:
    from tepal.engine.ops.ink import ink_figures
    from tepal.nn.inference import Predictor

    network = partial(ink_figures, background=background, faint=FAINT, dark=dark)
    return Predictor(network, shape, (len(TRAITS),))
