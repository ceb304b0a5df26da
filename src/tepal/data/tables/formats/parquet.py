"""Parquet files, through DuckDB."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.frames import grid_of
from tepal.errors import TepalError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CHUNK_CELLS = 2**21
_VECTOR_ROWS = 2048


@contextmanager
def connected() -> Iterator[DuckDBPyConnection]:
    """A private database that downloads nothing, prints nothing and reports errors as ours."""
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        raise TepalError(str(error).partition("\n")[0]) from error


def unpacked_size(path: Path) -> int:
    """The bytes that its pages declare, or eight for each value if that is more."""
    size = "sum(greatest(total_uncompressed_size, 8 * num_values))"
    with connected() as database:
        query = f"SELECT coalesce({size}, 0) FROM parquet_metadata(?)"
        return int(database.execute(query, [glob.escape(str(path.resolve()))]).fetchall()[0][0])


def read_parquet(path: Path) -> Iterator[Grid]:
    with connected() as database:
        pattern = glob.escape(str(path.resolve()))
        result = database.execute("FROM read_parquet(?, hive_partitioning = false)", [pattern])
        vectors = max(1, _CHUNK_CELLS // _VECTOR_ROWS // len(result.description))
        rows = 0
        while len(frame := result.fetch_df_chunk(vectors)):
            grid = grid_of(frame)
            yield replace(grid, lines=grid.lines + rows)
            rows += len(grid)
        if not rows:
            yield grid_of(frame)
