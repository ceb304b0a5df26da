"""`value_key` as regular expressions, since ONNX can match text but can hardly change it."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from tepal.data.tables.spelling import value_key

# RE2's syntax. These are the characters at which Python's `split` splits, and the invisible ones.
_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"
_PADDING = r"[\t-\r\x1c-\x1f\x85\pZ\x00\xad\x{200b}\x{200e}\x{200f}\x{feff}]*"


def pattern(spellings: Iterable[str], cased: Collection[str] = ()) -> str:
    """Matches the text that has the key of one of these spellings."""
    choices = "|".join(_alike(spelling, cased) for spelling in sorted(spellings))
    return f"(?i){_PADDING}(?:{choices}){_PADDING}"


def _alike(spelling: str, cased: Collection[str]) -> str:
    key = value_key(spelling)
    if key in cased:
        exact = value_key(spelling, cased)
        forms = {exact, unicodedata.normalize("NFD", exact), spelling}
        return rf"(?-i:{'|'.join(map(_literal, sorted(forms)))})\.*"
    if not key.strip("."):
        return _literal(key)
    if whole := re.fullmatch(r"(-?)([1-9]\d*|0)", key):
        return rf"{whole[1]}0*{whole[2]}(?:[.,]00?)?\.*"
    forms = {key, unicodedata.normalize("NFD", key), " ".join(spelling.split()).rstrip(".")}
    # The flag (?i) folds one letter to one letter, and so misses ß.
    literal = "|".join(_literal(form).replace("ss", "(?:ss|ß)") for form in sorted(forms))
    return rf"(?:{literal})\.+" if key.endswith(" ") else rf"(?:{literal})\.*"


def _literal(text: str) -> str:
    return "".join(
        f"{_SPACE}+" if letter == " " else letter if letter.isalnum() else rf"\x{{{ord(letter):x}}}"
        for letter in text
    )
