"""Where data comes from: each source goes to the reader of tables or of images."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data import builtin
from tepal.data.dataset import Dataset, Rows
from tepal.data.images import read
from tepal.data.images.examples import Images
from tepal.data.images.preprocessing import ImagePreprocessing
from tepal.data.labels import match_labels
from tepal.data.options import NO_OPTIONS, Encoding, ReadOptions
from tepal.data.tables.formats.detection import zipped_table
from tepal.data.tables.loading import load_table
from tepal.data.tables.matching import Layout, load_table_like, unlabelled_tables
from tepal.data.tables.preprocessing import TablePreprocessing
from tepal.data.tables.table import Table, TableLayout
from tepal.errors import TepalError

type Examples = Table | Images
type Preprocessing = TablePreprocessing | ImagePreprocessing

_ALL = slice(None)


def load(source: Any, options: ReadOptions = NO_OPTIONS) -> Dataset:
    """Labelled data to train on: a path, "-", a built-in name, a data frame or an `(X, y)` pair."""
    if _is_builtin(source):
        return builtin.load(source, options)
    return read.labelled(source, options) if _holds_images(source) else load_table(source, options)


def load_like(
    source: Any, layout: Layout, classes: Sequence[str], options: ReadOptions = NO_OPTIONS
) -> Dataset:
    """Labelled data to score a model on, read as its training data was."""
    if isinstance(layout, TableLayout) or _is_table_of_images(source):
        return load_table_like(_as_table(source), layout, classes, options)
    if _is_builtin(source):
        dataset = builtin.load(source, options, layout)
    else:
        dataset = read.labelled(source, options, layout)
    labels = match_labels(np.array(dataset.classes, object)[dataset.labels], classes)
    return replace(dataset, labels=labels, classes=tuple(classes))


def read_unlabelled(
    source: Any,
    layout: Layout,
    options: ReadOptions = NO_OPTIONS,
    tell: Callable[[str], object] = lambda note: None,
) -> Iterator[Examples]:
    """Examples to predict, in chunks, read as the model's training data was.

    `tell` hears of each line that is not taken for a row, and so gets no answer.
    """
    if isinstance(layout, TableLayout) or _is_table_of_images(source):
        return unlabelled_tables(_as_table(source), layout, options, tell)
    if _is_builtin(source):
        return iter([builtin.load(source, options, layout).examples])
    return read.unlabelled(source, layout)


def fit_preprocessing(
    examples: Examples, encoding: Encoding | None = None, labels: NDArray[Any] | None = None
) -> Preprocessing:
    """Learn from training examples alone. `encoding` is for tables and `labels` for images."""
    if isinstance(examples, Table):
        return TablePreprocessing.fit(examples, encoding or Encoding())
    return ImagePreprocessing.fit(examples, labels)


def row_names(examples: Examples, rows: Rows = _ALL) -> list[str]:
    """What a user would call these examples: by identifier, by file, or else by place."""
    places = np.arange(len(examples))[rows].tolist()
    if isinstance(examples, Images):
        return [
            f"image {at + 1}" if examples.names is None else examples.names[at] for at in places
        ]
    table = examples.take(rows)
    if table.names is None:
        return [f"{table.line_word} {line}" for line in table.lines.tolist()]
    return list(table.names)


def _is_builtin(source: Any) -> bool:
    """A user's own file or folder of the same name comes first."""
    return isinstance(source, str) and source in builtin.NAMES and not Path(source).exists()


def _holds_images(source: Any) -> bool:
    is_zip = isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".zip")
    return read.holds_images(source) and not (is_zip and zipped_table(Path(source)))


def _is_table_of_images(source: Any) -> bool:
    """For a model of images, arrays and lists are pixels whatever their shape."""
    if isinstance(source, str | os.PathLike):
        is_array = Path(source).suffix.lower() in (".npy", ".npz")
        return not (is_array or _is_builtin(source) or _holds_images(source))
    return isinstance(source, dict) or hasattr(source, "columns")


def _as_table(source: Any) -> Any:
    """The source of a model that takes tables; a built-in table as its columns."""
    if _is_builtin(source):
        dataset = builtin.load(source, NO_OPTIONS)
        if isinstance(table := dataset.examples, Table):
            labels = {dataset.target: np.take(dataset.classes, dataset.labels)}
            return dict(zip(table.layout.numeric, table.numbers, strict=True)) | labels
    elif not (isinstance(source, str | os.PathLike) and _holds_images(source)):
        return source
    raise TepalError(f"This model takes a table, but {source} is a folder or holds images.")
