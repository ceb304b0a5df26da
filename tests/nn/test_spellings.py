"""Scripts in the manner of Keras tutorials run once their imports are changed."""

import copy
import pickle
import re

import keras as real_keras
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

from tepal import datasets
from tepal import nn as keras
from tepal.nn import layers, regularizers
from tepal.nn.layers import Activation, Dense, Dropout
from tepal.nn.models import Sequential, model_from_json
from tepal.nn.optimizers import Adam
from tepal.nn.optimizers.schedules import ExponentialDecay
from tepal.nn.utils import to_categorical

X, Y = load_iris(return_X_y=True)


@pytest.fixture(autouse=True)
def _seeded():
    with keras.utils.seeded(0):
        yield


def convnet(k):
    return k.Sequential(
        [
            k.Input(shape=(8, 8, 1)),
            k.layers.Conv2D(16, kernel_size=(3, 3), activation="relu"),
            k.layers.BatchNormalization(),
            k.layers.MaxPooling2D(pool_size=(2, 2)),
            k.layers.Flatten(),
            k.layers.Dropout(0.25),
            k.layers.Dense(10, activation="softmax"),
        ]
    )


def test_a_convnet_and_then_transfer_from_it():
    (x, y), (x_test, y_test) = datasets.load("digits")
    x, x_test = (np.expand_dims(images.astype("float32") / 255, -1) for images in (x, x_test))
    model = convnet(keras)
    model.compile(loss="categorical_crossentropy", optimizer="adam", metrics=["accuracy"])
    model.fit(x, keras.utils.to_categorical(y, 10), batch_size=16, epochs=10, validation_split=0.1)
    assert model.evaluate(x_test, to_categorical(y_test, 10), verbose=0)[1] > 0.9

    base = keras.Model(inputs=model.inputs, outputs=model.layers[-2].output)
    for layer in base.layers:
        layer.trainable = False
    kept = base.get_weights()
    odd = keras.Model(base.input, layers.Dense(1)(base.output))
    odd.compile(
        optimizer=Adam(learning_rate=ExponentialDecay(0.01, decay_steps=100, decay_rate=0.9)),
        loss=keras.losses.BinaryCrossentropy(from_logits=True),
        metrics=[keras.metrics.BinaryAccuracy()],
    )
    assert odd.fit(x, y % 2, epochs=10).history["binary_accuracy"][-1] > 0.85
    np.testing.assert_equal(base.get_weights(), kept)


def test_frames_and_series_give_what_arrays_give():
    frame, target = load_breast_cancer(return_X_y=True, as_frame=True)
    frame = ((frame - frame.mean()) / frame.std()).convert_dtypes().assign(flag=target.index > 9)
    frame.index = target.index = frame.index[::-1]
    results = []
    for x, y in [(frame, target.astype("category")), (frame.to_numpy(float), target.tolist())]:
        with keras.utils.seeded(0):
            model = Sequential()
            model.add(Dense(12, input_dim=31, kernel_initializer="uniform", activation="relu"))
            model.add(Dense(1, kernel_regularizer=regularizers.l2(0.01), activation="sigmoid"))
        model.compile(loss="binary_crossentropy", optimizer="adam", metrics=["acc"])
        model.fit(x, y, validation_split=0.33, epochs=5, batch_size=10, verbose=0)
        results.append(dict(zip(model.metrics_names, model.evaluate(x, y), strict=True)))
    assert results[0] == results[1]
    assert results[0]["acc"] > 0.9


def test_a_subclass_that_only_adds_layers_and_dummy_columns_as_labels():
    class Net(Sequential):
        def __init__(self, classes):
            super().__init__()
            self.add(Dense(16, input_shape=[4], kernel_initializer=keras.initializers.he_normal))
            self.add(Activation(keras.activations.relu))
            self.add(Dense(classes, activation="softmax"))
            self.compile(Adam(0.02), keras.losses.categorical_crossentropy, metrics=["accuracy"])

    model = Net(3)
    model.fit(X, pd.get_dummies(Y), epochs=40, verbose=0)
    assert (model.predict(X).argmax(axis=-1) == Y).mean() > 0.9
    for rebuilt in (model_from_json(model.to_json()), Sequential.from_config(model.get_config())):
        rebuilt.set_weights(model.get_weights())
        np.testing.assert_array_equal(rebuilt(X), model.predict_on_batch(X))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda n: pickle.loads(pickle.dumps(n))])
def test_a_copy_trains_on_alone_as_the_original_would(duplicate):
    many = [layers.ReLU() for _ in range(300)]
    model = Sequential([Dense(8), *many, Dropout(0.2), Dense(3, activation="softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(X, Y, verbose=0)
    before = model.predict(X)
    twin = duplicate(model)
    twin.fit(X, Y, verbose=0)
    np.testing.assert_array_equal(model.predict(X), before)
    model.fit(X, Y, verbose=0)
    np.testing.assert_array_equal(twin.predict(X), model.predict(X))


def test_layers_taken_into_another_network_leave_the_first_one_whole():
    first = Sequential([keras.Input((4,)), Dense(4), Dense(4)])
    Sequential([keras.Input((4,)), Dense(4), first.layers[0]])
    assert keras.models.clone_model(first).count_params() == 40


def test_a_network_made_frozen_learns_nothing():
    assert Sequential([keras.Input((4,)), Dense(4)], trainable=False).trainable_weights == []


def test_summary_counts_as_keras_counts():
    printed = []
    for k in (keras, real_keras):
        model = convnet(k)
        model.layers[0].trainable = False
        model.summary(print_fn=printed.append, show_trainable=True)
    ours, theirs = (
        (
            re.findall(r"(?:Total|rainable) params: ([\d,]+)", text),
            re.findall(r"([\d,]+) [|│] +([YN-]) ", text),
        )
        for text in printed
    )
    assert ours == theirs
    assert list(map(len, ours)) == [3, 6]
