"""What cannot work is refused by name, with what was expected and what came."""

import importlib

import keras
import numpy as np
import pytest

from tepal import TepalError, nn
from tepal.nn import layers

SPARSE, ONE_HOT, BINARY = (
    f"{k}_crossentropy" for k in ("sparse_categorical", "categorical", "binary")
)
X, Y = np.eye(4), np.array([0, 1, 2, 0])


def stack(shape, *rest):
    return nn.Sequential([nn.Input(shape), *rest])


def compiled(loss=SPARSE, units=3, activation="softmax", **settings):
    network = stack((4,), layers.Dense(units, activation, name="last"))
    network.compile("adam", loss, **settings)
    return network


def joined(merge, *sizes):
    start = nn.Input((4,))
    return merge([layers.Dense(size)(start) for size in sizes])


def subclass(base, method):
    return type("Mine", (base,), {method: lambda self, x: x})


ARGUMENTS = [
    (lambda: layers.Conv2D(2, 3, dilation_rate=2), "Conv2D does not support dilation_rate=2"),
    (lambda: layers.Flatten(data_format="channels_first"), "Flatten.*'channels_first'"),
    (lambda: layers.Dense(2, activity_regularizer="l2"), "Dense.*activity_regularizer='l2'"),
    (lambda: layers.Dense(2, activaton="relu"), "activaton.*Did you mean 'activation'"),
    (lambda: layers.Dense(2.5), "Dense: units must be a whole number.*not 2.5"),
    (lambda: layers.Dense(2, "softplus"), "activation 'softplus'"),
    (lambda: layers.Dense(2, layers.LeakyReLU()), "LeakyReLU.*a layer of its own"),
    (lambda: layers.Dense(2, keras.activations.relu), "activation.*it is keras.*relu"),
    (lambda: layers.Dense(2, kernel_initializer="orthogonal"), "initializer 'orthogonal'"),
    (lambda: layers.Dense(2, name="a/b"), "name must be text without slashes"),
    (lambda: layers.Dropout(1), "Dropout: rate must be.*below 1, not 1"),
    (lambda: nn.Input((None, None, 3)), r"fixed in every size.*\(None, None, 3\)"),
    (lambda: nn.optimizers.Adam(lr=0.1), "Adam does not support lr=0.1.*learning_rate"),
    (lambda: nn.optimizers.Adam(amsgrad=True), "amsgrad=True"),
    (lambda: compiled("mse"), "loss 'mse'"),
    (lambda: compiled(lambda y, p: 0), "The loss must be a name or come from tepal.nn"),
    (lambda: compiled(metrics=["AUC"]), r"metric 'AUC'.*function of \(y_true, y_pred\)"),
    (lambda: compiled(metrics=[keras.metrics.AUC()]), "it is keras.*AUC"),
    (lambda: compiled(metrics=["binary_accuracy"]), "expects.*Sparse.*received BinaryAccuracy"),
    (lambda: compiled(weighted_metrics=["accuracy"]), "compile.*weighted_metrics"),
    (lambda: compiled().fit(X, Y, workers=4), "fit does not support workers=4"),
    (lambda: compiled().fit(iter([(X, Y)])), "Generators and datasets are not supported"),
    (lambda: compiled().fit(X, Y, batch_size=0), "fit: batch_size must be"),
    (lambda: stack((4,), layers.Dense(2)).fit(X, Y), "not compiled"),
    (lambda: stack((4,), keras.layers.Dense(2)), "come from tepal.nn, but it is keras.*Dense"),
    (lambda: subclass(layers.Layer, "call"), "Mine.call is not supported"),
    (lambda: subclass(nn.Model, "call"), "Mine.call is not supported"),
    (lambda: subclass(nn.Sequential, "train_step"), "Mine.train_step is not supported"),
    (lambda: subclass(nn.losses.BinaryCrossentropy, "call"), "Mine.call is not supported"),
    (lambda: nn.Model([nn.Input((2,)), nn.Input((2,))], nn.Input((2,))), "Several inputs"),
]
SHAPES = [
    (lambda: stack((8, 8), layers.Conv2D(2, 3)), r"'conv2d'.*\(height, width, ch.*\(8, 8\)"),
    (lambda: stack((2, 2, 1), layers.Conv2D(2, 3)), r"'conv2d'.*at least 3×3.*\(2, 2, 1\)"),
    (lambda: stack((6,), layers.Reshape((2, 2))), r"'reshape'.*\(2, 2\).*\(6,\)"),
    (lambda: stack((3, 3, 2), layers.BatchNormalization(1)), "last axis.*received axis=1"),
    (lambda: joined(layers.Add(name="sum"), 2, 3), r"'sum'.*one shape.*\(2,\), \(3,\)"),
    (lambda: joined(layers.Dense(2), 2, 2), "'dense'.*one layer output"),
    (lambda: compiled().predict(np.ones((2, 5))), r"\(samples, 4\), but received \(2, 5\)"),
    (lambda: compiled().predict(np.ones(4)), "One sample goes in a list"),
    (lambda: compiled().predict([[1, 2, np.nan, 4]]), r"x\[0, 2\] is nan"),
    (lambda: compiled().set_weights([np.ones((3, 4)), np.ones(3)]), r"\(4, 3\).*\(3, 4\)"),
]
LABELS = [
    (lambda: compiled(ONE_HOT).fit(X, Y), r"\(samples, 3\).*received \(4,\).*use sparse_"),
    (lambda: compiled(ONE_HOT).fit(X, X), r"\(samples, 3\).*received \(4, 4\)"),
    (lambda: compiled().fit(X, X[:, :3]), r"received \(4, 3\).*use categorical_"),
    (lambda: compiled().fit(X, Y + 1), "from 0 to 2, but received 3"),
    (lambda: compiled().fit(X, list("abca")), "y must be an array of numbers"),
    (lambda: compiled().fit(X, Y[:3]), "x has 4 samples, but y has 3"),
    (lambda: compiled().fit(X, Y, class_weight={3: 1}), "class numbers from 0 to 2"),
    (lambda: compiled(BINARY, 1, "sigmoid").fit(X, Y), "from 0 to 1, but received 2"),
    (lambda: compiled(BINARY, 1, "softmax").fit(X, Y % 2), "end in sigmoid.*ends in softmax"),
    (lambda: compiled(units=1).fit(X, 0 * Y), "one unit.*binary_crossentropy"),
    (lambda: compiled(activation="relu").fit(X, Y), "end in softmax.*ends in relu"),
]


@pytest.mark.parametrize(("attempt", "message"), ARGUMENTS + SHAPES + LABELS)
def test_the_message_names_the_cause(attempt, message):
    with pytest.raises(TepalError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("layers.LSTM", "Conv2D"),
        ("optimizers.Adagrad", "Nadam"),
        ("optimizers.schedules.PolynomialDecay", "CosineDecay"),
        ("losses.MeanSquaredError", "BinaryCrossentropy"),
        ("metrics.AUC", "sklearn"),
        ("callbacks.TensorBoard", "CSVLogger"),
        ("utils.np_utils", "to_categorical"),
        ("preprocessing", "RandomRotation"),
        ("datasets", "tepal.datasets.load"),
    ],
)
def test_a_missing_part_of_keras_is_named_with_what_to_use(path, advice):
    module, _, name = f"tepal.nn.{path}".rpartition(".")
    assert not hasattr(importlib.import_module(module), name)
    with pytest.raises(TepalError, match=f"does not support {name}.*{advice}"):
        getattr(importlib.import_module(module), name)
