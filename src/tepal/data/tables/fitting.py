"""Learning the steps from training rows, for each kind of column."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tepal.data.options import Encoding, Scaling
from tepal.data.tables.limits import MAX_CATEGORIES
from tepal.data.tables.steps import Cycles, MarkBlanks, OneHot, Ramps, Scale, Step
from tepal.data.tables.table import Categories, Table

_SAMPLE_ROWS = 100_000
"""Enough to place a mean or a quantile within a hundredth of a deviation."""
_YEAR, _WEEK, _DAY = 365.2425, 7.0, 1.0


def number_steps(table: Table, ranges: NDArray[np.float64], encoding: Encoding) -> Iterator[Step]:
    """The steps for numbers, booleans and dates. `ranges` is [lowest and highest, columns]."""
    names = tuple(table.layout.numeric)
    sample = table.numbers
    if len(table) > _SAMPLE_ROWS:
        sample = sample.take(np.random.default_rng(0).integers(len(table), size=_SAMPLE_ROWS), 1)
    sample = np.where(np.isnan(sample).all(axis=1, keepdims=True), 0, sample)
    if encoding.bins or encoding.scaling != "standard":
        sample.sort()  # For `_quantiles`; blanks sort last.
    spans = ranges[1] - ranges[0]

    scale = _scale(names, sample, spans, encoding.scaling)
    yield scale
    if gappy := tuple(compress(names, np.isnan(table.numbers.min(axis=1)))):
        yield MarkBlanks(gappy)
    if encoding.bins and (ramps := _ramps(scale, sample, encoding.bins)).columns:
        yield ramps
    if (cycles := _cycles(table, sample, spans)).columns:
        yield cycles


def category_step(name: str, column: Categories) -> OneHot:
    counts = column.counts()
    commonest = np.argsort(-counts, kind="stable")[: min(MAX_CATEGORIES, np.count_nonzero(counts))]
    return OneHot(name, tuple(column.spellings[code] for code in sorted(commonest.tolist())))


def _scale(
    names: tuple[str, ...], sample: NDArray[np.float64], spans: NDArray[np.float64], how: Scaling
) -> Scale:
    if how == "standard":
        present = ~np.isnan(sample)
        fill = center = sample.mean(axis=1, where=present)
        scale = sample.std(axis=1, where=present)
    else:
        lower, fill, upper = _quantiles(sample, np.array([0.25, 0.5, 0.75])).T
        center, scale = fill, upper - lower
    # A column that is mostly one value has no spread to speak of, except for its range.
    scale = np.where(scale > 1e-12 * np.abs(center), scale, spans / 2)
    scale[spans == 0] = 1
    if how == "none":
        center, scale = np.zeros_like(center), np.ones_like(scale)
    fills, centers, scales = (tuple(values.tolist()) for values in (fill, center, scale))
    return Scale(names, fills, centers, scales, squash=how == "robust")


def _ramps(scale: Scale, sample: NDArray[np.float64], bins: int) -> Ramps:
    edges = _quantiles(sample, np.linspace(0, 1, bins + 1))
    wide = edges[:, 1:] > edges[:, :-1]
    wide[wide.sum(axis=1) < 2] = False  # A lone bin would only repeat the scaled value.
    # Nor does a column of two values gain from bins, wherever a quantile falls between them.
    wide[~((sample > edges[:, :1]) & (sample < edges[:, -1:])).any(axis=1)] = False
    owners = np.nonzero(wide)[0].tolist()
    return Ramps(
        tuple(scale.columns[owner] for owner in owners),
        tuple(scale.fill[owner] for owner in owners),
        tuple(edges[:, :-1][wide].tolist()),
        tuple(edges[:, 1:][wide].tolist()),
    )


def _cycles(table: Table, sample: NDArray[np.float64], spans: NDArray[np.float64]) -> Cycles:
    """Time of year, day of the week and time of day, where the dates go round and can show it."""
    pairs = [
        (column.name, period)
        for column in table.layout.used
        if column.kind == "date"
        for period in (_YEAR, _WEEK, _DAY)
        if spans[row := table.layout.numeric[column.name]] > period / 2
        and np.nanstd(sample[row] % period) > 1e-6
    ]
    return Cycles(tuple(name for name, _ in pairs), tuple(period for _, period in pairs))


def _quantiles(ordered: NDArray[np.float64], levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """As `np.nanquantile` gives them, without its Python loop over columns."""
    places = (np.count_nonzero(~np.isnan(ordered), axis=1)[:, None] - 1) * levels
    below = np.take_along_axis(ordered, np.floor(places).astype(np.intp), axis=1)
    above = np.take_along_axis(ordered, np.ceil(places).astype(np.intp), axis=1)
    quantiles: NDArray[np.float64] = below + (above - below) * (places % 1)
    return quantiles
