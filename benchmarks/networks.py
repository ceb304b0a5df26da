"""The networks and data that the benchmarks share. Speed does not depend on the data's meaning."""

import numpy as np

from tepal import nn
from tepal.nn import layers


def compiled(*stack, optimizer="adam"):
    network = nn.Sequential(stack)
    network.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return network


def mlp(features, *hidden, classes, dropout=0.0):
    return compiled(
        nn.Input((features,)),
        *(layers.Dense(units, "relu") for units in hidden),
        *([layers.Dropout(dropout)] if dropout else []),
        layers.Dense(classes, "softmax"),
    )


def lenet5():
    return compiled(
        nn.Input((28, 28, 1)),
        layers.Rescaling(1 / 255),
        layers.RandomRotation(10 / 360, fill_mode="nearest"),
        layers.RandomTranslation(0.1, 0.1, fill_mode="nearest"),
        layers.Conv2D(6, 5, activation="relu"),
        layers.MaxPooling2D(2),
        layers.BatchNormalization(),
        layers.Conv2D(16, 5, activation="relu"),
        layers.MaxPooling2D(2),
        layers.Flatten(),
        layers.Dense(120, "relu"),
        layers.Dropout(0.5),
        layers.Dense(84, "relu"),
        layers.Dense(10, "softmax"),
    )


def wider_cnn():
    def normalized():
        return layers.BatchNormalization(), layers.ReLU()

    return compiled(
        nn.Input((28, 28, 1)),
        layers.Rescaling(1 / 255),
        *(layers.Conv2D(16, 5, use_bias=False), layers.MaxPooling2D(), *normalized()),
        *(layers.Conv2D(32, 3, use_bias=False), *normalized()),
        *(layers.Conv2D(48, 3, use_bias=False), layers.MaxPooling2D(), *normalized()),
        *(layers.Flatten(), layers.Dense(128, use_bias=False), *normalized()),
        layers.Dense(10, "softmax"),
    )


def keras_convnet():
    """The sizes of the "simple MNIST convnet" among Keras's examples."""
    return compiled(
        nn.Input((28, 28, 1)),
        layers.Rescaling(1 / 255),
        *(layers.Conv2D(32, 3, activation="relu"), layers.MaxPooling2D()),
        *(layers.Conv2D(64, 3, activation="relu"), layers.MaxPooling2D()),
        *(layers.Flatten(), layers.Dropout(0.5), layers.Dense(10, "softmax")),
    )


def data_for(network, rows):
    """Bytes for images and floats for tables, with labels that can be learned."""
    random, shape = np.random.default_rng(0), (rows, *network.input_shape[1:])
    if len(shape) == 4:
        x = random.integers(256, size=shape, dtype=np.uint8)
    else:
        x = random.standard_normal(shape, dtype=np.float32)
    first = x.reshape(rows, -1)[:, :64].astype(np.float32)
    scores = (first - first.mean()) @ random.normal(size=(first.shape[1], network.output_shape[1]))
    return x, scores.argmax(1)
