"""Decode and resize pictures, however they are stored.

Run as a script, it does so for another process. To start quickly, it imports only Pillow.
"""

import io
import pickle
import struct
import sys

from PIL import ExifTags, Image, UnidentifiedImageError

type Source = str | bytes | Image.Image  # A file's path, its content, or an image.
type Decoded = tuple[Image.Image, str | None]  # With the colour that any transparency was laid on.
type Sheet = tuple[bytes, dict[int, str]]  # Pixels, and why each picture that failed did.

# Pillow is held to these: for some others, such as EPS, it would run another program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
MAX_IMAGE_PIXELS = 80_000_000  # Below the 89 million at which Pillow starts to warn.
DECODE_ERRORS = (
    *(OSError, EOFError, RuntimeError, ValueError, SyntaxError, TypeError, struct.error),
    Image.DecompressionBombError,
)

# What undoes each EXIF orientation. `ImageOps.exif_transpose` also writes the other tags back,
# and fails on the odd ones that cameras leave.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def sheet(sources: list[Source], shape: tuple[int, int, int]) -> Sheet:
    """The pictures at one size, each below the last. If none is stored in colour, it is grey."""
    height, width, channels = shape
    page, failures = Image.new("L", (width, height * len(sources))), {}
    for row, source in enumerate(sources):
        try:
            image, paper = decode(source, channels, detail=4 * max(height, width))
        except DECODE_ERRORS as error:
            failures[row] = reason(error)
            continue
        if image.mode == "RGB":
            page = in_mode(page, "RGB")
        image = _fitted(image, paper, height, width)
        page.paste(image, (0, row * height, width, (row + 1) * height))
    return page.tobytes(), failures


def decode(source: Source, channels: int, detail: int) -> Decoded:
    """The picture upright, opaque, and in 8-bit grey or, with 3 `channels`, perhaps RGB.

    A JPEG decodes several times faster at a fraction of its size, so its longer side may come
    out as short as `detail`.
    """
    image = _opened(source)
    if image is source and getattr(image, "tile", None) and getattr(image, "fp", None) is None:
        raise ValueError("its file was closed before its pixels were read")
    if image is not source and (excess := max(image.size) // detail) > 1:
        image.draft(None, (-(-image.width // excess), -(-image.height // excess)))
    image.load()
    if image.info and (turn := _UPRIGHT.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    image, paper = _opaque(_eight_bit(image))
    return in_mode(image, "L") if channels == 1 else image, paper


def upright_size(source: Source) -> tuple[int, int]:
    """The height and width, from the header alone."""
    image = _opened(source)
    on_its_side = image.format != "TIFF" and _orientation(image) >= 5  # Pillow turns a TIFF itself.
    return image.size if on_its_side else (image.height, image.width)


def reason(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return f"it is not a {', '.join(FORMATS[:-1])} or {FORMATS[-1]} image"
    return str(getattr(error, "strerror", None) or error)


def in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _opened(source: Source) -> Image.Image:
    if isinstance(source, str):
        with io.FileIO(source) as file:  # One read costs less than Pillow's many.
            source = file.read()
    image = Image.open(io.BytesIO(source), formats=FORMATS) if isinstance(source, bytes) else source
    width, height = image.size
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise ValueError(f"it has {width:,}×{height:,} pixels; the limit is {MAX_IMAGE_PIXELS:,}")
    return image


def _orientation(image: Image.Image) -> int:
    try:
        # A PNG's own method would first decode the image.
        tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except DECODE_ERRORS:  # Viewers show a picture whose EXIF is damaged.
        return 1
    return tag if tag in _UPRIGHT else 1


def _eight_bit(image: Image.Image) -> Image.Image:
    # Pillow's own conversion of these modes clips at 255 instead of scaling.
    if not image.mode.startswith(("I", "F")):
        return image
    import numpy as np

    from tepal.data.images.pixels import to_uint8, white_level

    values = np.asarray(image)
    sixteen_bit = image.mode.startswith("I;16")
    return Image.fromarray(to_uint8(values, 65535 if sixteen_bit else white_level(values)))


def _opaque(image: Image.Image) -> Decoded:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return in_mode(image, mode), None
    image = in_mode(image, "RGBA")
    if image.getchannel("A").getextrema()[0] == 255:
        return image.convert(mode), None

    def laid_on(paper: str) -> Image.Image:
        page = Image.new(mode, image.size, paper)
        page.paste(image, mask=image)
        return page

    on_white = laid_on("white")
    if any(any(band.histogram()[:192]) for band in on_white.split()):
        return on_white, "white"
    # Whatever is there is nearly white itself, and would vanish on white.
    on_black = laid_on("black")
    return (on_black, "black") if on_black.getbbox() else (on_white, "white")


def _fitted(image: Image.Image, paper: str | None, height: int, width: int) -> Image.Image:
    """The image in a frame, keeping its proportions; its paper or its border fills the rest."""
    if image.size == (width, height):
        return image
    scale = min(height / image.height, width / image.width)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(size, Image.Resampling.BILINEAR)
    if size == (width, height):
        return image
    # The border of a closely cut shape is mostly the shape itself.
    colour = paper or tuple(map(_border_level, image.split()))
    frame = Image.new(image.mode, (width, height), colour)
    frame.paste(image, ((width - image.width) // 2, (height - image.height) // 2))
    return frame


def _border_level(band: Image.Image) -> int:
    levels, width = band.tobytes(), band.width
    border = sorted(levels[:width] + levels[-width:] + levels[::width] + levels[::-width])
    return border[len(border) // 2]


if __name__ == "__main__":
    pickle.dump(sheet(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
