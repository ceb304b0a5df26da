"""Answering new rows, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data import Images, Predictions, ReadOptions, read_unlabelled
from tepal.errors import TepalError
from tepal.files import FilePath
from tepal.workflow.pipeline import Pipeline, encode


def predictions(
    pipeline: Pipeline,
    sources: Sequence[Any],
    options: ReadOptions,
    save_seen: FilePath | None,
    threads: int | None,
    tell: Callable[[str], None] = lambda note: None,
) -> Iterator[Predictions]:
    done = 0
    for source in sources:
        for examples in read_unlabelled(source, pipeline.preprocessing.layout, options, tell):
            if save_seen is not None:
                from tepal.data.images import seen

                if not isinstance(examples, Images):
                    raise TepalError("--save-seen is for image models, and this one reads tables.")
                pixels, _ = encode(pipeline.preprocessing, examples)
                names = None if examples.names is None else list(examples.names)
                seen.save_seen(pixels, names, save_seen, done)
            done += len(examples)
            yield pipeline.predict(examples, threads)


def label_values(classes: Sequence[str], text: bool) -> NDArray[Any]:
    """The classes as the numbers or booleans that they spell, to equal the user's own labels."""
    for kind in () if text else (int, float, "True".__eq__):
        with suppress(ValueError):
            values = [kind(name) for name in classes]
            if list(map(str, values)) == list(classes) and "nan" not in classes:
                return np.array(values)
    return np.array(classes, object)
