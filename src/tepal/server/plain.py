"""The short way for the usual request: one row of plain numbers, dates and known categories.

Such a row means the same whatever rows stand beside it, so it needs none of the reader's search for
notations, and the rows of all clients that are waiting can go through the network together.
"""

import asyncio
from collections.abc import Callable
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
from tepal.server.rows import Columns
from tepal.workflow.pipeline import Pipeline

type Reader = Callable[[Any], float | None]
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
        fields = {field.name: field for field in preprocessing.fields()}
        # Numbers come first, so that a slice parts them from the categories.
        self._readers = {name: _READERS[fields[name].kind] for name in self._layout.numeric}
        self._categories: dict[str, Categories] = {}
        for column in self._layout.used:
            if (name := column.name) not in self._readers:
                listed = fields[name].categories
                self._categories[name] = categories_of(
                    Cells.of_text(["", *listed]), cased=column.cased
                )
                codes = self._categories[name].codes.tolist()
                self._readers[name] = dict(zip([None, *listed], codes, strict=True)).get
        self._waiting: list[_Ticket] = []

    async def answer(self, columns: Columns) -> Prediction | None:
        """None unless the columns hold one row, all of plain values."""
        if len(next(iter(columns.values()))) > 1:
            return None
        row = [read(*columns[name]) for name, read in self._readers.items()]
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
        values, numbers = np.array(rows, np.float64).T, len(self._layout.numeric)
        categories = {
            name: Categories(values[place].astype(np.int32), column.keys, column.spellings)
            for place, (name, column) in enumerate(self._categories.items(), numbers)
        }
        return Table(self._layout, values[:numbers], categories, np.arange(len(rows)))
