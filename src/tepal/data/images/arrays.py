"""Images that arrive as an array."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.examples import Images
from tepal.data.images.pixels import Pixels, Shape, allocate, blocks, to_uint8, white_level
from tepal.data.images.stacking import stack, working_size
from tepal.data.options import NO_OPTIONS, ReadOptions
from tepal.errors import TepalError


def from_pixels(values: NDArray[Any], options: ReadOptions, shape: Shape | None = None) -> Images:
    """A batch of images, or of their pixels in rows. uint8 of the right shape is not copied."""
    return _sized(as_pixels(values, shape), options, shape)


def in_chunks(values: NDArray[Any], shape: Shape, chunk_values: int) -> Iterator[Images]:
    """As `from_pixels`, but converting no more than a chunk at a time."""
    values = np.asarray(_channels_last(values, shape))
    white = _white(values)
    step = max(1, chunk_values // max(values[0].size, math.prod(shape)))
    for start in range(0, len(values), step):
        yield _sized(_scaled(values[start : start + step], white), NO_OPTIONS, shape)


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
    values = _channels_last(values, shape)
    return _scaled(values, _white(values))


def _white(values: NDArray[Any]) -> int:
    if values.dtype != np.uint8:
        return white_level(values)
    # uint8 is scaled only if it is all 0 and 1. A few images usually settle that.
    return 1 if values[:64].max() <= 1 and values.max() == 1 else 255


def _scaled(values: NDArray[Any], white: int) -> Pixels:
    in_range = values.dtype == np.uint8 and white == 255
    if in_range and values.flags.c_contiguous:
        return values
    pixels = allocate(len(values), values.shape[1:], like=values)
    for block in blocks(values):
        pixels[block] = values[block] if in_range else to_uint8(values[block], white)
    return pixels


def _sized(pixels: Pixels, options: ReadOptions, shape: Shape | None) -> Images:
    _, height, width, channels = pixels.shape
    wanted = shape or (*working_size((height, width), options), 3 if channels >= 3 else 1)
    if pixels.shape[1:] == wanted:
        return Images(pixels)
    return stack(list(np.asarray(pixels)), options, shape, like=pixels)


def _channels_last(values: NDArray[Any], shape: Shape | None) -> NDArray[Any]:
    if not values.size:
        raise TepalError(f"The array holds no images: its shape is {values.shape}.")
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
