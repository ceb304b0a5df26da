"""Tables in .npy and .npz files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.frames import grid_of, grid_of_pair
from tepal.errors import TepalError


def read_numpy(path: Path) -> Grid:
    """One array; or, in an archive, features with labels, or one array for each column."""
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return grid_of(loaded)
    with loaded:
        test = {name: loaded[name] for name in loaded if re.search(r"(\b|_)test(\b|_)", name)}
        train = {name: loaded[name] for name in loaded if name not in test}
    if train and test:
        return replace(_of_arrays(train), test=_of_arrays(test))
    return _of_arrays(train or test)


def _of_arrays(arrays: dict[str, Any]) -> Grid:
    widest_first = sorted(arrays.values(), key=np.size, reverse=True)
    if all(array.ndim == 1 for array in widest_first) and len(arrays) != 1:
        return grid_of(arrays)
    if len(arrays) > 2:
        raise TepalError(f"Expected an array of features and one of labels: {', '.join(arrays)}.")
    return grid_of_pair(*widest_first) if len(arrays) == 2 else grid_of(*widest_first)
