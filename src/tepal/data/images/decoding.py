"""Decode and resize one picture, however it is stored."""

import io
import struct
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from tepal.data.images.examples import Picture
from tepal.data.images.limits import MAX_FILE_BYTES, MAX_IMAGE_PIXELS, check_bytes
from tepal.data.images.listing import READ_ERRORS, File, unreadable
from tepal.data.images.pixels import Pixels, border, to_uint8, white_level

# Pillow is held to these: for some others, such as EPS, it would run another program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
DETAIL = 640  # The longest side at which a picture is ever examined.
_SIZE_SAMPLE = 50

DECODE_ERRORS = (*READ_ERRORS, ValueError, SyntaxError, struct.error, Image.DecompressionBombError)


def decode(picture: Picture) -> Image.Image:
    """The picture upright, opaque and in 8-bit grey or RGB."""
    try:
        image = _opened(picture)
        if isinstance(picture, File) and (excess := max(image.size) // DETAIL) > 1:
            # A JPEG decodes several times faster at a fraction of its size.
            image.draft(None, (-(-image.width // excess), -(-image.height // excess)))
        image.load()
        if ExifTags.Base.Orientation in image.getexif():
            image = ImageOps.exif_transpose(image)
        return _opaque(_eight_bit(image))
    except DECODE_ERRORS as error:
        name = (isinstance(picture, File) and picture.name) or "the image"
        unknown = f"it is not a {', '.join(FORMATS[:-1])} or {FORMATS[-1]} image"
        cause = unknown if isinstance(error, UnidentifiedImageError) else error
        raise unreadable(name, cause) from error


def usual_size(pictures: Sequence[Picture]) -> tuple[int, int]:
    """The median height and width of a sample, once upright."""
    sizes = []
    for picture in pictures[:: max(1, len(pictures) // _SIZE_SAMPLE)]:
        with suppress(*DECODE_ERRORS):  # It is reported when all are decoded.
            image = _opened(picture)
            on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.append(image.size if on_its_side else image.size[::-1])
    height, width = np.median(sizes or [(1, 1)], axis=0)
    return round(height), round(width)


def resize(image: Image.Image, height: int, width: int) -> Image.Image:
    """Fit the image in a frame, keeping its proportions; the rest takes its border's colour."""
    if image.size == (width, height):
        return image
    scale = min(height / image.height, width / image.width)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(size, Image.Resampling.BILINEAR)
    if size == (width, height):
        return image
    colour = np.median(border(as_array(image)), axis=0)
    frame = Image.new(image.mode, (width, height), tuple(round(level) for level in colour))
    frame.paste(image, ((width - image.width) // 2, (height - image.height) // 2))
    return frame


def with_channels(image: Image.Image, channels: int) -> Image.Image:
    return _in_mode(image, "L" if channels == 1 else "RGB")


def as_array(image: Image.Image) -> Pixels:
    return np.asarray(image).reshape(image.height, image.width, -1)


def as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def _opened(picture: Picture) -> Image.Image:
    image: Image.Image
    if isinstance(picture, File):
        check_bytes("it", picture.size(), MAX_FILE_BYTES)
        with picture.open() as stream:  # Pillow's many small reads are slow in a zip.
            image = Image.open(io.BytesIO(stream.read()), formats=FORMATS)
    else:
        image = picture if isinstance(picture, Image.Image) else as_image(picture)
    if not 0 < image.width * image.height <= MAX_IMAGE_PIXELS:
        raise ValueError(
            f"it has {image.width:,}×{image.height:,} pixels; the limit is {MAX_IMAGE_PIXELS:,}"
        )
    return image


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _eight_bit(image: Image.Image) -> Image.Image:
    # Pillow's own conversion of these modes clips at 255 instead of scaling.
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image)
    sixteen_bit = image.mode.startswith("I;16")
    return Image.fromarray(to_uint8(values, 65535 if sixteen_bit else white_level(values)))


def _opaque(image: Image.Image) -> Image.Image:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return _in_mode(image, mode)
    image = _in_mode(image, "RGBA")
    if image.getchannel("A").getextrema() == (255, 255):
        return image.convert(mode)
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert(mode)
    if np.asarray(on_white).min() < 192:
        return on_white
    # Whatever is there is nearly white itself, and would vanish on white.
    on_black = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image).convert(mode)
    return on_black if on_black.getbbox() else on_white
