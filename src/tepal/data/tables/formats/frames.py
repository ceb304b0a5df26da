"""Tables that are already in memory: data frames, arrays, dictionaries and lists."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import one_label_each
from tepal.data.tables.cells import Cells, Grid
from tepal.data.tables.limits import check_size
from tepal.errors import TepalError

_SHORT = 500
"""Python finds the distinct values of so few rows sooner than a library starts to."""


def grid_of(source: Any) -> Grid:
    """A frame, a row or columns as a dict, a list of dicts, or a row or rows by position."""
    if isinstance(source, Mapping):
        if not any(map(_is_sequence, source.values())):
            return Grid.of(source, [Cells.of_values([value]) for value in source.values()])
        return _of_columns(source, list(source.values()))
    if _is_a(source, "pandas", "DataFrame"):
        return _of_pandas_frame(source)
    if _is_a(source, "polars", "DataFrame"):
        kinds = set(source.dtypes)
        if len(kinds) == 1 and kinds.pop().is_float():
            return Grid.of(source.columns, Cells.of_matrix(source.to_numpy()))
        return Grid.of(source.columns, list(map(cells_of, source.get_columns())))
    if _is_a(source, "pandas", "Series") and source.index.inferred_type == "string":
        return grid_of(source.to_dict())
    if hasattr(source, "toarray"):  # A sparse matrix.
        check_size(source.shape[0], source.shape[-1])
        return _of_array(source.toarray())
    if _is_a(source, "numpy.ma", "MaskedArray"):
        return grid_of(source.tolist())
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
        if len(column) > _SHORT and str(column.dtype).startswith(("String", "Categ", "Enum")):
            return _of_arrow(column.to_arrow())
        return Cells.of_values(column.to_list())
    if hasattr(column, "__array__"):
        return Cells.of_array(np.asarray(column))
    return Cells.of_values(column)


def _of_pandas_frame(frame: Any) -> Grid:
    """A series is slow to make, so numbers of one type are taken all at once."""
    check_size(*frame.shape)
    names, places_of = frame.columns.tolist(), defaultdict(list)
    for place, kind in enumerate(frame.dtypes.tolist()):
        is_numeric = isinstance(kind, np.dtype) and kind.kind in "fiub"
        places_of[kind if is_numeric else None].append(place)
    columns: dict[int, Cells] = {}
    for kind, places in places_of.items():
        part = frame if len(places_of) == 1 else frame.iloc[:, places]
        series = (_of_pandas(each) for _, each in part.items())
        cells = series if kind is None else Cells.of_matrix(part.to_numpy())
        columns.update(zip(places, cells, strict=True))
    positional = names == list(range(len(names)))
    return Grid.of(None if positional else names, [columns[at] for at in range(len(names))])


def _of_pandas(series: Any) -> Cells:
    if series.dtype.kind in "iufMm" and isinstance(series.dtype, np.dtype):
        return Cells.of_array(series.to_numpy())
    if series.dtype.kind == "f":
        return Cells.of_array(series.to_numpy(np.float64, na_value=np.nan))
    if series.dtype == object or len(series) <= _SHORT:
        return Cells.of_values(series.to_numpy(object, na_value=None).tolist())
    codes, distinct = series.factorize()
    return Cells.of_codes(codes, distinct.tolist())


def _of_arrow(array: Any) -> Cells:
    from pyarrow import RecordBatch, types

    def values_of(numbers: Any) -> NDArray[Any]:  # An array's own `to_numpy` imports pandas.
        gaps = numbers.null_count > 0
        return np.ravel(RecordBatch.from_arrays([numbers], [""]).to_tensor(gaps).to_numpy())

    kind = array.type
    if types.is_floating(kind) or (types.is_integer(kind) and not array.null_count):
        return Cells.of_array(values_of(array))
    if types.is_temporal(kind):
        return Cells.of_array(array.to_numpy(zero_copy_only=False))
    if types.is_string(kind) or types.is_large_string(kind):
        array = array.dictionary_encode()
    elif not types.is_dictionary(kind):
        return Cells.of_values(array.to_pylist())
    codes = values_of(array.indices)
    codes = np.where(np.isnan(codes), -1, codes) if array.null_count else codes
    return Cells.of_codes(codes, array.dictionary.to_pylist())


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
    return Grid.of(None, Cells.of_matrix(array))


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
