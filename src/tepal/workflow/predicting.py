"""Answering new rows, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data import Examples, Images, Predictions, ReadOptions, TableLayout, read_unlabelled
from tepal.errors import TepalError
from tepal.files import FilePath
from tepal.workflow.fitting.cores import usable_cores
from tepal.workflow.pipeline import Pipeline, encode

# A dense network with fewer weights gains little from threads, and takes no longer than encoding.
FEW_WEIGHTS = 20_000
MOST_CHUNKS_AT_ONCE = 8


def predictions(
    pipeline: Pipeline,
    sources: Sequence[Any],
    options: ReadOptions,
    save_seen: FilePath | None,
    threads: int | None,
    tell: Callable[[str], None] = lambda note: None,
) -> Iterator[Predictions]:
    layout = pipeline.preprocessing.layout
    chunks: Iterator[Examples] = (
        chunk for source in sources for chunk in read_unlabelled(source, layout, options, tell)
    )
    if save_seen is not None:
        chunks = _saving_seen(pipeline, chunks, save_seen)
    first = list(islice(chunks, 2 if isinstance(layout, TableLayout) else 0))
    if (
        len(first) > 1
        and sum(net.count_params() for net in pipeline.members) < FEW_WEIGHTS
        and (width := min(usable_cores(threads), MOST_CHUNKS_AT_ONCE)) > 1
    ):
        yield from _side_by_side(pipeline, chain(first, chunks), width)
    else:
        yield from (pipeline.predict(chunk, threads) for chunk in chain(first, chunks))


def _side_by_side(
    pipeline: Pipeline, chunks: Iterator[Examples], width: int
) -> Iterator[Predictions]:
    with ThreadPoolExecutor(width) as pool:
        answer = partial(pipeline.predict, threads=1)
        yield from pool.map(answer, chunks, buffersize=width - 1)


def _saving_seen(
    pipeline: Pipeline, chunks: Iterator[Examples], folder: FilePath
) -> Iterator[Examples]:
    from tepal.data.images.seen import save_seen

    done = 0
    for images in chunks:
        if not isinstance(images, Images):
            raise TepalError("--save-seen is for image models, and this one reads tables.")
        names = None if images.names is None else list(images.names)
        save_seen(encode(pipeline.preprocessing, images)[0], names, folder, done)
        done += len(images)
        yield images


def label_values(classes: Sequence[str], text: bool) -> NDArray[Any]:
    """The classes as the numbers or booleans that they spell, to equal the user's own labels."""
    for kind in () if text else (int, float, "True".__eq__):
        with suppress(ValueError):
            values = [kind(name) for name in classes]
            if list(map(str, values)) == list(classes) and "nan" not in classes:
                return np.array(values)
    return np.array(classes, object)
