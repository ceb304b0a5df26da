"""The short way for the usual request: one row of plain numbers, dates and known categories.

Such a row means the same whatever rows stand beside it, so it needs none of the reader's search for
notations, and the rows of all clients that are waiting can go through the network together.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from tepal.data import Table, TablePreprocessing
from tepal.data.tables.cells import Cells
from tepal.data.tables.dates import ISO, parse_dates
from tepal.data.tables.kinds import LARGEST, TRUTH, categories_of
from tepal.data.tables.table import Categories
from tepal.server.answers import Prediction, answers_of
from tepal.workflow.pipeline import Pipeline

Reader = Callable[[Any], float | None]
"""Gives None for a value that is not plain."""


def _number(value: Any) -> float | None:
    if type(value) in (int, float) and abs(value) < LARGEST:
        return float(value)
    return nan if value is None else None


def _date(value: Any) -> float | None:
    if isinstance(value, str) and ISO.fullmatch(value):
        return _number(parse_dates([value], "dmy").item())
    return nan if value is None else None


_BOOLEANS: dict[Any, float] = {None: nan, False: 0.0, True: 1.0}
_BOOLEANS |= {spelled: truth for word, truth in TRUTH.items() for spelled in (word, word.title())}
_READERS: dict[str, Reader] = {"number": _number, "date": _date, "boolean": _BOOLEANS.get}


@dataclass
class _Ticket:
    row: list[Any]
    answer: Prediction | None = None


class PlainRows:
    def __init__(self, pipeline: Pipeline, preprocessing: TablePreprocessing) -> None:
        self._pipeline, self._layout = pipeline, preprocessing.layout
        self._categories: dict[str, Categories] = {}
        self._readers: list[Reader] = []
        for field in preprocessing.fields():
            if field.kind in _READERS:
                self._readers.append(_READERS[field.kind])
                continue
            column = categories_of(Cells.of_text(["", *field.categories]))
            codes = zip([None, *field.categories], column.codes.tolist(), strict=True)
            self._readers.append(dict(codes).get)
            self._categories[field.name] = column
        self._is_numeric = np.array(
            [name in self._layout.numeric for name in self._layout.features]
        )
        self._waiting: list[_Ticket] = []

    async def answer(self, values: Sequence[Any]) -> Prediction | None:
        """The answer for a value of each feature, or None if they are not all plain."""
        row = [read(value) for read, value in zip(self._readers, values, strict=True)]
        if None in row:
            return None
        self._waiting.append(mine := _Ticket(row))
        await asyncio.sleep(0)  # Lets the requests that have already arrived join in.
        if mine.answer is None:
            others, self._waiting = [each for each in self._waiting if each is not mine], []
            tickets = [mine, *others]
            batch = self._pipeline.predict(self._table([each.row for each in tickets]), threads=1)
            for ticket, answer in zip(tickets, answers_of(batch), strict=True):
                ticket.answer = answer
        return mine.answer

    def _table(self, rows: list[list[float]]) -> Table:
        values = np.array(rows, np.float64).T
        codes = values[~self._is_numeric].astype(np.int32)
        categories = {
            name: Categories(column_codes, column.keys, column.spellings)
            for (name, column), column_codes in zip(self._categories.items(), codes, strict=True)
        }
        return Table(
            self._layout, values[self._is_numeric], categories, np.ones(len(rows), np.int64)
        )
