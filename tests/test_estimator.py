import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from workflow.samples import SINGLE, bars, blobs

import tepal
from tepal import Classifier

DATA = blobs(gap=5)
X, Y = DATA.drop(columns="label"), DATA.label


@pytest.mark.parametrize("recipe", [SINGLE, pytest.param("auto", marks=pytest.mark.slow)])
def test_it_passes_scikit_learns_checks(recipe):
    results = check_estimator(Classifier(recipe), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}


def test_it_works_in_a_pipeline_under_cross_validation():
    assert cross_val_score(make_pipeline(PCA(2), Classifier(epochs=10)), X, Y, cv=3).min() > 0.9


@pytest.mark.slow
def test_a_grid_search_runs_in_other_processes():
    search = GridSearchCV(Classifier("mlp-small"), {"epochs": [1, 60]}, cv=2, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"epochs": 60}


@pytest.mark.parametrize("frame", [lambda table: table, pl.from_pandas], ids=["pandas", "polars"])
def test_frames_may_hold_text_and_blanks(frame):
    table = X.assign(x0=np.where(Y == "yes", "red", "blue"), x1=X.x1.mask(X.x2 > 1))
    table.loc[:5, "x0"] = None
    fitted = pickle.loads(pickle.dumps(Classifier(SINGLE).fit(frame(table), Y)))
    assert fitted.score(frame(table), Y) > 0.95
    assert fitted.feature_names_in_.tolist() == list(X.columns)


@pytest.mark.parametrize(
    ("learned", "new", "message"),
    [
        (X, X[X.columns[::-1]], "same order"),
        (X.to_numpy(), X.to_numpy()[:, :3], "3 features"),
        (X.to_numpy(), np.full((1, 4), np.inf), "infinity"),
        (X.to_numpy(), np.empty((0, 4)), "0 sample"),
    ],
)
def test_new_rows_are_held_to_scikit_learns_rules(learned, new, message):
    with pytest.raises(ValueError, match=message):
        Classifier(SINGLE).fit(learned, Y).predict(new)


def test_labels_come_back_untouched():
    labels = np.where(Y == "yes", "NA", "")
    assert np.mean(Classifier(SINGLE).fit(X, labels).predict(X) == labels) > 0.95


def test_it_is_the_model_that_train_ships():
    fitted, model = Classifier(epochs=3).fit(X, Y), tepal.train(DATA, epochs=3)
    np.testing.assert_allclose(fitted.predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_it_takes_images():
    images, labels = bars()
    assert Classifier(epochs=8).fit(images, labels).score(images, labels) > 0.95
