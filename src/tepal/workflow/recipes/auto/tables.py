"""Dense networks sized to a table."""

import math

from tepal.data import Table
from tepal.workflow.recipes.auto.parts import (
    adamw,
    clamp,
    layer,
    one_cycle,
    output,
    penalty,
    power_of_two,
    smoothed,
)
from tepal.workflow.recipes.recipe import Layer, Recipe

MOST_BINS = 12
MOST_BINNED_FEATURES = 1000
MOST_BINNED_VALUES = 50_000_000


def auto(table: Table, classes: int) -> Recipe:
    rows = len(table)
    # Many rows or classes repay a wider network; with few, width only costs time.
    width = power_of_two(math.sqrt(rows * classes), 128, 256)
    return Recipe(
        scaling="robust",
        bins=_bins(table),
        members=5,
        epochs=clamp(24 * math.sqrt(20_000 / rows), 3, 24),
        batch_size=power_of_two(rows / 16, 16, 256),
        optimizer=adamw(one_cycle(0.012), beta_2=0.95, weight_decay=0.1),
        loss=smoothed(0.1),
        layers=_network(rows, width),
    )


def quick(table: Table, classes: int) -> Recipe:
    rows = len(table)
    return Recipe(
        scaling="robust",
        bins=_bins(table),
        epochs=clamp(16 * math.sqrt(2_000 / rows), 2, 24),
        batch_size=power_of_two(rows / 16, 16, 256),
        optimizer=adamw(one_cycle(0.012), beta_2=0.95, weight_decay=0.1),
        layers=_network(rows, power_of_two(math.sqrt(rows * classes) / 2, 64, 128)),
    )


def _bins(table: Table) -> int:
    """Bins give a network the sharp thresholds that trees have, for more time and memory."""
    features = min(MOST_BINNED_FEATURES, MOST_BINNED_VALUES // len(table))
    bins = min(MOST_BINS, features // max(1, len(table.layout.numeric)))
    return bins if bins > 1 else 0


def _network(rows: int, width: int) -> tuple[Layer, ...]:
    # A learned scale for each feature, as in RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024).
    # The penalty lets useless features fade, and the large epsilon keeps rare categories small.
    scales = layer(
        "BatchNormalization",
        momentum=0.95,
        epsilon=0.1,
        center=False,
        gamma_regularizer=penalty(l1=round(0.06 / math.sqrt(rows), 6)),
    )
    return (scales, layer("Dropout", rate=0.05), *_hidden(width), *_hidden(width // 2), output())


def _hidden(units: int) -> list[Layer]:
    return [layer("Dense", units=units, activation="relu"), layer("Dropout", rate=0.15)]
