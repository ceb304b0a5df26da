import json
import sys
from dataclasses import replace
from typing import get_args

import numpy as np
import onnx
import pandas as pd
import pytest
from customers import customers, new_customers, onnx_inputs
from hypothesis import example, given, settings
from hypothesis import strategies as st
from onnxruntime import InferenceSession
from workflow.samples import ENSEMBLE, SINGLE, bars, blobs, changed

import tepal
from tepal.data.tables.spelling import value_key
from tepal.data.tables.steps import Step
from tepal.export.graph import Graph
from tepal.export.words import pattern
from tepal.workflow.calibration import Calibration
from tepal.workflow.recipes.recipe import FIXED_RECIPES, SIZED_RECIPES, Layer

IMAGE_RECIPES = [*SIZED_RECIPES, *FIXED_RECIPES]
TABLE_RECIPES = [name for name in IMAGE_RECIPES if name != "lenet5"]


@pytest.fixture
def exported(tmp_path):
    def export(model):
        model.export(tmp_path / "model.onnx")
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        return InferenceSession(tmp_path / "model.onnx")

    return export


@pytest.fixture(scope="module")
def model():
    recipe = changed(ENSEMBLE, scaling="robust", bins=4)
    return tepal.train(customers(), "outcome", recipe=recipe, missing=["-999", "tbd"], balance=True)


def assert_agrees(session, inputs, model, data):
    labels, probabilities = session.run(None, inputs)
    np.testing.assert_allclose(probabilities, model.predict_proba(data), rtol=0, atol=1e-5)
    assert list(labels) == list(map(str, model.predict(data)))


def test_every_step_has_a_rule_and_agrees(model, exported):
    used = {type(step) for step in model.pipeline.preprocessing.steps}
    assert used == set(get_args(Step.__value__))
    rows = new_customers()
    rows.loc[22, ["age", "plan", "member"]] = [-999, "TBD", "tbd"]
    rows.loc[23, "age"] = -1e30
    assert_agrees(exported(model), onnx_inputs(rows), model, rows)


def test_a_saved_model_and_its_export_tell_genotypes_apart(exported, tmp_path):
    colour_of = {"SS": "red", "Ss": "pink", "ss": "white", "Other": "blue"}
    table = {"gene": [*colour_of] * 40, "colour": [*colour_of.values()] * 40}
    tepal.train(table, "colour", recipe=SINGLE, epochs=60).save(tmp_path / "peas.tepal")
    model = tepal.load(tmp_path / "peas.tepal")
    assert [model.predict([{"gene": gene}])[0] for gene in colour_of] == [*colour_of.values()]
    genes = np.array([*colour_of, " Ss. ", "sS", "ß", "OTHER", ""], object)
    assert_agrees(exported(model), {"gene": genes}, model, {"gene": genes})


@pytest.mark.parametrize("recipe", TABLE_RECIPES)
def test_table_recipe_agrees(recipe, exported):
    model = tepal.train(customers(), "outcome", recipe=recipe, epochs=3)
    assert_agrees(exported(model), onnx_inputs(new_customers()), model, new_customers())


@pytest.mark.parametrize("recipe", IMAGE_RECIPES)
def test_image_recipe_agrees(recipe, exported):
    images, labels = bars(60, side=24)
    model = tepal.train((images, labels), recipe=recipe, epochs=2)
    assert_agrees(exported(model), {"pixels": images[..., None]}, model, images)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", TABLE_RECIPES)
@pytest.mark.parametrize("name", ["telco-churn", "german-credit"])
def test_real_table_agrees(name, recipe, shared_data, exported):
    path = shared_data / "tables" / f"{name}.csv"
    model = tepal.train(path, "label", recipe=recipe, epochs=10)
    session, table = exported(model), pd.read_csv(path, keep_default_na=False, dtype=str)
    inputs = {
        each.name: table[each.name].to_numpy()
        if each.type == "tensor(string)"
        else pd.to_numeric(table[each.name], errors="coerce").to_numpy(float)
        for each in session.get_inputs()
    }
    assert_agrees(session, inputs, model, path)


