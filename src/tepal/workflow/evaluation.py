"""Scoring a trained pipeline on labelled rows."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from tepal.data import Dataset
from tepal.workflow.fitting.baselines import baseline_choices
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.plain_text import counted_rows
from tepal.workflow.record import Record, Score, suspects
from tepal.workflow.scoring.design import Design
from tepal.workflow.scoring.figures import Answers, Labels, measure, rare_classes
from tepal.workflow.scoring.repeats import Repeats
from tepal.workflow.scoring.splits import Rows


def evaluate(pipeline: Pipeline, record: Record, data: Dataset, threads: int | None) -> Score:
    """Score the rows that the model did not learn from."""
    remembers = len(record.fingerprints) > 0
    repeats = Repeats.find(data, natural=None if remembers else True)
    unseen = repeats.unseen(record.fingerprints)
    rows = unseen if len(unseen) else np.arange(len(data))
    held = data.take(rows) if len(rows) < len(data) else data
    encoded = Encoded.new(held, pipeline.preprocessing)
    answers = answer(pipeline, encoded, rows, threads)
    if not len(unseen):
        note = (
            f"The model learned from all {len(data):,} of these rows, so they cannot test it (it "
            f"gets {answers.right.mean():.1%} of them right). The figures shown are its score from "
            "training."
        )
        notes = (note, *record.score.notes)
        return msgspec.structs.replace(
            record.score, rows=len(data), seen_rows=len(data), notes=notes
        )

    note = "The score is from rows that the model did not learn from."
    if not remembers:
        note = "Few distinct rows are possible, so any that the model learned from go unrecognised."
    plan = Design([], data, repeats.units, "new rows", note, seen_rows=len(data) - len(unseen))
    choices = baseline_choices(pipeline, np.argmax(record.class_counts), held, encoded, threads)
    return score(plan, answers, choices, record.class_counts, record.balance)


def answer(pipeline: Pipeline, held: Encoded, rows: Rows, threads: int | None) -> Answers:
    """The answers for `held`, which is the `rows` of some larger data."""
    probabilities = pipeline.probabilities(held.inputs, threads)
    np.nan_to_num(probabilities, copy=False, nan=1 / len(held.classes))  # as `predict` guesses
    return Answers(rows, held.labels, pipeline.choose(probabilities), probabilities)


def score(
    plan: Design,
    answers: Answers,
    baselines: Mapping[str, Labels],
    class_counts: Sequence[int],
    balance: bool,
) -> Score:
    """The score of these answers to the plan's rows, beside what the baselines chose."""
    scored, notes = plan.scored, [plan.note]
    if seen := plan.seen_rows:
        notes.append(f"Left out because the model learned from them: {counted_rows(seen)}.")
    if scored.groups is not None and len(np.unique(scored.groups[answers.rows])) == 1:
        notes.append("Only one group was scored, so the interval holds for that group alone.")
    figures = measure(answers, plan.units[answers.rows], scored.classes, baselines, balance)
    return Score(
        **msgspec.structs.asdict(figures),
        score_method=plan.method,
        rows=len(scored),
        classes=scored.classes,
        rare_classes=rare_classes(scored.classes, class_counts),
        seen_rows=seen,
        likely_mislabelled=suspects(answers, scored),
        notes=tuple(notes),
        answers=answers,
    )
