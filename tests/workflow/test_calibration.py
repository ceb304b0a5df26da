import numpy as np
import pytest
from scipy.special import softmax

from tepal.workflow.calibration import Calibration


def test_a_known_distortion_is_undone():
    random = np.random.default_rng(0)
    truth = random.normal(size=(20_000, 3)) * 2
    labels = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)
    distorted = (3 * (truth + np.array([1.5, 0, -1]))).astype(np.float32)
    calibration = Calibration.fit(distorted, labels)
    assert calibration.temperature == pytest.approx(3, rel=0.05)
    assert np.abs(calibration.apply(distorted) - softmax(truth, axis=1)).max() < 0.03


def test_answers_that_are_sure_and_useless_become_the_class_shares():
    random = np.random.default_rng(0)
    logits = np.log(np.float32([[1, 1e-12], [1e-12, 1]]))[random.integers(0, 2, 4000)]
    found = Calibration.fit(logits, (random.random(4000) < 0.2).astype(np.int32)).apply(logits)
    np.testing.assert_allclose(found[:, 1], 0.2, atol=0.03)


def test_a_few_rows_without_a_mistake_do_not_give_certainty():
    labels = np.arange(20) % 2
    logits = np.log(np.float32([[0.9, 0.1], [0.1, 0.9]]))[labels]
    assert 0.9 < Calibration.fit(logits, labels).apply(logits).max() < 0.99
