import pickle
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from workflow.samples import ENSEMBLE, SINGLE, blobs, changed

import tepal
from tepal.workflow.calibration import Calibration

ONE_UNIT = changed(
    ENSEMBLE,
    loss="binary_crossentropy",
    layers=[{"class_name": "Dense", "config": {"units": 1, "activation": "sigmoid"}}],
)


@pytest.mark.parametrize("recipe", [ENSEMBLE, ONE_UNIT], ids=["softmax", "sigmoid"])
def test_an_answer_is_the_calibrated_geometric_mean_of_the_members(recipe):
    trained = tepal.train(blobs(), recipe=recipe, test=blobs(20, seed=1)).pipeline
    pipeline = replace(trained, calibration=Calibration(3.0, (0.5, -0.25)))
    sizes = np.geomspace(0.1, 100, 300)[:, None]  # up to answers that are surer than the floor
    inputs = (np.random.default_rng(0).normal(size=(300, 4)) * sizes).astype(np.float32)
    own = np.array([member.predict(inputs) for member in pipeline.members], float)
    own = np.dstack([1 - own, own]) if recipe is ONE_UNIT else own
    expected = softmax(np.log(own.clip(1e-12)).mean(axis=0) / 3 + [0.5, -0.25], axis=1)

    found = pipeline.probabilities(inputs)
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    np.testing.assert_array_equal(pipeline.probabilities(inputs[7:8]), found[7:8])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).probabilities(inputs), found)
    assert pipeline.probabilities(inputs[:0]).shape == (0, 2)
    with pytest.raises(tepal.TepalError, match="expects x of shape"):
        pipeline.probabilities(inputs[:, :3])


@pytest.mark.parametrize("threads", [1, 2, 3, 16])
def test_chunks_that_are_answered_side_by_side_keep_their_order(threads):
    model, parts = tepal.train(blobs(), recipe=SINGLE), [blobs(5 + n, seed=n) for n in range(7)]
    expected = np.concatenate([model.predict_proba(part) for part in parts])
    np.testing.assert_array_equal(model.predict_proba(*parts, threads=threads), expected)


def test_with_one_thread_the_caller_answers_every_chunk(monkeypatch):
    model, threads = tepal.train(blobs(), recipe=SINGLE), set()
    predict = type(model.pipeline).predict

    def watched(*arguments, **keywords):
        threads.add(threading.current_thread())
        return predict(*arguments, **keywords)

    monkeypatch.setattr(type(model.pipeline), "predict", watched)
    model.predict(*(blobs(5, seed=n) for n in range(4)), threads=1)
    assert threads == {threading.current_thread()}
