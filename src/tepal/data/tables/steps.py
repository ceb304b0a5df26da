"""The fitted steps that turn typed columns into features.

Each is plain data and reads raw columns, never another step's output. Their features stand side by
side, in the order of the steps. `encode` fills a step's share of them, [rows, width], which
starts as zeros.
"""

from collections.abc import Iterator
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.tables.spelling import value_key
from tepal.data.tables.table import Table

type Floats = NDArray[np.float64]
type Features = NDArray[np.float32]

CLIP = 1e15
"""Keeps a wild value finite in float32, through the network's products too."""


class _NumberStep(msgspec.Struct, frozen=True, dict=True):
    columns: tuple[str, ...]

    def __post_init__(self) -> None:
        fields = msgspec.structs.astuple(self)
        if len({len(field) for field in fields if type(field) is not bool}) > 1:
            raise ValueError("a step needs one value for each of its columns")

    @property
    def width(self) -> int:
        return len(self.columns)


class Scale(_NumberStep, frozen=True, tag="scale"):
    """z = clip((x − center) / scale, ±CLIP), with `fill` for a blank x.

    `squash` then gives z / √(1 + (z/3)²), the smooth clipping of RealMLP.
    """

    fill: tuple[float, ...]
    center: tuple[float, ...]
    scale: tuple[float, ...]
    squash: bool

    @cached_property
    def _arrays(self) -> Floats:
        return np.array([self.fill, self.center, self.scale])[..., None]

    def encode(self, table: Table, out: Features) -> None:
        for rows, values in _rescaled(table, self.columns, *self._arrays):
            values.clip(-CLIP, CLIP, out=values)
            if self.squash:
                values /= np.sqrt(1 + np.square(values / 3))
            out[rows] = values.T


class MarkBlanks(_NumberStep, frozen=True, tag="mark_blanks"):
    """1 where the number is blank, else 0."""

    def encode(self, table: Table, out: Features) -> None:
        for rows, values in table.blocks(self.columns):
            out[rows] = np.isnan(values).T


class Ramps(_NumberStep, frozen=True, tag="ramps"):
    """clip((x − start) / (end − start), 0, 1), with `fill` for a blank x.

    A column is listed once for each of its bins, which makes the piecewise-linear encoding of
    Gorishniy, Rubachev and Babenko.
    """

    fill: tuple[float, ...]
    start: tuple[float, ...]
    end: tuple[float, ...]

    @cached_property
    def _arrays(self) -> Floats:
        return np.array([self.fill, self.start, np.subtract(self.end, self.start)])[..., None]

    def encode(self, table: Table, out: Features) -> None:
        for rows, values in _rescaled(table, self.columns, *self._arrays):
            out[rows] = values.clip(0, 1, out=values).T


class Cycles(_NumberStep, frozen=True, tag="cycles"):
    """sin(2π x / period) for every column, then the cosines; both 0 for a blank x."""

    period: tuple[float, ...]

    @property
    def width(self) -> int:
        return 2 * len(self.columns)

    def encode(self, table: Table, out: Features) -> None:
        for rows, values in table.blocks(self.columns):
            angles = 2 * np.pi * values / np.array(self.period)[:, None]
            waves = np.concatenate([np.sin(angles), np.cos(angles)])
            out[rows] = np.where(np.isnan(waves), 0, waves).T


class OneHot(msgspec.Struct, frozen=True, dict=True, omit_defaults=True, tag="one_hot"):
    """1 for the row's category and 0 for the others; all 0 for one that is not listed.

    A blank is the category "", listed only if training saw one.
    """

    column: str
    categories: tuple[str, ...]
    cased: tuple[str, ...] = ()
    """As its `Column` has them."""

    def __post_init__(self) -> None:
        if not self.categories:
            raise ValueError("a column needs at least one category")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def width(self) -> int:
        return len(self.categories)

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return {value_key(name, self.cased): slot for slot, name in enumerate(self.categories)}

    def slots(self, table: Table) -> NDArray[np.int32]:
        """The position of each row's category, or −1."""
        column = table.categories[self.column]
        slots = np.array([self._slot_of.get(key, -1) for key in column.keys], np.int32)
        return slots.take(column.codes)

    def encode(self, table: Table, out: Features) -> None:
        slots = self.slots(table)
        out[np.arange(len(slots)), slots] = slots >= 0


type Step = Scale | MarkBlanks | Ramps | Cycles | OneHot


def _rescaled(
    table: Table, columns: tuple[str, ...], fill: Floats, origin: Floats, unit: Floats
) -> Iterator[tuple[slice, Floats]]:
    for rows, values in table.blocks(columns):
        if (blank := np.isnan(values)).any():
            np.copyto(values, fill, where=blank)
        values -= origin
        values /= unit
        yield rows, values
