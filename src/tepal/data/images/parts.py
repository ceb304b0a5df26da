"""Tell a set's training, validation and test parts, and its classes, by their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tepal.data.images.listing import File
from tepal.errors import TepalError

# Under each stem, such as "train": a call that reads its "images", and one for its "labels".
ArrayParts = dict[str, dict[str, Callable[[], NDArray[Any]]]]

_ROLES = {
    "train": {"train", "training", "trainset"},
    "val": {"val", "valid", "validation", "validate", "dev"},
    "test": {"test", "testing", "testset", "t10k"},
}


@dataclass(frozen=True)
class Labelled:
    file: File
    label: str


def role_of(stem: str) -> str | None:
    words = re.split(r"[-_. ]", stem.lower())
    return next((role for role, names in _ROLES.items() if names.intersection(words)), None)


def choose_parts(stems: Iterable[str]) -> tuple[list[str], list[str], list[str]]:
    """The parts to train on, the part to test on if there is one, and notes that say so."""
    stems = list(stems)
    if len(stems) == 1:
        return stems, [], []
    train, val, test = ([stem for stem in stems if role_of(stem) == role] for role in _ROLES)
    if len(train) != 1 or len(val) > 1 or len(test) > 1:
        raise TepalError(
            f"Cannot tell which to train on among {', '.join(map(repr, stems))}: "
            "expected one named train, and at most one each named val and test."
        )
    others = (stem for stem in stems if not role_of(stem))
    notes = [f"Passed over {stem!r}: it is not a train, val or test part." for stem in others]
    if val and test:
        notes.append(f"{val[0]!r} joins {train[0]!r}: training draws its own validation rows.")
        return train + val, test, notes
    if val:
        notes.append(f"{val[0]!r} serves as the test part.")
    return train, test or val, notes


def class_folders(files: list[File]) -> dict[str, list[Labelled]]:
    """The images that lie in a folder per class, under the part that each belongs to."""
    paths = _unwrapped({file.name: file.name.split("/") for file in files})
    with_classes = {path[0] for path in paths.values() if len(path) > 2}
    in_train = {path[1] for path in paths.values() if len(path) > 2 and role_of(path[0]) == "train"}
    # Beside "bus" and "car", a folder named "train" is a class, unless it holds classes itself.
    if len(in_train) > 1 or len({role_of(folder) for folder in with_classes} - {None}) > 1:
        parts = {
            folder: _unwrapped({name: p[1:] for name, p in paths.items() if p[0] == folder})
            for folder in sorted(with_classes)
        }
    else:
        parts = {"": _without_copies(paths)}
    return {
        stem: [Labelled(f, part[f.name][0]) for f in files if len(part.get(f.name, ())) > 1]
        for stem, part in parts.items()
    }


def _without_copies(paths: dict[str, list[str]]) -> dict[str, list[str]]:
    """Many downloads hold the whole set again, in a folder beside the classes."""
    classes = {path[0] for path in paths.values() if len(path) == 2}
    nested = {(path[0], path[1]) for path in paths.values() if len(path) > 2}
    repeats = Counter(outer for outer, inner in nested if inner in classes and outer not in classes)
    return {name: path for name, path in paths.items() if not path or repeats[path[0]] < 2}


def _unwrapped(paths: dict[str, list[str]]) -> dict[str, list[str]]:
    """Drop the outer folders that only wrap the rest, as zipping a folder adds."""
    while len({path[0] for path in paths.values() if len(path) > 1}) == 1 and any(
        len(path) > 2 for path in paths.values()
    ):
        paths = {name: path[1:] for name, path in paths.items()}
    return paths
