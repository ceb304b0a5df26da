"""Tables in .npy and .npz files."""

import re
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.frames import grid_of, grid_of_pair
from tepal.errors import TepalError


def read_numpy(path: Path) -> Grid:
    """One array; or, in an archive, features with labels, or one array for each column."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded as archive:
                loaded = {name: np.asarray(array) for name, array in archive.items()}
    except (SyntaxError, TokenError, TypeError) as error:  # NumPy parses its header as Python.
        raise TepalError("Its header is damaged.") from error
    if isinstance(loaded, np.ndarray):
        return grid_of(loaded)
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
