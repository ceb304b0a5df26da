import numpy as np
import pytest

from tepal import TepalError
from tepal.workflow.scoring.splits import Splitter, joined, numbered


def splitter(labels, units=None, times=None, seed=0):
    units = np.arange(len(labels)) if units is None else numbered(np.asarray(units))
    return Splitter(np.asarray(labels, np.int32), units, times, seed)


def test_holdout_takes_its_share_of_every_class_from_sorted_data():
    labels = np.repeat([0, 1, 2], [50, 100, 10])
    learn, held = splitter(labels).holdout(0.2)
    assert np.bincount(labels[held]).tolist() == [10, 20, 2]
    assert sorted([*learn, *held]) == list(range(160))


def test_the_seed_alone_decides_a_split():
    labels = np.arange(100) % 2
    first, again, other = (splitter(labels, seed=seed).holdout(0.2).held for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_folds_hold_each_row_once_with_even_classes():
    labels = np.repeat([0, 1, 2], [53, 31, 7])
    folds = splitter(labels).folds(5)
    assert sorted(np.concatenate([fold.held for fold in folds])) == list(range(91))
    counts = np.array([np.bincount(labels[fold.held]) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize("seed", range(20))
def test_no_unit_is_ever_divided(seed):
    random = np.random.default_rng(seed)
    units, labels = random.integers(0, 30, 80), random.integers(0, 3, 80)
    split = splitter(labels, units, seed=seed)
    for learn, held in [split.holdout(0.2), *split.folds(4)]:
        assert len(learn)
        assert len(held)
        assert not set(units[learn]) & set(units[held])


def test_a_class_of_one_row_is_always_learned():
    labels = np.repeat([0, 1, 2], [20, 20, 1])
    for split in [splitter(labels).holdout(0.2), *splitter(labels).member_folds(5)]:
        assert 40 in split.learn


@pytest.mark.parametrize("seed", range(20))
def test_members_never_judge_by_part_of_a_unit_that_they_learn(seed):
    random = np.random.default_rng(seed)
    units, labels = random.integers(0, 8, 60), random.integers(0, 2, 60)
    labels[0] = 2
    for learn, held in splitter(labels, units, seed=seed).member_folds(4):
        assert set(labels[learn]) == {0, 1, 2}
        assert not set(units[learn]) & set(units[held])


def test_times_hold_out_the_latest_and_keep_ties_together():
    times = np.random.default_rng(0).permutation(np.arange(100) // 4).astype(float)
    split = splitter(np.arange(100) % 2, times=times)
    assert sorted(set(times[split.holdout(0.2).held])) == [20, 21, 22, 23, 24]
    for learn, held in split.folds(3):
        assert times[learn].max() < times[held].min()
    periods = [times[fold.held] for fold in split.member_folds(5)]
    assert [(period.min(), period.max()) for period in periods] == [
        (start, start + 4) for start in range(0, 25, 5)
    ]


def test_a_later_copy_of_an_earlier_row_is_not_scored():
    units = [0, 1, 2, 3, 4, 5, 6, 7, 0, 9]
    assert splitter(np.arange(10) % 2, units, np.arange(10.0)).holdout(0.2).held.tolist() == [9]


@pytest.mark.parametrize("arguments", [{"units": [0] * 6}, {"times": np.zeros(6)}])
def test_rows_that_cannot_part_are_refused(arguments):
    with pytest.raises(TepalError, match="cannot be split"):
        splitter([0, 1] * 3, **arguments).holdout(0.2)


def test_a_copy_shared_by_two_groups_joins_them():
    copies, groups = np.array([0, 1, 1, 2, 3]), np.array([0, 0, 1, 1, 2])
    assert joined(copies, groups).tolist() == [0, 0, 0, 0, 1]
