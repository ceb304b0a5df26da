"""Typed rows, and the record of how they were read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Rows
from tepal.data.tables.cells import Grid

Kind = Literal["number", "boolean", "date", "category", "text"]
Role = Literal["feature", "target", "identifier", "group", "time", "ignored"]
NUMERIC = ("number", "boolean", "date")
"""The kinds held as numbers: a boolean is 0 or 1, and a date is days since 1970."""
NEITHER = 0.5
"""A boolean's value for a word that is neither yes nor no, which only new rows can have."""


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """What training made of one column."""

    name: str
    kind: Kind
    role: Role = "feature"
    reason: str = ""
    """Why it is not a feature."""
    missing: int = 0
    unit: str = ""
    """What its numbers were written with, such as `cm` or `$`."""
    notation: str = ""
    """The decimal mark or date order that its cells showed, for new cells that show none."""


class TableLayout(msgspec.Struct, frozen=True, dict=True, tag="table"):
    """Every column of the training table, in order: all that is needed to read new rows."""

    columns: tuple[Column, ...]
    named: bool = True
    missing: tuple[str, ...] = ()
    """The user's own spellings of a missing value."""

    @cached_property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.role == "feature"]

    @cached_property
    def numeric(self) -> dict[str, int]:
        """The row of `Table.numbers` that holds each number, boolean or date feature."""
        names = [column.name for column in self.used if column.kind in NUMERIC]
        return {name: position for position, name in enumerate(names)}

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.used]

    @property
    def ignored(self) -> dict[str, str]:
        """Why each column that is neither feature nor target was left out."""
        return {column.name: column.reason for column in self.columns if column.reason}

    @property
    def target(self) -> str:
        return "".join(self.names_of("target"))

    def names_of(self, role: Role) -> list[str]:
        return [column.name for column in self.columns if column.role == role]


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of categories. The missing value is the category with the empty key."""

    codes: NDArray[np.int32]
    keys: list[str]
    """Distinct and sorted, so that they do not depend on the order of rows or on letter case."""
    spellings: list[str]

    def take(self, rows: Rows) -> Categories:
        return Categories(self.codes[rows], self.keys, self.spellings)

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.keys))


@dataclass(frozen=True, eq=False)
class Table:
    """The features of some rows, typed but not yet encoded."""

    layout: TableLayout
    numbers: NDArray[np.float64]
    """[numeric features, rows], NaN where missing."""
    categories: dict[str, Categories]
    lines: NDArray[np.int64]
    line_word: str = "row"
    identifier: str | None = None
    names: NDArray[np.object_] | None = None
    """The identifier column, exactly as written."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Rows) -> Table:
        gather = isinstance(rows, np.ndarray) and rows.dtype.kind in "iu"
        return replace(
            self,
            numbers=self.numbers.take(np.asarray(rows), 1) if gather else self.numbers[:, rows],
            categories={name: column.take(rows) for name, column in self.categories.items()},
            lines=self.lines[rows],
            names=None if self.names is None else self.names[rows],
        )

    def numbers_of(self, columns: Sequence[str]) -> NDArray[np.float64]:
        """A copy of these features, as [columns, rows]."""
        return self.numbers[list(map(self.layout.numeric.__getitem__, columns))]

    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each row's features. Model files hold these, so the formula must not change."""
        state = np.zeros(len(self), np.uint64)
        for values in self.numbers:
            # Formats keep different numbers of digits, but all keep those of a float32.
            rounded = np.where(values == np.rint(values), values, values.astype(np.float32)) + 0.0
            state = _mix(state, np.where(np.isnan(values), np.inf, rounded).view(np.uint64))
        for column in self.categories.values():
            digests = (blake2b(key.encode(errors="replace"), digest_size=8) for key in column.keys)
            hashes = np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")
            state = _mix(state, hashes[column.codes])
        return state


Values = NDArray[np.float64] | Categories


class TableBuilder:
    """Gathers the features of a grid one at a time, so that none is held twice for long."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._numbers = np.empty((len(grid.columns), len(grid)))  # Unused rows cost no memory.
        self._filled = 0
        self._categories: dict[str, Categories] = {}

    def add(self, name: str, values: Values) -> None:
        if isinstance(values, Categories):
            self._categories[name] = values
        else:
            self._numbers[self._filled] = values
            self._filled += 1

    def table(self, layout: TableLayout, identifier: str | None) -> Table:
        grid, numbers = self._grid, self._numbers[: self._filled]
        names = None if identifier is None else grid.columns[identifier].texts()
        return Table(
            layout, numbers, self._categories, grid.lines, grid.line_word, identifier, names
        )


def _mix(state: NDArray[np.uint64], bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One round of SplitMix64 (Steele, Lea and Flood, 2014)."""
    mixed = (state ^ bits) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed
