"""Typed rows, and the record of how they were read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Literal

import msgspec
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from tepal.data.dataset import Rows
from tepal.data.tables.cells import Cells, Stored

Kind = Literal["number", "boolean", "date", "category", "text"]
Role = Literal["feature", "target", "identifier", "group", "time", "ignored"]
NUMERIC = ("number", "boolean", "date")
"""The kinds held as numbers: a boolean is 0 or 1, and a date is days since 1970."""
NEITHER = 0.5
"""A boolean's value for a word that is neither yes nor no, which only new rows can have."""
_VALUES_IN_CACHE = 2**17
_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 2**19, 2**11
_MOST_COPIED = 2**21
"""So many numbers are cheap to copy, which spares a model's plots from later edits to its data."""
_ALL = slice(None)
# SplitMix64's constants, as arrays because NumPy takes those in half the time of scalars.
_GAMMA, _LAST_SHIFT = np.array(0x9E3779B97F4A7C15, np.uint64), np.array(31, np.uint64)
_STIRS = [
    (np.array(shift, np.uint64), np.array(factor, np.uint64))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
]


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
        return replace(
            part, picked=(np.arange(len(self)) if self.picked is None else self.picked)[rows]
        )

    def chunks(self) -> Iterator[Table]:
        """The rows in order, in parts that take little memory to encode."""
        step = max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // len(self.layout.used))
        if len(self) <= step:
            return iter([self])
        return (self.take(slice(start, start + step)) for start in range(0, len(self), step))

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
        return _gathered(self.stored[features], self.picked, rows)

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


def runs(count: int, values_each: int, fewest: int = 1) -> Iterator[slice]:
    """Cuts so many rows or columns into runs whose values fit the cache."""
    step = max(fewest, _VALUES_IN_CACHE // max(1, values_each))
    return (slice(start, start + step) for start in range(0, count, step))


def stacked(columns: Sequence[Stored]) -> Stored:
    """[columns, rows]. Many numbers that already lie so in one array or file are not copied."""
    first, shape = columns[0], (len(columns), len(columns[0]))
    if len(columns) * len(first) > _MOST_COPIED and first.base is not None:
        homes = {(id(column.base), column.dtype, column.strides) for column in columns}
        steps = set(np.diff([column.ctypes.data for column in columns]).tolist())
        if len(homes) == len(steps) == 1:
            return as_strided(first, shape, (*steps, *first.strides), writeable=False)
    return np.array(columns)


def extremes(
    numbers: Stored, picked: NDArray[np.intp] | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intp]]:
    """The lowest and the highest value of each feature, and how many blanks it has."""
    low, high = np.full((2, len(numbers)), np.nan)
    blanks = np.zeros(len(numbers), np.intp)
    for rows in runs(numbers.shape[1] if picked is None else len(picked), len(numbers), fewest=256):
        part = np.ascontiguousarray(_gathered(numbers, picked, rows))
        low = np.fmin(low, np.fmin.reduce(part, axis=1))
        high = np.fmax(high, np.fmax.reduce(part, axis=1))
        if (blank := np.isnan(part)).any():
            blanks += np.bitwise_count(np.packbits(blank, axis=1)).sum(axis=1, dtype=np.intp)
    return low, high, blanks


def _gathered(numbers: Stored, picked: NDArray[np.intp] | None, rows: slice) -> Stored:
    if picked is None:
        return numbers[:, rows]
    # `take` is the faster, but it would first copy an array that is not contiguous.
    return numbers.take(picked[rows], 1) if numbers.flags.c_contiguous else numbers[:, picked[rows]]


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
    for shift, factor in _STIRS:
        state ^= state >> shift
        state *= factor
    state ^= state >> _LAST_SHIFT
