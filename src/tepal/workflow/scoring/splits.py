"""Seeded splits that keep class shares, and keep related rows on one side."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.errors import TepalError

type Rows = NDArray[np.intp]


class Split(NamedTuple):
    learn: Rows
    held: Rows


@dataclass(frozen=True)
class Splitter:
    """Splits rows by unit: rows that share a unit, as copies and groups do, never part."""

    labels: NDArray[np.int32]
    units: Rows
    times: NDArray[np.generic] | None
    seed: int

    def take(self, rows: Rows) -> Splitter:
        times = None if self.times is None else self.times[rows]
        return Splitter(self.labels[rows], numbered(self.units[rows]), times, self.seed)

    def holdout(self, share: float) -> Split:
        """Hold back about `share` of each class, or the latest rows if there are times."""
        if self.times is not None:
            position = self._position_in_time()
            return self._forward(position, min(1 - share, position.max()), 1)
        sizes, strata = np.bincount(self.units), self._strata()
        order = self._shuffled_by(strata)
        passed = np.cumsum(sizes[order]) - sizes[order] / 2
        stratum_sizes = np.bincount(strata, sizes)
        stratum_starts = np.cumsum(stratum_sizes) - stratum_sizes
        position = np.empty(len(sizes))
        position[order] = (passed - stratum_starts[strata[order]]) / stratum_sizes[strata[order]]
        held = position < share
        held[position.argmin()] = True
        return _checked(_split(held[self.units]))

    def folds(self, count: int) -> list[Split]:
        """Cross-validate; with times, each fold is a period and learns only from earlier ones."""
        if self.times is not None:
            position = self._position_in_time()
            edges = np.arange(1, count + 2) / (count + 1)
            return [self._forward(position, *edges[fold : fold + 2]) for fold in range(count)]
        fold_of = self._dealt(count)
        return [_checked(_split(fold_of == fold)) for fold in np.unique(fold_of)]

    def member_folds(self, count: int) -> list[Split]:
        """Folds for an ensemble, in which every member meets every class; none if data is too few.

        Times make each fold a period, and its member learns from the later periods too.
        """
        if self.times is None:
            fold_of = self._dealt(count)
        else:
            start = np.ones(len(self.units))
            np.minimum.at(start, self.units, self._position_in_time())
            fold_of = (start[self.units] * count).astype(np.intp)
        splits = []
        for fold in np.unique(fold_of):
            held = fold_of == fold
            sole = held & ~np.isin(self.labels, self.labels[~held])
            held &= ~np.isin(self.units, self.units[sole])
            if held.any():
                splits.append(_split(held))
        return splits

    def _dealt(self, count: int) -> Rows:
        """Each row's fold, when units are sorted by class and dealt like cards."""
        order = self._shuffled_by(self._mean_labels())
        fold_of = np.empty_like(order)
        fold_of[order] = np.arange(len(order)) % count
        return fold_of[self.units]

    def _mean_labels(self) -> NDArray[np.float64]:
        return np.bincount(self.units, self.labels) / np.bincount(self.units)

    def _strata(self) -> Rows:
        """Each unit's class; the units that mix classes form one further stratum."""
        means = self._mean_labels()
        mixed = np.bincount(self.units, self.labels != means[self.units]) > 0
        return numbered(np.where(mixed, -1, means))

    def _shuffled_by(self, keys: NDArray[np.generic]) -> Rows:
        order = np.random.default_rng(self.seed).permutation(len(keys))
        return order[np.argsort(keys[order], kind="stable")]

    def _position_in_time(self) -> NDArray[np.float64]:
        """The share of rows that are strictly earlier, so that equal times stay together."""
        assert self.times is not None
        earlier: Rows = np.searchsorted(np.sort(self.times), self.times)
        return earlier / len(earlier)

    def _forward(self, position: NDArray[np.float64], start: float, stop: float) -> Split:
        # Positions are multiples of 1/rows, and the margin keeps rounding from moving one.
        learn = position < start - 1e-12
        held = ~learn & (position < stop - 1e-12) & ~np.isin(self.units, self.units[learn])
        if not (learn.any() and held.any()):
            raise TepalError(
                "The rows cannot be split by --time: too few times differ, or all the later rows "
                "repeat earlier rows or their groups."
            )
        return Split(np.flatnonzero(learn), np.flatnonzero(held))


def numbered(keys: NDArray[np.generic]) -> Rows:
    """Number distinct keys by first appearance, so that no split depends on their values."""
    distinct, inverse = np.unique(keys, return_inverse=True)  # return_index sorts thrice as slowly
    places, first = np.arange(len(keys)), np.full(len(distinct), len(keys))
    np.minimum.at(first, inverse, places)
    first = first[inverse]
    numbers: Rows = np.cumsum(first == places)[first] - 1
    return numbers


def joined(units: Rows, others: Rows) -> Rows:
    """The smallest units that divide none of either numbering."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(units)
    links = coo_array((np.ones(count), (units, count + others)), shape=(2 * count, 2 * count))
    return numbered(connected_components(links, directed=False)[1][units])


def _split(held: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _checked(split: Split) -> Split:
    if not len(split.learn):
        raise TepalError(
            "The rows cannot be split: too many are copies of each other or in one group, so "
            "holding some back for a score leaves none to learn from."
        )
    return split
