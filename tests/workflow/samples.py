"""Small made-up data, and recipes that train on it in milliseconds."""

import msgspec
import numpy as np
import pandas as pd

from tepal.workflow.recipes.recipe import Layer, Part, Recipe, parse_recipe


def changed(recipe, **changes):
    """A copy with these keys replaced, checked as a file is."""
    return parse_recipe(msgspec.to_builtins(recipe) | changes, "The recipe")


SINGLE = Recipe(
    epochs=12,
    batch_size=16,
    optimizer=Part("Adam", {"learning_rate": 0.03}),
    layers=(
        Layer("Dense", {"units": 16, "activation": "relu"}),
        Layer("Dense", {"units": "classes", "activation": "softmax"}),
    ),
)
ENSEMBLE = changed(SINGLE, members=3)
FINISHED = changed(SINGLE, finish={"epochs": 2, "learning_rate": 0.003})


def blobs(rows=200, gap=3.0, share=0.5, seed=0, features=4):
    """Two unit Gaussians `gap` apart along x0; `share` of the rows are "yes"."""
    random = np.random.default_rng(seed)
    yes = random.random(rows) < share
    values = random.normal(size=(rows, features))
    values[:, 0] += gap * yes
    frame = pd.DataFrame(values.round(5), columns=[f"x{index}" for index in range(features)])
    return frame.assign(label=np.where(yes, "yes", "no"))


def bars(count=120, side=12, seed=0):
    """Noisy images of a horizontal or a vertical bar."""
    random = np.random.default_rng(seed)
    images = random.integers(0, 20, (count, side, side), np.uint8)
    labels = np.arange(count) % 2
    for image, label in zip(images, labels, strict=True):
        start = random.integers(2, side - 4)
        (image.T if label else image)[start : start + 2, 2:-2] = 255
    return images, np.array(["flat", "upright"])[labels]


def weights(model):
    pipeline = getattr(model, "pipeline", model)
    return [array.tobytes() for net in pipeline.members for array in net.get_weights()]
