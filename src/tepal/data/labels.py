"""Labels as indices into classes, for tables and images alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data.images.listing import natural_order
from tepal.data.tables.formats.frames import cells_of
from tepal.data.tables.kinds import categories_of
from tepal.data.tables.limits import MAX_CLASSES
from tepal.data.tables.numerals import parse_numbers
from tepal.data.tables.spelling import listing, value_key
from tepal.data.tables.table import Categories
from tepal.errors import TepalError


def encode_labels(values: Any, alone: bool = False) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """The labels as indices, and their classes in natural order. `alone` allows a single class."""
    column = _categories(values)
    classes = [column.spellings[code] for code in np.flatnonzero(column.counts()).tolist()]
    if "" in classes:
        raise TepalError(f"Label {np.argmin(column.codes) + 1} is missing.")
    if len(classes) < 2 and not alone:
        raise TepalError(f"There is only one class, {listing(classes)}; at least two are needed.")
    if len(classes) > MAX_CLASSES:
        raise TepalError(f"There are {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    numbers = parse_numbers(classes)
    if np.isnan(numbers).any():
        ordered = tuple(sorted(classes, key=lambda name: natural_order(name.casefold())))
    else:
        ordered = tuple(classes[place] for place in np.argsort(numbers, stable=True).tolist())
    return match_labels(column, ordered), ordered


def match_labels(values: Any, classes: Sequence[str]) -> NDArray[np.int32]:
    """The labels as indices into `classes`, which must hold them all."""
    column = _categories(values)
    index_of = {value_key(name): index for index, name in enumerate(classes)}
    index_of |= {name: index for index, name in enumerate(classes)}
    indices = [index_of.get(name, index_of.get(value_key(name), -1)) for name in column.spellings]
    labels = np.array(indices, np.int32)[column.codes]
    if unseen := [column.spellings[code] for code in np.unique(column.codes[labels < 0]).tolist()]:
        raise TepalError(
            f"The data has labels that training never saw: {listing(unseen)}. "
            f"The classes are: {listing(classes)}."
        )
    return labels


def _categories(values: Any) -> Categories:
    if isinstance(values, Categories):
        return values
    return categories_of(cells_of(values), missing=(), verbatim=True)
