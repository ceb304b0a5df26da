"""The built-in sets as arrays, for use with `tepal.nn`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data import builtin
from tepal.errors import TepalError

__all__ = ["load"]

type Part = tuple[NDArray[Any], NDArray[np.uint8]]


def load(name: str, test_split: float | None = None, seed: int = 0) -> tuple[Part, Part]:
    """Return `(x_train, y_train), (x_test, y_test)`, as `keras.datasets` does.

    Images are uint8 `[count, height, width]`, from 0 to 255, and labels are class numbers.

    "mnist" and "fashion-mnist" have test parts of their own. From "iris" and "digits", a
    `test_split` share of each class (by default 0.2) is drawn with `seed`. Rows keep their order,
    so with `test_split=0` the training part is the set as scikit-learn has it.
    """
    if name not in ("iris", "digits"):
        parts = builtin.downloaded(name)
        if test_split is not None:
            raise TepalError(f"{name} has a test part of its own, so it takes no test_split.")
        train, test = ((part["images"](), part["labels"]()) for part in parts.values())
        return train, test
    share = 0.2 if test_split is None else test_split
    if not 0 <= share < 1:
        raise TepalError(f"test_split must be at least 0 and less than 1, not {test_split}.")
    x, y = builtin.whole(name)
    random = np.random.default_rng(seed)
    held_out = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        held_out[random.choice(rows, round(share * len(rows)), replace=False)] = True
    return (x[~held_out], y[~held_out]), (x[held_out], y[held_out])
