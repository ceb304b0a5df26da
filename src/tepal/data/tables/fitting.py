"""Learning the steps from training rows, for each kind of column."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tepal.data.options import Encoding, Scaling
from tepal.data.tables.limits import MAX_CATEGORIES
from tepal.data.tables.matrix import extremes, runs
from tepal.data.tables.steps import Cycles, Floats, MarkBlanks, OneHot, Ramps, Scale, Step
from tepal.data.tables.table import Categories, Column, Table

_SAMPLE_ROWS = 100_000
"""Enough to place a mean or a quantile within a hundredth of a deviation."""
_YEAR, _WEEK, _DAY = 365.2425, 7.0, 1.0


class Survey(NamedTuple):
    """What the steps need to know of each numeric feature."""

    low: Floats
    high: Floats
    gappy: NDArray[np.bool_]
    middle: Floats
    """The mean for standard scaling, and otherwise the median."""
    spread: Floats
    """Likewise the deviation or the interquartile range."""
    edges: Floats
    """[features, bins + 1], all equal where bins would add nothing."""

    @classmethod
    def of(cls, table: Table, encoding: Encoding) -> Self:
        low, high, blanks = extremes(table.stored, table.picked)
        sample = _sample(table)
        measures = [
            _measures(sample.part(features).astype(np.float64, order="C"), encoding)
            for features in runs(len(blanks), len(sample), fewest=8)
        ]
        middle, spread, edges = map(np.concatenate, zip(*measures, strict=True))
        return cls(np.nan_to_num(low), np.nan_to_num(high), blanks > 0, middle, spread, edges)


def number_steps(table: Table, survey: Survey, encoding: Encoding) -> Iterator[Step]:
    """The steps for numbers, booleans and dates."""
    names = tuple(table.layout.numeric)
    scale = _scale(names, survey, encoding.scaling)
    yield scale
    if gappy := tuple(compress(names, survey.gappy)):
        yield MarkBlanks(gappy)
    if (ramps := _ramps(scale, survey.edges)).columns:
        yield ramps
    if (cycles := _cycles(table, survey.high - survey.low)).columns:
        yield cycles


def category_step(column: Column, values: Categories) -> OneHot:
    counts = values.counts()
    commonest = np.argsort(-counts, kind="stable")[: min(MAX_CATEGORIES, np.count_nonzero(counts))]
    listed = tuple(values.spellings[code] for code in sorted(commonest.tolist()))
    return OneHot(column.name, listed, column.cased)


def _sample(table: Table) -> Table:
    if len(table) <= _SAMPLE_ROWS:
        return table
    return table.take(np.sort(np.random.default_rng(0).integers(len(table), size=_SAMPLE_ROWS)))


def _measures(sample: Floats, encoding: Encoding) -> tuple[Floats, Floats, Floats]:
    """The middle, spread and edges of some features. `sample` is overwritten."""
    sample[np.isnan(sample).all(axis=1)] = 0
    edges = np.zeros((len(sample), 1))
    if encoding.bins or encoding.scaling != "standard":
        sample.sort()  # For `_quantiles`; blanks sort last.
    if encoding.bins:
        edges = _quantiles(sample, np.linspace(0, 1, encoding.bins + 1))
        # A column of two values gains nothing from bins, wherever a quantile falls between them.
        edges[~((sample > edges[:, :1]) & (sample < edges[:, -1:])).any(axis=1)] = 0
    if encoding.scaling != "standard":
        lower, median, upper = _quantiles(sample, np.array([0.25, 0.5, 0.75])).T
        return median, upper - lower, edges
    blank = np.isnan(sample)
    present = sample.shape[1] - np.count_nonzero(blank, axis=1)
    sample[blank] = 0
    mean = sample.sum(axis=1) / present
    sample -= mean[:, None]
    sample[blank] = 0
    return mean, np.sqrt(np.square(sample, out=sample).sum(axis=1) / present), edges


def _scale(names: tuple[str, ...], survey: Survey, how: Scaling) -> Scale:
    fill, center, spans = survey.middle, survey.middle, survey.high - survey.low
    # A column that is mostly one value has no spread to speak of, except for its range.
    scale = np.where(survey.spread > 1e-12 * np.abs(center), survey.spread, spans / 2)
    scale[spans == 0] = 1
    if how == "none":
        center, scale = np.zeros_like(center), np.ones_like(scale)
    fills, centers, scales = (tuple(values.tolist()) for values in (fill, center, scale))
    return Scale(names, fills, centers, scales, squash=how == "robust")


def _ramps(scale: Scale, edges: Floats) -> Ramps:
    wide = edges[:, 1:] > edges[:, :-1]
    wide[wide.sum(axis=1) < 2] = False  # A lone bin would only repeat the scaled value.
    owners = np.nonzero(wide)[0].tolist()
    return Ramps(
        tuple(scale.columns[owner] for owner in owners),
        tuple(scale.fill[owner] for owner in owners),
        tuple(edges[:, :-1][wide].tolist()),
        tuple(edges[:, 1:][wide].tolist()),
    )


def _cycles(table: Table, spans: Floats) -> Cycles:
    """Time of year, day of the week and time of day, where the dates go round and can show it."""
    pairs = [
        (column.name, period)
        for column in table.layout.used
        if column.kind == "date"
        for period in (_YEAR, _WEEK, _DAY)
        if spans[table.layout.numeric[column.name]] > period / 2
        and np.nanstd(_sample(table).values_of(column.name) % period) > 1e-6
    ]
    return Cycles(tuple(name for name, _ in pairs), tuple(period for _, period in pairs))


def _quantiles(ordered: Floats, levels: Floats) -> Floats:
    """As `np.nanquantile` gives them, without its Python loop over columns."""
    places = (np.count_nonzero(~np.isnan(ordered), axis=1)[:, None] - 1) * levels
    below = np.take_along_axis(ordered, np.floor(places).astype(np.intp), axis=1)
    above = np.take_along_axis(ordered, np.ceil(places).astype(np.intp), axis=1)
    quantiles: Floats = below + (above - below) * (places % 1)
    return quantiles
