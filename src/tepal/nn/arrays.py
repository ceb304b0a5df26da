"""Turns what users pass as data into the arrays that the engine reads, or says what is wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tepal.engine.plan import Shape
from tepal.errors import TepalError

type Array = NDArray[Any]
VALUES_CHECKED_AT_ONCE = 1 << 20


def as_numbers(values: Any, name: str, *, keep_bytes: bool = False) -> Array:
    """Finite float32 in C order. An array that is so already, even on disk, is not copied."""
    try:
        array = np.asarray(values)
        if keep_bytes and array.dtype == np.uint8:
            return np.ascontiguousarray(array)
        if array.dtype.kind not in "biufO" or array.ndim == 0:
            raise TypeError(f"it holds {array.dtype if array.ndim else type(values).__name__}")
        array = np.ascontiguousarray(array, np.float32)
    except (TypeError, ValueError) as error:
        raise TepalError(
            f"{name} must be an array of numbers, but {error}. "
            "For text, categories or files, use tepal.train."
        ) from None
    flat = array.ravel()
    for start in range(0, flat.size, VALUES_CHECKED_AT_ONCE):
        finite = np.isfinite(flat[start : start + VALUES_CHECKED_AT_ONCE]).tobytes()
        if 0 in finite:
            place = np.unravel_index(start + finite.index(0), array.shape)
            raise TepalError(
                f"{name}[{', '.join(map(str, place))}] is {array[place]}. "
                "Fill in missing values, or use tepal.train, which does."
            )
    return array


def as_inputs(x: Any) -> Array:
    return as_numbers(x, "x", keep_bytes=True)


def check_fit(x: Array, shape: Shape, owner: str) -> None:
    """As in Keras, a last axis of 1 may be left out or added."""
    given = x.shape[1:]
    if given != shape and (*given, 1) != shape and given != (*shape, 1):
        hint = " One sample goes in a list of one." if x.shape == shape else ""
        expected = str((None, *shape)).replace("None", "samples")
        raise TepalError(f"{owner} expects x of shape {expected}, but received {x.shape}.{hint}")


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> NDArray[np.float32]:
    """One-hot rows from class numbers 0, 1, 2 and so on."""
    labels = as_numbers(np.atleast_1d(x), "x")
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    classes = num_classes or int(labels.max(initial=0)) + 1
    check_labels(labels, classes, "to_categorical")
    rows: Array = (labels[..., None] == np.arange(classes)).astype(np.float32)
    return rows if np.ndim(x) else rows.reshape(-1)


def check_labels(labels: Array, classes: int, owner: str) -> None:
    wrong = (labels < 0) | (labels >= classes) | (labels != np.floor(labels))
    if wrong.any():
        raise TepalError(
            f"{owner} expects class numbers from 0 to {classes - 1}, "
            f"but received {labels[wrong][0]:g}."
        )
