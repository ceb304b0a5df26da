"""Bring pictures of any size and kind into one array."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from tepal.data.images.examples import Images, Picture, bytes_in, source_of, undecodable
from tepal.data.images.limits import MAX_SIDE
from tepal.data.images.listing import File
from tepal.data.images.pixels import Shape, allocate
from tepal.data.options import ReadOptions
from tepal.errors import TepalError
from tepal.files import READ_ERRORS

_LARGEST_KEPT = 96  # Small images were made small on purpose, and stay as they are.
_SHRUNK = 64
_SIZE_SAMPLE = 50


def stack(
    pictures: Sequence[Picture], options: ReadOptions, shape: Shape | None, like: object = None
) -> Images:
    """The pictures at `shape`, or else at one that suits them. Each must be readable."""
    images, failures = stack_readable(pictures, options, shape, like)
    if failures:
        raise failures[min(failures)]
    return images


def stack_readable(
    pictures: Sequence[Picture], options: ReadOptions, shape: Shape | None, like: object = None
) -> tuple[Images, dict[int, TepalError]]:
    """The pictures that can be read, and what is wrong with each of the others, by position."""
    from tepal.data.images.parallel import Decoder

    size = shape[:2] if shape else working_size(_usual_size(pictures), options)
    decoder = Decoder(pictures, shape or (*size, 3))
    pixels = allocate(len(pictures), shape or (*size, 1), like)
    for rows, run in decoder.runs():
        # A new set is grey until some image has colour.
        if run.shape[3] > pixels.shape[3] and (run[..., 1:] != run[..., :1]).any():
            grey, pixels = pixels, allocate(len(pictures), (*size, 3), like)
            pixels[:] = grey
        pixels[rows] = run[..., : pixels.shape[3]]
    names = [picture.name if isinstance(picture, File) else "" for picture in pictures]
    originals = np.fromiter(pictures, object, len(pictures))
    images = Images(pixels, np.array(names, object) if any(names) else None, originals)
    failed = sorted(decoder.failures)
    if failed:
        images = images.take(np.delete(np.arange(len(images)), failed))
    return images, {row: undecodable(pictures[row], decoder.failures[row]) for row in failed}


def working_size(usual: tuple[int, int], options: ReadOptions) -> tuple[int, int]:
    """The height and width that were asked for, or else ones that suit images of `usual` size."""
    if (asked := options.image_size) is None:
        scale = 1 if max(usual) <= _LARGEST_KEPT else _SHRUNK / max(usual)
        return max(1, round(usual[0] * scale)), max(1, round(usual[1] * scale))
    sides = tuple(asked) if isinstance(asked, tuple | list) else (asked, asked)
    if len(sides) != 2 or not all(side in range(1, MAX_SIDE + 1) for side in sides):
        raise TepalError(
            f"--image-size must be a side, or a height and a width, from 1 to {MAX_SIDE} pixels, "
            f"not {asked}."
        )
    return int(sides[0]), int(sides[1])


def _usual_size(pictures: Sequence[Picture]) -> tuple[int, int]:
    """The median height and width of a sample, once upright."""
    from tepal.data.images.decoding import DECODE_ERRORS, upright_size

    sizes = []
    for picture in pictures[:: max(1, len(pictures) // _SIZE_SAMPLE)]:
        with suppress(*READ_ERRORS, *DECODE_ERRORS):  # It is reported when all are decoded.
            if bytes_in(picture):
                sizes.append(upright_size(source_of(picture)))
    height, width = np.median(sizes or [(1, 1)], axis=0)
    return round(height), round(width)
