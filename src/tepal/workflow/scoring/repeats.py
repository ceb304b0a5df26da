"""Which rows are copies of each other, or of rows that a model learned from."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from tepal.data import Dataset, Examples, Images
from tepal.workflow.scoring.splits import Rows, Splitter, joined, numbered

type Fingerprints = NDArray[np.uint64]


@dataclass(frozen=True)
class Repeats:
    fingerprints: Fingerprints
    natural: bool
    """Few distinct rows are possible, so equal rows are separate cases and no leak."""
    units: Rows
    """Equal for rows that are copies or in one group."""
    count: int

    @classmethod
    def find(cls, data: Dataset, natural: bool | None = None) -> Repeats:
        fingerprints = data.examples.fingerprints()
        units = numbered(fingerprints)
        distinct = int(units.max()) + 1
        if natural is None:
            natural = distinct < len(data) and _few_are_possible(data.examples, distinct)
        if natural:
            units = np.arange(len(data))
        if data.groups is not None:
            units = joined(units, numbered(data.groups))
        return cls(fingerprints, natural, units, len(data) - distinct)

    def splitter(self, data: Dataset, seed: int) -> Splitter:
        return Splitter(data.labels, self.units, data.times, seed)

    def memory(self, rows: Rows | slice = slice(None)) -> Fingerprints:
        """What a model keeps to recognise these rows; nothing if equal rows prove nothing."""
        ordered = np.sort(self.fingerprints[:0] if self.natural else self.fingerprints[rows])
        return np.delete(ordered, np.flatnonzero(np.diff(ordered) == 0))  # np.unique is 20× slower

    def unseen(self, memory: Fingerprints) -> Rows:
        return np.flatnonzero(~np.isin(self.fingerprints, memory))

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.count:
            return ()
        repeated = "1 row repeats" if self.count == 1 else f"{self.count:,} rows repeat"
        if self.natural:
            return (f"{repeated} another, as expected where few distinct rows are possible.",)
        return (f"{repeated} another; copies stay on one side of every split.",)


def _few_are_possible(examples: Examples, distinct: int) -> bool:
    """Whether the rows cover much of what their columns allow, so that new ones must repeat them.

    Otherwise a network could learn rows by heart, and copies must not cross a split. How common
    each value is proves nothing: copies of skewed rows would pass for chance.
    """
    if isinstance(examples, Images):
        return False
    few, possible = max(2 * distinct, len(examples) // 10), 1
    numbers = map(np.unique, map(examples.values_of, examples.layout.numeric))
    codes = (np.unique(each.codes) for each in examples.categories.values())
    for distinct_values in chain(map(len, numbers), map(len, codes)):
        if (possible := possible * distinct_values) > few:
            return False
    return True
