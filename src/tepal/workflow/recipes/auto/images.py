"""Convolutional networks sized to a set of images."""

import math
from typing import Any

from tepal.data import Images
from tepal.data.images.marks.form import Marks
from tepal.workflow.recipes.auto.parts import (
    adamw,
    clamp,
    layer,
    one_cycle,
    output,
    power_of_two,
    smoothed,
)
from tepal.workflow.recipes.recipe import Finish, Layer, Recipe

MOST_HELD_IMAGES = 3000
SMALL_SIDE = 20
"""Images with a shorter side are neither shrunk at the start nor moved."""


def auto(images: Images, marks: Marks | None) -> tuple[Recipe, str]:
    """The recipe, and its augmentation in words."""
    augmentation, sentence = _augmentation(images, marks)
    # Texture takes more and finer filters than a pen's lines do, and is easier to memorise.
    textured = not (marks and marks.strokes)
    layers, side = _stem(images, 24, 3, "same") if textured else _stem(images, 16, 5, "valid")
    padding = "valid" if side >= 12 else "same"
    layers += _convolution(32, 3, padding=padding)
    layers += _convolution(48, 3, pool=side >= 4, padding=padding)
    layers += _head(dropout=0.15 * textured)

    epochs = clamp(6 * math.sqrt(60_000 / len(images)), 4, 100)
    closing, peak, last = max(1, round(epochs / 6)), 0.01, 0.1
    recipe = Recipe(
        epochs=epochs - closing,
        batch_size=power_of_two(len(images) / 40, 16, 128),
        holdout=holdout(images),
        finish=Finish(closing, peak * last),
        optimizer=adamw(one_cycle(peak, last=last), weight_decay=0.1),
        loss=smoothed(0.1),
        layers=(layer("Rescaling", scale=1 / 255), *augmentation, *layers),
    )
    return recipe, sentence


def quick(images: Images) -> Recipe:
    layers, side = _stem(images, 12, 5, "valid")
    layers += _convolution(32, 3, pool=side >= 4, padding="valid" if side >= 8 else "same")
    return Recipe(
        epochs=clamp(60_000 / len(images), 1, 20),
        batch_size=power_of_two(len(images) / 40, 16, 64),
        holdout=holdout(images),
        # No label smoothing: with no rows to calibrate on, it would ship timid probabilities.
        optimizer=adamw(one_cycle(0.01), weight_decay=0.1),
        layers=(layer("Rescaling", scale=1 / 255), *layers, *_head()),
    )


def holdout(images: Images) -> float:
    return round(min(0.2, MOST_HELD_IMAGES / len(images)), 6)


def _stem(images: Images, filters: int, size: int, padding: str) -> tuple[list[Layer], int]:
    """The first block, which brings a large image down to a like size, and the side it leaves."""
    side = min(images.layout[:2])
    if side < SMALL_SIDE:
        return _convolution(filters, 3, padding="same"), side
    stride = max(1, round(side / 36))
    size = max(size, stride)
    layers = _convolution(filters, size, pool=True, strides=stride, padding=padding)
    return layers, math.ceil((side if padding == "same" else side - size + 1) / stride) // 2


def _augmentation(images: Images, marks: Marks | None) -> tuple[list[Layer], str]:
    """Only what keeps any class what it is: images are never mirrored."""
    if min(images.layout[:2]) < SMALL_SIDE:
        return [], "none, as the images are too small to move"
    drawings = marks is not None and marks.strokes
    if not drawings and len(images) >= 20_000:
        return [], "none, as there are many images and they are not line drawings"
    changes = {}
    if drawings:
        changes["turned by up to 10°"] = _warp("RandomRotation", factor=10 / 360)
    # Where size or position varies, it may be what tells the classes apart.
    if marks and marks.one_size:
        changes["zoomed by up to 10%"] = _warp("RandomZoom", height_factor=0.1)
    if not marks or marks.centred:
        shift = _warp("RandomTranslation", height_factor=0.07, width_factor=0.07)
        changes["shifted by up to 7%"] = shift
    sentence = f"images are {', '.join(changes)}" if changes else "none, as size and place vary"
    return list(changes.values()), sentence


def _warp(class_name: str, **config: float) -> Layer:
    return layer(class_name, **config, fill_mode="nearest")


def _convolution(filters: int, size: int, pool: bool = False, **config: Any) -> list[Layer]:
    convolution = layer("Conv2D", filters=filters, kernel_size=size, use_bias=False, **config)
    return [convolution, *[layer("MaxPooling2D", pool_size=2)] * pool, *_normalised_relu()]


def _head(dropout: float = 0.0) -> list[Layer]:
    thinning = [layer("Dropout", rate=dropout)] if dropout else []
    hidden = layer("Dense", units=128, use_bias=False)
    return [layer("Flatten"), *thinning, hidden, *_normalised_relu(), output()]


def _normalised_relu() -> list[Layer]:
    # At Keras's momentum of 0.99 the statistics lag far behind the weights in a short training.
    return [layer("BatchNormalization", momentum=0.9), layer("ReLU")]
