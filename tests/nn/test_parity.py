"""Every layer, loss and optimiser against real Keras, a line for each."""

from unittest.mock import Mock

import numpy as np
import pytest
from parity import assert_parity, assert_same_steps

from tepal import nn
from tepal.engine.ops import matrices
from tepal.engine.ops.linear import toom_cook, winograd
from tepal.engine.ops.linear.backward import Backward

TABLE, IMAGE = (7,), (9, 8, 3)


def cases(argument, **named):
    return pytest.mark.parametrize(argument, named.values(), ids=named)


def around(shape, middle, units=3, last="softmax"):
    """The layer under test, between two that learn, so that gradients pass through it."""

    def build(k):
        start = k.Input(shape)
        x = k.layers.Dense(shape[-1])(start)
        x = k.layers.Flatten()(middle(k.layers, k)(x))
        return k.Model(start, k.layers.Dense(units, activation=last)(x))

    return build


def twice(layer):
    return lambda x: layer(layer(x))


# fmt: off
@cases(
    "shape, layer",
    dense=(TABLE, lambda L, k: L.Dense(5)),
    dense_wide=((400,), lambda L, k: L.Dense(128, use_bias=False)),
    dense_on_image=(IMAGE, lambda L, k: L.Dense(4)),
    dense_shared=(TABLE, lambda L, k: twice(L.Dense(7))),
    dense_frozen=(TABLE, lambda L, k: L.Dense(5, trainable=False)),
    dense_l1_l2=(TABLE, lambda L, k: L.Dense(5, kernel_regularizer=k.regularizers.L1L2(0.02, 0.1), bias_regularizer="l2")),
    conv=(IMAGE, lambda L, k: L.Conv2D(5, 3)),
    conv_same_even=(IMAGE, lambda L, k: L.Conv2D(16, (2, 4), padding="same", use_bias=False)),
    conv_strided=(IMAGE, lambda L, k: L.Conv2D(3, (3, 2), strides=(2, 3))),
    conv_strided_same=(IMAGE, lambda L, k: L.Conv2D(9, 3, strides=2, padding="same")),
    conv_skipping=(IMAGE, lambda L, k: L.Conv2D(2, 1, strides=2)),
    conv_whole_image=(IMAGE, lambda L, k: L.Conv2D(4, (9, 8))),
    conv_deep=((4, 4, 50), lambda L, k: L.Conv2D(20, 3, kernel_regularizer="l1")),
    max_pool=(IMAGE, lambda L, k: L.MaxPooling2D()),
    max_pool_overlapping=(IMAGE, lambda L, k: L.MaxPooling2D(3, (2, 1), "same")),
    max_pool_ties=(IMAGE, lambda L, k: k.Sequential([L.Rescaling(0.0), L.Dense(2), L.MaxPooling2D()])),
    max_pool_after_relu=(IMAGE, lambda L, k: k.Sequential([L.ReLU(), L.MaxPooling2D((3, 2))])),
    average_pool=(IMAGE, lambda L, k: L.AveragePooling2D(2)),
    average_pool_same=(IMAGE, lambda L, k: L.AveragePooling2D((4, 3), 2, "same")),
    global_average_pool=(IMAGE, lambda L, k: L.GlobalAveragePooling2D()),
    global_max_pool=(IMAGE, lambda L, k: L.GlobalMaxPooling2D(keepdims=True)),
    batch_norm_table=(TABLE, lambda L, k: L.BatchNormalization()),
    batch_norm_image=(IMAGE, lambda L, k: L.BatchNormalization(momentum=0.6, epsilon=0.1, gamma_regularizer="l2")),
    batch_norm_bare=(IMAGE, lambda L, k: L.BatchNormalization(center=False, scale=False)),
    batch_norm_frozen=(IMAGE, lambda L, k: L.BatchNormalization(trainable=False)),
    reshape=(IMAGE, lambda L, k: k.Sequential([L.Reshape((-1, 6, 4)), L.Conv2D(2, 2)])),
    rescaling=(IMAGE, lambda L, k: L.Rescaling([0.5, 1.0, -2.0], 0.25)),
    relu_capped=(TABLE, lambda L, k: L.ReLU(max_value=0.7)),
    relu_leaking=(TABLE, lambda L, k: L.ReLU(negative_slope=0.1)),
    leaky_relu_layer=(TABLE, lambda L, k: L.LeakyReLU()),
    elu_layer=(TABLE, lambda L, k: L.ELU(0.5)),
    softmax_layer=(IMAGE, lambda L, k: L.Softmax()),
    add=(IMAGE, lambda L, k: lambda x: L.Add()([x, L.Conv2D(3, 3, padding="same")(x), x])),
    concatenate=(TABLE, lambda L, k: lambda x: L.Concatenate()([L.Dense(2)(x), x, L.Dense(4)(x)])),
    concatenate_rows=(IMAGE, lambda L, k: lambda x: L.concatenate([x, L.MaxPooling2D((2, 1))(x)], axis=1)),
)
def test_layer_matches_keras(shape, layer):
    assert_parity(around(shape, layer))


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "elu", "selu", "gelu", "silu", "tanh", "sigmoid", "softmax"])
def test_activation_matches_keras(name):
    assert_parity(around(TABLE, lambda L, k: k.Sequential([L.Rescaling(3.0), L.Activation(name), L.Rescaling(0.3)])))


