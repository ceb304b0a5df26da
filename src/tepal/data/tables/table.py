"""Typed rows, and the record of how they were read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Rows
from tepal.data.tables.cells import Cells
from tepal.data.tables.matrix import Stored, gathered, runs

Kind = Literal["number", "boolean", "date", "category", "text"]
Role = Literal["feature", "target", "identifier", "group", "time", "ignored"]
NUMERIC = ("number", "boolean", "date")
"""The kinds held as numbers: a boolean is 0 or 1, and a date is days since 1970."""
NEITHER = 0.5
"""A boolean's value for a word that is neither yes nor no, which only new rows can have."""
_ALL = slice(None)
# SplitMix64's constants, as arrays because NumPy takes those in half the time of scalars.
_GAMMA, _FIRST, _SECOND, _30, _27, _31 = (
    np.array(constant, np.uint64)
    for constant in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 30, 27, 31)
)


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
    cased: tuple[str, ...] = ()
    """The keys of the categories that case tells apart: `aa` for `AA`, `Aa` and `aa`."""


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
    """Distinct and sorted, so that they do not depend on the order of rows or on a spelling."""
    spellings: list[str]

    def take(self, rows: Rows) -> Categories:
        return Categories(self.codes[rows], self.keys, self.spellings)

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.keys))


@dataclass(frozen=True, eq=False)
class Table:
    """The features of some rows, typed but not yet encoded.

    A part of a table shares the numbers of the whole, which may be the user's own array or file.
    """

    layout: TableLayout
    stored: Stored
    """[numeric features, rows of the whole], NaN where missing."""
    categories: dict[str, Categories]
    lines: NDArray[np.int64]
    line_word: str = "row"
    identifier: str | None = None
    naming: Cells | None = None
    """The identifier column of the whole."""
    picked: NDArray[np.intp] | None = None
    """Which rows of the whole these are, unless they are all."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Rows) -> Table:
        categories = {name: column.take(rows) for name, column in self.categories.items()}
        part = replace(self, categories=categories, lines=self.lines[rows])
        if self.picked is None and isinstance(rows, slice):
            naming = None if self.naming is None else self.naming.take(rows)
            return replace(part, stored=self.stored[:, rows], naming=naming)
        picked = np.arange(len(self)) if self.picked is None else self.picked
        return replace(part, picked=picked[rows])

    def chunks(self) -> Iterator[Table]:
        """The rows in order, in parts that take little memory to encode."""
        parts = list(runs(len(self), len(self.layout.used), fewest=2**11, values=2**19))
        return map(self.take, parts) if len(parts) > 1 else iter([self])

    def swapped(self, name: str, donor: Table) -> Table:
        """These rows, with one feature taken from as many other rows."""
        if name in self.categories:
            return replace(self, categories=self.categories | {name: donor.categories[name]})
        numbers = self.numbers.copy()
        numbers[self.layout.numeric[name]] = donor.values_of(name)
        return Table(self.layout, numbers, self.categories, self.lines)

    @cached_property
    def names(self) -> NDArray[np.object_] | None:
        """The identifier of each row, exactly as written."""
        if self.naming is None:
            return None
        return (self.naming if self.picked is None else self.naming.take(self.picked)).texts()

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """[numeric features, rows]. This copies them all, unlike `values_of` and `blocks`."""
        return self.part().astype(np.float64, order="C")

    def values_of(self, name: str) -> NDArray[np.float64]:
        position = self.layout.numeric[name]
        return np.asarray(self.part(slice(position, position + 1))[0], np.float64)

    def part(self, features: slice = _ALL, rows: slice = _ALL) -> Stored:
        """Some of the numbers, as they are stored. Not to be written to."""
        return gathered(self.stored[features], self.picked, rows)

    def blocks(self, names: Sequence[str]) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """Copies of these features as [names, rows], in runs of rows that fit the cache."""
        positions = list(map(self.layout.numeric.__getitem__, names))
        chosen = _ALL if positions == list(range(len(self.stored))) else np.array(positions, int)
        for rows in runs(len(self), max(len(names), len(self.stored)), fewest=64):
            yield rows, self.part(rows=rows)[chosen].astype(np.float64, order="C")

    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each row's features. Model files hold these, so the formula must not change."""
        state = np.zeros(len(self), np.uint64)
        for rows in runs(len(self), 16):
            for features in runs(len(self.stored), len(state[rows])):
                for bits in _comparable_bits(self.part(features, rows)):
                    _mix(state[rows], bits)
        for column in self.categories.values():
            digests = (blake2b(key.encode(errors="replace"), digest_size=8) for key in column.keys)
            hashes = np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")
            _mix(state, hashes[column.codes])
        return state


def _comparable_bits(values: Stored) -> NDArray[np.uint64]:
    """Formats keep different numbers of digits, but all keep those of a float32."""
    if values.dtype != np.float32:
        values = np.where(values == np.rint(values), values, values.astype(np.float32))
    exact = values.astype(np.float64, order="C")
    exact += 0.0  # −0 is 0.
    np.copyto(exact, np.inf, where=np.isnan(exact))
    return exact.view(np.uint64)


def _mix(state: NDArray[np.uint64], bits: NDArray[np.uint64]) -> None:
    """One round of SplitMix64 (Steele, Lea and Flood, 2014), in place."""
    state ^= bits
    state += _GAMMA
    state ^= state >> _30
    state *= _FIRST
    state ^= state >> _27
    state *= _SECOND
    state ^= state >> _31
