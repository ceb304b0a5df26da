"""Decode many pictures, on all cores, into one array."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import numpy as np

from tepal.data.images.examples import Images, Picture
from tepal.data.images.listing import File
from tepal.data.images.pixels import Pixels, Shape, allocate, blocks
from tepal.data.images.sizing import working_size
from tepal.data.options import ReadOptions
from tepal.errors import TepalError

Item = TypeVar("Item")
Result = TypeVar("Result")

_SIZE_SAMPLE = 100  # Pictures whose sizes choose the working size.


def stack(
    pictures: Sequence[Picture], options: ReadOptions, shape: Shape | None, like: object = None
) -> Images:
    """The pictures at `shape`, or else at one that suits them. Each must be readable."""
    images, failures = stack_readable(pictures, options, shape, like)
    if failures:
        raise TepalError(next(iter(failures.values())))
    return images


def stack_readable(
    pictures: Sequence[Picture], options: ReadOptions, shape: Shape | None, like: object = None
) -> tuple[Images, dict[int, str]]:
    """The pictures that can be read, and what is wrong with each of the others, by position."""
    from tepal.data.images.decoding import as_array, decode, resize, with_channels

    height, width, channels = shape or (*working_size(_usual_size(pictures), options), 3)
    pixels = allocate(len(pictures), (height, width, channels), like)

    def read(row: int) -> str | None:
        try:
            image = with_channels(decode(pictures[row]), channels)
        except TepalError as error:
            return str(error)
        pixels[row] = as_array(resize(image, height, width))
        return None

    outcomes = on_all_cores(read, range(len(pictures)))
    failures = {row: failure for row, failure in enumerate(outcomes) if failure}
    originals = np.fromiter(pictures, object, len(pictures))
    names = [p.name if isinstance(p, File) else "" for p in pictures]
    images = Images(pixels, np.array(names, object) if any(names) else None, originals)
    if failures:
        images = images.take(np.delete(np.arange(len(images)), list(failures)))
    if shape is None and _all_grey(images.pixels):
        images = Images(_greyed(images.pixels), images.names, images.originals)
    return images, failures


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` in threads; Pillow and SciPy release the GIL."""
    if len(items) < 16:
        yield from map(work, items)
        return
    from joblib import cpu_count

    with ThreadPoolExecutor(cpu_count()) as pool:
        runs = (items[start : start + 8] for start in range(0, len(items), 8))
        for results in pool.map(lambda run: [work(item) for item in run], runs):
            yield from results


def _usual_size(pictures: Sequence[Picture]) -> tuple[int, int]:
    from tepal.data.images.decoding import upright_size

    sizes = []
    for picture in pictures[:: max(1, len(pictures) // _SIZE_SAMPLE)]:
        with suppress(TepalError):  # It is reported when all are read.
            sizes.append(upright_size(picture))
    height, width = np.median(sizes or [(1, 1)], axis=0)
    return round(height), round(width)


def _all_grey(pixels: Pixels) -> bool:
    runs = (pixels[block] for block in blocks(pixels))
    return all(np.array_equal(run[..., 0], run[..., other]) for run in runs for other in (1, 2))


def _greyed(pixels: Pixels) -> Pixels:
    grey = allocate(len(pixels), (pixels.shape[1], pixels.shape[2], 1), like=pixels)
    grey[:] = pixels[..., :1]
    return grey
