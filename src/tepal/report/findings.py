"""What a reader should look at first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tepal.report.result_plots import mistaken
from tepal.report.subject import Subject
from tepal.workflow.plain_text import counted_rows
from tepal.workflow.record import Score
from tepal.workflow.scoring.figures import rare_classes
from tepal.workflow.summaries import with_interval

WIDE_INTERVAL = 0.1
POOR_CALIBRATION = 0.05
ROWS_TO_JUDGE_CALIBRATION = 500
COMMON_MISTAKE = 0.05
MOST_RARE_CLASSES = 2
MOST_NAMED = 3


class Finding(NamedTuple):
    text: str
    anchor: str
    """The part of the page that shows more."""
    serious: bool = False


def findings(subject: Subject) -> list[Finding]:
    """The serious ones come first."""
    sources = (subject.record, subject.data)
    warnings = dict.fromkeys(text for each in sources if each for text in each.warnings)
    found = [Finding(text, "data", serious=True) for text in warnings]
    if subject.record and (diagnosis := subject.record.diagnosis).verdict != "good fit":
        text = f"{diagnosis.verdict.capitalize()}. {diagnosis.remedy}"
        found.append(Finding(text, "training", serious=True))
    if subject.score:
        found += [*_on_trust(subject.score), *_on_classes(subject.score)]
    elif rare := rare_classes(subject.classes, subject.counts):
        named = ", ".join(f"“{name}”" for name in rare[:MOST_NAMED])
        more = f" and {len(rare) - MOST_NAMED} more" if len(rare) > MOST_NAMED else ""
        found.append(Finding(f"Rare, and so hard to learn and to score: {named}{more}.", "classes"))
    if subject.importance:
        name = next(iter(subject.importance.rises))
        if name not in subject.importance.unsure:
            found.append(Finding(f"The model relies most on “{name}”.", "importance"))
    return sorted(found, key=lambda finding: not finding.serious)


def _on_trust(score: Score) -> Iterator[Finding]:
    for baseline in score.baselines:
        if baseline.verdict == "worse":
            text = f"The {baseline.name} baseline beats the model on the same rows."
            yield Finding(text, "results", serious=True)
    low, high = score.accuracy_interval
    if high - low > WIDE_INTERVAL:
        text = f"The score is rough, as it rests on {counted_rows(score.scored_rows)}."
        if "holdout" in score.score_method:
            text += " With --folds 5 it would rest on more."
        yield Finding(text, "results")
    enough = score.scored_rows >= ROWS_TO_JUDGE_CALIBRATION
    if enough and score.calibration_error > POOR_CALIBRATION:
        text = f"Its confidence is off by {score.calibration_error:.1%} on average."
        yield Finding(text, "calibration", serious=True)


def _on_classes(score: Score) -> Iterator[Finding]:
    scored = [entry for entry in score.per_class if entry.recall_interval]
    scored.sort(key=lambda entry: entry.recall or 0)
    rare = [entry for entry in scored if entry.label in score.rare_classes]
    for entry in rare[:MOST_RARE_CLASSES] or scored[: score.accuracy < 1]:
        assert entry.recall is not None
        assert entry.recall_interval
        recall = with_interval(entry.recall, entry.recall_interval)
        text = (
            f"The {'rare' if rare else 'hardest'} class, “{entry.label}”, has a recall of "
            f"{recall} on {counted_rows(entry.rows)}."
        )
        yield Finding(text, "per-class", serious=entry.recall < 0.5)
    errors = mistaken(score)
    if len(errors) > 2 and errors.max() > max(1, COMMON_MISTAKE * errors.sum()):
        true, said = np.argwhere(errors == errors.max())[0]
        text = (
            f"The commonest mistake takes “{score.classes[true]}” for “{score.classes[said]}”: "
            f"{errors.max():,} of {errors.sum():,}."
        )
        yield Finding(text, "confusion")
    # Among this many wrong labels that a row could have had, chance gives one that is so unlikely.
    chances = score.scored_rows * (len(score.classes) - 1)
    for first in score.likely_mislabelled[:1]:
        unlikely = first.label_probability * chances < 1
        doubt = "is hard to believe" if unlikely else "is the one that the model doubts most"
        yield Finding(f"The label of {first.name}, “{first.label}”, {doubt}.", "mislabels")
