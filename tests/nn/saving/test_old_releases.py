"""Files that older releases of Keras wrote predict, and go on training, as they did there."""

import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.special import expit, softmax

from tepal import TepalError, nn

FILES = Path(__file__).with_name("old_releases") / "files.zip"


def extracted(name, folder):
    with zipfile.ZipFile(FILES) as archive:
        return Path(archive.extract(name, folder))


def opened(name, folder, **options):
    with np.load(extracted(f"{name}.npz", folder)) as recorded:
        expected = dict(recorded)
    network = nn.saving.load_model(extracted(name, folder), **options)
    np.testing.assert_allclose(network.predict(expected["x"]), expected["before"], atol=1e-5)
    return network, expected


@pytest.mark.parametrize(
    "name",
    [
        "tensorflow-1.14-plain.h5",
        "tensorflow-2.3-convolved.h5",
        "tensorflow-2.12-plain.h5",
        "tensorflow-2.15-frozen.h5",
    ],
)
def test_the_next_step_is_the_one_that_keras_2_took(name, tmp_path):
    network, expected = opened(name, tmp_path)
    network.train_on_batch(expected["x"], expected["y"])
    np.testing.assert_allclose(network.predict(expected["x"]), expected["after"], atol=1e-5)
    assert network.metrics_names == ["loss", "accuracy"]


@pytest.mark.parametrize(
    "name",
    [
        "keras-2.2.4-theano-convolved.h5",
        "tensorflow-2.8-deferred.h5",
        "tensorflow-2.13-nested.keras",
    ],
)
def test_predictions_and_the_count_of_steps_survive(name, tmp_path):
    network, _ = opened(name, tmp_path)
    assert network.optimizer.iterations == 3


def test_dropout_from_an_early_keras_3_still_drops(tmp_path):
    network, expected = opened("keras-3.0.5-augmented.keras", tmp_path)
    even = np.ones_like(expected["x"])  # which flips leave alone
    assert not np.allclose(network(even, training=True), network(even))


def test_optimizer_state_in_an_unknown_order_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="without the optimizer's state"):
        network, _ = opened("keras-2.0.0-nested.h5", tmp_path)
    assert network.optimizer.iterations == 0


def test_a_byte_that_crashes_the_hdf5_library_is_only_an_error(tmp_path):
    path = extracted("keras-2.0.0-nested.h5", tmp_path)
    content = bytearray(path.read_bytes())
    content[content.index(b"keras_version") + 17] = 255  # the kind of a variable-length type
    path.write_bytes(content)
    with pytest.raises(TepalError, match="It is damaged"):
        nn.saving.load_model(path)


@pytest.mark.parametrize(
    ("release", "hidden", "steps"),
    [("2.1.1", expit, 7500), ("2.8.0", lambda x: np.maximum(x, 0), 500)],
)
def test_published_tutorial_models_open(shared_data, release, hidden, steps):
    path = shared_data / "keras-h5" / f"iris_keras{release}.h5"
    network = nn.models.load_model(path)
    x = values = np.random.default_rng(0).uniform(0, 6, (20, network.input_shape[1]))
    with h5py.File(path) as file:
        for name in sorted(name for name in file["model_weights"] if name.startswith("dense")):
            layer = file["model_weights"][name][name]
            logits = values @ layer["kernel:0"][()] + layer["bias:0"][()]
            values = hidden(logits)
    np.testing.assert_allclose(network.predict(x), softmax(logits, 1), atol=1e-5)
    assert network.optimizer.iterations == steps
    assert network.metrics_names == ["loss", "accuracy"]
