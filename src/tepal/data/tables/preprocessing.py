"""A table's fitted preprocessing: its steps, and what the training rows looked like."""

from collections import UserDict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from math import isnan

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Flags
from tepal.data.options import Encoding
from tepal.data.tables.dates import spell_date
from tepal.data.tables.fitting import Survey, category_step, number_steps
from tepal.data.tables.limits import MAX_ENCODED_VALUES
from tepal.data.tables.matrix import runs
from tepal.data.tables.steps import MarkBlanks, OneHot, Step
from tepal.data.tables.table import NEITHER, Column, Kind, Table, TableLayout
from tepal.errors import TepalError

_FAR = 0.5
"""A value is flagged when it is outside the training range by this share of that range."""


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
        steps: list[Step] = []
        ranges: list[tuple[float, float]] = []
        if table.layout.numeric:
            survey = Survey.of(table, encoding)
            steps += number_steps(table, survey, encoding)
            ranges += zip(survey.low.tolist(), survey.high.tolist(), strict=True)
        columns = {column.name: column for column in table.layout.used}
        steps += [category_step(columns[name], values) for name, values in table.categories.items()]
        return cls(table.layout, tuple(steps), tuple(ranges))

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
        features, start = np.zeros((len(table), width), np.float32), 0
        for step in self.steps:
            step.encode(table, features[:, start : start + step.width])
            start += step.width
        return features, _LateFlags(partial(self._flags, table))

    def _flags(self, table: Table) -> dict[int, list[str]]:
        flags: dict[int, list[str]] = {}
        for row, doubt in (*self._odd_numbers(table), *self._odd_categories(table)):
            flags.setdefault(row, []).append(doubt)
        return flags

    @cached_property
    def _usual(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
        """For each numeric feature: the bounds of an unflagged value, and whether it was blank."""
        low, high = np.array(self.ranges).reshape(-1, 2).T[..., None]
        gappy = {name for s in self.steps if isinstance(s, MarkBlanks) for name in s.columns}
        blank = np.array([name in gappy for name in self.layout.numeric], bool)[:, None]
        return low - _FAR * (high - low), high + _FAR * (high - low), blank

    @cached_property
    def _numeric(self) -> list[Column]:
        return [column for column in self.layout.used if column.name in self.layout.numeric]

    @cached_property
    def _booleans(self) -> list[int]:
        return [place for place, column in enumerate(self._numeric) if column.kind == "boolean"]

    def _odd_numbers(self, table: Table) -> Iterator[tuple[int, str]]:
        lowest, highest, blank = self._usual
        for rows in runs(len(table), len(blank), fewest=64):
            values = table.part(rows=rows)
            odd = (values < lowest) | (values > highest) | (np.isnan(values) & ~blank)
            if self._booleans:
                odd[self._booleans] |= values[self._booleans] == NEITHER
            for position, row in np.argwhere(odd).tolist() if odd.any() else ():
                yield rows.start + row, self._doubt(position, float(values[position, row]))

    def _doubt(self, position: int, value: float) -> str:
        name, kind = self._numeric[position].name, self._numeric[position].kind
        if isnan(value):
            return _new_blank(name)
        if kind == "boolean" and value == NEITHER:
            return f"{name}: unseen in training, being neither yes nor no"
        if kind == "boolean":
            return f"{name}: {'yes' if value else 'no'}, as it never was in training"
        show = spell_date if kind == "date" else "{:.7g}".format
        seen = " to ".join(map(show, self.ranges[position]))
        return f"{name}: {show(value)} is far outside the training range, {seen}"

    def _odd_categories(self, table: Table) -> Iterator[tuple[int, str]]:
        for step in self.steps:
            if isinstance(step, OneHot):
                column = table.categories[step.column]
                for row in (step.slots(table) < 0).nonzero()[0].tolist():
                    value = column.spellings[column.codes[row]]
                    unseen = f"{step.column}: {value!r} is unseen among the categories learned"
                    yield row, unseen if value else _new_blank(step.column)


class _LateFlags(UserDict[int, list[str]]):
    """Found when they are first read, which most callers never do."""

    def __init__(self, find: Callable[[], dict[int, list[str]]]) -> None:
        self._find = find

    @cached_property
    def data(self) -> dict[int, list[str]]:  # type: ignore[override]
        return self._find()


def _new_blank(name: str) -> str:
    return f"{name}: blank, as it never was in training"
