"""Plots of a model's answers to the rows that it was scored on."""

import numpy as np
from numpy.typing import NDArray

from tepal.report.axes import listing, scale
from tepal.report.charts import MEDIUM, WIDE, Area, Chart, Dot, Label, Line, Mark, Plot, box
from tepal.report.colours import BLUE, GREY, INK, ORANGE, WHITE
from tepal.report.subject import Subject
from tepal.workflow.plain_text import counted_rows
from tepal.workflow.record import Score
from tepal.workflow.scoring.figures import CALIBRATION_BINS
from tepal.workflow.scoring.uncertainty import interval
from tepal.workflow.summaries import spelling

MOST_CLASSES = 100
MOST_IN_HALF_PAGE = 12
MOST_WITH_COUNTS = 25


def comparison(subject: Subject) -> Plot | None:
    """The accuracy and its interval, beside the baselines'."""
    if (score := subject.score) is None:
        return None
    entries = [("this model", score.accuracy), *((b.name, b.accuracy) for b in score.baselines)]
    (low, high), spell = score.accuracy_interval, spelling(score.accuracy_interval)
    marks: list[Mark] = []
    for row, (_, share) in enumerate(entries):
        bar = Area(box((0, share), (row - 0.33, row + 0.33)), GREY if row else BLUE)
        marks += [bar, Label((share if row else high, row), spell(share), centred=False)]
    marks.append(Line([(low, 0), (high, 0)], INK, 1.5))
    marks += [Line([(end, -0.18), (end, 0.18)], INK, 1.5) for end in (low, high)]
    x, y = scale(0, 1, style="%")._replace(end=1.13), listing([name for name, _ in entries])
    return Plot("Accuracy beside baselines", charts=[Chart(x, y, marks, height=30 * len(entries))])


def confusion(subject: Subject) -> Plot | None:
    if (score := subject.score) is None:
        return None
    matrix, errors = np.array(score.confusion_matrix), mistaken(score)
    involved = errors.sum(axis=0) + errors.sum(axis=1)
    shown = np.sort(np.argsort(-involved, stable=True)[:MOST_CLASSES])
    names, totals = [score.classes[index] for index in shown], matrix.sum(axis=1)[shown]
    matrix, edges = matrix[np.ix_(shown, shown)], (-0.5, len(shown) - 0.5)
    # Mistakes have a scale of their own, or a good model's would all look alike.
    worst = max(0.02, (errors[shown].max(axis=1) / totals.clip(1)).max()) / 0.7
    marks: list[Mark] = [Area(box(edges, edges), GREY, opacity=0.1)]
    for true, said in np.argwhere(matrix).tolist():
        count = int(matrix[true, said])
        share = count / totals[true]
        tip = f"{names[true]} taken for {names[said]}: {counted_rows(count)}, {share:.1%}"
        cell = box((said - 0.48, said + 0.48), (true - 0.48, true + 0.48))
        colour, strength = (BLUE, share) if true == said else (ORANGE, share / worst)
        marks.append(Area(cell, colour, tip, 0.1 + 0.9 * strength))
        if len(shown) <= MOST_WITH_COUNTS:
            marks.append(
                Label((said, true), f"{count:,}", WHITE if true == said and share > 0.65 else INK)
            )
    caption = "Right answers are blue and mistakes orange, stronger for a larger share of a class."
    if len(shown) < len(score.classes):
        caption += f" These are the {len(shown)} classes in the most mistakes."
    x, y = listing(names, "predicted", downward=False), listing(names, "true")
    if len(shown) > MOST_IN_HALF_PAGE:
        chart = Chart(x, y, marks, width=WIDE, height=min(1000, 28 * len(shown)))
    else:
        chart = Chart(x, y, marks, width=MEDIUM, height=max(240, 30 * len(shown)))
    return Plot("Confusion matrix", caption, [chart])


def calibration(subject: Subject) -> Plot | None:
    if (score := subject.score) is None:
        return None
    probabilities = score.answers.probabilities
    confidence = probabilities.max(axis=1)
    right = probabilities.argmax(axis=1) == score.answers.labels
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
    marks: list[Mark] = [Line([(0, 0), (1, 1)], GREY, 1)]
    for members in (bins == number for number in np.unique(bins)):
        said, was, rows = float(confidence[members].mean()), right[members], int(members.sum())
        low, high = interval(was, np.arange(rows))
        tip = f"{counted_rows(rows)}: {said:.1%} sure, {was.mean():.1%} right"
        marks.append(Line([(said, low), (said, high)], BLUE, 1.5, 0.5))
        marks.append(Dot((said, float(was.mean())), BLUE, tip))
    caption = (
        "Answers are grouped by confidence. It can be taken at its word where a group's 95% "
        f"interval meets the diagonal. The mean gap is {score.calibration_error:.1%}."
    )
    x = scale(0, 1, "confidence", "%")
    chart = Chart(x, x._replace(title="answers that were right"), marks, height=260)
    return Plot("Calibration", caption, [chart])


def mistaken(score: Score) -> NDArray[np.int64]:
    """The confusion matrix without its diagonal."""
    matrix = np.array(score.confusion_matrix, np.int64)
    np.fill_diagonal(matrix, 0)
    return matrix
