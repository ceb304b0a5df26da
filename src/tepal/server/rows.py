"""Rows that come as JSON."""

from collections.abc import Sequence
from typing import Any

import msgspec

from tepal.data.tables.spelling import listing, match_names
from tepal.errors import TepalError
from tepal.server.limits import check


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    rows: list[dict[str, Any]]


_DECODER = msgspec.json.Decoder(_Body)
_NESTED = frozenset({list, dict})


def parse(body: bytes, features: Sequence[str], most_rows: int) -> list[list[Any]]:
    """Each row's value of each feature. A row must name them all, so that a typo is no blank."""
    # Each row opens a brace, as does the body, so rows can be counted before any is decoded.
    check("rows", body.count(b"{") - 1, most_rows, "rows")
    try:
        rows = _DECODER.decode(body.removeprefix(b"\xef\xbb\xbf")).rows
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise TepalError(f'body: expected {{"rows": [{{column: value}}]}}. {error}.') from error
    if not rows:
        raise TepalError("rows: there are no rows to predict.")

    wanted, spellings, picked = set(features), dict[tuple[str, ...], list[str]](), []
    for number, row in enumerate(rows, 1):
        keys = features
        if not row.keys() >= wanted:
            if (given := tuple(row)) not in spellings:
                spellings[given] = _keys_for(features, given, number)
            keys = spellings[given]
        picked.append(values := [row[key] for key in keys])
        if not _NESTED.isdisjoint(map(type, values)):
            name = next(key for key in keys if type(row[key]) in _NESTED)
            raise TepalError(f"Row {number}, column {name!r}: expected one value, not several.")
    return picked


def _keys_for(features: Sequence[str], keys: Sequence[str], number: int) -> list[str]:
    found = match_names(features, keys)
    if lost := [name for name in features if name not in found]:
        raise TepalError(f"Row {number} lacks {listing(lost)}. For a blank, give null.")
    return [keys[found[name]] for name in features]
