"""Assemble a labelled set from its parts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tepal.data.dataset import Dataset, one_label_each
from tepal.data.images.arrays import as_pixels, from_pixels
from tepal.data.images.examples import Images
from tepal.data.images.listing import File, is_image_name
from tepal.data.images.parts import ArrayParts, choose_parts, class_folders
from tepal.data.images.pixels import Pixels, Shape, allocate
from tepal.data.images.stacking import stack_readable
from tepal.data.labels import encode_labels, match_labels
from tepal.data.options import ReadOptions
from tepal.errors import TepalError

# Reads some parts as one, at a shape: their images, labels and warnings.
type PartReader = Callable[[list[str], Shape | None], tuple[Images, ArrayLike, list[str]]]

_NAMED = 10  # Files that one message lists.


def from_pair(images: Images, labels: ArrayLike, shape: Shape | None) -> Dataset:
    labels = np.asarray(one_label_each(labels, len(images), "images"))
    dataset = _assemble([""], lambda *_: (images, labels, []), shape)
    return replace(dataset, text_labels=isinstance(labels[0], str))


def from_arrays(parts: ArrayParts, options: ReadOptions, shape: Shape | None) -> Dataset:
    def read(stems: list[str], shape: Shape | None) -> tuple[Images, ArrayLike, list[str]]:
        images, labels = ([parts[stem][kind]() for stem in stems] for kind in ("images", "labels"))
        batches = [as_pixels(values, shape) for values in images]
        labels = [one_label_each(a, len(b), "images") for a, b in zip(labels, batches, strict=True)]
        return from_pixels(_joined(batches), options, shape), np.concatenate(labels), []

    complete = [stem for stem, part in parts.items() if len(part) == 2]
    lone = [stem for stem in parts if stem not in complete]
    if not complete:
        raise TepalError(
            "Found images without labels, or labels without images. They come in pairs, such as "
            "x_train and y_train, or train-images-idx3-ubyte and train-labels-idx1-ubyte."
        )
    notes = [f"Passed over {stem!r}: it lacks either images or labels." for stem in lone]
    return _assemble(complete, read, shape, notes)


def from_class_folders(
    files: list[File], source: str, options: ReadOptions, shape: Shape | None
) -> Dataset:
    def read(stems: list[str], shape: Shape | None) -> tuple[Images, ArrayLike, list[str]]:
        classed = {name: label for stem in stems for name, label in parts[stem].items()}
        images, failures = stack_readable([pictures[name] for name in classed], options, shape)
        if not len(images):
            raise TepalError(f"No image in {source} can be read. {failures[0]}")
        labels = [label for row, label in enumerate(classed.values()) if row not in failures]
        return images, labels, _left_out(list(failures.values()))

    pictures = {file.name: file for file in files if is_image_name(file.name)}
    if not pictures:
        raise TepalError(f"There are no images in {source}.")
    parts = class_folders(pictures)
    classes = {label for part in parts.values() for label in part.values()}
    if len(classes) < (1 if shape else 2):
        raise TepalError(
            f"The images in {source} have {'only one class' if classes else 'no classes'}. "
            "Put them in a folder per class, or pass a table of their paths and labels."
        )
    classed = {name for part in parts.values() for name in part}
    strays = [file.name for file in files if file.name not in classed]
    notes = ["The classes are the folders' names."]
    if strays:
        listed = ", ".join(strays[:3]) + (f" and {len(strays) - 3:,} more" if strays[3:] else "")
        notes.append(f"Passed over what is not an image in a class folder: {listed}.")
    return _assemble(parts, read, shape, notes)


def _assemble(
    stems: Iterable[str], read: PartReader, shape: Shape | None, notes: Sequence[str] = ()
) -> Dataset:
    train, test, choices = choose_parts(stems)
    notes = [*notes, *choices]
    if shape and test:
        notes.append(f"Only the test part, {test[0]!r}, is read.")
        train, test = test, []
    images, labels, warnings = read(train, shape)
    codes, classes = encode_labels(labels, alone=shape is not None)
    dataset = Dataset(images, codes, classes, notes=tuple(notes), warnings=tuple(warnings))
    if not test:
        return dataset
    images, labels, more = read(test, images.layout)
    held_out = Dataset(images, match_labels(labels, classes), classes)
    return replace(dataset, test=held_out, warnings=(*warnings, *more))


def _joined(arrays: list[Pixels]) -> Pixels:
    if len({array.shape[1:] for array in arrays}) > 1:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise TepalError(f"The train and val parts differ in shape: {shapes}.")
    if len(arrays) == 1:
        return arrays[0]
    whole = allocate(sum(map(len, arrays)), arrays[0].shape[1:], like=arrays[0])
    return np.concatenate(arrays, out=whole)


def _left_out(failures: list[TepalError]) -> list[str]:
    warnings = [f"{failure} It is left out." for failure in failures[:_NAMED]]
    if len(failures) > _NAMED:
        warnings.append(f"{len(failures) - _NAMED:,} more unreadable images are left out.")
    return warnings
