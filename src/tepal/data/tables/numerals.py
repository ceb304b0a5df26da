"""Numbers as people write them: `1.234,5`, `$1,200`, `(30)`, `12 %`, `5.1 cm`, `13:45`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-₿]"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<last_sign>-?)"
    rf" ?(?P<unit>%|{_CURRENCY}|(?:°|[^\W\d_])(?:[^\W\d_]|[/.]){{0,11}}|(?<= )[a-zA-Z/]+[23])?"
)
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_PLAIN_CHARACTERS = re.compile(r"[-+.0-9eE]*")
_DIGITS = {  # Groups of two are India's: 12,34,567.
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})(?:[{mark}]\d*)?"
    )
    for mark, group in (".,", ",.")
}
_AMBIGUOUS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}(?![\d.,]|[eE][-+]?\d)")
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("−–\u2019", "--'")


def parse_numbers(words: Sequence[str], decimal: str = ".", unit: str = "") -> NDArray[np.float64]:
    """Each word's value, or NaN. `decimal` matters only to words that can be read both ways."""
    if decimal == "." and not unit:
        if _PLAIN_CHARACTERS.fullmatch("".join(words)):
            with suppress(ValueError):
                return np.array([float(word) if word else nan for word in words])
        is_plain = _PLAIN.fullmatch
        return np.array([float(w) if is_plain(w) else _value(w, decimal, unit) for w in words])
    # Most words need only their unit and separators taken off, which is ten times as fast.
    is_usual = re.compile(rf"-?(?=\d){_DIGITS[decimal].pattern}").fullmatch
    to_plain = str.maketrans(dict.fromkeys(".,' ") | {decimal: "."})
    bare = (word.removeprefix(unit).removesuffix(unit).rstrip() for word in words)
    return np.array(
        [
            float(digits.translate(to_plain)) if is_usual(digits) else _value(word, decimal, unit)
            for word, digits in zip(words, bare, strict=True)
        ]
    )


def are_plain(words: Iterable[str]) -> bool:
    """Whether every word is blank or a number as programs write it."""
    return all(map(_PLAIN.fullmatch, filter(None, words)))


def has_fraction(numbers: NDArray[Any]) -> Any:
    """Whether any number along the last axis is not whole."""
    return (np.floor(numbers) < numbers).any(axis=-1)


def is_numeral(word: str) -> bool:
    """Whether the word is a number, with any unit."""
    return bool(_marks_of(word) or _CLOCK.fullmatch(word))


def is_bound(word: str) -> bool:
    """Whether the word is such as `<1` or `10+`."""
    return is_numeral(word.lstrip("<>≤≥= ").replace("+", ""))


def first_ambiguous(words: Sequence[str]) -> str | None:
    """A word such as `1,234`, whose value depends on the decimal mark."""
    return next(filter(is_numeral, filter(_AMBIGUOUS.match, words)), None)


def decimal_shown_by(words: Iterable[str], enough: int = 3) -> str | None:
    """The decimal mark of most of the first few words that can be read only one way."""
    readings = (_marks_of(word) for word in words if "." in word or "," in word)
    votes = list(islice((marks for marks in readings if len(marks) == 1), enough))
    return max(".,", key=votes.count) if votes else None


def unit_shown_by(words: Sequence[str]) -> str:
    """The currency of these words, or the unit that most of them carry."""
    units = Counter(_unit(parts) for parts in map(_parts, words) if parts)
    for unit, count in units.most_common():
        if unit and (2 * count > len(words) or re.fullmatch(_CURRENCY, unit)):
            return unit
    return ""


def _parts(word: str) -> re.Match[str] | None:
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY)
    word = word.removeprefix('="').strip("'\"")  # How a spreadsheet is told that digits are text.
    if word.startswith("(") and word.endswith(")"):  # An accountant's minus.
        word = "-" + word[1:-1]
    return _DRESSED.fullmatch(word)


def _marks_of(word: str) -> str:
    """The decimal marks under which the word is a number."""
    if _PLAIN.fullmatch(word):
        return ".," if _AMBIGUOUS.match(word) else "."
    return _marks(parts["digits"]) if (parts := _parts(word)) else ""


def _marks(digits: str) -> str:
    """The decimal marks under which these digits are well formed."""
    return "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))


def _unit(parts: re.Match[str]) -> str:
    return (parts["currency"] or "") + (parts["unit"] or "")


def _value(word: str, decimal: str, unit: str) -> float:
    if clock := _CLOCK.fullmatch(word):
        hours, minutes, seconds, half = clock.groups("")
        hour = float(hours) % 12 + 12 * (half.lower() == "pm") if half else float(hours)
        return hour + int(minutes) / 60 + float(seconds or 0) / 3600
    parts = _parts(word)
    if parts is None or not (marks := _marks(parts["digits"])):
        return nan
    written = _unit(parts)
    if written not in ("", "%", unit) and (unit or not re.fullmatch(_CURRENCY, written)):
        return nan
    whole, _, fraction = parts["digits"].partition(decimal if decimal in marks else marks)
    sign = "-" if "-" in parts.group("sign", "inner_sign", "last_sign") else ""
    value = float(
        f"{sign}{''.join(filter(str.isdecimal, whole))}.{fraction}{parts['exponent'] or ''}"
    )
    return value / 100 if written == "%" else value
