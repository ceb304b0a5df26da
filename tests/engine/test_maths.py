import numpy as np
import pytest
from scipy import special

from tepal import nn

X = np.concatenate([np.linspace(-20, 20, 4001), [-1e30, -200, -88, 88, 200, 1e30]]).astype("f")


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("sigmoid", special.expit),
        ("tanh", np.tanh),
        ("gelu", lambda x: x * special.ndtr(x)),
        ("silu", lambda x: x * special.expit(x)),
        ("elu", lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0))),
    ],
)
def test_activations_are_accurate_out_to_the_extremes(name, exact):
    np.testing.assert_allclose(
        nn.layers.Activation(name)(X[None])[0], exact(X.astype(float)), rtol=1e-6, atol=1e-6
    )


@pytest.mark.parametrize("scale", [0.01, 1, 1000])
def test_cross_entropy_is_not_clipped(scale):
    logits = np.random.default_rng(0).normal(size=(50, 300)) * scale
    network = nn.Sequential([nn.Input((300,)), nn.layers.Softmax()])
    network.compile(loss="sparse_categorical_crossentropy")
    exact = -special.log_softmax(logits, 1)[:, 0].mean()
    assert network.evaluate(logits, np.zeros(50), verbose=0) == pytest.approx(exact, rel=1e-6)


def test_batch_normalization_keeps_a_small_variance_beside_a_large_mean():
    x = (5000 + np.random.default_rng(0).normal(size=(37, 6, 6, 2))).astype("float32")
    layer = nn.layers.BatchNormalization(momentum=0)
    layer(x, training=True)
    np.testing.assert_allclose(layer.get_weights()[3], x.var((0, 1, 2), dtype=float), rtol=1e-3)


def test_the_caller_keeps_its_denormal_numbers():
    tiny = np.full((1, 1), 1e-40, "float32")
    assert nn.layers.Rescaling(2.0)(tiny)[0, 0] == 0
    assert (tiny * 2)[0, 0] > 0
