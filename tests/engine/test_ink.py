import numpy as np
import pytest
from scipy import ndimage

from tepal.data.images.marks.traits import FAINT, TRAITS, by_name, measure


def traits_by_scipy(image, background, dark):
    height, width, _ = image.shape
    difference = image.astype(int) - background
    ink = (-difference if dark else difference).clip(0).max(axis=2)
    solid = ink > ink.max() // 3
    rim = ~ndimage.binary_erosion(np.ones((height, width)))
    [(rows, columns)] = ndimage.find_objects(solid.astype(int))
    padded = np.pad(solid, 1)
    perimeter = np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum()
    mass_y, mass_x = np.add(ndimage.center_of_mass(solid), 0.5) / (height, width)
    traits = {
        "plain": np.mean(np.abs(difference).max(axis=2)[rim] <= FAINT),
        "contrast": ink.max() / 255,
        "size": max((rows.stop - rows.start) / height, (columns.stop - columns.start) / width),
        "stroke": 2 * solid.sum() / (perimeter * np.pi / 4) / max(height, width),
        "box_y": (rows.start + rows.stop) / 2 / height,
        "box_x": (columns.start + columns.stop) / 2 / width,
        "mass_y": mass_y,
        "mass_x": mass_x,
    }
    return [traits[trait] for trait in TRAITS]


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(
    "shape", [(1, 28, 28, 1), (37, 9, 14, 3), (3, 70, 8, 1), (5, 1, 6, 3), (5, 6, 1, 1)], ids=str
)
def test_traits_agree_with_scipy(shape, dark):
    random = np.random.default_rng(0)
    count, height, width, channels = shape
    background = (120, 90, 150)[:channels]
    images = background + random.integers(-FAINT - 3, FAINT + 3, shape)
    for image in images:
        (top, bottom), (left, right) = (np.sort(random.integers(0, n, 2)) for n in (height, width))
        patch = image[top : bottom + 1, left : right + 1]
        patch += random.integers(0, 70, patch.shape) * (-1 if dark else 1)
        image[top, left] = 0 if dark else 255
    images = images.clip(0, 255).astype(np.uint8)
    expected = [traits_by_scipy(image, background, dark) for image in images]
    found = measure(images, background, dark)
    assert found.shape == (count, len(TRAITS))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_blank_image_has_a_size_that_no_marks_have():
    traits = by_name(measure(np.full((1, 8, 8, 1), 200, np.uint8), (200,), dark=True))
    assert (traits["size"], traits["plain"], traits["contrast"]) == (-1, 1, 0)
