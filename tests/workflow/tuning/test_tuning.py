import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from workflow.samples import ENSEMBLE, FINISHED, SINGLE, bars, blobs, changed, weights

import tepal
from tepal import TepalError, nn
from tepal.data import ReadOptions, load
from tepal.workflow.recipes.procedure import settle
from tepal.workflow.recipes.recipe import read_recipe
from tepal.workflow.tuning.planning import Division
from tepal.workflow.tuning.search import Budget, search
from tepal.workflow.tuning.space import Space
from tepal.workflow.tuning.study import Study
from tepal.workflow.tuning.workers import on_threads

BRIEF = changed(SINGLE, epochs=3)
ENDLESS = changed(SINGLE, epochs=1_000_000)


def tune(data=None, **options):
    options = {"recipe": BRIEF, "trials": 2, "folds": 2, "quiet": True} | options
    return tepal.tune(blobs(gap=2) if data is None else data, **options)


def divided(frame, **reading):
    """The positions in `frame` of the scored rows, and of each inner fold's two sides."""
    data = load(frame, ReadOptions(target="label", **reading))
    procedure = settle(BRIEF, data)
    division = Division.of(data, procedure)
    folds = division.problem(division.searched(), procedure, None).folds
    scored = division.scoring.runs[1].held
    return scored, [(division.rows[learn], division.rows[held]) for learn, held in folds]


@pytest.mark.parametrize(
    "recipe", [BRIEF, changed(ENSEMBLE, epochs=2), changed(FINISHED, epochs=2)]
)
def test_the_scored_rows_labels_change_nothing_that_the_search_chose(recipe):
    frame = blobs(gap=4)
    model = tune(frame, recipe=recipe, trials=5)
    scored = model.score.answers.rows
    frame.loc[scored, "label"] = frame.label[scored].map({"yes": "no", "no": "yes"})
    misled = tune(frame, recipe=recipe, trials=5)
    assert misled.study.trials == model.study.trials
    assert misled.record.recipe == model.record.recipe
    answers = model.score.answers
    np.testing.assert_array_equal(misled.score.answers.probabilities, answers.probabilities)
    assert misled.score.accuracy == pytest.approx(1 - model.score.accuracy)
    assert (model.score.score_method, len(scored)) == ("tuning holdout", 40)
    assert model.record.trained_rows == 200


def test_test_rows_leave_the_search_and_the_model_bit_identical():
    first, second = (tune(test=blobs(50, seed=seed)) for seed in (1, 2))
    assert first.study.trials == second.study.trials
    assert weights(first) == weights(second)
    assert (first.score.score_method, first.score.scored_rows) == ("test set", 50)


def test_the_first_trial_is_the_starting_recipe_cross_validated():
    frame = blobs(gap=2)
    model = tune(frame, test=blobs(20, seed=1), trials=1, folds=3)
    answers = tepal.train(frame, recipe=BRIEF, folds=3, quiet=True).score.answers
    expected = 2 * brier_score_loss(answers.labels, answers.probabilities[:, 1])
    assert model.record.recipe == BRIEF
    assert model.study.trials[0].brier == pytest.approx(expected, rel=1e-5)


def test_with_balance_each_class_counts_equally():
    frame, options = blobs(gap=2, share=0.15), {"balance": True, "folds": 2}
    (trial,) = tune(frame, test=blobs(20, seed=1), trials=1, **options).study.trials
    score = tepal.train(frame, recipe=BRIEF, quiet=True, **options).score
    assert trial.accuracy == pytest.approx(score.balanced_accuracy)


def test_a_poor_recipe_is_improved_and_the_written_one_trains_the_same_model(tmp_path):
    frame, test = blobs(gap=4), blobs(200, gap=4, seed=1)
    poor = changed(BRIEF, optimizer="adam")
    model = tune(frame, recipe=poor, test=test, trials=8, output=tmp_path / "m.tepal")
    untuned = tepal.train(frame, recipe=poor, test=test, quiet=True)
    assert model.score.log_loss < untuned.score.log_loss / 2
    again = tepal.train(frame, recipe=tmp_path / "m.tuned.toml", test=test, quiet=True)
    assert weights(again) == weights(tepal.load(tmp_path / "m.tepal"))


