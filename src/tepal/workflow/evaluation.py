"""Scoring a trained pipeline on labelled rows."""

from collections.abc import Sequence

import msgspec
import numpy as np

from tepal.data import Dataset
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.plain_text import counted_rows
from tepal.workflow.record import Record, Score, Suspect, suspects
from tepal.workflow.scoring.figures import MAJORITY, Answers, Figures, measure, rare_classes
from tepal.workflow.scoring.repeats import Repeats
from tepal.workflow.scoring.splits import Rows


def evaluate(pipeline: Pipeline, record: Record, data: Dataset, threads: int | None) -> Score:
    """Score the rows that the model did not learn from."""
    remembers = len(record.fingerprints) > 0
    repeats = Repeats.find(data, natural=None if remembers else True)
    unseen = repeats.unseen(record.fingerprints)
    if not len(unseen):
        right = answer(pipeline, data, np.arange(len(data)), threads).right.mean()
        note = (
            f"The model learned from all {len(data):,} of these rows, so they cannot test it "
            f"(it gets {right:.1%} of them right). The figures shown are its score from training."
        )
        notes = (note, *record.score.notes)
        return msgspec.structs.replace(
            record.score, rows=len(data), seen_rows=len(data), notes=notes
        )

    answers = answer(pipeline, data.take(unseen), unseen, threads)
    majority = np.full(len(unseen), np.argmax(record.class_counts), np.int32)
    figures = measure(
        answers, repeats.units[unseen], pipeline.classes, {MAJORITY: majority}, record.balance
    )
    return score(
        figures,
        answers,
        data,
        record.class_counts,
        method="new rows",
        note="The score is from rows that the model did not learn from."
        if remembers
        else "Few distinct rows are possible, so any that the model learned from go unrecognised.",
        rows=len(data),
        seen_rows=len(data) - len(unseen),
        doubted=suspects(answers, data),
    )


def answer(pipeline: Pipeline, held: Dataset, rows: Rows, threads: int | None) -> Answers:
    """The answers for `held`, which is the `rows` of some larger data."""
    probabilities = np.asarray(pipeline.predict(held.examples, threads).probabilities, np.float32)
    return Answers(rows, held.labels, pipeline.choose(probabilities), probabilities)


def score(
    figures: Figures,
    answers: Answers,
    scored: Dataset,
    class_counts: Sequence[int],
    *,
    method: str,
    note: str,
    rows: int,
    seen_rows: int,
    doubted: tuple[Suspect, ...],
) -> Score:
    notes = [note]
    if seen_rows:
        notes.append(f"Left out because the model learned from them: {counted_rows(seen_rows)}.")
    if scored.groups is not None and len(np.unique(scored.groups[answers.rows])) == 1:
        notes.append("Only one group was scored, so the interval holds for that group alone.")
    return Score(
        **msgspec.structs.asdict(figures),
        score_method=method,
        rows=rows,
        classes=scored.classes,
        rare_classes=rare_classes(scored.classes, class_counts),
        seen_rows=seen_rows,
        likely_mislabelled=doubted,
        notes=tuple(notes),
        answers=answers,
    )
