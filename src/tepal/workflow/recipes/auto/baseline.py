"""The logistic regression beside which every score stands."""

import math
from typing import Any

from numpy.typing import NDArray

from tepal.workflow.recipes.auto.parts import clamp, layer, one_cycle, output, penalty
from tepal.workflow.recipes.recipe import Part, Recipe


def logistic_regression(inputs: NDArray[Any]) -> Recipe:
    """With scikit-learn's default penalty and steps enough to converge."""
    rows, width = len(inputs), inputs[0].size
    layers = [output(kernel_initializer="zeros", kernel_regularizer=penalty(l2=0.5 / rows))]
    peak, steps = 0.5, clamp(rows, 200, 2000)
    if inputs.ndim > 2:
        sample = inputs[:: math.ceil(rows / 200)]
        mean, deviation = float(sample.mean()), max(1.0, float(sample.std()))
        layers.insert(0, layer("Rescaling", scale=1 / deviation, offset=-mean / deviation))
        peak, steps = 0.1, clamp(rows // 8, 100, 400)
    rate = one_cycle(peak / math.sqrt(width), warmup=5)
    return Recipe(
        epochs=1,
        batch_size=128,
        steps_per_epoch=max(steps, math.ceil(rows / 128)),
        optimizer=Part("Adam", {"learning_rate": rate, "beta_2": 0.99}),
        loss="sparse_categorical_crossentropy",
        layers=tuple(layers),
    )
