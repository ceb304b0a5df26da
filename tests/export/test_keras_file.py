import json
import zipfile

import h5py
import keras
import numpy as np
import pytest
from customers import customers, new_customers
from scipy.special import softmax
from workflow.samples import ENSEMBLE, SINGLE, bars, blobs, changed

import tepal
from tepal import nn
from tepal.workflow.recipes.recipe import Layer

HIDDEN = SINGLE.layers[0]


def ending(*layers, **changes):
    return changed(ENSEMBLE, layers=(HIDDEN, *layers), **changes)


def note_of(path):
    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("tepal_export.json"))
    with h5py.File(path) as file:
        return json.loads(file.attrs["tepal_export"])


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_keras_gives_the_calibrated_answers_of_an_ensemble(suffix, tmp_path):
    model = tepal.train(customers(), "outcome", recipe=changed(ENSEMBLE, scaling="robust"))
    rows, path = new_customers(), tmp_path / f"model{suffix}"
    expected = model.predict_proba(rows)
    stated = model.export(path)
    for library in (keras, nn):
        answers = library.saving.load_model(path).predict_on_batch(model.encode(rows))
        np.testing.assert_allclose(answers, expected, atol=1e-5)
    assert note_of(path)["usage"] == stated
    assert note_of(path)["classes"] == model.classes
    assert "Do not give raw columns" in stated[0]
    np.testing.assert_array_equal(model.predict_proba(rows), expected)


@pytest.mark.parametrize(
    "recipe",
    [
        SINGLE,
        ending(Layer("Dense", {"units": 2}), Layer("Softmax", {})),
        ending(Layer("Dense", {"units": 1, "activation": "sigmoid"}), loss="binary_crossentropy"),
    ],
    ids=["one member", "softmax layer", "one sigmoid"],
)
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_each_usual_ending_takes_in_the_calibration(recipe, suffix, tmp_path):
    images, labels = bars()
    model = tepal.train((images, labels), recipe=recipe, epochs=1)
    stated = model.export(path := tmp_path / f"model{suffix}")
    answers = keras.saving.load_model(path).predict_on_batch(images[..., None])
    np.testing.assert_allclose(answers, model.predict_proba(images), atol=1e-5)
    assert "bilinear" in " ".join(stated)


def test_another_ending_states_a_formula_that_gives_the_answers(tmp_path):
    recipe = ending(Layer("Dense", {"units": 2, "activation": "sigmoid"}))
    model = tepal.train(blobs(share=0.2), recipe=recipe, balance=True)
    stated = " ".join(model.export(path := tmp_path / "model.keras"))
    assert "side by side" in stated
    assert "'priorities'" in stated
    members = nn.saving.load_model(path).predict(model.encode(blobs())).reshape(-1, 3, 2)
    calibration = note_of(path)["calibration"]
    logits = np.log(members.clip(1e-12)).mean(axis=1)
    answers = softmax(logits / calibration["temperature"] + calibration["offsets"], axis=1)
    np.testing.assert_allclose(answers, model.predict_proba(blobs()), atol=1e-5)
