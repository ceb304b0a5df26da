"""Tell a set's training, validation and test parts, and its classes, by their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import NDArray

from tepal.data.tables.spelling import listing
from tepal.errors import TepalError

# Under each stem, such as "train": a call that reads its "images", and one for its "labels".
type ArrayParts = dict[str, dict[str, Callable[[], NDArray[Any]]]]
type Paths = dict[str, list[str]]  # Each folder of images, and the names that lead to it.

_ROLES = {
    "train": {"train", "training", "trainset", "trainingset", "trainval"},
    "val": {"val", "valid", "validation", "validate", "dev"},
    "test": {"test", "testing", "testset", "t10k"},
}
_WORD = re.compile(r"t10k|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")  # As in seg_test, trainSet, val2017.


def role_of(stem: str) -> str | None:
    words = {word.lower() for word in _WORD.findall(stem) + _WORD.findall(stem.lower())}
    return next((role for role, names in _ROLES.items() if names & words), None)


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


def class_folders(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Under each part's name, the class of each image that lies in a class folder, by its name."""
    # A folder's images share its fate, and folders are few.
    homes = {name: name.rpartition("/")[0] for name in names}
    paths = _parts_outermost(_unwrapped({home: home.split("/") for home in homes.values() if home}))
    nested = [path for path in paths.values() if len(path) > 1]
    in_train = {path[1] for path in nested if role_of(path[0]) == "train"}
    # Beside "bus" and "car", a folder named "train" is a class, unless it holds classes itself.
    if len(in_train) > 1 or len({role_of(path[0]) for path in nested} - {None}) > 1:
        parts = {
            stem: _unwrapped({home: p[1:] for home, p in paths.items() if p[0] == stem and p[1:]})
            for stem in sorted({path[0] for path in nested})
        }
        _check_not_a_class(list(parts), {path[0] for path in paths.values()})
        parts = _without_unlabelled(parts)
    else:
        parts = {"": _without_copies(paths)}
    return {
        stem: {name: part[home][0] for name, home in homes.items() if home in part}
        for stem, part in parts.items()
    }


def _parts_outermost(paths: Paths) -> Paths:
    """Turn cat/train into train/cat, if every class is divided so."""
    inner = {role_of(path[1]) if path[1:] else None for path in paths.values()}
    divided = "train" in inner and len(inner) > 1 and None not in inner
    if not divided or all(role_of(path[0]) for path in paths.values()):
        return paths
    below = Counter(path[2] for path in {tuple(p[:3]) for p in paths.values() if p[2:]})
    if len(shared := sorted(name for name, count in below.items() if count > 2)) > 1:
        outer = sorted({path[0] for path in paths.values()})
        raise TepalError(
            f"Cannot tell whether the classes are {listing(outer)} or {listing(shared)}. "
            f"Give one folder, such as {outer[0]!r}, or leave one level of class folders."
        )
    return {home: [path[1], path[0]] for home, path in paths.items()}


def _check_not_a_class(divided: list[str], folders: set[str]) -> None:
    """Beside `Bus/2024` and no other part, `BulletTrain/2024` may well be a class."""
    parts, others = list(filter(role_of, folders)), [s for s in divided if not role_of(s)]
    if len(parts) == 1 and others:
        raise TepalError(
            f"Cannot tell whether {parts[0]!r} is the training part, or a class like "
            f"{listing(others)}. Give that folder itself, or else rename it."
        )


def _without_unlabelled(parts: dict[str, Paths]) -> dict[str, Paths]:
    """Keras wants even unlabelled images in a folder, such as test/unknown."""
    classes = {stem: {path[0] for path in part.values()} for stem, part in parts.items()}
    known = {name for stem in parts if role_of(stem) == "train" for name in classes[stem]}
    return {s: parts[s] for s in parts if len(classes[s]) > 1 or classes[s] <= known or not known}


def _without_copies(paths: Paths) -> Paths:
    """Many downloads hold the whole set again, in a folder beside the classes."""
    classes = {path[0] for path in paths.values() if len(path) == 1}
    nested = {(path[0], path[1]) for path in paths.values() if len(path) > 1}
    repeats = Counter(outer for outer, inner in nested if inner in classes and outer not in classes)
    return {home: path for home, path in paths.items() if repeats[path[0]] < 2}


def _unwrapped(paths: Paths) -> Paths:
    """Drop the outer folders that only wrap the rest, as zipping a folder adds."""
    while len({path[0] for path in paths.values()}) == 1 and max(map(len, paths.values())) > 1:
        paths = {home: path[1:] for home, path in paths.items() if path[1:]}
    return paths