def test_large_unscaled_numbers_agree_and_their_risk_is_stated(exported):
    table = blobs(gap=0.1)
    table[["x0", "x1", "x2", "x3"]] += 3000.0
    model = tepal.train(table, recipe="mlp-small", epochs=30)
    model.pipeline = replace(model.pipeline, calibration=Calibration.identity(2))
    session, inputs = exported(model), {name: table[name].to_numpy() for name in model.features}
    assert_agrees(session, inputs, model, table)
    assert "unscaled" in session.get_modelmeta().custom_metadata_map["usage"]


def test_priorities_choose_the_label(model, exported):
    skewed = replace(model, pipeline=replace(model.pipeline, priorities=(1.0, 50.0, 1.0)))
    rows = new_customers()
    assert list(skewed.predict(rows)) != list(model.predict(rows))
    assert_agrees(exported(skewed), onnx_inputs(rows), skewed, rows)


def test_a_sure_sigmoid_agrees_when_cooled_and_columns_may_have_the_outputs_names(exported):
    layers = (*SINGLE.layers[:-1], Layer("Dense", {"units": 1, "activation": "sigmoid"}))
    table = blobs(gap=8).rename(columns={"x0": "prediction", "x1": "constant_0"})
    recipe = changed(ENSEMBLE, layers=layers, loss="binary_crossentropy")
    model = tepal.train(table, "label", recipe=recipe)
    model.pipeline = replace(model.pipeline, calibration=Calibration(3.0, (0.0, 0.2)))
    inputs = {name: table[name].to_numpy() for name in model.features}
    assert_agrees(exported(model), inputs, model, table)


def test_a_word_that_is_neither_yes_nor_no_agrees(model, exported):
    rows = new_customers()[:1].assign(member="perhaps")
    assert_agrees(exported(model), onnx_inputs(rows), model, rows)


def test_float32_is_refused_rather_than_rounded(model, exported):
    session, inputs = exported(model), onnx_inputs(new_customers()[:1])
    with pytest.raises(Exception, match=r"tensor\(double\)"):
        session.run(None, inputs | {"meter reading": np.float32([1.7e12])})


def test_the_file_holds_the_classes_and_the_steps_outside_it(model, tmp_path):
    for trained, step in (
        (model, "days since 1970"),
        (tepal.train(bars(), recipe=SINGLE), "bilinear"),
    ):
        stated = trained.export(tmp_path / "model.onnx")
        stored = InferenceSession(tmp_path / "model.onnx").get_modelmeta().custom_metadata_map
        assert json.loads(stored["classes"]) == trained.classes
        assert json.loads(stored["usage"]) == stated
        assert step in " ".join(stated)


WORDS = st.text("aAsSßéÉωΩ서07-,.+( \t\u00a0", max_size=5)
RESPELLINGS = [
    str,
    str.upper,
    str.title,
    " {}\n".format,
    "{}.".format,
    "{}.0".format,
    "{},00".format,
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(WORDS, st.lists(WORDS, max_size=20))
@example("-07", ["-7", "7", "-007.0", "-70", "-7.", "-7,", "-7.000"])
@example("0 .", ["0 ", "0 .."])
def test_a_pattern_matches_exactly_the_text_with_its_key(category, others):
    texts = [*(respell(category) for respell in RESPELLINGS), value_key(category), *others]
    graph = Graph(["text"])
    found = graph.RegexFullMatch(graph.input("text", object), pattern=pattern([category]))
    graph.output("found", found, bool)
    session = InferenceSession(graph.model().SerializeToString())
    (found,) = session.run(None, {"text": np.array(texts, object)})
    expected = {text: value_key(text) == value_key(category) for text in texts}
    assert dict(zip(texts, found.tolist(), strict=True)) == expected


def test_a_bad_destination_is_refused_and_nothing_is_lost(model, tmp_path):
    with pytest.raises(tepal.TepalError, match=r"must end in \.onnx, \.keras or \.h5"):
        model.export(tmp_path / "model.pt")
    model.save(tmp_path / "model.onnx")
    with pytest.raises(tepal.TepalError, match="it is an input"):
        model.export(tmp_path / "model.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert tepal.load(tmp_path / "model.onnx").classes == model.classes


def test_without_the_extra_the_install_command_is_named(model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "tepal.export.onnx_file", raising=False)
    with pytest.raises(tepal.TepalError, match=r'pip install "\.\[onnx\]"'):
        model.export(tmp_path / "other.onnx")
