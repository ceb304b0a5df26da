"""Reading and encoding: a CSV file against pandas with a ColumnTransformer, images against Pillow.

`python -m benchmarks.reading` gives peak memory, for which each side needs a process of its own.
"""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.race import Race
from tepal.data import fit_preprocessing, load

SCRATCH = tempfile.TemporaryDirectory()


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


def with_tepal(path):
    table = load(path).examples
    return fit_preprocessing(table).apply(table)[0]


def with_pandas(path, typed=True, engine="c"):
    """The same features, from a peer that is told which columns are numbers."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    names = list(pd.read_csv(path, nrows=0))
    numbers, categories = names[:14], names[14:20]
    types = dict.fromkeys(names, "category") | dict.fromkeys(numbers, "float32")
    return make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
        (OneHotEncoder(sparse_output=False, dtype=np.float32), categories),
    ).fit_transform(pd.read_csv(path, dtype=types if typed else None, engine=engine))


def table(rows):
    path = Path(SCRATCH.name, f"{rows}.csv")
    write_table(path, rows)
    peer = partial(with_pandas, path)
    assert with_tepal(path).shape == peer().shape
    peers = {
        "pandas (typed)": peer,
        "pandas (untyped)": partial(peer, typed=False),
        "pandas (Arrow)": partial(peer, engine="pyarrow"),
    }
    return Race(partial(with_tepal, path), peers)


def folder(count, size, suffix, held):
    """Smooth grey pictures of `size`, to be read at the size `held`."""
    root, random = Path(SCRATCH.name, suffix), np.random.default_rng(0)
    for number in range(count):
        (root / str(number % 10)).mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(random.integers(256, size=(7, 7), dtype=np.uint8))
        coarse.resize(size).save(root / str(number % 10) / f"{number}.{suffix}")

    def pixels(path):
        with Image.open(path) as image:
            return np.asarray(image if size == held else image.resize(held, Image.BILINEAR))

    def pillow(mapping):
        return np.stack(list(mapping(pixels, root.glob("*/*"))))

    peers = {
        "Pillow": partial(pillow, map),
        "Pillow (threads)": partial(pillow, ThreadPoolExecutor().map),
    }
    return Race(partial(load, root), peers)


def races():
    return {
        "100,000 rows of 20 mixed columns": partial(table, 100_000),
        "1,000,000 rows of 20 mixed columns": partial(table, 1_000_000),
        "5,000 PNG files of 28×28": partial(folder, 5000, (28, 28), "png", (28, 28)),
        "100 JPEG files of 2000×1500": partial(folder, 100, (2000, 1500), "jpg", (64, 48)),
    }


def peak_megabytes(read, path):
    import resource  # Not on Windows.

    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    for rows in (100_000, 1_000_000):
        path = Path(SCRATCH.name, f"{rows}.csv")
        in_new_process(write_table, path, rows)
        ours, theirs = (in_new_process(peak_megabytes, r, path) for r in (with_tepal, with_pandas))
        print(f"{rows:>9,} rows: Tepal {ours:.0f} MB, pandas {theirs:.0f} MB")


if __name__ == "__main__":
    main()
