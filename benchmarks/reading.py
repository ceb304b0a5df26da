"""Reading and encoding a large CSV file: Tepal against pandas with a ColumnTransformer.

Run `python benchmarks/reading.py`. Each side runs in a process of its own, so that its peak memory
is its own. Imports are outside the clock but count toward memory.
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd


def write_table(path, rows):
    """Ten measurements with some blanks, four counts, six categories and a label."""
    random = np.random.default_rng(0)
    columns = {}
    for number in range(10):
        values = random.normal(size=rows).round(4)
        columns[f"measurement_{number}"] = np.where(random.random(rows) < 0.02, np.nan, values)
    for number in range(4):
        columns[f"count_{number}"] = random.integers(1000, size=rows)
    for number in range(6):
        kinds = [f"kind {kind}" for kind in range(3 + 2 * number)]
        columns[f"category_{number}"] = random.choice(kinds, rows)
    columns["label"] = random.choice(["low", "middle", "high"], rows)
    pd.DataFrame(columns).to_csv(path, index=False)


def tepal_reader():
    from tepal.data import fit_preprocessing, load

    def read(path):
        table = load(path).examples
        return fit_preprocessing(table).apply(table)[0]

    return read


def peer_reader():
    """The same features, from a peer that is told the kind of every column."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    def read(path):
        names = list(pd.read_csv(path, nrows=0))
        numbers, categories = names[:14], names[14:20]
        types = dict.fromkeys(names, "category") | dict.fromkeys(numbers, "float32")
        return make_column_transformer(
            (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
            (OneHotEncoder(sparse_output=False, dtype=np.float32), categories),
        ).fit_transform(pd.read_csv(path, dtype=types))

    return read


def measure(reader, path):
    """Seconds, peak megabytes and the shape of the features."""
    read = reader()
    start = time.perf_counter()
    shape = read(path).shape
    return time.perf_counter() - start, peak_megabytes(), shape


def peak_megabytes():
    if sys.platform == "win32":
        return float("nan")
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000, 1_000_000):
            path = Path(folder, f"{rows}.csv")
            in_new_process(write_table, path, rows)
            ours, our_peak, shape = in_new_process(measure, tepal_reader, path)
            theirs, their_peak, their_shape = in_new_process(measure, peer_reader, path)
            assert shape == their_shape
            print(
                f"{rows:>9,} rows: Tepal {ours:.2f} s, {our_peak:.0f} MB; "
                f"peer {theirs:.2f} s, {their_peak:.0f} MB; {theirs / ours:.1f}× as fast"
            )


if __name__ == "__main__":
    main()
