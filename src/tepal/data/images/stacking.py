"""Decode many pictures, on all cores, into one array."""

import math
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

from tepal.data.images.examples import Images, Picture
from tepal.data.images.limits import MAX_SIDE
from tepal.data.images.listing import File
from tepal.data.images.pixels import Pixels, Shape, allocate, blocks
from tepal.data.options import ReadOptions
from tepal.errors import TepalError

Item = TypeVar("Item")
Result = TypeVar("Result")
Run = tuple[Pixels, dict[int, str]]  # Pixels, and the message for each row that failed.

_WORTH_PROCESSES = 8000  # Files, for the time that processes take to start.
_SMALL_BYTES = 8192
_LARGEST_KEPT = 96  # Small images were made small on purpose, and stay as they are.
_SHRUNK = 64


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
    from tepal.data.images.decoding import usual_size

    held = shape or (*working_size(usual_size(pictures), options), 3)
    pixels = allocate(len(pictures), held, like)
    failures: dict[int, str] = {}
    start = 0
    for run, failed in _decoded_runs(pictures, held):
        pixels[start : start + len(run)] = run
        failures |= {start + row: failure for row, failure in failed.items()}
        start += len(run)
    originals = np.fromiter(pictures, object, len(pictures))
    names = [p.name if isinstance(p, File) else "" for p in pictures]
    images = Images(pixels, np.array(names, object) if any(names) else None, originals)
    if failures:
        images = images.take(np.delete(np.arange(len(images)), list(failures)))
    if shape is None and _all_grey(images.pixels):
        images = Images(_greyed(images.pixels), images.names, images.originals)
    return images, failures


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


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map` on all cores, for work that releases the GIL, as Pillow and SciPy do."""
    if len(items) <= 2:
        yield from map(work, items)
        return
    from joblib import cpu_count

    with ThreadPoolExecutor(cpu_count()) as pool:
        yield from pool.map(work, items)


def _decoded_runs(pictures: Sequence[Picture], shape: Shape) -> Iterator[Run]:
    def runs(length: int) -> list[Sequence[Picture]]:
        return [pictures[start : start + length] for start in range(0, len(pictures), length)]

    work = partial(_decode_run, shape=shape)
    if not all(map(_is_small, pictures[:: len(pictures) // 8 + 1])):
        yield from in_threads(work, runs(4))
    # Small pictures cost mostly Python's own time, so threads only get in each other's way.
    # A daemon, such as a Dask worker, may start no processes.
    elif len(pictures) < _WORTH_PROCESSES or multiprocessing.current_process().daemon:
        yield from map(work, runs(64))
    else:
        from joblib.externals.loky import ProcessPoolExecutor, cpu_count

        share = min(-(-len(pictures) // cpu_count()), 2**26 // math.prod(shape))
        with ProcessPoolExecutor(cpu_count()) as pool:
            yield from pool.map(work, runs(64), chunksize=max(1, share // 64))


def _is_small(picture: Picture) -> bool:
    try:
        return isinstance(picture, File) and picture.size() < _SMALL_BYTES
    except OSError:  # It is reported when it is read.
        return False


def _decode_run(pictures: Sequence[Picture], shape: Shape) -> Run:
    from PIL import Image

    from tepal.data.images.decoding import decode, resize, with_channels

    height, width, channels = shape
    images, failures = {}, {}
    for row, picture in enumerate(pictures):
        try:
            image = decode(picture)
        except TepalError as error:
            failures[row] = str(error)
        else:
            images[row] = resize(with_channels(image, 1) if channels == 1 else image, height, width)
    # One tall sheet is cheaper than an array for each. If it is grey, it fills every channel.
    grey = all(image.mode == "L" for image in images.values())
    sheet = Image.new("L" if grey else "RGB", (width, height * len(pictures)))
    for row, image in images.items():
        sheet.paste(image, (0, row * height, width, (row + 1) * height))
    return np.asarray(sheet).reshape(len(pictures), height, width, -1), failures


def _all_grey(pixels: Pixels) -> bool:
    runs = (pixels[block] for block in blocks(pixels))
    return all(np.array_equal(run[..., 0], run[..., other]) for run in runs for other in (1, 2))


def _greyed(pixels: Pixels) -> Pixels:
    grey = allocate(len(pixels), (pixels.shape[1], pixels.shape[2], 1), like=pixels)
    grey[:] = pixels[..., :1]
    return grey
