"""Where new weights and training seeds come from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_shared: np.random.Generator | None = None
_local: ContextVar[np.random.Generator | None] = ContextVar("generator", default=None)


def set_random_seed(seed: int) -> None:
    """Make what follows repeatable. As in Keras, this seeds Python and NumPy too."""
    global _shared
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    _shared = np.random.default_rng(seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Networks made in this block are repeatable, whatever other threads are doing."""
    token = _local.set(np.random.default_rng(seed))
    try:
        yield
    finally:
        _local.reset(token)


def generator(seed: int | None = None) -> np.random.Generator:
    if seed is not None:
        return np.random.default_rng(seed)
    return _local.get() or _shared or np.random.default_rng()


def draw_seed() -> int:
    return int(generator().integers(2**31))
