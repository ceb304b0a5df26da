"""Numbers as people write them: `1.234,5`, `$1,200`, `(30)`, `12 %`, `5.1 cm`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from math import nan

import numpy as np
from numpy.typing import NDArray

_CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-₿]"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<last_sign>-?)"
    rf" ?(?P<unit>%|{_CURRENCY}|(?:°|[^\W\d_])(?:[^\W\d_]|[/.]){{0,11}}|(?<= )[a-zA-Z/]+[23])?"
)
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DIGITS = {  # Groups of two are India's: 12,34,567.
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})(?:[{mark}]\d*)?"
    )
    for mark, group in (".,", ",.")
}
_AMBIGUOUS = re.compile(r"(?<![\d.,])(?<!\d[ '])[1-9]\d{0,2}[.,]\d{3}(?![\d.,]|[eE][-+]?\d)")
_TYPOGRAPHY = str.maketrans("−–\u2019", "--'")


def parse_numbers(words: Sequence[str], decimal: str = ".", unit: str = "") -> NDArray[np.float64]:
    """Each word's value, or NaN. `decimal` matters only to words that can be read both ways."""
    return np.array(
        [
            float(word)
            if decimal == "." and _PLAIN.fullmatch(word)
            else _value(word, decimal, unit)
            for word in words
        ]
    )


def is_numeral(word: str) -> bool:
    """Whether the word is a number, with any unit."""
    parts = _parts(word)
    return parts is not None and bool(_marks(parts["digits"]))


def first_ambiguous(words: Sequence[str]) -> str | None:
    """A word such as `1,234`, whose value depends on the decimal mark."""
    if not _AMBIGUOUS.search("\n".join(words)):
        return None
    return next((word for word in words if _AMBIGUOUS.search(word) and is_numeral(word)), None)


def decimal_shown_by(words: Iterable[str]) -> str | None:
    """The decimal mark of most of the words that can be read only one way."""
    readings = (_marks(parts["digits"]) for parts in map(_parts, words) if parts)
    votes = Counter(marks for marks in readings if len(marks) == 1)
    return max(".,", key=votes.__getitem__) if votes else None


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
    if word.startswith("(") and word.endswith(")"):  # An accountant's minus.
        word = "-" + word[1:-1]
    return _DRESSED.fullmatch(word)


def _marks(digits: str) -> str:
    """The decimal marks under which these digits are well formed."""
    return "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))


def _unit(parts: re.Match[str]) -> str:
    return (parts["currency"] or "") + (parts["unit"] or "")


def _value(word: str, decimal: str, unit: str) -> float:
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
