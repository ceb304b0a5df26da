"""Networks drawn at random, so that none was tuned for. SHAPES_SEED draws others."""

import os
from functools import partial

import numpy as np

from benchmarks.networks import compiled, mlp
from benchmarks.training import epoch
from tepal import nn
from tepal.nn import layers

DRAWS = 20
MOST_PARAMETERS = 1_000_000
MULTIPLY_ADDS = 2e9  # per forward pass over the data, so that every race is about as long


def draw(random):
    def size(least, most):
        return round(np.exp(random.uniform(np.log(least), np.log(most))))

    classes, batch = size(2, 100), size(16, 1000)
    if random.random() < 0.5:
        widths = [size(4, 1000), *(size(8, 600) for _ in range(size(1, 3)))]
        name = "MLP " + "-".join(map(str, [*widths, classes]))
        return name, mlp(*widths, classes=classes), batch
    side, channels = size(8, 64), int(random.choice([1, 3]))
    stack, filters = [], [size(3, 64) for _ in range(size(1, 3))]
    for count in filters:
        stack += [
            layers.Conv2D(count, int(random.choice([3, 3, 5])), padding="same", activation="relu")
        ]
        stack += [layers.MaxPooling2D(), *([layers.BatchNormalization()] * (random.random() < 0.4))]
    head = layers.Flatten(), layers.Dense(size(16, 128), "relu"), layers.Dense(classes, "softmax")
    name = f"CNN {side}×{side}×{channels}, {'-'.join(map(str, filters))}, {classes} classes"
    start = nn.Input((side, side, channels)), layers.Rescaling(1 / 255)
    return name, compiled(*start, *stack, *head), batch


def races():
    random, drawn = np.random.default_rng(int(os.environ.get("SHAPES_SEED", 0))), {}
    while len(drawn) < DRAWS:
        name, network, batch = draw(random)
        if network.count_params() <= MOST_PARAMETERS:
            cost = sum(
                s.layer.count_params() * np.prod(s.sample_shape[:-1]) for s in network.symbols
            )
            steps = int(np.clip(MULTIPLY_ADDS / cost / batch, 3, 200))
            drawn[f"{name}, batch {batch}"] = partial(epoch, network, steps * batch, batch)
    return drawn
