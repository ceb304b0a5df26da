import numpy as np
import pytest

from tepal import nn
from tepal.nn import layers


@pytest.mark.parametrize("rate", [0.05, 0.3, 0.9])
def test_values_are_dropped_independently_at_the_rate_and_the_rest_scaled(rate):
    with nn.utils.seeded(0):
        y = layers.Dropout(rate)(np.ones((1000, 200)), training=True)
    dropped = y == 0
    np.testing.assert_allclose(y[~dropped], 1 / (1 - rate), rtol=1e-6)
    assert dropped.mean() == pytest.approx(rate, abs=0.004)
    for axis, count in enumerate(y.shape):
        binomial = np.sqrt(rate * (1 - rate) / count)
        assert dropped.mean(axis).std() == pytest.approx(binomial, rel=0.15)


def test_each_call_draws_a_new_mask_even_with_a_seed():
    layer, ones = layers.Dropout(0.5, seed=1), np.ones((2, 100))
    assert (layer(ones, training=True) != layer(ones, training=True)).any()


def test_the_gradient_passes_through_the_same_mask_which_is_new_at_each_step():
    masks = []

    def mask(_, logits):
        masks.append(logits != 0)
        return 0

    first = layers.Dense(40, kernel_initializer="zeros", bias_initializer="ones")
    network = nn.Sequential([nn.Input((1,)), first, layers.Dropout(0.25, seed=0)])
    loss = nn.losses.BinaryCrossentropy(from_logits=True)
    network.compile(nn.optimizers.SGD(1.0), loss, metrics=[mask])
    x, y = np.zeros((21, 1)), np.zeros((21, 40))

    network.train_on_batch(x, y)
    slope = 1 / (1 + np.exp(-1 / 0.75)) / y.size
    np.testing.assert_allclose(1 - first.bias.numpy(), masks[0].sum(0) * slope / 0.75, atol=1e-6)

    network.train_on_batch(x, y)
    assert (masks[0] == masks[1]).mean() == pytest.approx(0.75**2 + 0.25**2, abs=0.06)
