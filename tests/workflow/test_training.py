"""The promises that make a score honest."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from workflow.samples import ENSEMBLE, FINISHED, SINGLE, bars, blobs, changed, weights

import tepal
from tepal import TepalError

STOPPING = changed(
    SINGLE, callbacks=[{"class_name": "EarlyStopping", "config": {"restore_best_weights": True}}]
)
every_kind = pytest.mark.parametrize(
    "recipe",
    [SINGLE, STOPPING, ENSEMBLE, FINISHED],
    ids=["single", "stopping", "ensemble", "finished"],
)


@every_kind
def test_shuffled_labels_score_chance_on_average(recipe):
    scores = [
        tepal.train(blobs(100, gap=0, seed=seed, features=20), recipe=recipe, seed=seed).score
        for seed in range(6 if recipe is ENSEMBLE else 25)
    ]
    assert np.mean([score.accuracy for score in scores]) == pytest.approx(0.5, abs=0.06)


@every_kind
def test_the_test_set_has_no_influence_on_the_model(recipe):
    data, test = blobs(), blobs(seed=1)
    other = blobs(50, seed=2).assign(x1=1000.0, label=["yes", "no"] * 25)
    first, second = (tepal.train(data, recipe=recipe, test=rows) for rows in (test, other))
    assert weights(first) == weights(second)
    np.testing.assert_array_equal(first.predict_proba(test), second.predict_proba(test))
    assert first.score.accuracy == np.mean(first.predict(test) == test.label)
    assert (first.score.score_method, first.score.scored_rows) == ("test set", 200)


@every_kind
def test_a_scored_row_has_no_influence_on_what_scores_it(recipe):
    """Moving one scored row far away changes nothing else that was scored together with it."""
    data = blobs(3000 if recipe is ENSEMBLE else 200)
    first = tepal.train(data, recipe=recipe, epochs=3).score.answers
    data.loc[first.rows[0], "x1"] = 500.0
    second = tepal.train(data, recipe=recipe, epochs=3).score.answers
    unchanged = (first.probabilities == second.probabilities).all(axis=1)[1:]
    # With a finish, the row helps to calibrate the other half of the held rows.
    assert unchanged.mean() > 0.4 if recipe is FINISHED else unchanged.all()


@every_kind
def test_a_seed_gives_the_same_file_on_any_number_of_threads(recipe, tmp_path):
    files = []
    for seed, threads in (1, 1), (1, 2), (2, 2):
        tepal.train(
            blobs(80), recipe=recipe, seed=seed, threads=threads, output=tmp_path / "m.tepal"
        )
        files.append((tmp_path / "m.tepal").read_bytes())
    assert files[0] == files[1] != files[2]


@pytest.mark.slow
def test_the_interval_covers_the_accuracy_on_new_data():
    future, covered = blobs(20_000, gap=2, seed=10**6), []
    for seed in range(200):
        model = tepal.train(blobs(150, gap=2, seed=seed), recipe=ENSEMBLE, seed=seed, quiet=True)
        low, high = model.score.accuracy_interval
        covered.append(low <= np.mean(model.predict(future) == future.label) <= high)
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize(
    ("recipe", "options", "method", "trained", "scored"),
    [
        (SINGLE, {}, "holdout", 160, 40),
        (SINGLE, {"folds": 4}, "cross-validation", 200, 200),
        (ENSEMBLE, {}, "outer folds", 200, 200),
        (FINISHED, {}, "twin holdout", 200, 40),
        (FINISHED, {"folds": 2}, "cross-validation", 200, 200),
    ],
)
def test_the_method_and_its_rows_are_stated(recipe, options, method, trained, scored):
    facts = tepal.train(blobs(), recipe=recipe, **options).to_dict()
    found = [facts[key] for key in ("score_method", "rows", "trained_rows", "scored_rows")]
    assert found == [method, 200, trained, scored]


@pytest.mark.parametrize("recipe", [ENSEMBLE, FINISHED], ids=["ensemble", "finished"])
def test_every_row_shapes_the_shipped_model(recipe):
    data = blobs(100)
    first = tepal.train(data, recipe=recipe)
    data.loc[first.score.answers.rows[0], "x1"] += 0.5
    assert weights(tepal.train(data, recipe=recipe)) != weights(first)


@pytest.mark.parametrize("kind", ["numbers", "flags"])
def test_copies_of_noise_cannot_be_memorised_into_a_score(kind):
    noise = blobs(100, gap=0, features=10)
    if kind == "flags":
        noise = (noise.iloc[:, :-1] > 0).assign(label=noise.label)
    data = pd.concat([noise] * 4)
    score = tepal.train(data, recipe=SINGLE, folds=5).score
    assert score.accuracy < 0.65
    assert np.ptp(score.accuracy_interval) > 0.17  # As for 100 rows, not 400.


def test_copies_of_skewed_or_oversampled_noise_are_not_taken_for_chance():
    random = np.random.default_rng(0)
    flags = pd.DataFrame(random.random((150, 30)) < 0.1).add_prefix("has_")
    flags = pd.concat([flags.assign(label=random.choice(["a", "b"], 150))] * 4)
    people = pd.DataFrame(random.integers([40, 2, 5, 2], size=(300, 4)), columns=list("pqrs"))
    people["label"] = np.where(random.random(300) < 0.1, "rare", "common")
    people = pd.concat([people, *[people[people.label == "rare"]] * 8])
    for data in (flags, people):
        model = tepal.train(data, "label")
        assert model.score.accuracy < 0.65
        assert model.evaluate(data).seen_rows == len(data)


def test_test_rows_of_a_trained_group_are_left_out():
    people = blobs(60, gap=0, features=12).assign(person=[f"p{n}" for n in range(60)])
    later = people.assign(x0=people.x0 + 0.01)[::-1]
    options = {"recipe": SINGLE, "group": "person"}
    score = tepal.train(people[:40], "label", test=later, **options).score
    assert (score.scored_rows, score.seen_rows) == (20, 40)
    with pytest.raises(tepal.TepalError, match="in a training row's group"):
        tepal.train(people, "label", test=later, **options)


def test_overfitting_is_named_without_a_validation_curve():
    data = blobs(120, gap=0.3, features=30)
    assert tepal.train(data, recipe="mlp-small", folds=3).record.diagnosis.verdict == "overfitting"


def test_repeats_are_separate_cases_where_few_rows_are_possible():
    rows = list(itertools.product("ab", "cd", "ef")) * 25
    data = pd.DataFrame(rows, columns=["p", "q", "r"])
    data["label"] = np.where((data.p == "a") ^ (data.q == "c") ^ (data.r == "e"), "odd", "even")
    model = tepal.train(data, recipe=SINGLE, epochs=40)
    assert model.score.accuracy == 1
    assert model.evaluate(data).scored_rows == 200


@pytest.mark.parametrize(
    "recipe", [changed(SINGLE, holdout=0.5), ENSEMBLE], ids=["single", "ensemble"]
)
def test_groups_keep_a_person_from_being_recognised(recipe):
    people = blobs(60, gap=0, features=12).assign(person=[f"p{n}" for n in range(60)])
    data = pd.concat([people] * 6, ignore_index=True)
    data["x0"] += np.random.default_rng(0).normal(0, 0.01, len(data))
    assert tepal.train(data, "label", recipe=recipe, ignore="person").score.accuracy > 0.9
    assert tepal.train(data, "label", recipe=recipe, group="person").score.accuracy < 0.7


@every_kind
def test_time_scores_the_latest_rows(recipe):
    days = np.random.default_rng(0).permutation(200)
    data = blobs().assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    answers = tepal.train(data, "label", recipe=recipe, time="day").score.answers
    assert sorted(days[answers.rows]) == list(range(160, 200))


def test_a_test_set_need_not_have_the_group_and_time_columns():
    data = blobs().assign(site=np.arange(200) // 10, day=np.arange(200) // 2)
    options = {"group": "site", "time": "day", "test": blobs(50, seed=1)}
    assert tepal.train(data, "label", recipe=ENSEMBLE, **options).score.scored_rows == 50


def test_training_rows_in_a_test_set_are_left_out():
    data = blobs()
    score = tepal.train(data, recipe=SINGLE, test=pd.concat([data[:30], blobs(50, seed=1)])).score
    assert (score.scored_rows, score.seen_rows) == (50, 30)
    with pytest.raises(TepalError, match="Every test row is also a training row"):
        tepal.train(data, recipe=SINGLE, test=data)


def test_the_baselines_are_those_of_scikit_learn():
    data, test = blobs(400, gap=1.5, share=0.3), blobs(2000, gap=1.5, share=0.3, seed=1)
    for frame in data, test:
        frame["x0"] = 1000 * frame.x0 + 3000 * frame.x1
    majority, logistic = tepal.train(data, recipe=SINGLE, test=test).score.baselines
    oracle = make_pipeline(StandardScaler(), LogisticRegression()).fit(data.iloc[:, :4], data.label)
    assert majority.accuracy == np.mean(test.label == "no")
    assert majority.verdict == "better"
    assert logistic.accuracy == pytest.approx(oracle.score(test.iloc[:, :4], test.label), abs=0.005)


@pytest.mark.parametrize("recipe", [changed(ENSEMBLE, scaling="robust"), FINISHED])
def test_evaluate_sets_the_same_baselines_against_a_saved_model(recipe, tmp_path):
    data, new = blobs(400, gap=1.5, share=0.3), blobs(2000, gap=1.5, share=0.3, seed=1)
    tepal.train(data, recipe=recipe, epochs=2).save(tmp_path / "m.tepal")
    majority, logistic = tepal.load(tmp_path / "m.tepal").evaluate(new).baselines
    oracle = make_pipeline(StandardScaler(), LogisticRegression()).fit(data.iloc[:, :4], data.label)
    assert majority.accuracy == np.mean(new.label == "no")
    assert logistic.accuracy == pytest.approx(oracle.score(new.iloc[:, :4], new.label), abs=0.002)


def test_labels_have_no_say_in_which_columns_are_used():
    data = blobs(100).assign(id=range(100), town=[f"t{n % 30}" for n in range(100)], same=1)
    labellings = data.label, np.where(data.id < 50, "a", "b"), np.where(data.town < "t2", "a", "b")
    models = [tepal.train(data.assign(label=y), "label", recipe=SINGLE) for y in labellings]
    assert {tuple(model.features) for model in models} == {("x0", "x1", "x2", "x3", "town")}


def test_a_folds_network_is_chosen_without_its_images():
    images, labels = bars(40, side=24)

    def networks():
        scorers = tepal.train((images, labels), epochs=2, folds=2, seed=1).evidence.scorers
        return [(rows, weights(pipeline)) for pipeline, rows in scorers]

    (held, before), (_, other) = networks()
    images[held] = np.random.default_rng(0).integers(0, 256, images[held].shape)  # not drawings
    (_, after), (_, altered) = networks()
    assert after == before
    assert altered != other


def test_balance_finds_the_rare_class_and_keeps_true_probabilities():
    data, test = (blobs(3000, gap=1.5, share=0.05, seed=seed) for seed in (0, 1))
    smoothed = {"class_name": "CategoricalCrossentropy", "config": {"label_smoothing": 0.1}}
    recipe = changed(ENSEMBLE, loss=smoothed, batch_size=128)
    plain, balanced = (
        tepal.train(data, recipe=recipe, test=test, balance=b) for b in (False, True)
    )
    assert plain.score.rare_classes == ("yes",)
    assert balanced.score.per_class[1].recall > plain.score.per_class[1].recall + 0.3
    assert balanced.score.baselines[0].verdict == "better"
    truth = 1 / (1 + 19 * np.exp(1.5**2 / 2 - 1.5 * test.x0))
    found = balanced.predict_proba(test)[:, 1]
    assert found.mean() == pytest.approx(0.05, abs=0.01)
    assert np.abs(found - truth).mean() < 0.025


def test_flipped_labels_head_the_list_of_suspects():
    data = blobs(300, gap=8)
    flipped = [5, 50, 250]
    data.loc[flipped, "label"] = data.label[flipped].map({"yes": "no", "no": "yes"})
    suspects = tepal.train(data, recipe=ENSEMBLE).score.likely_mislabelled
    assert sorted(suspect.row for suspect in suspects[:3]) == flipped


@pytest.mark.parametrize(
    ("data", "changes", "verdict", "remedy"),
    [
        (blobs(150, gap=1, features=30), {"epochs": 60}, "overfitting", "early stopping"),
        (
            blobs(600),
            {"epochs": 3, "optimizer": "sgd", "batch_size": 256},
            "underfitting",
            "more epochs",
        ),
        (blobs(2000), {"batch_size": 64, "optimizer": "adam", "epochs": 40}, "good fit", ""),
    ],
)
def test_the_curves_are_diagnosed(data, changes, verdict, remedy):
    diagnosis = tepal.train(data, recipe=changed(SINGLE, **changes)).record.diagnosis
    assert diagnosis.verdict == verdict
    assert remedy in diagnosis.remedy


def test_one_hard_row_among_few_is_not_called_overfitting():
    models = (tepal.train("iris", recipe="quick", seed=seed) for seed in range(8))
    good = [model for model in models if model.score.accuracy > 0.95]
    assert {model.record.diagnosis.verdict for model in good} == {"good fit"}


def test_members_are_kept_from_before_they_overfit():
    model = tepal.train(
        blobs(150, gap=1, features=30),
        recipe=ENSEMBLE,
        epochs=60,
        test=blobs(gap=1, features=30, seed=1),
    )
    assert np.median([curves.best_epoch for curves in model.record.curves]) < 30


@pytest.mark.parametrize("recipe", ["auto", "quick"])
@pytest.mark.parametrize("rows", [2, 3, 7])
def test_the_smallest_tables_still_train(recipe, rows):
    data = blobs(rows).assign(label=["yes", "no", "no", "maybe", "no", "yes", "no"][:rows])
    model = tepal.train(data, "label", recipe=recipe, epochs=2, keep_all=True)
    assert set(model.predict(data)) <= set(data.label)


@pytest.mark.parametrize("recipe", ["auto", "quick"])
@pytest.mark.parametrize("shape", [(3, 3), (8, 8), (20, 20), (21, 50, 3), (96, 96, 3)])
def test_the_sized_recipes_fit_any_image(recipe, shape):
    images = np.random.default_rng(0).integers(0, 256, (12, *shape), np.uint8)
    model = tepal.train((images, np.arange(12) % 2), recipe=recipe, epochs=2)
    assert model.predict_proba(images).shape == (12, 2)


def test_auto_learns_images_and_never_mirrors_them():
    model = tepal.train(bars(side=24), epochs=8)
    assert model.score.accuracy == 1
    assert len(model.history["loss"]) == 8
    assert "RandomFlip" not in model.record.recipe.to_toml()
    assert any(note.startswith("Augmentation") for note in model.record.notes)


@pytest.mark.slow
def test_members_and_folds_need_no_copies_of_the_data():
    values = np.random.default_rng(0).standard_normal((20_000, 1000), np.float32)
    labels, options = values[:, 0] > 0, {"recipe": ENSEMBLE, "epochs": 1, "threads": 8}
    tepal.train((values[:200], labels[:200]), **options)  # compiling takes memory too
    tracemalloc.start()
    try:
        tepal.train((values, labels), folds=3, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * values.nbytes + 60e6, peak
