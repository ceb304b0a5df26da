"""Networks travel between Tepal and real Keras, and go on training in either."""

import subprocess
import sys

import keras
import numpy as np
import pytest
from parity import assert_close

from tepal import TepalError, nn

SPARSE = "sparse_categorical_crossentropy"
SUFFIXES = pytest.mark.parametrize("suffix", [".h5", ".keras"])
pytestmark = pytest.mark.filterwarnings("error:.*(without|Skipping)")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def every_layer(k):
    on, start = k.layers, k.Input((8, 7, 2))
    x = start
    for layer in [
        on.RandomFlip("horizontal"),
        on.RandomRotation(0.1, fill_mode="nearest"),
        on.RandomTranslation(0.1, (0, 0.2)),
        on.RandomZoom(0.2),
        on.Rescaling(0.5, offset=-1),
        on.Conv2D(3, (3, 2), (1, 2), "same", use_bias=False, kernel_initializer="he_normal"),
        on.BatchNormalization(scale=False),
        on.ReLU(max_value=6),
    ]:
        x = layer(x)
    pooled = on.Flatten()(on.MaxPooling2D()(x) + on.AveragePooling2D(2)(x))
    x = on.concatenate([on.GlobalAveragePooling2D()(x), on.GlobalMaxPooling2D()(x), pooled])
    for layer in [
        on.Reshape((-1, 3)),
        on.Dense(2, "gelu", kernel_regularizer=k.regularizers.L1L2(0.1, 0.2), trainable=False),
        on.Flatten(),
        on.LeakyReLU(0.1),
        on.ELU(0.5),
        on.Dropout(0.2),
        on.Activation("leaky_relu"),
        on.Dense(3),
        on.Softmax(),
    ]:
        x = layer(x)
    return k.Model(start, x)


def nested_and_shared(k):
    """Each layer has weights of one shape, so a wrong order shows only in the predictions."""

    def dense():
        return k.layers.Dense(4, "tanh")

    def functional(last):
        return k.Model(start := k.Input((4,)), last(dense()(start)))

    stack = k.Sequential([k.Input((4,)), dense(), k.layers.BatchNormalization(), dense()])
    frozen = k.Sequential([k.Input((4,)), k.layers.BatchNormalization(), dense()])
    frozen.trainable = False
    inner, shared, start = functional(dense()), dense(), k.Input((4,))
    deep = dense()(dense()(shared(inner(inner(start)))))
    joined = k.layers.add([dense()(shared(frozen(start))), deep, stack(stack(dense()(start)))])
    return k.Model(start, functional(k.layers.Dense(3, "softmax"))(joined))


def small(k):
    on = k.layers
    return k.Sequential([k.Input((4,)), on.Dense(4, "tanh"), on.Dense(3, "softmax")])


def samples(network, count=8):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, *network.input_shape[1:])).astype("float32")
    return x, rng.integers(3, size=count)


def disturbed(network):
    rng = np.random.default_rng(1)
    network.set_weights([w + rng.uniform(0, 0.3, w.shape) for w in network.get_weights()])
    return network


def assert_same_network(ours, theirs):
    x, _ = samples(ours)
    assert_close(ours.predict(x), np.asarray(theirs.predict_on_batch(x)))
    assert len(ours.trainable_weights) == len(theirs.trainable_weights)
    for our_weight, their_weight in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        np.testing.assert_array_equal(our_weight, their_weight)


@pytest.mark.parametrize(
    ("build", "suffix"),
    [
        (every_layer, ".h5"),
        slow(every_layer, ".keras"),
        slow(nested_and_shared, ".h5"),
        (nested_and_shared, ".keras"),
    ],
)
def test_keras_opens_what_tepal_writes(build, suffix, tmp_path):
    ours = disturbed(build(nn))
    ours.save(path := tmp_path / f"modèle{suffix}")
    assert_same_network(ours, keras.saving.load_model(path))
    again = nn.saving.load_model(path)
    assert again.get_config() == ours.get_config()


