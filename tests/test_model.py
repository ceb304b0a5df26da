import dataclasses
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from workflow.samples import ENSEMBLE, SINGLE, blobs, changed

import tepal
from tepal import TepalError


@pytest.fixture(scope="module")
def model():
    return tepal.train(blobs(), recipe=SINGLE)


@pytest.mark.parametrize(
    "labels", [(3, 10), (-1, 1), (0.5, 1.5), (False, True), ("3", "10"), ("007", "7a"), ("é", "꽃")]
)
def test_predictions_equal_the_users_own_labels(labels):
    data = blobs(gap=12)
    data["label"] = data.label.map(dict(zip(("no", "yes"), labels, strict=True)))
    model = tepal.train(data, "label", recipe=SINGLE)
    assert model.predict(data).tolist() == data.label.tolist()
    assert {type(label) for label in model.classes} == {type(labels[0])}
    assert np.array_equal(np.take(model.classes, model.predict_proba(data).argmax(1)), data.label)


def test_evaluate_leaves_out_the_rows_that_were_learned(model):
    again = model.evaluate(blobs().sample(frac=1, random_state=0))
    assert (again.rows, again.seen_rows, again.scored_rows) == (200, 160, 40)
    assert again.accuracy == model.score.accuracy


def test_evaluating_only_learned_rows_repeats_the_honest_score():
    noise = blobs(100, gap=0, features=30)
    model = tepal.train(noise, recipe=SINGLE, folds=3, epochs=40)
    score = model.evaluate(noise)
    assert (
        score.accuracy == model.score.accuracy < 0.7 < np.mean(model.predict(noise) == noise.label)
    )
    assert score.seen_rows == 100
    assert "cannot test it" in score.notes[0]


def test_an_unseen_label_is_named(model):
    with pytest.raises(TepalError, match="maybe"):
        model.evaluate(blobs(10, seed=1).assign(label="maybe"))


def test_odd_rows_are_answered_and_flagged():
    model = tepal.train(blobs(), recipe=changed(SINGLE, scaling="none"))
    rows = blobs(3, seed=1).assign(x0=[0.0, np.nan, 1e300])
    (answers,) = model.predictions(rows)
    assert sorted(answers.flags) == [1, 2]
    np.testing.assert_allclose(answers.probabilities.sum(axis=1), 1, atol=1e-6)


def test_flags_are_of_the_rows_as_they_were_answered():
    x = np.random.default_rng(0).random((22_000, 100))  # Too large to be copied.
    model = tepal.train((x[:100], np.arange(100) % 2), recipe=SINGLE)
    x[1, 0] = 1000
    answers = list(model.predictions(x))
    x[[1, 2]] = x[[2, 1]]
    assert list(answers[0].flags) == [1]


def test_several_sources_are_answered_in_order(model):
    first, second = blobs(5, seed=1), blobs(7, seed=2)
    assert (
        model.predict(first, second).tolist() == model.predict(pd.concat([first, second])).tolist()
    )


def test_a_model_pickles():
    model = tepal.train(blobs(60), recipe=ENSEMBLE, epochs=2)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(blobs(5)), model.predict_proba(blobs(5)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignored": "x0"}, "Did you mean 'ignore'"),
        ({"epochs": 0}, "--epochs"),
        ({"seed": -1}, "--seed"),
        ({"threads": 0}, "--threads"),
        ({"folds": 1}, "--folds"),
        ({"folds": 500}, "--folds 500"),
        ({"folds": 3, "test": blobs(seed=1)}, "choose one"),
        ({"recipe": 5}, "A recipe is"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(TepalError, match=message):
        tepal.train(blobs(), **options)


@pytest.mark.parametrize("recipe", [SINGLE, ENSEMBLE], ids=["single", "ensemble"])
def test_a_loss_that_turns_nan_leaves_the_old_model_whole(recipe, tmp_path):
    path = tmp_path / "m.tepal"
    path.write_bytes(b"old")
    wild = changed(recipe, optimizer={"class_name": "SGD", "config": {"learning_rate": 1e30}})
    with pytest.raises(TepalError, match=r"(?i)nan"):
        tepal.train(blobs(), recipe=wild, output=path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_every_public_signature_can_be_inspected():
    """Notebooks and editors do so, which evaluates each annotation that is not in quotes."""
    homes = [tepal, tepal.Model, tepal.Classifier, tepal.datasets, tepal.nn, tepal.nn.Sequential]
    homes += [home for home in vars(tepal.nn).values() if inspect.ismodule(home)]
    public = (getattr(home, name) for home in homes for name in dir(home) if name[0] != "_")
    calls = [call for call in public if inspect.isfunction(call) or dataclasses.is_dataclass(call)]
    assert {tepal.serve, tepal.plot, tepal.Model.plot, tepal.nn.layers.Dense} <= set(calls)
    for call in calls:
        inspect.signature(call)


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, tepal, tepal.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "tepal.cli" in modules.split()
    assert not {"numpy", "numba", "pandas", "sklearn"} & set(modules.split())
