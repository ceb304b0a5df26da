"""Arrays of uint8 pixels: making them, and walking through them."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.limits import MAX_SET_BYTES, check_bytes
from tepal.data.spool import mapped_bytes
from tepal.errors import TepalError

if TYPE_CHECKING:
    from PIL.Image import Image

type Pixels = NDArray[np.uint8]
type Shape = tuple[int, int, int]  # Height, width, channels.


def allocate(count: int, shape: Shape, like: object = None) -> Pixels:
    """Room for images: in a temporary file if `like` is memory-mapped, otherwise in memory."""
    if isinstance(like, np.memmap) and count:
        return mapped_bytes(count, *shape)
    what = f"{count:,} images of {shape[1]}×{shape[0]}"
    check_bytes(what, count * math.prod(shape), MAX_SET_BYTES, "Choose a smaller --image-size.")
    return np.empty((count, *shape), np.uint8)


def blocks(array: NDArray[Any], values: int = 2**19) -> Iterator[slice]:
    """Runs of rows that are small enough for work on them to stay in the cache."""
    step = max(1, values // max(1, math.prod(array.shape[1:])))
    return (slice(start, start + step) for start in range(0, len(array), step))


def border(image: NDArray[Any]) -> NDArray[Any]:
    """The outermost pixels of an array that starts [height, width], along one axis."""
    return np.concatenate([image[0], image[-1], image[1:-1, 0], image[1:-1, -1]])


def as_image(pixels: Pixels) -> Image:
    from PIL.Image import fromarray

    return fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def white_level(values: NDArray[Any]) -> int:
    """The value that stands for white: 1, 255 or 65535."""
    if values.dtype.kind not in "buif":
        raise TepalError(f"Pixels must be numbers, but these are of type {values.dtype}.")
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise TepalError("Some pixels are missing (NaN) or infinite.")
    # Resampling overshoots a little, so each range has some slack.
    if low < -0.1 * high or high > 65535:
        raise TepalError(
            f"Pixels must run from 0 to 1, 255 or 65535, but these run from {low:g} to {high:g}. "
            "Pass them as they were before any standardising."
        )
    return 1 if high < 1.5 else 255 if high < 384 else 65535


def to_uint8(values: NDArray[Any], white: int) -> Pixels:
    scaled = np.multiply(values, 255 / white, dtype=np.float32)
    pixels: Pixels = scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
    return pixels
