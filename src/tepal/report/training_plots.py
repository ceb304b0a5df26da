"""Plots of training, epoch by epoch."""

import math
from collections.abc import Sequence

import numpy as np

from tepal.report.axes import scale
from tepal.report.charts import NARROW, Chart, Dot, Line, Mark, Plot, Point
from tepal.report.colours import BLUE, ORANGE
from tepal.report.subject import Subject
from tepal.workflow.fitting.progress import Curves

MOST_POINTS = 300
MOST_MEMBERS = 10
MOST_DOTS = 12
HEIGHT = 190


def accuracy(subject: Subject) -> Plot | None:
    return _curves(subject, "accuracy", "Accuracy", "%")


def loss(subject: Subject) -> Plot | None:
    return _curves(subject, "loss", "Loss", "")


def learning_rate(subject: Subject) -> Plot | None:
    if subject.record is None:
        return None
    curves = subject.record.curves[0]
    # Without a schedule, the rate holds for a whole epoch.
    points = curves.rates or [
        (epoch + edge, rate)
        for epoch, rate in enumerate(curves.history["learning_rate"])
        for edge in (0, 1)
    ]
    x = scale(0, curves.epochs, "epoch", whole=True)
    y = scale(0, 1.05 * max(rate for _, rate in points))
    chart = Chart(x, y, [Line(points, BLUE)], width=NARROW, height=HEIGHT)
    return Plot("Learning rate", charts=[chart])


def _curves(subject: Subject, key: str, title: str, style: str) -> Plot | None:
    if subject.record is None:
        return None
    members, history = subject.record.curves, subject.record.curves[0].history
    series = [("training", key, BLUE), ("validation", f"val_{key}", ORANGE)]
    series = [entry for entry in series if entry[1] in history]
    marks = [mark for _, name, colour in series for mark in _lines(members, name, colour, style)]
    points = np.array([point for mark in marks if isinstance(mark, Line) for point in mark.points])
    (_, low), (epochs, high) = points.min(axis=0), points.max(axis=0)
    margin = (high - low or high or 1) / 20
    x = scale(1, epochs, "epoch", whole=True)
    y = scale(max(0, low - margin), min(high + margin, 1 if style else math.inf), style=style)
    legend = [(name, colour) for name, _, colour in series]
    caption = ""
    if len(members) > 1:
        caption = f"The mean of {len(members)} networks, with each in a faint line."
    return Plot(title, caption, [Chart(x, y, marks, legend, width=NARROW, height=HEIGHT)])


def _lines(members: Sequence[Curves], name: str, colour: str, style: str) -> list[Mark]:
    """Each member's curve, and their mean for as long as all of them trained."""
    curves = [member.history[name] for member in members]
    epochs = min(map(len, curves))
    mean = _points(np.mean([curve[:epochs] for curve in curves], axis=0).tolist())
    faint = curves[:MOST_MEMBERS] if len(curves) > 1 else []
    spell = "{:.2%}" if style else "{:.4g}"
    return [
        *(Line(_points(curve), colour, 1, 0.25) for curve in faint),
        Line(mean, colour),
        *(Dot(point, colour, spell.format(point[1])) for point in mean if epochs <= MOST_DOTS),
    ]


def _points(values: Sequence[float]) -> list[Point]:
    points: list[Point] = list(enumerate(values, 1))
    return [*points[: -1 : math.ceil(len(points) / MOST_POINTS)], points[-1]]
