import copy
import weakref
from unittest.mock import Mock

import numpy as np
import pytest

from tepal import nn
from tepal.nn.models import shelf

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(20, 4)).astype("float32"), RANDOM.integers(3, size=20)


def network():
    layers = nn.layers
    inner = nn.Sequential([layers.Dense(5), layers.BatchNormalization(center=False, scale=False)])
    model = nn.Sequential([nn.Input((4,)), inner, layers.Dropout(0.2), layers.Dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def calls(model):
    return [
        model.train_on_batch(X, Y),
        model.fit(X, Y, 8, verbose=0, validation_data=(X[:9], Y[:9])).history,
        model.evaluate(X[::-1], Y, verbose=0),
        [weight.tolist() for weight in model.get_weights()],
    ]


def test_a_loop_of_short_calls_stops_planning(monkeypatch):
    model = network()
    calls(model)
    calls(model)
    monkeypatch.setattr(shelf, "Pass", made := Mock(wraps=shelf.Pass))
    calls(model)
    assert not made.called


@pytest.mark.parametrize(
    "change",
    [
        lambda model: setattr(model.layers[0].layers[0], "trainable", False),
        lambda model: setattr(model.layers[0].layers[1], "trainable", False),
        lambda model: setattr(model.optimizer, "beta_1", 0.5),
        lambda model: setattr(model.optimizer, "learning_rate", 0.1),
        lambda model: setattr(model.loss, "label_smoothing", 0.3),
        lambda model: setattr(model, "seed", 7),
        lambda model: model.compile("adam", model.loss, metrics=["accuracy"]),
        lambda model: (model.pop(), model.add(nn.layers.Softmax())),
    ],
)
def test_any_change_between_calls_counts_as_in_a_network_that_kept_nothing(change):
    model = network()
    calls(model)
    calls(model)
    fresh = copy.deepcopy(model)
    change(model)
    change(fresh)
    assert calls(model) == calls(fresh)


def test_no_hold_is_kept_on_the_callers_arrays():
    model, x = network(), X.copy()
    watch = weakref.ref(x)
    model.train_on_batch(x, Y)
    model.evaluate(x, Y, verbose=0)
    del x
    assert watch() is None
