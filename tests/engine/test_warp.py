import keras
import numpy as np
import pytest
from scipy import ndimage

from tepal import nn
from tepal.errors import TepalError
from tepal.nn import layers

IMAGES = np.random.default_rng(0).uniform(size=(19, 9, 12, 2)).astype("float32")
SCIPY_MODES = {
    "nearest": "nearest",
    "reflect": "reflect",
    "wrap": "grid-wrap",
    "constant": "grid-constant",
}


@pytest.mark.parametrize("fill_mode", SCIPY_MODES)
def test_merged_motions_are_one_bilinear_resampling_by_scipy(fill_mode):
    fill = {"fill_mode": fill_mode, "fill_value": 0.4}
    network = nn.Sequential(
        [
            layers.RandomRotation((0.07, 0.07), **fill),
            layers.RandomZoom((0.9, 0.9), (-0.2, -0.2), **fill),
            layers.RandomTranslation((0.3, 0.3), (-0.8, -0.8), **fill),
        ]
    )
    cosine, sine = np.cos(0.07 * 2 * np.pi), np.sin(0.07 * 2 * np.pi)
    matrix = np.array([[cosine, sine], [-sine, cosine]]) @ np.diag([1.9, 0.8])
    centre = np.array([4, 5.5])
    offset = centre - matrix @ (centre + np.array([0.3 * 9, -0.8 * 12]))
    for image, warped in zip(IMAGES, network(IMAGES, training=True), strict=True):
        for channel in range(2):
            expected = ndimage.affine_transform(
                image[..., channel], matrix, offset, order=1, mode=SCIPY_MODES[fill_mode], cval=0.4
            )
            np.testing.assert_allclose(warped[..., channel], expected, atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda k: k.layers.RandomRotation((0.1, 0.1)),
        lambda k: k.layers.RandomZoom((0.3, 0.3)),
        lambda k: k.layers.RandomTranslation((0.2, 0.2), (-0.1, -0.1), interpolation="nearest"),
    ],
)
def test_directions_and_units_are_those_of_keras(make):
    expected = make(keras)(IMAGES, training=True)
    np.testing.assert_allclose(make(nn)(IMAGES, training=True), expected, atol=1e-5)


def test_each_image_draws_its_own_shift_evenly_from_the_range():
    dots = np.zeros((4000, 21, 21, 1), "uint8")
    dots[:, 10, 10] = 1
    with nn.utils.seeded(0):
        moved = layers.RandomTranslation(0.2, (0.0, 0.1))(dots, training=True)[..., 0]
    down, right = (moved.sum(axis) @ np.arange(-10, 11) for axis in (2, 1))
    quartiles = [0, 0.25, 0.5, 0.75, 1]
    np.testing.assert_allclose(np.quantile(down, quartiles), np.linspace(-4.2, 4.2, 5), atol=0.2)
    np.testing.assert_allclose(np.quantile(right, quartiles), np.linspace(0, 2.1, 5), atol=0.06)
    assert abs(np.corrcoef(down, right)[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("mode", "shares"),
    [
        ("horizontal", [0.5, 0.5, 0, 0]),
        ("vertical", [0.5, 0, 0.5, 0]),
        ("horizontal_and_vertical", [0.25] * 4),
    ],
)
def test_flips_are_exact_mirror_images_half_of_the_time(mode, shares):
    image = IMAGES[0]
    with nn.utils.seeded(0):
        flipped = layers.RandomFlip(mode)(np.stack([image] * 2000), training=True)
    mirrors = [image, image[:, ::-1], image[::-1], image[::-1, ::-1]]
    found = [(flipped == mirror).all((1, 2, 3)).mean() for mirror in mirrors]
    assert sum(found) == pytest.approx(1)
    np.testing.assert_allclose(found, shares, atol=0.04)


def test_prediction_is_not_augmented():
    np.testing.assert_array_equal(layers.RandomRotation(0.3)(IMAGES), IMAGES)


def test_augmentation_after_trainable_weights_is_refused():
    network = nn.Sequential([layers.Conv2D(2, 3), layers.RandomFlip(name="late")])
    with pytest.raises(TepalError, match=r"'late'.*before every layer with trainable weights"):
        network(IMAGES, training=True)
