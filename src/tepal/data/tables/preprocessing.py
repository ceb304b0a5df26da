"""A table's fitted preprocessing: its steps, and what the training rows looked like."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Flags
from tepal.data.options import Encoding
from tepal.data.tables.dates import spell_date
from tepal.data.tables.fitting import category_step, number_steps
from tepal.data.tables.limits import MAX_ENCODED_VALUES
from tepal.data.tables.steps import MarkBlanks, OneHot, Step
from tepal.data.tables.table import NEITHER, Kind, Table, TableLayout
from tepal.errors import TepalError

_FAR = 0.5
"""A value is flagged when it is outside the training range by this share of that range."""
_VALUES_IN_CACHE = 2**18


class Field(msgspec.Struct, frozen=True):
    """What a form needs to ask for one feature. A date's range is in days since 1970."""

    name: str
    kind: Kind
    low: float | None = None
    high: float | None = None
    categories: tuple[str, ...] = ()


class TablePreprocessing(msgspec.Struct, frozen=True, dict=True, tag="table"):
    """Turns a table into the network's input, as learned from the training rows."""

    layout: TableLayout
    steps: tuple[Step, ...]
    ranges: tuple[tuple[float, float], ...]
    """The lowest and highest training value of each numeric feature."""

    def __post_init__(self) -> None:
        numeric = self.layout.numeric.keys()
        categorical = set(self.layout.features) - numeric
        if len(self.ranges) != len(numeric) or not all(
            set(step.columns) <= (categorical if isinstance(step, OneHot) else numeric)
            for step in self.steps
        ):
            raise ValueError("the preprocessing does not fit its columns")

    @classmethod
    def fit(cls, table: Table, encoding: Encoding) -> TablePreprocessing:
        extremes = [pick.reduce(table.numbers, axis=1) for pick in (np.fmin, np.fmax)]
        ranges = np.nan_to_num(np.array(extremes))
        steps = list(number_steps(table, ranges, encoding)) if table.layout.numeric else []
        steps += [category_step(name, column) for name, column in table.categories.items()]
        return cls(table.layout, tuple(steps), tuple(map(tuple, ranges.T.tolist())))

    @cached_property
    def input_shape(self) -> tuple[int]:
        return (sum(step.width for step in self.steps),)

    def fields(self) -> list[Field]:
        """The features, in the order of the training table."""
        ranges = dict(zip(self.layout.numeric, self.ranges, strict=True))
        listed = {step.column: step.categories for step in self.steps if isinstance(step, OneHot)}
        return [
            Field(column.name, column.kind, *ranges[column.name])
            if column.name in ranges
            else Field(
                column.name, column.kind, categories=tuple(filter(None, listed[column.name]))
            )
            for column in self.layout.used
        ]

    def apply(self, table: Table) -> tuple[NDArray[np.float32], Flags]:
        """The features as [rows, features], and what is unlike the training rows."""
        (width,) = self.input_shape
        if len(table) * width > MAX_ENCODED_VALUES:
            raise TepalError(
                f"{len(table):,} rows of {width:,} encoded features pass the limit of "
                f"{MAX_ENCODED_VALUES:,} values. Use a sample of the rows, or --ignore columns."
            )
        features = np.empty((len(table), width), np.float32)
        flags: Flags = {}
        stride = max(256, _VALUES_IN_CACHE // width)
        for start in range(0, len(table), stride):
            rows = slice(start, start + stride)
            part = table if len(table) <= stride else table.take(rows)
            encoded = [step.encode(part) for step in self.steps]
            features[rows] = np.concatenate(encoded, dtype=np.float32).T
            for row, doubt in (*self._odd_numbers(part), *self._odd_categories(part)):
                flags.setdefault(start + row, []).append(doubt)
        return features, flags

    @cached_property
    def _usual(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
        """For each numeric feature: the bounds of an unflagged value, and whether it was blank."""
        low, high = np.array(self.ranges).reshape(-1, 2).T[..., None]
        gappy = {name for s in self.steps if isinstance(s, MarkBlanks) for name in s.columns}
        blank = np.array([name in gappy for name in self.layout.numeric], bool)[:, None]
        return low - _FAR * (high - low), high + _FAR * (high - low), blank

    @cached_property
    def _booleans(self) -> list[int]:
        return [self.layout.numeric[c.name] for c in self.layout.used if c.kind == "boolean"]

    def _odd_numbers(self, table: Table) -> Iterator[tuple[int, str]]:
        lowest, highest, blank = self._usual
        values = table.numbers
        odd = (values < lowest) | (values > highest) | (np.isnan(values) & ~blank)
        odd[self._booleans] |= values[self._booleans] == NEITHER
        if not odd.any():
            return
        columns = [column for column in self.layout.used if column.name in self.layout.numeric]
        for position, row in np.argwhere(odd).tolist():
            column, value = columns[position], values[position, row]
            if np.isnan(value):
                yield row, _new_blank(column.name)
            elif column.kind == "boolean" and value == NEITHER:
                yield row, f"{column.name}: unseen in training, being neither yes nor no"
            elif column.kind != "boolean":
                show = spell_date if column.kind == "date" else "{:.7g}".format
                seen = " to ".join(map(show, self.ranges[position]))
                yield row, f"{column.name}: {show(value)} is far outside the training range, {seen}"
            else:
                yield row, f"{column.name}: {'yes' if value else 'no'}, as it never was in training"

    def _odd_categories(self, table: Table) -> Iterator[tuple[int, str]]:
        for step in self.steps:
            if isinstance(step, OneHot):
                column = table.categories[step.column]
                for row in (step.slots(table) < 0).nonzero()[0].tolist():
                    value = column.spellings[column.codes[row]]
                    unseen = f"{step.column}: {value!r} is unseen among the categories learned"
                    yield row, unseen if value else _new_blank(step.column)


def _new_blank(name: str) -> str:
    return f"{name}: blank, as it never was in training"
