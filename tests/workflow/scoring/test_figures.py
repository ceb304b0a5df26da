import numpy as np
import pytest
from sklearn import metrics

from tepal.workflow.scoring.figures import Answers, measure, rare_classes


def answers(classes, rows=300):
    random = np.random.default_rng(0)
    labels = random.integers(0, classes, rows).astype(np.int32)
    counts = random.integers(1, 5, (rows, classes)) + 2 * np.eye(classes)[labels]
    probabilities = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    return Answers(np.arange(rows), labels, probabilities.argmax(axis=1), probabilities)


@pytest.mark.parametrize("classes", [2, 5])
def test_figures_agree_with_scikit_learn(classes):
    given = answers(classes)
    truth, chosen, probabilities = given.labels, given.chosen, given.probabilities
    found = measure(given, given.rows, list("abcde"[:classes]), {})
    ranked = probabilities[:, 1] if classes == 2 else probabilities
    assert found.accuracy == metrics.accuracy_score(truth, chosen)
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, chosen))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(truth, chosen, average="macro"))
    assert found.log_loss == pytest.approx(metrics.log_loss(truth, probabilities), abs=1e-6)
    assert found.roc_auc == pytest.approx(metrics.roc_auc_score(truth, ranked, multi_class="ovr"))
    assert found.confusion_matrix == metrics.confusion_matrix(truth, chosen).tolist()
    np.testing.assert_allclose(
        [(each.precision, each.recall, each.f1, each.rows) for each in found.per_class],
        np.transpose(metrics.precision_recall_fscore_support(truth, chosen, average=None)),
    )


def test_a_class_that_is_absent_has_no_figures_and_spoils_none():
    labels = np.zeros(4, np.int32)
    given = Answers(np.arange(4), labels, labels, np.tile(np.float32([0.75, 0.25]), (4, 1)))
    found = measure(given, given.rows, "ab", {})
    assert (found.balanced_accuracy, found.macro_f1, found.roc_auc) == (1, 1, None)
    assert found.per_class[1].recall is None
    assert found.calibration_error == pytest.approx(0.25)


def test_each_baseline_gets_its_verdict():
    given = answers(3)
    baselines = {"blind": np.zeros(300, np.int32), "same": given.chosen, "perfect": given.labels}
    found = measure(given, given.rows, "abc", baselines)
    assert [each.verdict for each in found.baselines] == ["better", "indistinguishable", "worse"]


def test_rare_classes_come_rarest_first():
    assert rare_classes("abcd", [500, 20, 470, 10]) == ("d", "b")
    assert rare_classes("ab", [700, 300]) == ()
