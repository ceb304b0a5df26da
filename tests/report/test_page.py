import base64
import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from report.pages import MARKUP, NAMES, Page, awkward, clusters
from workflow.samples import ENSEMBLE, SINGLE, bars, blobs, weights

import tepal
from tepal import nn

EVERYWHERE = {"classes", "shares", "accuracy", "loss", "learning_rate", "confusion", "calibration"}


@pytest.fixture(scope="module")
def model():
    return tepal.train(blobs(gap=2), recipe=ENSEMBLE, seed=7)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def test_a_report_has_every_part_and_needs_nothing_outside_itself(model, path):
    model.report(path)
    page = Page.at(path)
    assert {*EVERYWHERE, "features", "importance", "mistakes", "mislabels"} <= set(page.ids)
    assert len(set(page.ids)) == len(page.ids)
    assert {link[1:] for link in page.values("href") if link != "data:,"} <= set(page.ids)
    assert not page.values("src")
    assert "script" not in dict(page.tags)
    low, high = model.score.accuracy_interval
    assert f"How good {model.score.accuracy:.1%}" in page.text
    assert f"How sure {low:.1%} to {high:.1%}" in page.text


def test_the_network_is_listed_layer_by_layer_with_its_branches(path):
    start = nn.Input((4,), name="input")
    merged = nn.layers.Add(name="sum")([start, nn.layers.Dense(4, name="side")(start)])
    network = nn.Model(start, nn.layers.Dense(2, activation="softmax", name="out")(merged))
    network.compile("adam", "sparse_categorical_crossentropy")
    tepal.train(clusters(["a", "b"], 60), recipe=network, epochs=1, report=path)
    assert "side 4 input 20 sum 4 input, side out 2 sum 10 In all 30" in Page.at(path).text


def test_the_recipe_and_seed_on_the_page_give_the_same_model(model, path, tmp_path):
    model.report(path)
    page = Page.at(path)
    (tmp_path / "recipe.toml").write_text(
        next(text for text in page.texts if "[[layers]]" in text or "layers = [" in text)
    )
    assert "--recipe recipe.toml --seed 7" in page.text
    again = tepal.train(blobs(gap=2), recipe=tmp_path / "recipe.toml", seed=7)
    assert weights(again) == weights(model)


def test_names_stay_text(path):
    model = tepal.train(awkward(), f"{MARKUP}target", recipe=SINGLE, report=path)
    for page in (Page.at(path), Page(model._repr_html_())):
        assert "x" not in page.ids
        assert f"{MARKUP}target" in page.text
    assert set(NAMES) <= set(Page.at(path).texts)


def test_the_pictures_of_mistakes_are_the_images_named(path):
    images, labels = bars()
    test, wrong = bars(20, seed=1)
    wrong[4] = "upright"
    tepal.train((images, labels), test=(test, wrong), recipe=SINGLE, report=path)
    html = path.read_text("utf-8")
    page = Page(html[html.index('id="mislabels"') :])
    first = base64.b64decode(page.values("src")[0].partition(",")[2])
    np.testing.assert_array_equal(Image.open(io.BytesIO(first)), test[4])
    assert "labelled upright taken for flat image 5" in page.text


def test_a_listed_mistake_shows_its_own_values(model, path):
    new = blobs(40, gap=8, seed=1)
    new.loc[9, ["x0", "label"]] = 12.345, "no"
    model.evaluate(new, report=path)
    assert "row 10 no yes 0.0% 12.345" in Page.at(path).text


def test_rows_that_the_model_learned_from_give_no_importance(model, path):
    model.evaluate(blobs(gap=2), report=path)
    page = Page.at(path)
    assert "importance" not in page.ids
    assert "they cannot test it" in page.text


def test_a_model_file_or_pickle_holds_no_rows_and_still_gives_a_report(model, path, tmp_path):
    model.save(tmp_path / "model.tepal")
    for copy in (tepal.load(tmp_path / "model.tepal"), pickle.loads(pickle.dumps(model))):
        assert copy.evidence is None
        copy.report(path)
        assert set(Page.at(path).ids) >= EVERYWHERE
        with pytest.raises(tepal.TepalError, match="pass them as `data`"):
            copy.plot("features")


def test_inspect_reports_on_odd_columns(path):
    frame = blobs(60, share=0.1).assign(
        day=pd.date_range("2020-01-01", periods=60)[np.arange(60) * 7 % 50],
        huge=np.sin(np.arange(60)) * 1e30,
        tiny=np.sin(np.arange(60)) * 1e-30,
        close=1e9 + np.sin(np.arange(60)) / 1000,
        spike=[0.0] * 55 + [1.5, 2.5, 3.5, 4.5, 5.5],
        gappy=[True, False, None] * 20,
    )
    frame["one class only"] = frame.x1.where(frame.label == "no")
    facts = tepal.inspect(frame, "label", report=path)
    page = Page.at(path)
    assert "results" not in page.ids
    assert "Rare, and so hard to learn and to score: “yes”" in page.text
    assert all(page.texts.count(name) == 2 for name in facts["features"])
    assert "nan" not in " ".join(page.values("points"))


def test_one_epoch_and_hundreds_of_classes_make_a_page(path):
    frame = clusters([f"c{number}" for number in range(150)], 600)
    tepal.train(frame, "label", recipe=SINGLE, epochs=1, report=path)
    text = Page.at(path).text
    assert "140 others" in text
    assert "the 100 classes in the most mistakes" in text


def test_training_never_replaces_a_report_that_it_was_not_told_to(tmp_path):
    (tmp_path / "m.html").write_text("mine")
    model = tepal.train(blobs(), recipe=SINGLE, output=tmp_path / "m.tepal")
    assert model.to_dict()["report"] == str(tmp_path / "m-2.html")
    tepal.train(blobs(), recipe=SINGLE, output=tmp_path / "n.tepal", report=False)
    assert {file.name for file in tmp_path.iterdir()} == {
        "m.html",
        "m-2.html",
        "m.tepal",
        "n.tepal",
    }
    assert (tmp_path / "m.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("report", "message"),
    [("data.csv", "ends in .html"), ("m.html", "model goes there"), ("no/r.html", "Cannot write")],
)
def test_a_report_that_would_do_harm_is_refused_before_training(tmp_path, report, message):
    with pytest.raises(tepal.TepalError, match=message):
        tepal.train(blobs(), recipe=SINGLE, output=tmp_path / "m.html", report=tmp_path / report)
    assert not list(tmp_path.iterdir())


def test_a_report_that_fails_does_not_lose_the_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tepal.report.page", None)
    model = tepal.train(blobs(), recipe=SINGLE, output=tmp_path / "m.tepal")
    assert "Warning: the report was not written" in capsys.readouterr().err
    assert weights(tepal.load(tmp_path / "m.tepal")) == weights(model)


def test_the_command_writes_a_report_without_waiting_for_matplotlib(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "tepal", "train", "iris", "--epochs", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "matplotlib" not in done.stderr
    assert "The report is iris.html" in done.stderr
    assert "setosa" in Page.at(tmp_path / "iris.html").texts