@pytest.mark.parametrize("build", [slow(every_layer), nested_and_shared])
def test_tepal_opens_what_keras_writes(build, tmp_path):
    theirs = disturbed(build(keras))
    for name in ("m.h5", "m.keras"):
        theirs.save(tmp_path / name)
        assert_same_network(nn.models.load_model(tmp_path / name), theirs)


@pytest.mark.parametrize("name", ["m.weights.h5", "m.h5"])
def test_keras_takes_weights_alone(name, tmp_path):
    ours, theirs = disturbed(small(nn)), small(keras)
    ours.save_weights(tmp_path / name)
    theirs.load_weights(tmp_path / name)
    assert_same_network(ours, theirs)


@pytest.mark.parametrize("name", ["m.weights.h5", "m.h5", "m.keras"])
def test_tepal_takes_weights_from_any_file(name, tmp_path):
    ours, theirs = small(nn), disturbed(small(keras))
    (theirs.save_weights if "weights" in name else theirs.save)(tmp_path / name)
    ours.load_weights(tmp_path / name)
    assert_same_network(ours, theirs)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda o: o.AdamW(o.schedules.CosineDecay(0.05, 10), clipnorm=0.5),
        slow(lambda o: o.SGD(o.schedules.InverseTimeDecay(0.1, 2, 0.5), momentum=0.9)),
        slow(lambda o: o.RMSprop(0.05, momentum=0.5)),
        slow(lambda o: o.Nadam(0.05, use_ema=True, ema_momentum=0.5)),
    ],
)
def test_training_goes_on_in_either_library(optimizer, tmp_path):
    ours = small(nn)
    x, y = samples(ours)
    ours.compile(optimizer(nn.optimizers), SPARSE, metrics=["accuracy"])
    ours.fit(x, y, epochs=3, verbose=0)
    theirs = ours.to_keras()
    expected = theirs.fit(x, y, epochs=2, verbose=0).history
    for name, values in ours.fit(x, y, epochs=2, verbose=0).history.items():
        assert_close(values, expected[name], name)

    for name in ("m.h5", "m.keras"):
        theirs.save(tmp_path / name)
    theirs = keras.saving.load_model(tmp_path / "m.keras")  # on JAX, use_ema breaks a second fit
    theirs.fit(x, y, epochs=2, verbose=0)
    for name in ("m.h5", "m.keras"):
        back = nn.saving.load_model(tmp_path / name)
        assert list(back.fit(x, y, epochs=2, verbose=0).history) == ["loss", "accuracy"]
        assert_close(back.get_weights()[0], theirs.get_weights()[0], name)


@pytest.mark.slow
def test_keras_trains_on_from_an_h5_file(tmp_path):
    ours = small(nn)
    x, y = samples(ours)
    ours.compile(nn.optimizers.SGD(0.5), SPARSE)
    ours.fit(x, y, verbose=0)
    ours.save(tmp_path / "m.h5")
    theirs = keras.saving.load_model(tmp_path / "m.h5")
    losses = [n.fit(x, y, epochs=3, verbose=0).history["loss"] for n in (ours, theirs)]
    assert_close(*losses)


@SUFFIXES
def test_training_after_a_load_has_the_bits_of_an_unbroken_run(suffix, tmp_path):
    network = nn.Sequential([small(nn), nn.layers.Dropout(0.3), nn.layers.Dense(3, "softmax")])
    x, y = samples(network, 50)
    network.compile("adam", SPARSE, metrics=[nn.metrics.SparseCategoricalAccuracy("right")])
    network.fit(x, y, 8, epochs=2, verbose=0)
    network.save(tmp_path / f"m{suffix}")
    loaded = nn.saving.load_model(tmp_path / f"m{suffix}")
    histories = [n.fit(x, y, 8, epochs=2, verbose=0).history for n in (network, loaded)]
    assert histories[0] == histories[1]
    np.testing.assert_array_equal(loaded.predict(x), network.predict(x))


