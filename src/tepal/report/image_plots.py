"""Pictures of the data, and of what augmentation makes of it."""

import numpy as np

from tepal import nn
from tepal.data import Dataset, Images
from tepal.data.images.pixels import Pixels
from tepal.report.charts import Picture, Plot
from tepal.report.subject import Subject
from tepal.workflow.recipes.building import adapted
from tepal.workflow.recipes.recipe import Layer

MOST_CLASSES = 100
MOST_IMAGES = 100
IN_A_ROW = 8
AUGMENTED_CLASSES = 6


def samples(subject: Subject) -> Plot | None:
    data = subject.data
    if data is None or not isinstance(data.examples, Images):
        return None
    shown = subject.largest(MOST_CLASSES)
    each = min(IN_A_ROW, MOST_IMAGES // len(shown))
    pictures = [Picture(_drawn(data, index, each), subject.classes[index]) for index in shown]
    return Plot("Sample images", "Drawn at random, at the working size.", pictures=pictures)


def augmented(subject: Subject) -> Plot | None:
    data, record = subject.data, subject.record
    if data is None or record is None or not isinstance(data.examples, Images):
        return None
    layers = adapted(record.recipe, data.examples.layout).layers
    moving = [at for at, layer in enumerate(layers) if layer.class_name.startswith("Random")]
    if not moving:
        return None
    shown = subject.largest(AUGMENTED_CLASSES)
    originals = np.concatenate([_drawn(data, index, 1) for index in shown])
    moved = _moved(originals.repeat(IN_A_ROW - 1, axis=0), layers[: moving[-1] + 1])
    pictures = [
        Picture(np.concatenate([original[None], copies]), subject.classes[index])
        for index, original, copies in zip(
            shown, originals, np.split(moved, len(shown)), strict=True
        )
    ]
    caption = "An image, followed by versions of it such as training sees."
    return Plot("Augmented images", caption, pictures=pictures)


def _drawn(data: Dataset, index: int, count: int) -> Pixels:
    assert isinstance(data.examples, Images)
    rows = np.random.default_rng(index).permutation(np.flatnonzero(data.labels == index))
    return np.asarray(data.examples.pixels[rows[:count]])


def _moved(pixels: Pixels, layers: tuple[Layer, ...]) -> Pixels:
    """Apply the rescaling too, since a fill value is in its units, and then undo it."""
    parts = [
        {"class_name": layer.class_name, "config": layer.config}
        for layer in layers
        if layer.class_name.startswith(("Random", "Rescaling"))
    ]
    with nn.utils.seeded(0):
        network = nn.Sequential([nn.layers.deserialize(part) for part in parts])
        images = network(pixels, training=True)
    black, white = network(np.stack([np.zeros_like(pixels[0]), np.full_like(pixels[0], 255)]))
    levels: Pixels = np.rint(255 * (images - black) / (white - black)).clip(0, 255).astype(np.uint8)
    return levels
