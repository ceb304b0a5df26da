"""Rows that come as JSON."""

from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import msgspec

from tepal.data.tables.spelling import listing, match_names
from tepal.errors import TepalError
from tepal.server.limits import Limits, check, count_cells

type Row = dict[str, Any]
type Columns = dict[str, list[Any]]


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    rows: list[Row]


_DECODER = msgspec.json.Decoder(_Body)
_NESTED = frozenset({list, dict})


def parse(body: bytes, features: Sequence[str], limits: Limits) -> Columns:
    """Each feature's value in each row. A row must name them all, so that a typo is no blank."""
    # Each row opens a brace, as does the body, so rows can be counted before any is decoded.
    check("rows", body.count(b"{") - 1, limits.rows, "rows")
    check("rows", count_cells(body), limits.cells, "cells")
    try:
        rows = _DECODER.decode(body.removeprefix(b"\xef\xbb\xbf")).rows
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise TepalError(f'body: expected {{"rows": [{{column: value}}]}}. {error}.') from error
    if not rows:
        raise TepalError("rows: there are no rows to predict.")
    with suppress(KeyError):
        return _columns(rows, features)
    return _columns(_respelled(rows, features), features)


def _columns(rows: list[Row], features: Sequence[str]) -> Columns:
    columns = {name: list(map(itemgetter(name), rows)) for name in features}
    for name, values in columns.items():
        if not _NESTED.isdisjoint(map(type, values)):
            number = next(n for n, value in enumerate(values, 1) if type(value) in _NESTED)
            raise TepalError(f"Row {number}, column {name!r}: expected one value, not several.")
    return columns


def _respelled(rows: list[Row], features: Sequence[str]) -> list[Row]:
    """With keys that differ in letter case or spacing spelled as the model has them."""
    places: dict[tuple[str, ...], dict[str, int]] = {}
    respelled = []
    for number, row in enumerate(rows, 1):
        if (keys := tuple(row)) not in places:
            places[keys] = match_names(features, keys)
            if lost := [name for name in features if name not in places[keys]]:
                raise TepalError(f"Row {number} lacks {listing(lost)}. For a blank, give null.")
        respelled.append({name: row[keys[place]] for name, place in places[keys].items()})
    return respelled