def test_live_models_convert_both_ways():
    ours = disturbed(small(nn))
    ours.compile(nn.optimizers.SGD(0.25), nn.losses.SparseCategoricalCrossentropy())
    theirs = ours.to_keras()
    assert_same_network(ours, theirs)
    assert float(theirs.optimizer.learning_rate) == 0.25
    back = nn.from_keras(theirs)
    assert_same_network(back, theirs)
    assert back.optimizer.learning_rate == 0.25
    with pytest.raises(TepalError, match="expects a Keras model, but received a Sequential"):
        nn.from_keras(ours)


def test_json_travels_both_ways():
    theirs = keras.models.model_from_json(nested_and_shared(nn).to_json())
    assert nn.models.model_from_json(theirs.to_json()).count_params() == theirs.count_params()


@SUFFIXES
def test_a_layer_in_two_networks_stays_one_layer(suffix, tmp_path):
    shared = nn.layers.Dense(4, "tanh")
    inner = nn.Sequential([nn.Input((4,)), shared])
    ours = disturbed(nn.Sequential([inner, shared, shared, nn.layers.Dense(3)]))
    ours.save(path := tmp_path / f"m{suffix}")
    loaded = nn.saving.load_model(path)
    assert loaded.count_params() == 20 + 15
    assert_same_network(loaded, ours)
    if suffix == ".keras":  # Keras ties no layers together in an .h5 file
        assert_same_network(ours, keras.saving.load_model(path))


@SUFFIXES
def test_a_custom_metric_comes_back_by_name_and_does_not_stop_keras(suffix, tmp_path):
    def confidence(y_true, y_pred):
        return y_pred.max(1)

    network, path = small(nn), tmp_path / f"m{suffix}"
    network.compile("adam", SPARSE, metrics=[confidence, "acc"])
    network.save(path)
    loaded = nn.saving.load_model(path, custom_objects={"confidence": confidence})
    assert loaded.metrics_names == ["loss", "confidence", "acc"]
    with pytest.warns(UserWarning, match="without the metric 'confidence'"):
        assert nn.saving.load_model(path).metrics_names == ["loss", "acc"]
    assert keras.saving.load_model(path).compiled


def test_a_schedule_of_ones_own_is_saved_as_its_current_rate(tmp_path):
    class Halving(nn.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return 0.5**step

    network = small(nn)
    network.compile(nn.optimizers.Adam(Halving()), SPARSE)
    network.fit(*samples(network), epochs=2, verbose=0)
    with pytest.warns(UserWarning, match="without the schedule Halving"):
        network.save(tmp_path / "m.keras")
    assert float(keras.saving.load_model(tmp_path / "m.keras").optimizer.learning_rate) == 0.25


@pytest.mark.parametrize(
    ("settings", "lacking", "compiled"),
    [
        ({"loss": "mse"}, "Unknown loss 'mse'", False),
        ({"optimizer": "adadelta"}, "Unknown optimizer 'Adadelta'", False),
        ({"metrics": ["AUC", "accuracy"]}, "the metric 'AUC'", True),
    ],
)
def test_a_compile_setting_that_tepal_lacks_leaves_a_network_that_predicts(
    settings, lacking, compiled
):
    theirs = small(keras)
    theirs.compile(**{"optimizer": "adam", "loss": SPARSE} | settings)
    with pytest.warns(UserWarning, match=lacking):
        ours = nn.from_keras(theirs)
    assert ours.compiled == compiled
    assert_same_network(ours, theirs)


def test_a_constraint_is_left_out_with_a_warning():
    layer = keras.layers.Dense(3, kernel_constraint="max_norm", name="held")
    theirs = keras.Sequential([keras.Input((4,)), layer])
    with pytest.warns(UserWarning, match="without kernel_constraint of layer 'held'"):
        assert_same_network(nn.from_keras(theirs), theirs)


def test_files_need_no_keras(tmp_path):
    script = (
        "import sys; sys.modules['keras'] = None; from tepal import nn\n"
        "assert 'h5py' not in sys.modules\n"
        "network = nn.Sequential([nn.Input((4,)), nn.layers.Dense(3)])\n"
        "for name in ('m.h5', 'm.keras'):\n"
        "    network.save(name); print(nn.models.load_model(name).count_params())\n"
        "network.to_keras()"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.split() == ["15", "15"]
    assert "pip install keras" in run.stderr
