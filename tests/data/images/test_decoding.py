import io
import pickle
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tepal.data import load, read_unlabelled
from tepal.data.images import decoding
from tepal.data.images.read import Upload
from tepal.errors import TepalError
from tepal.scripts import run_script

LEVELS = np.arange(0, 240, 2, dtype=np.uint8).reshape(10, 12)


def saved(image, kind="PNG", **settings):
    content = io.BytesIO()
    image.save(content, kind, **settings)
    return content.getvalue()


def read(source, shape=(10, 12, 1)):
    [images] = read_unlabelled(source, shape)
    return images.pixels[0].squeeze()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *((mode, "PNG") for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *(("RGB", kind) for kind in ("BMP", "TIFF", "PPM", "WEBP")),
        *((mode, "TIFF") for mode in ("CMYK", "F", "I")),
        ("L", "GIF"),
    ],
)
def test_every_mode_and_format_gives_the_same_levels(mode, kind):
    content = saved(Image.fromarray(LEVELS).convert(mode), kind, lossless=True)
    np.testing.assert_array_equal(read(content), LEVELS)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_not_clipped(kind):
    content = saved(Image.fromarray(LEVELS.astype(np.uint16) * 257), kind)
    np.testing.assert_array_equal(read(content), LEVELS)


@pytest.mark.parametrize(
    "wrap", [bytes, bytearray, io.BytesIO, lambda b: io.BufferedReader(io.BytesIO(b))]
)
def test_a_file_in_memory(wrap):
    np.testing.assert_array_equal(read(wrap(saved(Image.fromarray(LEVELS)))), LEVELS)


def test_colour_keeps_its_channel_order_and_greys_by_luma():
    red = Image.new("RGB", (12, 10), (200, 0, 0))
    assert read(red, (10, 12, 3))[0, 0].tolist() == [200, 0, 0]
    assert read(red)[0, 0] == round(0.299 * 200)


@pytest.mark.parametrize(("ink", "expected"), [(0, 255 - LEVELS), (255, LEVELS)])
def test_ink_on_transparency_stays_visible(ink, expected):
    drawing = Image.new("RGBA", (12, 10), (ink, ink, ink))
    drawing.putalpha(Image.fromarray(LEVELS))
    np.testing.assert_array_equal(read(saved(drawing)), expected)


def test_a_png_s_transparent_level_becomes_white():
    content = saved(Image.fromarray(LEVELS), transparency=0)
    np.testing.assert_array_equal(read(content), np.where(LEVELS, LEVELS, 255))


def test_a_palette_s_transparent_colour_becomes_white():
    image = Image.fromarray(LEVELS).convert("P")
    np.testing.assert_array_equal(read(saved(image, transparency=0)), np.where(LEVELS, LEVELS, 255))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_undone(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(LEVELS), kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    pixels = load(([content, content], ["a", "b"])).examples.pixels
    np.testing.assert_array_equal(pixels[0, ..., 0], upright)


def test_damaged_exif_does_not_hide_the_picture():
    np.testing.assert_array_equal(read(saved(Image.fromarray(LEVELS), exif=b"nonsense")), LEVELS)


def test_avif():
    content = saved(Image.fromarray(LEVELS), "AVIF", quality=100)
    np.testing.assert_allclose(read(content), LEVELS, atol=2)


def test_an_opened_image_may_be_given_many_times_but_not_once_closed():
    large = Image.fromarray(LEVELS).resize((480, 400))
    [images] = read_unlabelled([Image.open(io.BytesIO(saved(large)))] * 20, (10, 12, 1))
    assert (images.pixels[..., 0] == read(large)).all()
    with Image.open(io.BytesIO(saved(large))) as closed:
        pass
    with pytest.raises(TepalError, match="closed"):
        read(closed)


def test_resizing_keeps_proportions_and_pads_with_the_border():
    wide = np.full((20, 40), 200, np.uint8)
    wide[6:14, 16:24] = 0
    pixels = read(Image.fromarray(wide), (20, 20, 1))
    assert np.argwhere(pixels < 100).tolist() == [
        [y, x] for y in range(8, 12) for x in range(8, 12)
    ]
    assert (pixels[:5] == 200).all()


def test_a_closely_cut_shape_on_transparency_is_padded_with_its_paper():
    letter = Image.new("RGBA", (4, 10), "black")
    letter.putpixel((0, 0), (0, 0, 0, 0))
    assert read(saved(letter))[5].tolist() == [255] * 4 + [0] * 4 + [255] * 4


def test_a_large_jpeg_matches_its_full_decoding():
    content = saved(Image.fromarray(LEVELS).resize((2400, 2000)), "JPEG")
    np.testing.assert_allclose(read(content), read(Image.open(io.BytesIO(content))), atol=1)


def test_the_decoder_runs_as_a_script():
    deep = saved(Image.fromarray(LEVELS.astype(np.uint16) * 257))
    job = [saved(Image.fromarray(LEVELS)), deep, b"<html>"], (10, 12, 3)
    pixels, failures = pickle.loads(run_script(decoding.__file__, pickle.dumps(job)))
    assert pixels[:240] == LEVELS.tobytes() * 2
    assert list(failures) == [2]


def test_too_many_pixels_are_refused_from_the_header_alone():
    content = bytearray(saved(Image.new("L", (1, 1))))
    content[16:24] = struct.pack(">II", 9_000, 9_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(TepalError, match=r"huge.png: it has 9,000×9,000 pixels; the limit is"):
        read(Upload("huge.png", bytes(content)))


@pytest.mark.parametrize(
    "content",
    [b"", b"<html>", b"%!PS-Adobe-3.0 EPSF-3.0\n", saved(Image.fromarray(LEVELS))[:50]],
    ids=["empty", "page", "postscript", "cut short"],
)
def test_an_unreadable_image_is_named(content):
    with pytest.raises(TepalError, match=r"Cannot read mine\.png"):
        read(Upload("mine.png", content))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"])
def test_a_damaged_image_is_read_or_refused(kind):
    generator = random.Random(0)
    whole = saved(Image.fromarray(LEVELS), kind)
    refused = 0
    for _ in range(60):
        content = bytearray(whole)
        content[generator.randrange(len(content))] = generator.randrange(256)
        try:
            assert read(bytes(content[: generator.choice([None, len(whole) // 2])])).shape == (
                10,
                12,
            )
        except TepalError:
            refused += 1
    assert refused
