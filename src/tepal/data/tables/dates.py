"""Dates as people write them, as days since 1970 (in UTC where a zone is given)."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import nan

import numpy as np
from numpy.typing import NDArray

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SERIAL_EPOCH = 25_569
_BARE = re.compile(r"[2-6]\d{4}(\.\d*)?|(19|20)\d\d[01]\d[0-3]\d")
ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?|NaT")
_YEAR_LAST = re.compile(r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)\d\d")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
# The pattern decides what is a date, because dateutil would also take "may" or "5.1" for one.
_DATE = re.compile(
    r"(?P<date>\d{4}(?:[-/年년]|\. ?) ?\d\d?(?:[-/月월]|\. ?) ?\d\d?[日일.]?"
    r"|\d{4}-(?:0\d|1[0-2])|(?:0?\d|1[0-2])/(?:19|20)\d\d|\d{8}T\d{6}Z?"
    rf"|[a-z]{{3}} {_MONTH} +\d\d? \d\d:\d\d:\d\d(?: [-+]\d{{4}})? \d{{4}}"
    rf"|(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_YEAR}"
    rf"|(?:[a-z]{{3,9}},? )?(?:{_DAY}[- /]?{_MONTH},?[- /]?{_YEAR}|{_MONTH}[- ]{_DAY},?[- ]{_YEAR})"
    rf"|{_MONTH}[- ]\d{{4}})"
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?)"
    # A zone's name, such as CST, does not tell its offset: those times stay as the clock had them.
    r" ?(?:Z|UTC|(?-i:[A-Z]{2,3}T))? ?(?P<offset>[-+]\d\d?(?::?\d\d)?)?)?",
    re.IGNORECASE,
)


def is_date(word: str) -> bool:
    return _DATE.fullmatch(word) is not None


def is_bare(word: str) -> bool:
    """Whether the number could be a date: 20240105, or Excel's count of days, from 1970 on."""
    return _BARE.fullmatch(word) is not None and float(word) >= _SERIAL_EPOCH


def parse_dates(words: Sequence[str], order: str) -> NDArray[np.float64]:
    """Each word's day, or NaN. `order` settles words that start with two small numbers."""
    if all(map(ISO.fullmatch, filter(None, words))):
        with suppress(ValueError):
            elapsed = np.array(words, "datetime64[us]") - np.datetime64(0, "D")
            return np.asarray(elapsed / np.timedelta64(1, "D"))
    return np.array([_days(word, order) for word in words])


def order_shown_by(words: Iterable[str]) -> str | None:
    """The order that a day past the 12th, or else the European dots, give away."""
    dotted = False
    for parts in map(_YEAR_LAST.match, words):
        if parts:
            if max(int(parts["first"]), int(parts["second"])) > 12:
                return "dmy" if int(parts["first"]) > 12 else "mdy"
            dotted |= parts["mark"] == "."
    return "dmy" if dotted else None


def first_ambiguous(words: Iterable[str]) -> str | None:
    """A word such as `01/02/2024`, whose day depends on the order."""
    for parts in map(_YEAR_LAST.match, words):
        if parts and int(parts["first"]) != int(parts["second"]):
            return parts.string
    return None


def spell_date(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def _days(word: str, order: str) -> float:
    parts = _DATE.fullmatch(word)
    if parts is None:
        if not is_bare(word):
            return nan
        return _parse(word, False) if float(word) > 1e7 else float(word) - _SERIAL_EPOCH
    if parts["first"] and int(parts["second" if order == "dmy" else "first"]) > 12:
        return nan
    try:
        return _since_epoch(datetime.fromisoformat(word))
    except ValueError:
        day_first = bool(parts["first"]) and order == "dmy"
        time = (parts["time"] or "0:00") + (parts["offset"] or "")
        return _parse(parts["date"], day_first) + _parse(time, False)


@lru_cache(maxsize=2**17)  # dateutil is slow, but dates and times of day each repeat.
def _parse(text: str, day_first: bool) -> float:
    from dateutil.parser import parse

    text = re.sub(r"[年년月월] ?|(?<=\d)\. ", "-", text).rstrip("日일.")
    try:
        return _since_epoch(parse(text, default=datetime(1970, 1, 1), dayfirst=day_first))
    except ValueError, OverflowError:
        return nan


def _since_epoch(moment: datetime) -> float:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)