@cases(
    "units, last, loss",
    categorical=(5, "softmax", lambda k: k.losses.CategoricalCrossentropy()),
    categorical_smoothed=(5, "softmax", lambda k: k.losses.CategoricalCrossentropy(label_smoothing=0.2)),
    categorical_logits=(20, None, lambda k: k.losses.CategoricalCrossentropy(from_logits=True)),
    categorical_of_sigmoids=(4, "sigmoid", lambda k: k.losses.CategoricalCrossentropy()),
    sparse_smoothed=(4, None, lambda k: k.losses.SparseCategoricalCrossentropy(from_logits=True, label_smoothing=0.1)),
    binary=(1, "sigmoid", lambda k: k.losses.BinaryCrossentropy()),
    binary_several=(3, None, lambda k: k.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.1)),
    binary_of_softmax=(2, "softmax", lambda k: k.losses.BinaryCrossentropy()),
)
def test_weighted_loss_matches_keras(units, last, loss):
    assert_parity(around(TABLE, lambda L, k: L.Activation("tanh"), units, last), loss, weighted=True)


@cases(
    "optimizer",
    sgd=lambda k: k.optimizers.SGD(0.1),
    sgd_momentum=lambda k: k.optimizers.SGD(0.1, 0.9, weight_decay=0.1),
    sgd_nesterov=lambda k: k.optimizers.SGD(0.1, 0.9, nesterov=True),
    rmsprop=lambda k: k.optimizers.RMSprop(0.01),
    rmsprop_momentum=lambda k: k.optimizers.RMSprop(0.01, 0.8, 0.5, weight_decay=0.1),
    adam=lambda k: k.optimizers.Adam(0.01),
    adamw=lambda k: k.optimizers.AdamW(0.01, 0.2, beta_2=0.95),
    nadam=lambda k: k.optimizers.Nadam(0.01),
    clip_value=lambda k: k.optimizers.SGD(0.1, clipvalue=0.1),
    clip_norm=lambda k: k.optimizers.SGD(0.1, clipnorm=0.5),
    clip_global_norm=lambda k: k.optimizers.SGD(0.1, global_clipnorm=0.5),
    averaged=lambda k: k.optimizers.Adam(0.01, use_ema=True, ema_momentum=0.8),
    exponential=lambda k: k.optimizers.SGD(k.optimizers.schedules.ExponentialDecay(0.5, 7, 0.5)),
    staircase=lambda k: k.optimizers.SGD(k.optimizers.schedules.ExponentialDecay(0.5, 7, 0.5, True)),
    cosine=lambda k: k.optimizers.AdamW(k.optimizers.schedules.CosineDecay(0.05, 15, 0.1), 0.5),
    warm_up=lambda k: k.optimizers.SGD(k.optimizers.schedules.CosineDecay(0.01, 10, warmup_target=0.5, warmup_steps=5)),
)
def test_twenty_optimizer_steps_match_keras(optimizer):
    assert_same_steps(optimizer)
# fmt: on


@pytest.mark.parametrize(("width", "window"), [(4, 3), (13, 3), (11, 5), (9, (2, 4)), (8, (1, 7))])
def test_convolution_gradients_at_points_match_keras(width, window, monkeypatch):
    monkeypatch.setattr(toom_cook, "WORTHWHILE", np.inf)
    spy = Mock(wraps=toom_cook._transforms)
    monkeypatch.setattr(toom_cook, "_transforms", spy)
    assert_parity(around((7, width, 3), lambda L, k: L.Conv2D(19, window)))
    assert spy.called


@pytest.fixture
def in_patches(monkeypatch):
    monkeypatch.setattr(winograd, "WORTHWHILE", np.inf)
    monkeypatch.setattr(winograd, "transform", spy := Mock(wraps=winograd.transform))
    yield
    assert spy.called


@pytest.mark.parametrize(("image", "samples"), [((4, 4, 1), 11), ((9, 14, 5), 11), ((7, 5, 18), 1)])
def test_convolution_in_patches_matches_keras(image, samples, in_patches):
    assert_parity(around(image, lambda L, k: L.Conv2D(19, 3)), samples=samples)


def test_convolution_in_patches_keeps_exact_zeros_and_ties_for_any_batch(in_patches):
    network = nn.Sequential([nn.Input((12, 12, 3)), nn.layers.Conv2D(19, 3)])
    x = np.random.default_rng(0).normal(size=(9, 12, 12, 3)).astype("float32")
    x[:, 1:6, 1:6], x[:, 5:, 6:] = 0, 0.3
    y = network.predict(x)
    assert not y[:, 1:4, 1:4].any()
    assert (y[:, 5:, 6:] == y[0, 5, 6]).all()
    np.testing.assert_array_equal(network.predict(x[4:5])[0], y[4])


