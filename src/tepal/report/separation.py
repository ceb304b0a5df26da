"""Which columns differ most between the classes, each on its own."""

import numpy as np
from numpy.typing import NDArray

from tepal.data import Dataset, Table

MOST_CELLS = 2_000_000
FEWEST_ROWS = 200


def ranked_columns(data: Dataset) -> list[str]:
    """By the share of a column's variance that the classes explain, less the share of chance."""
    table = data.examples
    assert isinstance(table, Table)
    most = max(FEWEST_ROWS, MOST_CELLS // len(table.layout.used))
    rows = np.random.default_rng(0).permutation(len(data))[:most]
    table, labels = table.take(rows), np.unique(data.labels[rows], return_inverse=True)[1]
    sizes = np.bincount(labels)
    shares = {
        name: _correlation_ratio(table.numbers[position], labels, sizes)
        for name, position in table.layout.numeric.items()
    }
    for name, column in table.categories.items():
        shares[name] = _cramers_v_squared(column.codes, labels, sizes)
    return sorted(table.layout.features, key=lambda name: -shares[name])


def _correlation_ratio(
    values: NDArray[np.float64], labels: NDArray[np.intp], sizes: NDArray[np.intp]
) -> float:
    known = ~np.isnan(values)
    if not (largest := np.abs(values[known]).max(initial=0)):
        return -np.inf
    scaled = values / largest  # So that no square overflows.
    deviations = np.where(known, scaled - scaled[known].mean(), 0)
    between, total = (np.bincount(labels, deviations) ** 2 / sizes).sum(), (deviations**2).sum()
    return float(between / total - (len(sizes) - 1) / len(labels)) if total else -np.inf


def _cramers_v_squared(
    codes: NDArray[np.int32], labels: NDArray[np.intp], sizes: NDArray[np.intp]
) -> float:
    totals = np.bincount(codes)
    pairs, counts = np.unique(codes.astype(np.int64) * len(sizes) + labels, return_counts=True)
    phi_squared = (counts**2 / totals[pairs // len(sizes)] / sizes[pairs % len(sizes)]).sum() - 1
    freedoms = np.count_nonzero(totals) - 1, len(sizes) - 1
    chance = freedoms[0] * freedoms[1] / len(labels)
    return float((phi_squared - chance) / min(freedoms)) if min(freedoms) else -np.inf
