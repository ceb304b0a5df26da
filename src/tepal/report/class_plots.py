"""Plots of how the rows divide among the classes."""

import math
from itertools import accumulate

import numpy as np

from tepal.report.axes import Axis, listing, scale
from tepal.report.charts import WIDE, Area, Chart, Label, Line, Mark, Plot, Point, bars, box
from tepal.report.colours import BLUE, GREY, PALETTE, WHITE
from tepal.report.subject import Subject

MOST_ROWS_OF_BARS = 20
MOST_NAMES = 100
SMALLEST_LABELLED_SHARE = 0.045


def class_counts(subject: Subject) -> Plot:
    names, counts = subject.classes, subject.counts
    if len(names) <= MOST_ROWS_OF_BARS:
        texts = [f"{count:,}" for count in counts]
        return Plot("Rows by class", "", [bars(names, counts, texts, subject.colours, "", True)])
    marks = [
        Area(box((at - 0.4, at + 0.4), (0, count)), BLUE, f"{names[at]}: {count:,}")
        for at, count in enumerate(counts)
    ]
    x = listing(names, downward=False)
    x = x._replace(ticks=x.ticks[:: math.ceil(len(names) / MOST_NAMES)])
    chart = Chart(x, scale(0, max(counts), whole=True), marks, width=WIDE, height=180)
    return Plot("Rows by class", charts=[chart])


def class_shares(subject: Subject) -> Plot:
    """A pie, in which the classes without a colour of their own share one slice."""
    total, named = sum(subject.counts), subject.largest(len(PALETTE))
    slices = [(subject.classes[at], subject.counts[at], subject.colours[at]) for at in named]
    if rest := total - sum(count for _, count, _ in slices):
        others = np.count_nonzero(subject.counts) - len(named)
        slices.append(("1 other" if others == 1 else f"{others} others", rest, GREY))
    ends = [count / total for count in accumulate(count for _, count, _ in slices)]
    wedges: list[Mark] = []
    above: list[Mark] = []
    legend = []
    for (name, count, colour), end in zip(slices, ends, strict=True):
        share = count / total
        arc = np.linspace(end - share, end, 2 + int(120 * share))
        wedges.append(Area([(0, 0), *map(_on_circle, arc)], colour, f"{name}: {share:.1%}"))
        above.append(Line([(0, 0), _on_circle(end)], WHITE, 1.5 * (share < 1)))
        if share >= SMALLEST_LABELLED_SHARE:
            above.append(Label(_on_circle(end - share / 2, 0.72), f"{share:.1%}", WHITE))
        legend.append((f"{name} ({share:.1%})", colour))
    chart = Chart(Axis(-1, 1), Axis(-1, 1), wedges + above, legend, width=250, height=None)
    return Plot("Class shares", charts=[chart])


def _on_circle(turn: float, radius: float = 1) -> Point:
    return radius * math.sin(math.tau * turn), radius * math.cos(math.tau * turn)
