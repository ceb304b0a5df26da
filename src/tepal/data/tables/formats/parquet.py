"""Parquet files, through Arrow."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.frames import cells_of
from tepal.errors import TepalError

_CHUNK_CELLS = 2**21


def read_parquet(path: Path) -> Iterator[Grid]:
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as stream:
            file = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=2**16)
            schema, rows = file.schema_arrow, 0
            for batch in file.iter_batches(max(2048, _CHUNK_CELLS // max(1, len(schema)))):
                grid = Grid.of(schema.names, list(map(cells_of, batch.columns)), rows + 1)
                yield replace(grid, declared_rows=file.metadata.num_rows)
                rows += len(batch)
    except (ArrowException, OSError) as error:
        raise TepalError(f"It is not Parquet that can be opened: {error}") from error
    if not rows:
        yield Grid.of(schema.names, [cells_of([])] * len(schema))
