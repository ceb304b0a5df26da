"""A network never answers from a state that it has left, or that is broken."""

import numpy as np
import pytest

from tepal import TepalError, nn
from tepal.nn import layers


def test_a_connected_layer_cannot_be_changed():
    inner = nn.Sequential([layers.Dense(3, "softmax")])
    nn.Sequential([nn.Input((4,)), inner])
    with pytest.raises(TepalError, match="its activation is fixed"):
        inner.layers[0].activation = "linear"
    with pytest.raises(TepalError, match="part of another network"):
        inner.add(layers.ReLU())


def test_statistics_that_overflow_are_an_error_though_the_loss_is_finite():
    x = np.random.default_rng(0).normal(size=(100, 4))
    x[3, 1] = 1e20
    network = nn.Sequential([layers.BatchNormalization(), layers.Dense(2, "softmax")])
    network.compile("adam", "sparse_categorical_crossentropy")
    with pytest.raises(TepalError, match="'moving_variance' is no longer finite"):
        network.fit(x, x[:, 0] > 0, verbose=0)


@pytest.mark.parametrize("threads", [0, 2.0, "2"])
def test_threads_must_be_a_count(threads):
    with pytest.raises(TepalError, match="threads must be a whole number"):
        nn.Sequential([layers.ReLU()]).predict([[1.0]], threads=threads)
