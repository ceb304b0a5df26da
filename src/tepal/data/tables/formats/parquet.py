"""Parquet files, through Arrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.frames import cells_of
from tepal.errors import TepalError

_CHUNK_CELLS = 2**21


def read_parquet(path: Path) -> Iterator[Grid]:
    with _opened(path) as file:
        schema, rows = file.schema_arrow, 0
        for batch in file.iter_batches(max(2048, _CHUNK_CELLS // max(1, len(schema)))):
            grid = Grid.of(schema.names, list(map(cells_of, batch.columns)), rows + 1)
            yield replace(grid, declared_rows=file.metadata.num_rows)
            rows += len(batch)
        if not rows:
            yield Grid.of(schema.names, [cells_of([])] * len(schema))


def unpacked_size(path: Path) -> int:
    """The bytes that its pages declare, or eight for each value if that is more."""
    with _opened(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(place) for group in groups for place in range(group.num_columns))
        return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as file:
            yield parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16)
    except (ArrowException, OSError) as error:
        raise TepalError(f"It is not Parquet that can be opened: {error}") from error
