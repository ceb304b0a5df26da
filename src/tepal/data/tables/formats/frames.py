"""Tables that are already in memory: data frames, arrays, dictionaries and lists."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import one_label_each
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.limits import check_size
from tepal.errors import TepalError


def grid_of(source: Any) -> Grid:
    """A frame, a row or columns as a dict, a list of dicts, or a row or rows by position."""
    if isinstance(source, Mapping):
        if not any(map(_is_sequence, source.values())):
            return Grid.of(source, [Cells.of_values([value]) for value in source.values()])
        return _of_columns(source, list(source.values()))
    if _is_a(source, "pandas", "DataFrame"):
        positional = list(source.columns) == list(range(source.shape[1]))
        return _of_columns(None if positional else source.columns, [s for _, s in source.items()])
    if _is_a(source, "polars", "DataFrame"):
        return _of_columns(source.columns, source.get_columns())
    if _is_a(source, "pandas", "Series") and source.index.inferred_type == "string":
        return grid_of(source.to_dict())
    if hasattr(source, "toarray"):  # A sparse matrix.
        check_size(source.shape[0], source.shape[-1])
        return _of_array(source.toarray())
    if hasattr(source, "__array__"):
        return _of_array(np.asarray(source))
    if not _is_sequence(source):
        raise TepalError(
            f"Cannot read a table from a {type(source).__name__}. "
            "Give a path, a data frame, an array, a dictionary or a list of rows."
        )
    if all(isinstance(row, Mapping) for row in source):
        return grid_of_records(source)
    rows = source if _is_sequence(source[0]) else [source]
    for number, row in enumerate(rows, 1):
        if not _is_sequence(row) or len(row) != len(rows[0]):
            raise TepalError(f"Row {number} is not a list of {len(rows[0])} values, as row 1 is.")
    return _of_columns(None, list(zip(*rows, strict=True)))


def grid_of_pair(features: Any, labels: Any) -> Grid:
    """The features, with the labels as their last column."""
    one_feature = getattr(features, "ndim", None) == 1 and np.asarray(features).dtype.names is None
    grid = _of_columns(None, [features]) if one_feature else grid_of(features)
    labels = one_label_each(labels, len(grid), "rows")
    name = getattr(labels, "name", None) or "label"
    whole = Grid.of([*grid.columns, name], [*grid.columns.values(), cells_of(labels)])
    return replace(whole, named=grid.named)


def grid_of_records(records: Sequence[Mapping[Any, Any]], names: Iterable[str] = ()) -> Grid:
    """One row for each mapping, with `names` as its first columns. An absent key is a blank."""
    keys = dict.fromkeys([*names, *(key for record in records for key in record)])
    check_size(len(records), len(keys))
    return Grid.of(keys, [Cells.of_values([record.get(key) for record in records]) for key in keys])


def cells_of(column: Any) -> Cells:
    """From a series, an array or a list."""
    if _is_a(column, "pandas", "Series"):
        return _of_pandas(column)
    if _is_a(column, "pyarrow", "Array"):
        return _of_arrow(column)
    if _is_a(column, "polars", "Series"):
        whole = column.dtype.is_integer() and not column.has_nulls()
        if whole or column.dtype.is_float() or column.dtype.is_temporal():
            return Cells.of_array(column.to_numpy())
        return Cells.of_values(column.to_list())
    if hasattr(column, "__array__"):
        return Cells.of_array(np.asarray(column))
    return Cells.of_values(column)


def _of_pandas(series: Any) -> Cells:
    if series.dtype.kind in "iufMm" and isinstance(series.dtype, np.dtype):
        return Cells.of_array(series.to_numpy())
    if series.dtype.kind == "f":
        return Cells.of_array(series.to_numpy(np.float64, na_value=np.nan))
    if series.dtype == object:
        return Cells.of_values(series.where(series.notna(), None).tolist())
    codes, distinct = series.factorize()
    return _of_codes(codes, distinct.tolist())


def _of_arrow(array: Any) -> Cells:
    from pyarrow import types

    kind = array.type
    whole = types.is_integer(kind) and not array.null_count
    if whole or types.is_floating(kind) or types.is_temporal(kind):
        return Cells.of_array(array.to_numpy(zero_copy_only=False))
    if types.is_string(kind) or types.is_large_string(kind):
        array = array.dictionary_encode()
    elif not types.is_dictionary(kind):
        return Cells.of_values(array.to_pylist())
    codes = array.indices.cast("int32").fill_null(-1) if array.null_count else array.indices
    return _of_codes(codes.to_numpy(), array.dictionary.to_pylist())


def _of_codes(codes: NDArray[np.integer[Any]], distinct: list[Any]) -> Cells:
    """A code is a position in `distinct`, or −1 for a blank."""
    return Cells.of_values([*distinct, ""]).take(codes)


def _of_columns(names: Iterable[object] | None, columns: Sequence[Any]) -> Grid:
    if len({len(column) if _is_sequence(column) else -1 for column in columns}) > 1:
        raise TepalError("Give one value for every column, or equally long lists for all.")
    return Grid.of(names, [cells_of(column) for column in columns])


def _of_array(array: np.ndarray[Any, Any]) -> Grid:
    if array.dtype.names:
        return _of_columns(array.dtype.names, [np.ravel(array[name]) for name in array.dtype.names])
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise TepalError(
            f"A table is rows by columns of real values, not {array.dtype} of shape {array.shape}."
        )
    array = np.atleast_2d(array)
    check_size(*array.shape)
    return Grid.of(None, [Cells.of_array(column) for column in array.T])


def _is_sequence(value: object) -> bool:
    if isinstance(value, str | bytes | float | int):
        return False
    return (
        isinstance(value, Sequence)
        or getattr(value, "ndim", 0) > 0
        or _is_a(value, "polars", "Series")
    )


def _is_a(value: object, library: str, name: str) -> bool:
    """Tests the type without importing its library: had it made the value, it would be loaded."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))
