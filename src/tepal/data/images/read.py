"""Read images from wherever users have them."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Dataset, group_numbers
from tepal.data.images.arrays import from_pixels, in_chunks
from tepal.data.images.examples import Images
from tepal.data.images.listing import File, is_image_name
from tepal.data.images.parts import ArrayParts
from tepal.data.images.pixels import Shape
from tepal.data.images.sets import from_arrays, from_class_folders, from_pair
from tepal.data.images.sources import Upload, contents, holds_images, is_pair, pictures_or_array
from tepal.data.images.stacking import stack
from tepal.data.options import NO_OPTIONS, ReadOptions
from tepal.errors import TepalError

__all__ = [
    "Upload",
    "from_paths",
    "from_pixels",
    "grouped",
    "groups",
    "holds_images",
    "labelled",
    "unlabelled",
]

_CHUNK_VALUES = 2**24  # Pixel values in one chunk for prediction.


def labelled(source: Any, options: ReadOptions, shape: Shape | None = None) -> Dataset:
    """Images with their classes. Given a model's `shape`, a set's test part stands for it."""
    if is_pair(source) and all(map(is_pair, source)):  # As `tepal.datasets.load` gives them.
        dataset = from_arrays(_train_and_test(source), options, shape)
    elif is_pair(source):
        examples, labels = source
        dataset = from_pair(_gathered(examples, options, shape), labels, shape)
    elif isinstance(source, str | os.PathLike) and not is_image_name(os.fspath(source)):
        parts, files = contents(Path(source))
        if parts:
            dataset = from_arrays(parts, options, shape)
        else:
            dataset = from_class_folders(files, str(source), options, shape)
    else:
        raise TepalError(
            "These images have no labels: pass a folder with a folder per class, or in Python a "
            "pair, (images, labels)."
        )
    return _to_score(dataset, options) if shape else grouped(dataset, options)


def grouped(dataset: Dataset, options: ReadOptions) -> Dataset:
    """The set with what its splits must respect."""
    if options.time:
        raise TepalError("--time needs a table with a column of times.")
    return replace(
        _with_groups(dataset, options), test=dataset.test and _to_score(dataset.test, options)
    )


def _to_score(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Images to score need not name their groups."""
    with suppress(TepalError):
        return _with_groups(dataset, options)
    return dataset


def _with_groups(dataset: Dataset, options: ReadOptions) -> Dataset:
    if options.group and isinstance(dataset.examples, Images):
        return replace(dataset, groups=groups(dataset.examples, options.group))
    return dataset


def unlabelled(source: Any, shape: Shape) -> Iterator[Images]:
    """New images in the order given, in chunks. A set's test part stands for the set."""
    found = pictures_or_array(source, shape)
    if isinstance(found, np.ndarray):
        yield from in_chunks(found, shape, _CHUNK_VALUES)
    else:
        step = max(1, _CHUNK_VALUES // math.prod(shape))
        for start in range(0, len(found), step):
            yield stack(found[start : start + step], NO_OPTIONS, shape)


def from_paths(paths: Sequence[Path], options: ReadOptions, shape: Shape | None = None) -> Images:
    """The image files that a table lists."""
    return stack([File(str(path), path) for path in paths], options, shape)


def groups(images: Images, pattern: str) -> NDArray[np.int64]:
    """Number the images by what a regular expression, or its brackets, find in their names."""
    example = r"such as 'u\d+' for the u01 in circle.u01.0007.png"
    if images.names is None:
        raise TepalError("--group needs file names, and images in an array have none.")
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise TepalError(f"--group must be a regular expression, {example}: {error}.") from error
    members = []
    for name in images.names:
        if not (found := expression.search(PurePath(name).name) or expression.search(name)):
            raise TepalError(f"--group '{pattern}' finds nothing in {name}. Use one {example}.")
        members.append(str(found.groups() or found[0]))
    return group_numbers(members)


def _train_and_test(pairs: Any) -> ArrayParts:
    return {
        stem: {"images": partial(np.asanyarray, images), "labels": partial(np.asarray, labels)}
        for stem, (images, labels) in zip(("train", "test"), pairs, strict=True)
        if len(labels)
    }


def _gathered(examples: Any, options: ReadOptions, shape: Shape | None) -> Images:
    found = pictures_or_array(examples, shape)
    if isinstance(found, np.ndarray):
        return from_pixels(found, options, shape)
    return stack(found, options, shape)