@pytest.mark.parametrize("lanes", ["by_sample", "by_filter", "by_tap"])
@cases(
    "shape, layer",
    dense=((70,), lambda L: L.Dense(75)),
    dense_on_image=((5, 4, 9), lambda L: L.Dense(6)),
    conv=((9, 8, 3), lambda L: L.Conv2D(70, 3, padding="same")),
    conv_strided=((9, 8, 17), lambda L: L.Conv2D(5, (2, 3), strides=(3, 2))),
    conv_whole_width=((9, 3, 1), lambda L: L.Conv2D(4, 3)),
    conv_whole_image=((3, 3, 5), lambda L: L.Conv2D(4, 3)),
)
def test_every_way_to_a_gradient_matches_keras_with_zeros_skipped(lanes, shape, layer, monkeypatch):
    def forced(self):
        choices = [self._kernel_ways(), *[self._input_ways()] * self.layer.x.learns]
        return [max(ways, key=lambda way: way.emit.__name__.endswith(lanes)) for ways in choices]

    monkeypatch.setattr(Backward, "ways", forced)
    monkeypatch.setattr(toom_cook, "WORTHWHILE", 0)
    monkeypatch.setattr(matrices, "_sparse_cost", lambda height, *_: 1 / height)
    monkeypatch.setattr(matrices, "multiply_cost", matrices.multiply_cost.__wrapped__)
    spy = Mock(wraps=matrices.sparse_product)
    monkeypatch.setattr(matrices, "sparse_product", spy)
    between_relus = around(shape, lambda L, k: k.Sequential([L.ReLU(), layer(L), L.ReLU()]))
    assert_parity(between_relus, samples=37)
    assert spy.called


def mlp(*hidden):
    return lambda k: k.Sequential(
        [
            k.Input((4,)),
            *(k.layers.Dense(units, activation="relu") for units in hidden),
            k.layers.Dense(3, activation="softmax"),
        ]
    )


def lenet5(k):
    return k.Sequential(
        [
            k.Input((28, 28, 1)),
            k.layers.Rescaling(1 / 255),
            k.layers.Conv2D(6, 5, activation="relu"),
            k.layers.MaxPooling2D(2),
            k.layers.BatchNormalization(),
            k.layers.Conv2D(16, 5, activation="relu"),
            k.layers.MaxPooling2D(2),
            k.layers.Flatten(),
            k.layers.Dense(120, activation="relu"),
            k.layers.Dense(84, activation="relu"),
            k.layers.Dense(10, activation="softmax"),
        ]
    )


@cases("build, samples", mlp_dropout=(mlp(16, 16), 8), mlp_small=(mlp(16), 10))
def test_reference_table_network_matches_keras(build, samples):
    assert_parity(build, samples=samples)


def test_lenet5_matches_keras_on_bytes():
    assert_parity(
        lenet5, x=np.random.default_rng(1).integers(256, size=(64, 28, 28, 1), dtype="uint8")
    )


def test_lenet5_matches_keras_on_one_image():
    assert_parity(
        lenet5, x=np.random.default_rng(2).integers(256, size=(1, 28, 28, 1), dtype="uint8")
    )


def random_graph(seed):
    def build(k):
        rng, L = np.random.default_rng(seed), k.layers

        def size(most):
            return int(rng.integers(1, most + 1))

        def window(x):
            return {"strides": (size(2), size(2)), "padding": str(rng.choice(["valid", "same"]))}, (
                size(min(4, x.shape[1])),
                size(min(4, x.shape[2])),
            )

        def step(x):
            activation = str(rng.choice(["relu", "tanh", "silu", "linear"]))
            match int(rng.integers(6 if len(x.shape) == 4 else 4)):
                case 0:
                    return L.BatchNormalization(epsilon=0.1)(x)
                case 1:
                    return L.Add()([x, L.Dense(x.shape[-1], activation=activation)(x)])
                case 2:
                    return L.Concatenate()([L.Dense(size(20), activation=activation)(x), x])
                case 3 if len(x.shape) == 2:
                    return L.Dense(size(70), activation=activation)(x)
                case 5:
                    placing, extent = window(x)
                    return [L.MaxPooling2D, L.AveragePooling2D][size(2) - 1](extent, **placing)(x)
            placing, extent = window(x)
            return L.Conv2D(size(35), extent, activation=activation, **placing)(x)

        x = start = k.Input((size(14), size(14), size(4)))
        for _ in range(size(4)):
            x = step(x)
        x = L.Flatten()(x)
        for _ in range(size(3) - 1):
            x = step(x)
        return k.Model(start, L.Dense(size(20) + 1)(x))

    return build


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))]
)
def test_random_graph_matches_keras(seed):
    samples = [1, 2, 7, 16, 17, 33, 70, 209][seed % 8]
    loss = lambda k: k.losses.SparseCategoricalCrossentropy(from_logits=True)  # noqa: E731
    assert_parity(random_graph(seed), loss, samples, seed=seed)
