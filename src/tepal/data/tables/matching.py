"""Reading new rows the way that a model's training table was read."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Dataset, group_numbers
from tepal.data.images import read
from tepal.data.images.examples import Images
from tepal.data.images.pixels import Shape
from tepal.data.labels import match_labels
from tepal.data.options import NO_OPTIONS, ReadOptions
from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.detection import read_grids
from tepal.data.tables.formats.frames import grid_of_pair
from tepal.data.tables.formats.joining import join
from tepal.data.tables.kinds import ColumnReader, categories_of
from tepal.data.tables.names import hint_of
from tepal.data.tables.pictured import require_images
from tepal.data.tables.spelling import listing, match_names, resolve
from tepal.data.tables.table import NUMERIC, Table, TableLayout
from tepal.data.tables.targets import guess_target, labelled_rows
from tepal.errors import TepalError

type Layout = TableLayout | Shape
"""What a model needs to read new examples: its table's columns, or the shape of its images."""


def unlabelled_tables(
    source: Any, layout: Layout, options: ReadOptions, tell: Callable[[str], object]
) -> Iterator[Table | Images]:
    rows = 0
    for grid in read_grids(source, options, _known(layout)):
        for note in grid.notes:
            tell(note)
        rows += len(grid)
        for part in filter(len, grid.chunks() if isinstance(layout, TableLayout) else [grid]):
            examples = _examples(part, layout, options)
            yield from examples.chunks() if isinstance(examples, Table) else [examples]
    if not rows:
        raise TepalError("There are no rows to predict.")


def load_table_like(
    source: Any, layout: Layout, classes: Sequence[str], options: ReadOptions
) -> Dataset:
    grid, paired = whole_grid(source, options, _known(layout))
    names = list(grid.columns)
    if paired:
        target = names[-1]
    elif not isinstance(layout, TableLayout):
        target = (
            resolve("column", options.target, names) if options.target else guess_target(grid, ())
        )
    elif found := _match_columns(grid, layout, labelled=True).get(layout.target):
        target = found
    elif options.target:
        target = resolve("column", options.target, names)
    else:
        raise TepalError(f"The data lacks the labels: a column {layout.target!r}.")
    return dataset_like(grid, target, layout, classes, options)


def dataset_like(
    grid: Grid, target: str, layout: Layout, classes: Sequence[str], options: ReadOptions
) -> Dataset:
    grid, column, notes = labelled_rows(grid, target, _with_missing(options, layout), classes)
    labels = match_labels(column, classes)
    examples = _examples(grid, layout, options, target)
    groups = None
    with suppress(TepalError):  # rows to score need not name their groups
        groups = None if options.group is None else groups_of(grid, options.group, examples)
    return Dataset(examples, labels, tuple(classes), target, (*grid.notes, *notes), groups=groups)


def groups_of(grid: Grid, group: str, examples: Table | Images) -> NDArray[np.int64]:
    """A row that names no group is a group of its own."""
    if isinstance(examples, Images) and group not in grid.columns:
        return read.groups(examples, group)
    column = categories_of(grid.columns[resolve("column", group, list(grid.columns))])
    return np.where(
        column.codes > 0, group_numbers(column.keys)[column.codes], ~np.arange(len(grid))
    )


def whole_grid(source: Any, options: ReadOptions, known: Collection[str] = ()) -> tuple[Grid, bool]:
    """All rows, and whether the source was an `(X, y)` pair, which puts the labels last."""
    paired = isinstance(source, tuple) and len(source) == 2
    grid = grid_of_pair(*source) if paired else join(read_grids(source, options, known))
    if not len(grid):
        name = source if isinstance(source, str | os.PathLike) and source != "-" else "The data"
        raise TepalError(f"{name} has no rows of data.")
    return grid, paired


def _examples(
    grid: Grid, layout: Layout, options: ReadOptions, target: str | None = None
) -> Table | Images:
    if not isinstance(layout, TableLayout):
        return require_images(
            grid, [name for name in grid.columns if name != target], options, layout
        )
    found = _match_columns(grid, layout, labelled=target is not None)
    if lost := [name for name in layout.features if name not in found]:
        raise TepalError(
            f"The data lacks the column{'s' * (len(lost) > 1)} {listing(lost)}. "
            f"It has: {listing(grid.columns)}."
        )
    _check_namesakes(grid, [found[name] for name in layout.features])
    reader = ColumnReader(grid, _with_missing(options, layout))
    numeric = [column for column in layout.used if column.kind in NUMERIC]
    numbers = reader.numbers(numeric, [found[column.name] for column in numeric])
    categorical = (column for column in layout.used if column.kind not in NUMERIC)
    categories = {c.name: reader.categories(c, found[c.name]) for c in categorical}
    naming = [found[name] for name in layout.names_of("identifier") if name in found]
    extra = grid.columns.keys() - found.values()
    naming += [n for n in grid.columns if n in extra and hint_of(n) in ("identifier", "row")]
    return reader.table(layout, numbers, categories, naming)


def _check_namesakes(grid: Grid, features: Collection[str]) -> None:
    for name, later in grid.namesakes:
        doubtful = name in features and later not in features and later in grid.columns
        if doubtful and (grid.columns[name].texts() != grid.columns[later].texts()).any():
            raise TepalError(f"Two columns are named {name!r}, and they differ. Keep one of them.")


def _match_columns(grid: Grid, layout: TableLayout, labelled: bool) -> dict[str, str]:
    """The grid's name for each of the layout's columns that it has."""
    names = list(grid.columns)
    if grid.named:
        found = match_names([column.name for column in layout.columns], names)
        if layout.named or not found.keys().isdisjoint(layout.features):
            return {name: names[position] for name, position in found.items()}
    # By position, a row has only the features or all columns, without or with its label.
    orders = [
        [column.name for column in layout.columns if column.role not in absent | label]
        for label in ([set(), {"target"}] if labelled else [{"target"}, set[str]()])
        for absent in ({"identifier", "group", "time", "ignored"}, set[str]())
    ]
    fitting = [order for order in orders if len(order) == len(names)]
    if not fitting:
        raise TepalError(
            f"Columns without names match by position, so each row needs {len(orders[0])} values, "
            f"not {len(names)}: {listing(orders[0], 30)}."
        )
    return dict(
        zip(min(fitting, key=lambda order: _misfits(order, grid, layout)), names, strict=True)
    )


def _misfits(order: list[str], grid: Grid, layout: TableLayout) -> int:
    """How many features would be of the wrong kind if the columns came in this order."""
    reader = ColumnReader(grid, NO_OPTIONS)
    return sum(
        reader.recognise(name).kind == "category"
        for wanted, name in zip(order, grid.columns, strict=True)
        if wanted in layout.numeric and len(grid.columns[name].words) > 1
    )


def _known(layout: Layout) -> list[str]:
    return [column.name for column in layout.columns] if isinstance(layout, TableLayout) else []


def _with_missing(options: ReadOptions, layout: Layout) -> ReadOptions:
    if isinstance(layout, TableLayout) and layout.missing:
        return replace(options, missing=options.missing + layout.missing)
    return options
