"""Plots of a table's columns: how they differ by class, and how much the model relies on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tepal.data import Column, Table
from tepal.data.tables.dates import spell_date
from tepal.report.axes import listing, scale
from tepal.report.charts import NARROW, Area, Chart, Line, Mark, Plot, bars, box
from tepal.report.colours import BLUE, GREY, INK, PALETTE
from tepal.report.separation import ranked_columns
from tepal.report.subject import Subject
from tepal.workflow.plain_text import counted_rows
from tepal.workflow.scoring.figures import Labels

MOST_CHARTS = 12
MOST_BARS = 20
MOST_CATEGORIES = 8
FEW_NUMBERS = 4
"""A column with no more distinct numbers than this is shown as categories."""
BLANK = "(blank)"
ROW_HEIGHT = 24


def features(subject: Subject) -> Plot | None:
    data = subject.data
    if data is None or not isinstance(table := data.examples, Table):
        return None
    columns = {column.name: column for column in table.layout.used}
    shown = ranked_columns(data)[:MOST_CHARTS]
    charts = [_by_class(subject, table, columns[name], data.labels) for name in shown]
    caption = "The columns that differ most between classes come first"
    caption += (
        f"; these are {len(shown)} of {len(columns):,}." if len(shown) < len(columns) else "."
    )
    if any(chart.legend for chart in charts):
        caption += " A bar divides one category's rows among the classes."
    if not all(chart.legend for chart in charts):
        caption += " A box holds the middle half of a class, and its line the middle 90%."
    if len(subject.classes) > len(PALETTE):
        caption += f" The {len(PALETTE)} largest classes are shown."
    return Plot("Features by class", caption, charts)


def importance(subject: Subject) -> Plot | None:
    if subject.importance is None or subject.data is None:
        return None
    assert isinstance(subject.data.examples, Table)
    rises, unsure, rows = subject.importance
    names, values = list(rises)[:MOST_BARS], list(rises.values())[:MOST_BARS]
    caption = (
        f"How much worse the answers get when one column is shuffled, on {counted_rows(rows)} that "
        "the answering model did not learn from. Columns that say the same thing share the credit."
    )
    if unsure.intersection(names):
        caption += " A grey bar may be chance."
    if len(rises) < len(subject.data.examples.layout.used):
        caption += f" Only the {len(rises)} columns that differ most between classes were tried."
    texts = [f"{value:z.3f}" for value in values]
    chart = bars(
        names,
        values,
        texts,
        [GREY if name in unsure else BLUE for name in names],
        "rise in log loss",
    )
    return Plot("Permutation importance", caption, [chart])


def cell(table: Table, name: str, row: int) -> str:
    """One value as a person would read it."""
    if category := table.categories.get(name):
        return category.spellings[category.codes[row]] or BLANK
    column = next(column for column in table.layout.used if column.name == name)
    return _spelled(column, table.values_of(name)[row])


def _spelled(column: Column, value: float) -> str:
    if np.isnan(value):
        return BLANK
    if column.kind == "boolean":
        return "yes" if value else "no"
    return spell_date(value) if column.kind == "date" else f"{value:.7g}"


def _by_class(subject: Subject, table: Table, column: Column, labels: Labels) -> Chart:
    if category := table.categories.get(column.name):
        names = [spelling or BLANK for spelling in category.spellings]
        return _stacks(subject, column.name, category.codes, names, labels)
    values = table.values_of(column.name)
    distinct = np.unique(values)
    if len(distinct) > FEW_NUMBERS:
        return _boxes(subject, column, values, labels)
    names = [_spelled(column, value) for value in distinct]
    return _stacks(subject, column.name, np.searchsorted(distinct, values), names, labels)


def _boxes(subject: Subject, column: Column, values: NDArray[np.float64], labels: Labels) -> Chart:
    shown, known = subject.largest(len(PALETTE)), ~np.isnan(values)
    marks: list[Mark] = []
    ends = []
    for row, index in enumerate(shown):
        if len(own := values[known & (labels == index)]):
            low, first, median, third, high = np.percentile(own, (5, 25, 50, 75, 95)).tolist()
            colour, span = subject.colours[index], (row - 0.3, row + 0.3)
            tip = f"{subject.classes[index]}: median {_spelled(column, median)}"
            marks += [
                Line([(low, row), (high, row)], colour, 1.5),
                Area(box((first, third), span), colour, tip),
                Line([(median, span[0]), (median, span[1])], INK),
            ]
            ends += [low, high]
    low, high = min(ends, default=0), max(ends, default=1)
    x = scale(low - (high - low) / 25, high + (high - low) / 25)
    if column.kind == "date":
        days = (x.start + (x.end - x.start) * share for share in (0.15, 0.85))
        letters = len("2024-01" if high - low > 120 else "2024-01-31")
        x = x._replace(ticks=[(day, spell_date(day)[:letters]) for day in days])
    y = listing([subject.classes[index] for index in shown])
    chart = Chart(x, y, marks, title=column.name, width=NARROW, height=ROW_HEIGHT * len(shown))
    return replace(chart, x=x._replace(ticks=x.ticks[::2])) if chart.upright else chart


def _stacks(
    subject: Subject, title: str, codes: NDArray[np.integer], names: Sequence[str], labels: Labels
) -> Chart:
    totals, coloured = np.bincount(codes), subject.largest(len(PALETTE))
    shown = sorted(
        code for code in np.argsort(-totals, stable=True)[:MOST_CATEGORIES] if totals[code]
    )
    marks = []
    for row, code in enumerate(shown):
        shares = np.bincount(labels[codes == code], minlength=len(subject.classes)) / totals[code]
        span, start = (row - 0.36, row + 0.36), 0.0
        marks.append(Area(box((0, 1), span), GREY))
        for index in coloured:
            share, name = shares[index], subject.classes[index]
            tip = f"{name}: {share:.1%} of the {counted_rows(totals[code])} with {names[code]}"
            marks.append(Area(box((start, start + share), span), subject.colours[index], tip))
            start += share
    x = scale(0, 1)._replace(ticks=[(share, f"{share:.0%}") for share in (0, 0.5, 1)])
    # Both a column and the target may hold Yes and No.
    whose = f"{subject.target}: " if len(coloured) == 2 else ""
    legend = [(whose + subject.classes[index], subject.colours[index]) for index in coloured]
    y = listing([names[code] for code in shown])
    return Chart(x, y, marks, legend, title, NARROW, ROW_HEIGHT * len(shown))