def test_copies_and_groups_stay_on_one_side_of_every_split():
    frame = pd.concat([blobs(60)] * 2, ignore_index=True).assign(person=np.arange(120) % 60 // 3)
    for key, reading in (("x0", {"ignore": "person"}), ("person", {"group": "person"})):
        scored, folds = divided(frame, **reading)
        for sides in folds:
            parts = [set(frame[key][rows]) for rows in (*sides, scored)]
            assert sum(map(len, parts)) == len(set.union(*parts))


@pytest.mark.parametrize("periods", [4, 200])
def test_with_time_every_fold_learns_from_its_past(periods):
    frame = blobs().assign(day=np.random.default_rng(0).integers(0, periods, 200))
    scored, folds = divided(frame, time="day")
    assert len(folds) >= 2
    for learn, held in folds:
        assert frame.day[learn].max() < frame.day[held].min()
        assert frame.day[held].max() < frame.day[scored].min()


def test_images_are_tuned_from_auto():
    model = tune(bars(60, side=8), recipe="auto", epochs=4)
    assert not any(trial.failure for trial in model.study.trials)
    assert model.study.trials[0].brier != model.study.trials[1].brier
    assert (model.record.recipe_name, model.score.scored_rows) == ("tuned auto", 12)


def test_frozen_layers_keep_their_weights():
    frozen = nn.layers.Dense(8, activation="relu", trainable=False, name="frozen")
    network = nn.Sequential([nn.Input((4,)), frozen, nn.layers.Dense(2, activation="softmax")])
    network.compile("adam", "sparse_categorical_crossentropy")
    model = tune(recipe=network, epochs=2, trials=4)
    assert not any(trial.failure for trial in model.study.trials)
    kept = model.pipeline.members[0].get_weights()[0]
    np.testing.assert_array_equal(kept, frozen.get_weights()[0])


def test_time_cuts_a_trial_short():
    data = load(blobs(), ReadOptions())
    procedure = settle(ENDLESS, data)
    division = Division.of(data, procedure)
    problem = division.problem(division.searched(), procedure, 2)
    space, workers = Space.around(ENDLESS, data.examples), on_threads(problem, 2)
    (study,) = search(Study({}), problem, space, Budget.of(0.3, None), workers)
    assert not study.trials
    assert Budget.of(0.3, None).spent_by(study)


def test_with_no_time_for_a_trial_the_starting_recipe_is_kept():
    model = tune(seconds=1e-9)
    assert model.record.recipe == BRIEF
    assert "No trial finished" in model.score.notes[0]


def test_neither_stopping_nor_the_number_of_threads_changes_a_trial(tmp_path):
    whole = tune(trials=7, threads=1)
    for trials in (2, 5, 7):
        resumed = tune(trials=trials, threads=2, study=tmp_path / "study.json")
    assert resumed.study.trials == whole.study.trials
    assert weights(resumed) == weights(whole)


def test_finished_trials_are_not_run_again(tmp_path):
    path = tmp_path / "study.json"
    tune(study=path)
    saved = json.loads(path.read_bytes())
    saved["trials"][1]["brier"] = 0.0
    path.write_text(json.dumps(saved))
    study = tune(study=path, trials=3).study
    assert (len(study.trials), study.best, study.trials[1].brier) == (3, 1, 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": blobs(gap=2, seed=1)}, "data set"),
        ({"data": blobs(gap=2).assign(label=blobs(seed=1).label)}, "data set"),
        ({"ignore": "x3"}, "data set"),
        ({"seed": 1}, "--seed"),
        ({"balance": True}, "--balance"),
        ({"test": blobs(20, seed=1)}, "--test"),
        ({"recipe": SINGLE}, "--recipe"),
        ({"epochs": 3}, "--recipe or --epochs"),
        ({"folds": 3}, "--folds"),
    ],
)
def test_a_study_of_other_data_or_options_is_refused_and_kept(tmp_path, change, cause):
    path = tmp_path / "study.json"
    tune(study=path, trials=1)
    before = path.read_bytes()
    with pytest.raises(TepalError, match=f"another {cause}"):
        tune(study=path, **change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-20],
        lambda text: "a,b\n1,2\n",
        lambda text: text.replace('"batch_size":16', '"batch_size":1000000000'),
        lambda text: text.replace('"batch_size":16', '"batch_size":[]'),
        lambda text: text.replace('"batch_size"', '"layers"'),
    ],
)
def test_a_file_that_is_not_a_sound_study_is_refused_and_kept(tmp_path, spoil):
    path = tmp_path / "study.json"
    tune(study=path, trials=1)
    path.write_text(spoiled := spoil(path.read_text()))
    with pytest.raises(TepalError, match="damaged or not a study"):
        tune(study=path)
    assert path.read_text() == spoiled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 0}, "--seconds"),
        ({"seconds": float("nan")}, "--seconds"),
        ({"trials": 0}, "--trials"),
        ({"scheduler": "127.0.0.1:port"}, "Cannot reach a Dask scheduler"),
        ({"folds": 500}, "too many"),
        ({"recipe": changed(BRIEF, layers=[{"class_name": "Dropout"}])}, "rate"),
        ({"recipe": changed(BRIEF, class_weight={"maybe": 2})}, "Unknown class"),
        ({"recipe": "m.tuned.toml", "output": "m.tepal"}, "it is an input"),
        ({"study": "m.tepal", "output": "m.tepal"}, "another result"),
        ({"study": "nowhere/study.json"}, "Cannot write"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_input_is_named_and_writes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.tuned.toml").write_text(BRIEF.to_toml())
    with pytest.raises(TepalError, match=message):
        tune(**{"output": True} | options)
    assert [path.name for path in tmp_path.iterdir()] == ["m.tuned.toml"]
    assert read_recipe("m.tuned.toml") == BRIEF


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "tepal.workflow.tuning.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TepalError, match=r'pip install "\.\[dask\]"'):
        tune(scheduler="unused")


@pytest.mark.slow
@pytest.mark.parametrize("interruption", ["SIGINT", "SIGKILL"])
def test_the_command_resumes_after_an_interruption(tmp_path, interruption):
    if os.name != "posix":
        pytest.skip("needs POSIX signals")
    blobs(gap=2).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "start.toml").write_text(SINGLE.to_toml())
    line = "-m tepal tune data.csv --recipe start.toml --folds 2 --json --trials"
    command = [sys.executable, *line.split()]
    with subprocess.Popen([*command, "999"], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        next(said for said in process.stderr if said.startswith(b"Trial 2"))
        process.send_signal(getattr(signal, interruption))
        assert b"Traceback" not in process.stderr.read()
    total = len(json.loads((tmp_path / "data.study.json").read_bytes())["trials"]) + 3
    done = subprocess.run([*command, str(total)], cwd=tmp_path, capture_output=True, check=True)
    assert b"Resuming" in done.stderr
    whole = tune(tmp_path / "data.csv", recipe=SINGLE, trials=total)
    assert json.loads(done.stdout)["trials"] == whole.to_dict()["trials"]
    assert weights(tepal.load(tmp_path / "data.tepal")) == weights(whole)
