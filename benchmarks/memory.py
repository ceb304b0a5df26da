"""The peak memory that training and prediction add, by kind of file: `python -m benchmarks.memory`.

Each figure is from a new process that has already done the same work on a few rows. On Linux the
pages of a mapped file are left out, since the system takes them back when it needs them.
"""

import multiprocessing
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import psutil

import tepal

FEATURES, FEW_ROWS, SIZES = 100, 2_000, (100_000, 500_000)
FILES = (
    "int32.npy",
    "float32.parquet",
    "float64.parquet",
    "int32.csv",
    "float64.csv",
)


def write_table(path, rows):
    """Numbers of the type that the file is named for, and a label."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    columns = np.random.default_rng(0).integers(1000, size=(FEATURES + 1, rows)).astype(path.stem)
    if path.stem != "int32":
        columns /= 100
    columns[-1] = columns[0] > columns[1]
    if path.suffix == ".npy":
        np.save(path, np.ascontiguousarray(columns.T))
    else:
        table = pa.table(list(columns), [*(f"x{n}" for n in range(FEATURES)), "label"])
        (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, path)
    return path


def train(path):
    return tepal.train(path, str(FEATURES + 1), recipe="mlp-small", epochs=1)


def held():
    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def added_megabytes(task, few, path):
    model = train(few)
    work = train if task == "train" else lambda path: deque(model.predictions(path), maxlen=0)
    work(few)
    peak = before = held()
    with ThreadPoolExecutor(1) as aside:
        working = aside.submit(work, path)
        while not wait([working], 0.005).done:
            peak = max(peak, held())
    working.result()
    return (peak - before) / 1e6


def main():
    print("| file | rows | encoded | train | predict |\n|---|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, spawn, max_tasks_per_child=1) as processes:
        for name in FILES:
            with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
                few = write_table(Path(small, name), FEW_ROWS)
                for rows in SIZES:
                    path = write_table(Path(large, name), rows)
                    added = processes.map(
                        added_megabytes, ["train", "predict"], [few] * 2, [path] * 2
                    )
                    figures = " | ".join(
                        f"{mb:.0f} MB" for mb in (rows * FEATURES * 4 / 1e6, *added)
                    )
                    print(f"| {name} | {rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
