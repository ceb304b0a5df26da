"""When two spellings mean the same thing."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from tepal.errors import unknown

NO_VALUE = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n", "(blank)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""Keys that stand for a missing value in any column."""

NO_NUMBER = NO_VALUE | frozenset(
    {"none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..", "n.d"}
    | {"inf", "+inf", "-inf", "infinity", "-infinity"}
)
"""Keys that stand for a missing value among numbers or dates, but can name a category."""

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\ufeff"))
_JOINTS = re.compile(r"[\s_.()\[\]]|(?<=\w)-(?=\w)")
_WHOLE = re.compile(r"(-?)0*([1-9]\d*|0)(?:[.,]00?)?")


def value_key(text: str, cased: Collection[str] = ()) -> str:
    """Equal for values that differ only in case, spacing, Unicode form or a final `.`.

    So are `7`, `7.0` and `007`, which spreadsheets and data frames turn into each other.
    A value whose key would be among `cased` keeps its case.
    """
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    text = " ".join(text.split())
    text = text.rstrip(".") or text
    if (key := text.casefold()) in cased:
        return text
    return whole[1] + whole[2] if (whole := _WHOLE.fullmatch(key)) else key


def name_key(name: str) -> str:
    """Equal for column names such as `Sepal Length`, `sepal_length` and `Sepal.Length`."""
    return _JOINTS.sub("", value_key(name))


def spell(number: float) -> str:
    """A number as a person writes it: `3`, not `3.0`."""
    return repr(float(number)).removesuffix(".0")


def listing(items: Iterable[str], most: int = 10) -> str:
    """The first few items, quoted, for a message."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """The position in `names` of each wanted name that is there, exactly or else by its key."""
    spare = {name: position for position, name in enumerate(names)}
    found = {name: spare.pop(name) for name in wanted if name in spare}
    if spare and (lost := [name for name in wanted if name not in found]):
        by_key = {name_key(name): position for name, position in reversed(spare.items())}
        found |= {name: by_key.pop(name_key(name)) for name in lost if name_key(name) in by_key}
    return found


def resolve(kind: str, given: str | int, names: Sequence[str]) -> str:
    """The column or sheet that a user means by a name, or by a number counted from 1."""
    text = str(given)
    if found := match_names([text], names):
        return names[found[text]]
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    raise unknown(kind, text, names)
