"""Images held as uint8 pixels at one working size."""

import hashlib
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.limits import MAX_SET_BYTES, check_bytes
from tepal.data.images.pixels import Picture, Pixels, Shape


@dataclass(frozen=True, eq=False)
class Images:
    pixels: Pixels  # [image, height, width, channel], plainly resized.
    names: NDArray[np.object_] | None = None  # File names; arrays have none.
    originals: NDArray[np.object_] | None = None  # Pictures, where `pixels` is not all there is.

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def shape(self) -> Shape:
        _, height, width, channels = self.pixels.shape
        return height, width, channels

    def original(self, row: int) -> Picture:
        picture: Picture = (self.pixels if self.originals is None else self.originals)[row]
        return picture

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """The images at these positions. A memory-mapped set stays on disk."""
        if isinstance(rows, slice):
            pixels = self.pixels[rows]
        else:
            rows = np.arange(len(self))[rows]
            pixels = allocate(len(rows), self.shape, like=self.pixels)
            for block in blocks(pixels):
                pixels[block] = self.pixels[rows[block]]
        names, originals = (None if a is None else a[rows] for a in (self.names, self.originals))
        return type(self)(pixels, names, originals)

    def fingerprints(self) -> NDArray[np.uint64]:
        """Equal for equal pixels: their dot product with fixed random keys, modulo 2⁶⁴.

        That is ten times as fast as a cryptographic hash of each image.
        """
        size = math.prod(self.shape)
        word = np.dtype("<u4" if size % 4 == 0 else "u1")
        seed = hashlib.shake_128("{}x{}x{}".format(*self.shape).encode())
        keys = np.frombuffer(seed.digest(8 * size // word.itemsize), "<u8")
        prints = np.empty(len(self), np.uint64)
        for block in blocks(self.pixels):
            words = np.ascontiguousarray(self.pixels[block]).reshape(-1, size).view(word)
            prints[block] = np.einsum("ij,j->i", words, keys)
        return prints


def allocate(count: int, shape: Shape, like: object = None) -> Pixels:
    """Room for images: in a temporary file if `like` is memory-mapped, otherwise in memory."""
    if isinstance(like, np.memmap) and count:
        with tempfile.TemporaryFile() as file:
            return np.memmap(file, np.uint8, "w+", shape=(count, *shape))
    what = f"{count:,} images of {shape[1]}×{shape[0]}"
    check_bytes(what, count * math.prod(shape), MAX_SET_BYTES, "Choose a smaller --image-size.")
    return np.empty((count, *shape), np.uint8)


def blocks(array: NDArray[Any], values: int = 2**19) -> Iterator[slice]:
    """Runs of rows that are small enough for work on them to stay in the cache."""
    step = max(1, values // max(1, math.prod(array.shape[1:])))
    return (slice(start, start + step) for start in range(0, len(array), step))
