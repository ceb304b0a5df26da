"""The rows that a model got most wrong: as pictures for images, and as a listing for tables."""

from typing import NamedTuple

import numpy as np

from tepal.data import Dataset, Images, Table
from tepal.report.charts import Picture, Plot
from tepal.report.feature_plots import cell
from tepal.report.subject import Subject
from tepal.workflow.record import Suspect, suspects

MOST_PICTURES = 24
MOST_LISTED = 10
MOST_COLUMNS = 4


class Doubts(NamedTuple):
    title: str
    caption: str
    suspects: tuple[Suspect, ...]
    data: Dataset | None
    """What the suspects are rows of, if it is at hand."""


class Listing(NamedTuple):
    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]


def mistakes(subject: Subject) -> Doubts | None:
    score, evidence = subject.score, subject.evidence
    if score is None or evidence is None or evidence.scored is None:
        return None
    caption = "The scored rows whose label got the least probability."
    worst = suspects(score.answers, evidence.scored)
    return Doubts("Worst mistakes", caption, worst, evidence.scored) if worst else None


def mislabels(subject: Subject) -> Doubts | None:
    if subject.score is None or not (doubted := subject.score.likely_mislabelled):
        return None
    caption = (
        "The labels that are least believed by a network that never learned from them. "
        "Check each: either the label or the model is wrong."
    )
    data = subject.evidence.doubted if subject.evidence else None
    return Doubts("Likely mislabels", caption, doubted, data)


def both(subject: Subject) -> dict[str, Doubts]:
    """Both kinds by name, or one under both titles where they are the same rows."""
    worst, doubted = mistakes(subject), mislabels(subject)
    if worst and doubted and worst.suspects == doubted.suspects:
        return {"mislabels": doubted._replace(title="Worst mistakes and likely mislabels")}
    if worst and doubted:
        source = " The ensemble's members judged every training row, apart from the score."
        doubted = doubted._replace(caption=doubted.caption + source)
    return {name: each for name, each in (("mistakes", worst), ("mislabels", doubted)) if each}


def pictured(doubts: Doubts | None) -> Plot | None:
    if doubts is None or doubts.data is None or not isinstance(doubts.data.examples, Images):
        return None
    pictures = [
        Picture(
            np.asarray(doubts.data.examples.pixels[[each.row]]),
            f"labelled {each.label}\ntaken for {each.prediction}",
            each.name,
        )
        for each in doubts.suspects[:MOST_PICTURES]
    ]
    return Plot(doubts.title, doubts.caption, pictures=pictures)


def listed(doubts: Doubts, subject: Subject) -> Listing:
    """With each row's values in the columns that matter most."""
    shown = doubts.suspects[:MOST_LISTED]
    headings = ["Row", "Label", "Predicted", "Label's probability"]
    rows = [[s.name, s.label, s.prediction, f"{s.label_probability:.1%}"] for s in shown]
    if doubts.data and isinstance(table := doubts.data.examples, Table) and subject.importance:
        columns = list(subject.importance.rises)[:MOST_COLUMNS]
        headings += columns
        for row, suspect in zip(rows, shown, strict=True):
            row += [cell(table, name, suspect.row) for name in columns]
    return Listing(doubts.title, doubts.caption, headings, rows)
