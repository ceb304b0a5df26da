"""The fitted steps that turn typed columns into features.

Each is plain data and reads raw columns, never another step's output. Their features stand side by
side, in the order of the steps. `encode` gives [features, rows].
"""

from __future__ import annotations

from collections.abc import Sized
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.tables.spelling import value_key
from tepal.data.tables.table import Table

Floats = NDArray[np.float64]

CLIP = 1e15
"""Keeps a wild value finite in float32, through the network's products too."""


class Scale(msgspec.Struct, frozen=True, dict=True, tag="scale"):
    """z = clip((x − center) / scale, ±CLIP), with `fill` for a blank x.

    `squash` then gives z / √(1 + (z/3)²), the smooth clipping of RealMLP.
    """

    columns: tuple[str, ...]
    fill: tuple[float, ...]
    center: tuple[float, ...]
    scale: tuple[float, ...]
    squash: bool

    def __post_init__(self) -> None:
        _check_lengths(self.columns, self.fill, self.center, self.scale)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def _arrays(self) -> Floats:
        return np.array([self.fill, self.center, self.scale])[..., None]

    def encode(self, table: Table) -> Floats:
        values = _rescaled(table.numbers_of(self.columns), *self._arrays)
        values.clip(-CLIP, CLIP, out=values)
        if self.squash:
            values /= np.sqrt(1 + np.square(values / 3))
        return values


class MarkBlanks(msgspec.Struct, frozen=True, tag="mark_blanks"):
    """1 where the number is blank, else 0."""

    columns: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.columns)

    def encode(self, table: Table) -> NDArray[np.bool_]:
        return np.isnan(table.numbers_of(self.columns))


class Ramps(msgspec.Struct, frozen=True, dict=True, tag="ramps"):
    """clip((x − start) / (end − start), 0, 1), with `fill` for a blank x.

    A column is listed once for each of its bins, which makes the piecewise-linear encoding of
    Gorishniy, Rubachev and Babenko.
    """

    columns: tuple[str, ...]
    fill: tuple[float, ...]
    start: tuple[float, ...]
    end: tuple[float, ...]

    def __post_init__(self) -> None:
        _check_lengths(self.columns, self.fill, self.start, self.end)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def _arrays(self) -> Floats:
        return np.array([self.fill, self.start, self.end])[..., None]

    def encode(self, table: Table) -> Floats:
        fill, start, end = self._arrays
        values = _rescaled(table.numbers_of(self.columns), fill, start, end - start)
        return values.clip(0, 1, out=values)


class Cycles(msgspec.Struct, frozen=True, tag="cycles"):
    """sin(2π x / period) for every column, then the cosines; both 0 for a blank x."""

    columns: tuple[str, ...]
    period: tuple[float, ...]

    def __post_init__(self) -> None:
        _check_lengths(self.columns, self.period)

    @property
    def width(self) -> int:
        return 2 * len(self.columns)

    def encode(self, table: Table) -> Floats:
        angles = 2 * np.pi * table.numbers_of(self.columns) / np.array(self.period)[:, None]
        waves: Floats = np.concatenate([np.sin(angles), np.cos(angles)])
        return np.nan_to_num(waves, copy=False)


class OneHot(msgspec.Struct, frozen=True, dict=True, tag="one_hot"):
    """1 for the row's category and 0 for the others; all 0 for one that is not listed.

    A blank is the category "", listed only if training saw one.
    """

    column: str
    categories: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def width(self) -> int:
        return len(self.categories)

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return {value_key(category): slot for slot, category in enumerate(self.categories)}

    def slots(self, table: Table) -> NDArray[np.int32]:
        """The position of each row's category, or −1."""
        column = table.categories[self.column]
        slots = np.array([self._slot_of.get(key, -1) for key in column.keys], np.int32)
        return slots[column.codes]

    def encode(self, table: Table) -> NDArray[np.bool_]:
        return np.equal.outer(np.arange(self.width, dtype=np.int32), self.slots(table))


Step = Scale | MarkBlanks | Ramps | Cycles | OneHot


def _rescaled(values: Floats, fill: Floats, origin: Floats, unit: Floats) -> Floats:
    """In place."""
    np.copyto(values, fill, where=np.isnan(values))
    values -= origin
    values /= unit
    return values


def _check_lengths(*lists: Sized) -> None:
    if len(set(map(len, lists))) > 1:
        raise ValueError("a step needs one value for each of its columns")
