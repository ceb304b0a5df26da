"""Reading a table to train on: its target, and the kind and role of every other column."""

from copy import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Dataset
from tepal.data.labels import encode_labels
from tepal.data.options import ReadOptions
from tepal.data.tables import roles
from tepal.data.tables.kinds import ColumnReader
from tepal.data.tables.limits import MAX_CATEGORIES
from tepal.data.tables.matching import dataset_like, groups_of, whole_grid
from tepal.data.tables.matrix import stacked
from tepal.data.tables.pictured import images_in
from tepal.data.tables.spelling import listing, resolve
from tepal.data.tables.table import NUMERIC, Column, Table, TableLayout
from tepal.data.tables.targets import check_is_classes, guess_target, labelled_rows
from tepal.errors import TepalError

_BOOLEANS = ("False", "True")


def load_table(source: Any, options: ReadOptions) -> Dataset:
    """A file, standard input, anything in memory that is a table, or an `(X, y)` pair."""
    grid, paired = whole_grid(source, options)
    if len(grid.columns) < 2:
        raise TepalError(
            f"The table has a single column, {listing(grid.columns)}, but needs features and a "
            "target. If each cell holds a whole row, give --separator, or split the cells."
        )
    options = _resolved(options, list(grid.columns))
    target = list(grid.columns)[-1] if paired else options.target
    excluded = {*options.ignore, options.group, options.time}
    notes = list(grid.notes)
    if not (grid.named or grid.typed):
        notes.append("There is no header, so the columns are column_1, column_2 and so on.")
    if target is None:
        target = guess_target(grid, excluded)
        notes.append(f"The target is {target!r}, by a guess; --target names another.")
    if target in excluded:
        raise TepalError(f"The target {target!r} cannot also be ignored, the group or the time.")
    grid, column, label_notes = labelled_rows(grid, target, options)
    if not (options.keep_all or target in options.categorical):
        check_is_classes(column, target)
    labels, classes = encode_labels(column)
    notes += label_notes

    reader = ColumnReader(grid, options)
    others = [name for name in grid.columns if name != target and name not in excluded]
    images = None if options.keep_all else images_in(grid, others, options)
    examples, warnings = _read_table(reader, target, labels) if images is None else (images, [])
    test = None
    if isinstance(examples, Table):
        notes += _notes_on(examples)
    elif examples.names is not None and len(others) > 1:
        notes.append(
            "The table names image files, so its other columns are not used. "
            "To learn from those instead, --ignore the column of files."
        )
    if grid.test is not None:
        test = dataset_like(grid.test, target, examples.layout, classes, options)
    return Dataset(
        examples,
        labels,
        classes,
        target,
        tuple(notes),
        tuple(warnings),
        groups=None if options.group is None else groups_of(grid, options.group, examples),
        times=None if options.time is None else _times(reader, options.time),
        test=test,
        text_labels=grid.typed and grid.columns[target].numbers is None and classes != _BOOLEANS,
    )


def _read_table(
    reader: ColumnReader, target: str, labels: NDArray[np.int32]
) -> tuple[Table, list[str]]:
    """The features, and a warning for each that is too good to be true."""
    grid, options = reader.grid, reader.options
    columns = {name: _first_look(reader, name, target) for name in grid.columns}
    candidates = [column for column in columns.values() if column.role == "feature"]
    numeric = [column for column in candidates if column.kind in NUMERIC]
    numbers = reader.numbers(numeric)
    categories = {c.name: reader.categories(c) for c in candidates if c.kind not in NUMERIC}
    judged = [roles.judge_categories(columns[n], values, grid) for n, values in categories.items()]
    for column in (*roles.judge_numbers(numeric, numbers, grid), *judged):
        kept = _is_kept(column.name, options)
        columns[column.name] = replace(column, role="feature", reason="") if kept else column

    layout = TableLayout(tuple(columns.values()), grid.named, options.missing)
    if len(layout.numeric) < len(numeric):
        used = [row for row, c in zip(numbers, numeric, strict=True) if c.name in layout.numeric]
        numbers = stacked(used) if used else numbers[:0]
    categories = {n: values for n, values in categories.items() if columns[n].role == "feature"}
    table = reader.table(layout, numbers, categories, layout.names_of("identifier"))
    if not layout.used:
        raise TepalError(" ".join(["No column is left to learn from.", *_notes_on(table)]))
    return table, [
        f"The column {name!r} alone gives the label away. If it is not known at the "
        f"time of prediction, add --ignore {name!r}."
        for name in roles.leaks(table, labels)
    ]


def _resolved(options: ReadOptions, names: list[str]) -> ReadOptions:
    """The options with every column spelled as the table has it."""

    def one(name: str | None) -> str | None:
        return None if name is None else resolve("column", name, names)

    def several(given: tuple[str, ...]) -> tuple[str, ...]:
        parts = (part for name in given for part in ([name] if name in names else name.split(",")))
        return tuple(resolve("column", part, names) for part in parts)

    try:
        group = one(options.group)
    except TepalError:  # For a table of image files it may be a pattern.
        group = options.group
    return replace(
        options,
        target=one(options.target),
        ignore=several(options.ignore),
        keep=several(options.keep),
        categorical=several(options.categorical),
        group=group,
        time=one(options.time),
    )


def _first_look(reader: ColumnReader, name: str, target: str) -> Column:
    """The column's kind, and its role as far as that shows before its values are read."""
    options = reader.options
    if name == target:
        return Column(name, "category", "target")
    column = reader.category(name) if name in options.categorical else reader.recognise(name)
    if name in options.ignore:
        return replace(column, role="ignored", reason="ignored on request")
    if name == options.group and name not in options.keep:
        return replace(column, role="group", reason="the group")
    if name == options.time and name not in options.keep:
        return replace(column, role="time", reason="the time")
    return column if _is_kept(name, options) else roles.judge_text(column, reader.grid)


def _is_kept(name: str, options: ReadOptions) -> bool:
    return options.keep_all or name in options.keep or name in options.categorical


def _notes_on(table: Table) -> list[str]:
    notes = [
        f"The column {name!r} has {len(typed.keys) - 1:,} categories; only the commonest "
        f"{MAX_CATEGORIES} are told apart."
        for name, typed in table.categories.items()
        if len(typed.keys) - 1 > MAX_CATEGORIES
    ]
    if left_out := [f"{name!r} ({reason})" for name, reason in table.layout.ignored.items()]:
        rest = f" and {len(left_out) - 20:,} more" if len(left_out) > 20 else ""
        notes.append(f"Left out {', '.join(left_out[:20])}{rest}; --keep uses a column anyway.")
    return notes


def _times(reader: ColumnReader, name: str) -> NDArray[np.float64]:
    column = reader.recognise(name)
    (values,) = reader.numbers(
        [column if column.kind == "number" else replace(column, kind="date")]
    )
    if np.isnan(values).any():
        cell = reader.grid.cell(name, int(np.isnan(values).argmax()))
        raise TepalError(f"{cell} is missing, but --time needs a time for every row.")
    return np.array(values, np.float64)
