"""The rules that size recipes to the data. They never see a data set's name or its test part."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data import Dataset, ImagePreprocessing, Images
from tepal.workflow.recipe import Finish, Layer, Part, Recipe
from tepal.workflow.scores import Labels

ENOUGH_SCORED_ROWS = 500
ENOUGH_SCORED_GROUPS = 20
MOST_HELD_IMAGES = 3000


def sized_recipe(name: str, data: Dataset) -> tuple[Recipe, tuple[str, ...]]:
    """The recipe `auto` or `quick` for this data, and sentences on what it does to the data."""
    if not isinstance(data.examples, Images):
        return (_table_auto if name == "auto" else _table_quick)(len(data)), ()
    if name == "quick":
        return _image_quick(data.examples), ("Augmentation: none.",)
    augmentation, sentence = _augmentation(data.examples, data.labels)
    return _image_auto(data.examples, augmentation), (f"Augmentation: {sentence}.",)


def outer_folds_to_score(data: Dataset, folds: int) -> int:
    """How many of the outer folds to run: each costs nearly as much as the model itself."""
    share = ENOUGH_SCORED_ROWS / len(data)
    if data.groups is not None:
        share = max(share, ENOUGH_SCORED_GROUPS / len(np.unique(data.groups)))
    return min(folds, math.ceil(share * folds))


def logistic_regression(inputs: NDArray[Any]) -> Recipe:
    """The baseline, with scikit-learn's default penalty and steps enough to converge."""
    rows, width = len(inputs), inputs[0].size
    penalty = {"class_name": "L2", "config": {"l2": 0.5 / rows}}
    layers = [_output(kernel_initializer="zeros", kernel_regularizer=penalty)]
    peak, steps = 0.5, _clamp(rows, 200, 2000)
    if inputs.ndim > 2:
        sample = inputs[:: math.ceil(rows / 200)]
        mean, deviation = float(sample.mean()), max(1.0, float(sample.std()))
        layers.insert(0, _layer("Rescaling", scale=1 / deviation, offset=-mean / deviation))
        peak, steps = 0.1, _clamp(rows // 8, 100, 400)
    rate = _one_cycle(peak / math.sqrt(width), warmup=5)
    return Recipe(
        epochs=1,
        batch_size=128,
        steps_per_epoch=max(steps, math.ceil(rows / 128)),
        optimizer=Part("Adam", {"learning_rate": rate, "beta_2": 0.99}),
        loss="sparse_categorical_crossentropy",
        layers=tuple(layers),
    )


def _table_auto(rows: int) -> Recipe:
    return Recipe(
        scaling="robust",
        members=5,
        epochs=_clamp(round(64 * math.sqrt(20_000 / rows)), 8, 64),
        batch_size=_batch_size(rows / 16, 256),
        optimizer=_adamw(_one_cycle(0.006), beta_2=0.95, weight_decay=0.1),
        loss=_smoothed(0.05),
        layers=(*_hidden(256, dropout=0.15), *_hidden(128, dropout=0.15), _output()),
    )


def _table_quick(rows: int) -> Recipe:
    return Recipe(
        scaling="robust",
        epochs=_clamp(round(24 * math.sqrt(5_000 / rows)), 3, 40),
        batch_size=_batch_size(rows / 16, 256),
        optimizer=_adamw(_one_cycle(0.01), beta_2=0.95, weight_decay=0.1),
        layers=(*_hidden(128, dropout=0.1), *_hidden(64, dropout=0.1), _output()),
    )


def _image_auto(images: Images, augmentation: list[Layer]) -> Recipe:
    side = min(images.layout[:2])
    if side < 20:
        layers = _convolution(16, 3, padding="same")
    else:
        stride = max(1, round(side / 36))
        layers = _convolution(16, max(5, stride), pool=True, strides=stride)
        side = ((side - max(5, stride)) // stride + 1) // 2
    padding = "valid" if side >= 12 else "same"
    layers += _convolution(32, 3, padding=padding)
    layers += _convolution(48, 3, pool=side >= 4, padding=padding)

    epochs = _clamp(round(6 * math.sqrt(60_000 / len(images))), 4, 100)
    closing, peak, last = max(1, round(epochs / 6)), 0.01, 0.1
    return Recipe(
        epochs=epochs - closing,
        batch_size=_batch_size(len(images) / 40, 128),
        holdout=round(min(0.2, MOST_HELD_IMAGES / len(images)), 6),
        finish=Finish(closing, peak * last),
        optimizer=_adamw(_one_cycle(peak, last=last), weight_decay=0.01),
        loss=_smoothed(0.1),
        layers=(_pixel_scale(), *augmentation, *layers, *_head(128)),
    )


def _image_quick(images: Images) -> Recipe:
    side = min(images.layout[:2])
    if side < 20:
        layers = _convolution(16, 3, pool=side >= 4, padding="same")
    else:
        stride = max(1, round(side / 32))
        layers = _convolution(6, max(5, stride), pool=True, strides=stride)
        layers += _convolution(16, 5, pool=True)
    return Recipe(
        epochs=_clamp(round(2 * math.sqrt(60_000 / len(images))), 1, 40),
        batch_size=_batch_size(len(images) / 40, 128),
        holdout=round(min(0.2, MOST_HELD_IMAGES / len(images)), 6),
        optimizer=_adamw(_one_cycle(0.01), weight_decay=0.01),
        layers=(_pixel_scale(), *layers, *_head(120, 84)),
    )


def _augmentation(images: Images, labels: Labels) -> tuple[list[Layer], str]:
    """Only what keeps any class what it is: images are never mirrored."""
    if min(images.layout[:2]) < 20:
        return [], "none, as the images are too small to move"
    marks = ImagePreprocessing.fit(images, labels).marks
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
    return _layer(class_name, **config, fill_mode="nearest")


def _layer(class_name: str, **config: Any) -> Layer:
    return Layer(class_name, config)


def _pixel_scale() -> Layer:
    return _layer("Rescaling", scale=1 / 255)


def _hidden(units: int, dropout: float) -> list[Layer]:
    return [_layer("Dense", units=units, activation="relu"), _layer("Dropout", rate=dropout)]


def _convolution(filters: int, size: int, pool: bool = False, **config: Any) -> list[Layer]:
    convolution = _layer("Conv2D", filters=filters, kernel_size=size, use_bias=False, **config)
    return [convolution, *[_layer("MaxPooling2D", pool_size=2)] * pool, *_normalised_relu()]


def _head(*widths: int) -> list[Layer]:
    layers = [_layer("Flatten")]
    for units in widths:
        layers += [_layer("Dense", units=units, use_bias=False), *_normalised_relu()]
    return [*layers, _output()]


def _normalised_relu() -> list[Layer]:
    # At Keras's momentum of 0.99 the statistics lag far behind the weights in a short training.
    return [_layer("BatchNormalization", momentum=0.9), _layer("ReLU")]


def _output(**config: Any) -> Layer:
    return _layer("Dense", units="classes", activation="softmax", **config)


def _smoothed(smoothing: float) -> Part:
    return Part("CategoricalCrossentropy", {"label_smoothing": smoothing})


def _adamw(learning_rate: dict[str, Any], **config: float) -> Part:
    return Part("AdamW", {"learning_rate": learning_rate, **config})


def _one_cycle(peak: float, warmup: int = 25, last: float = 0.0) -> dict[str, Any]:
    """Up to `peak` over `warmup` percent of the steps, then down to `last` × `peak`."""
    config = {
        "initial_learning_rate": peak / 25,
        "warmup_target": peak,
        "warmup_steps": f"{warmup}%",
        "decay_steps": f"{100 - warmup}%",
        "alpha": last,
    }
    return {"class_name": "CosineDecay", "config": config}


def _batch_size(wanted: float, largest: int) -> int:
    return _clamp(2 ** math.floor(math.log2(max(1, wanted))), 16, largest)


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(high, value))
