"""A model's columns as a client is asked for them, by the form and by the schema."""

from math import floor, log10
from typing import Any

import msgspec

from tepal.data import Field, TablePreprocessing
from tepal.data.tables.dates import spell_date
from tepal.data.tables.steps import Scale
from tepal.data.tables.table import Kind


class Question(msgspec.Struct, frozen=True):
    name: str
    kind: Kind
    example: Any
    low: float | str | None = None
    high: float | str | None = None
    choices: tuple[str, ...] = ()
    unit: str = ""


def questions(preprocessing: TablePreprocessing) -> list[Question]:
    typical = {
        name: fill
        for step in preprocessing.steps
        if isinstance(step, Scale)
        for name, fill in zip(step.columns, step.fill, strict=True)
    }
    return [
        _question(field, typical.get(field.name, 0), column.unit)
        for field, column in zip(preprocessing.fields(), preprocessing.layout.used, strict=True)
    ]


def _question(field: Field, typical: float, unit: str) -> Question:
    name, kind, low, high = field.name, field.kind, field.low, field.high
    if low is None or high is None:
        return Question(name, kind, next(iter(field.categories), ""), choices=field.categories)
    if kind == "boolean":
        return Question(name, kind, typical > 0.5, choices=("No", "Yes"))
    if kind == "date":
        return Question(name, kind, spell_date(typical // 1), spell_date(low), spell_date(high))
    # To about a hundredth of the range.
    digits = 2 - floor(log10(high - low)) if high > low else 6
    return Question(name, kind, round(typical, max(digits, 0)), low, high, unit=unit)
