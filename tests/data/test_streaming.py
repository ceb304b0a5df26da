"""Prediction takes no more memory for a longer file."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet
from workflow.samples import SINGLE

import tepal

COLUMNS = 100


def written(path, rows):
    columns = np.random.default_rng(0).integers(100, size=(COLUMNS, rows), dtype=np.int32)
    columns[COLUMNS // 2] = 1  # Left out as constant, so the features do not stand side by side.
    columns[-1] %= 2
    if path.suffix == ".npy":
        np.save(path, columns.T)
    else:
        table = pa.table(list(columns), [f"x{number}" for number in range(COLUMNS)])
        (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, path)
    return path


def peak_bytes(model, path):
    tracemalloc.start()
    in_arrow = max(pa.total_allocated_bytes() for _ in model.predictions(path, threads=1))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak + in_arrow


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rows.npy", "rows.csv", "rows.parquet"])
def test_memory_does_not_grow_with_the_file(name, tmp_path):
    model = tepal.train(written(tmp_path / name, 500), str(COLUMNS), recipe=SINGLE, epochs=1)
    short, long = (peak_bytes(model, written(tmp_path / name, rows)) for rows in (150_000, 450_000))
    more_features = 300_000 * COLUMNS * 4
    assert long - short < 0.1 * more_features
