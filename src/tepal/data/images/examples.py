"""Images held as uint8 pixels at one working size."""

import hashlib
import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.limits import MAX_FILE_BYTES, check_bytes
from tepal.data.images.listing import File, unreadable
from tepal.data.images.pixels import Pixels, Shape, allocate, as_image, blocks
from tepal.errors import TepalError

if TYPE_CHECKING:
    from PIL.Image import Image

type Picture = File | Image | Pixels


def bytes_in(picture: Picture) -> int:
    """About how large the picture is. A file past the limit is refused."""
    if not isinstance(picture, File):
        return picture.size if isinstance(picture, np.ndarray) else math.prod(picture.size)
    check_bytes("it", size := picture.size(), MAX_FILE_BYTES)
    return size


def source_of(picture: Picture) -> str | bytes | Image:
    """The picture as the decoder takes it."""
    if not isinstance(picture, File):
        return as_image(picture) if isinstance(picture, np.ndarray) else picture
    if not isinstance(picture.content, bytes | tuple):
        return os.fspath(picture.content)
    with picture.open() as stream:
        return stream.read(picture.size())


def undecodable(picture: Picture, cause: Exception | str) -> TepalError:
    return unreadable((isinstance(picture, File) and picture.name) or "the image", cause)


@dataclass(frozen=True, eq=False)
class Images:
    pixels: Pixels  # [image, height, width, channel], plainly resized.
    names: NDArray[np.object_] | None = None  # File names; arrays have none.
    originals: NDArray[np.object_] | None = None  # Pictures, where `pixels` is not all there is.

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def layout(self) -> Shape:
        _, height, width, channels = self.pixels.shape
        return height, width, channels

    @property
    def identifier(self) -> str | None:
        """The heading for `names`."""
        return None if self.names is None else "file"

    def original(self, row: int) -> Picture:
        picture: Picture = (self.pixels if self.originals is None else self.originals)[row]
        return picture

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """The images at these positions. A memory-mapped set stays on disk."""
        if isinstance(rows, slice) or not isinstance(self.pixels, np.memmap):
            pixels = self.pixels[rows]
        else:
            rows = np.arange(len(self))[rows]
            pixels = allocate(len(rows), self.layout, like=self.pixels)
            for block in blocks(pixels):
                pixels[block] = self.pixels[rows[block]]
        names, originals = (None if a is None else a[rows] for a in (self.names, self.originals))
        return type(self)(pixels, names, originals)

    def fingerprints(self) -> NDArray[np.uint64]:
        """Equal for equal pixels: their dot product with fixed random keys, modulo 2⁶⁴.

        That is ten times as fast as a cryptographic hash of each image.
        """
        size = math.prod(self.layout)
        word = np.dtype("<u4" if size % 4 == 0 else "u1")
        seed = hashlib.shake_128("{}x{}x{}".format(*self.layout).encode())
        keys = np.frombuffer(seed.digest(8 * size // word.itemsize), "<u8")
        prints = np.empty(len(self), np.uint64)
        for block in blocks(self.pixels):
            words = np.ascontiguousarray(self.pixels[block]).reshape(-1, size).view(word)
            prints[block] = np.einsum("ij,j->i", words, keys)
        return prints
