import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from workflow.samples import ENSEMBLE, FINISHED, SINGLE, blobs

import tepal
from tepal.data import load
from tepal.report.importance import permutation_importance
from tepal.report.separation import ranked_columns

DESIGNS = {
    "holdout": {"recipe": SINGLE},
    "folds": {"recipe": SINGLE, "folds": 3},
    "outer folds": {"recipe": ENSEMBLE},
    "twin": {"recipe": FINISHED},
    "test": {"recipe": SINGLE, "test": blobs(gap=0, features=12, seed=1)},
}


def importance(model):
    return permutation_importance(model.evidence, model.record)


@pytest.mark.parametrize("design", DESIGNS)
def test_columns_that_were_learned_by_heart_have_no_importance(design):
    model = tepal.train(blobs(100, gap=0, features=12), epochs=40, **DESIGNS[design])
    assert model.history["accuracy"][-1] > 0.9
    scored, scorers = model.evidence.scored, model.evidence.scorers
    right = [
        pipeline.predict(scored.examples.take(rows)).chosen == scored.labels[rows]
        for pipeline, rows in scorers
    ]
    assert np.concatenate(right).mean() < 0.75
    assert len(importance(model).unsure) >= 10


def test_importance_is_the_rise_in_log_loss_when_a_column_is_shuffled():
    def sample(seed):
        frame = blobs(2000, gap=1.5, seed=seed)
        agrees = np.random.default_rng([seed, 1]).random(2000) < 0.75
        return frame.assign(hint=np.where((frame.label == "yes") == agrees, "up", "down"))

    test = sample(1)
    model = tepal.train(sample(0), "label", recipe=SINGLE, test=test)
    measured = importance(model).rises
    assert list(measured)[:2] == ["x0", "hint"]
    for name, rise in measured.items():
        shuffled = test.assign(**{name: np.random.default_rng(2).permutation(test[name])})
        expected = log_loss(test.label, model.predict_proba(shuffled)) - model.score.log_loss
        assert rise == pytest.approx(expected, rel=0.25, abs=0.02)


def test_a_wide_table_has_only_its_likeliest_columns_tried():
    frame = blobs(150, features=300).iloc[:, ::-1]
    measured = importance(tepal.train(frame, "label", recipe=SINGLE))
    assert len(measured.rises) <= 20
    assert "x0" in measured.rises


def test_many_categories_do_not_pass_for_a_difference_between_classes():
    frame = blobs(400, gap=0.8)
    noise = np.random.default_rng(1).integers(80, size=400)
    frame = pd.concat([pd.Series(noise, name="noise").map("k{}".format), frame], axis=1)
    ranked = ranked_columns(load(frame))
    assert "noise" in ranked
    assert ranked[0] == "x0"
