"""Numbers, dates and names as people write them."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tepal.data.tables.dates import parse_dates
from tepal.data.tables.numerals import parse_numbers
from tepal.data.tables.spelling import match_names

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("0,125", 0.125),
        ("$1,200.00", 1200),
        ("-$5", -5),
        ("R$ 5,50", 5.5),
        ("5,50 €", 5.5),
        ("($30.25)", -30.25),
        ("30-", -30),
        ("−7", -7),
        ("12.5 %", 0.125),
        ("1,5E+03", 1500),
        ("\uff11\uff12.\uff15", 12.5),
        (".5", 0.5),
        ("1:30 PM", 13.5),
        ("0:45:00", 0.75),
    ],
)
@pytest.mark.parametrize("decimal", ".,")
def test_a_number_with_one_reading_gets_it_under_either_mark(word, value, decimal):
    assert parse_numbers([word], decimal).tolist() == [value]


@pytest.mark.parametrize("word", ["1.2.3", "1-2", "1_000", "A1", "5 kg", "1,2,3", "<5", "3+", "e5"])
def test_what_only_resembles_a_number_is_none(word):
    assert np.isnan(parse_numbers([word], unit="cm")).all()


@quick
@given(st.integers(-(10**12), 10**12))
def test_grouped_numbers_read_back(cents):
    english = f"{cents / 100:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert parse_numbers([english, german]).tolist() == [cents / 100] * 2


@quick
@given(st.text("0123456789.,-+eE $%()'T:/", max_size=12))
def test_no_word_breaks_the_parsers(word):
    assert parse_numbers([word]).shape == parse_dates([word], "dmy").shape == (1,)


@pytest.mark.parametrize(
    ("pattern", "order"),
    [
        *[(pattern, "dmy") for pattern in ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%y", "%Y/%m/%d")],
        *[(pattern, "mdy") for pattern in ("%m/%d/%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%y")],
        *[
            (pattern, "dmy")
            for pattern in ("%A, %B %d, %Y", "%Y年%m月%d日", "%Y. %m. %d.", "%d%b%Y")
        ],
    ],
)
def test_every_spelling_of_a_date_gives_its_day(pattern, order):
    days = [date(2023, 12, 25) + timedelta(11 * step) for step in range(40)]
    expected = [(day - date(1970, 1, 1)).days for day in days]
    assert (
        parse_dates(
            [re.sub("%.", lambda code, day=day: day.strftime(code[0]), pattern) for day in days],
            order,
        ).tolist()
        == expected
    )


@pytest.mark.parametrize(
    "word",
    [
        "2024-03-05T18:30:00Z",
        "2024-03-06 00:00+05:30",
        "3/5/2024 6:30 PM",
        "2024/03/05 7:30:00 PM GMT+1",
        "2024-03-05 18:30:00 PST",
        "20240305T183000",
        "Tue Mar 05 19:30:00 +0100 2024",
        "5 Mar 2024 19:30 +0100",
    ],
)
def test_times_are_brought_to_utc(word):
    expected = (datetime(2024, 3, 5, 18, 30) - datetime(1970, 1, 1)) / timedelta(1)
    assert parse_dates([word], "mdy")[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("word", ["may", "5.1", "31/02/2024", "03/25/2024", "2024-13-01"])
def test_what_is_no_day_is_not_bent_into_one(word):
    assert np.isnan(parse_dates([word], "dmy")).all()


def test_names_match_exactly_before_they_match_loosely():
    wanted = ["Sepal Length", "a", "A", "x+", "x-"]
    assert match_names(wanted, ["A", "sepal_length", "a", "x-"]) == {
        "Sepal Length": 1,
        "a": 2,
        "A": 0,
        "x-": 3,
    }
