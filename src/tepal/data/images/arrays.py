"""Images that arrive as an array."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.examples import Images
from tepal.data.images.pixels import Pixels, Shape, allocate, blocks, to_uint8, white_level
from tepal.data.images.stacking import stack, working_size
from tepal.data.options import ReadOptions
from tepal.errors import TepalError


def from_pixels(values: NDArray[Any], options: ReadOptions, shape: Shape | None = None) -> Images:
    """A batch of images, or of their pixels in rows. uint8 of the right shape is not copied."""
    pixels = as_pixels(values, shape)
    _, height, width, channels = pixels.shape
    wanted = shape or (*working_size((height, width), options), 3 if channels >= 3 else 1)
    if pixels.shape[1:] == wanted:
        return Images(pixels)
    return stack(list(pixels), options, shape, like=pixels)


def as_batch(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Give a single image the leading axis that a batch has."""
    match values.shape:
        case (_,):
            single = True
        case (height, width):
            like_a_picture = max(height, width) <= 4 * min(height, width) and min(values.shape) >= 8
            single = values.shape == shape[:2] or (like_a_picture and width != math.prod(shape))
        case (_, height, width):
            channels_first = values.shape == (shape[2], *shape[:2])
            channels_last = width <= 4 and (height, width) != shape[:2]
            single = values.shape == shape or channels_first or channels_last
        case _:
            single = False
    return values[None] if single else values


def as_pixels(values: NDArray[Any], shape: Shape | None) -> Pixels:
    """A batch with its channels last and levels from 0 to 255, whatever range they had."""
    if not values.size:
        raise TepalError(f"The array holds no images: its shape is {values.shape}.")
    values = _channels_last(values, shape)
    # uint8 is scaled only if it is all 0 and 1. A few images usually settle that.
    if values.dtype == np.uint8 and (values[:64].max() > 1 or values.max() != 1):
        return values
    white = white_level(values)
    pixels = allocate(len(values), values.shape[1:], like=values)
    for block in blocks(values):
        pixels[block] = to_uint8(values[block], white)
    return pixels


def _channels_last(values: NDArray[Any], shape: Shape | None) -> NDArray[Any]:
    match values.shape:
        case (count, size):
            return values.reshape(count, *_shape_of_row(size, shape))
        case (_, _, _):
            return values[..., None]
        case (_, _, _, channels) if channels <= 4:
            return values
        case (_, 1 | 3, _, _):  # As PyTorch has them.
            return values.transpose(0, 2, 3, 1)
    raise TepalError(
        "Images must have the shape (count, height, width) or (count, height, width, channels), "
        f"with up to 4 channels, not {values.shape}."
    )


def _shape_of_row(size: int, shape: Shape | None) -> Shape:
    if shape and size == math.prod(shape):
        return shape
    for channels in (1, 3):
        side = math.isqrt(size // channels)
        if side * side * channels == size and side >= 8:
            return side, side, channels
    expected = f"{math.prod(shape):,}, for {shape[1]}×{shape[0]}" if shape else "a square image"
    raise TepalError(f"Cannot make an image of a row of {size:,} values: expected {expected}.")
