import numpy as np
import pytest
from scipy.stats import binomtest, t

from tepal.workflow.scoring.uncertainty import interval, paired_p_value


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (29, 30), (30, 30), (9912, 10_000)])
def test_the_interval_of_independent_rows_is_wilsons(right, rows):
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert interval(np.arange(rows) < right, np.arange(rows)) == pytest.approx(expected)


@pytest.mark.parametrize(("groups", "size"), [(200, 1), (60, 5), (12, 30)])
def test_the_interval_covers_the_truth_however_rows_are_grouped(groups, size):
    random, units = np.random.default_rng(0), np.repeat(np.arange(groups), size)
    covered = []
    for _ in range(600):
        right = random.random(len(units)) < random.beta(4, 1, groups)[units]
        low, high = interval(right, units)
        covered.append(low <= 0.8 <= high)
    assert 0.92 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (12, 4), (30, 15), (40, 38)])
def test_the_paired_test_is_close_to_the_exact_one(wins, losses):
    gains = np.repeat([1.0, -1.0, 0.0], [wins, losses, 100])
    exact = binomtest(wins, wins + losses).pvalue
    found = paired_p_value(gains, np.arange(len(gains)))
    assert found == pytest.approx(exact, abs=0.012)
    assert (found < 0.05) == (exact < 0.05)


@pytest.mark.parametrize("groups", [2, 3, 5, 12, 40, 99])
@pytest.mark.parametrize("repeats", [1, 3, 40])
def test_few_groups_widen_the_interval_as_korn_and_graubard_do(groups, repeats):
    units = np.append(np.arange(groups), np.arange(repeats) % groups)
    rows, sizes = len(units), np.bincount(units)
    widening = (t.ppf(0.975, groups - 1) / t.ppf(0.975, rows - 1)) ** 2 * groups / (groups - 1)
    effect = (sizes**2).sum() / rows * widening
    count = rows / (min(effect, sizes.max()) if effect > 1.1 else 1)
    assert interval(np.ones(rows, bool), units)[0] == pytest.approx(count / (count + 1.959964**2))


def test_copies_of_one_win_are_not_evidence():
    gains = np.repeat([1.0, 0, 0, 0, 0, 0, 0, 0], 20)
    assert (
        paired_p_value(gains, np.arange(160)) < 0.05 < paired_p_value(gains, np.arange(160) // 20)
    )
