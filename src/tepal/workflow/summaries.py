"""Scores, models and data, put into words."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from tepal.workflow.pipeline import Pipeline
from tepal.workflow.plain_text import counted_rows, paragraphs, table
from tepal.workflow.record import Record, Score

MOST_CLASSES_IN_MATRIX = 20
MOST_LISTED = 5
VERDICTS = {
    "better": "the model is better",
    "indistinguishable": "indistinguishable from the model",
    "worse": "the model is worse",
}


def headline(score: Score) -> str:
    accuracy = with_interval(score.accuracy, score.accuracy_interval)
    return f"accuracy {accuracy} on {counted_rows(score.scored_rows)}"


def features(pipeline: Pipeline) -> list[str]:
    layout = pipeline.preprocessing.layout
    return ["{}×{}×{} pixels".format(*layout)] if isinstance(layout, tuple) else layout.features


def model_facts(pipeline: Pipeline, record: Record) -> dict[str, Any]:
    return record.score.to_dict() | {
        "target": record.target,
        "features": features(pipeline),
        "trained_rows": record.trained_rows,
        "recipe": record.recipe_name,
        "seed": record.seed,
        "members": len(pipeline.members),
        "parameters": pipeline.members[0].count_params(),
        "diagnosis": msgspec.to_builtins(record.diagnosis),
        "notes": [*record.notes, *record.score.notes],
        "warnings": list(record.warnings),
    }


def score_text(score: Score) -> str:
    rare = [
        entry for name in score.rare_classes for entry in score.per_class if entry.label == name
    ]
    opening = [f"A{headline(score)[1:]}"]
    for entry in rare[:MOST_LISTED]:
        recall = "unknown"
        if entry.recall is not None and entry.recall_interval:
            recall = with_interval(entry.recall, entry.recall_interval)
        opening.append(f"Rare class {entry.label}: recall {recall} on {counted_rows(entry.rows)}")
    auc = "" if score.roc_auc is None else f", ROC AUC {score.roc_auc:.3f}"
    others = (
        f"Balanced accuracy {score.balanced_accuracy:.1%}, macro F1 {score.macro_f1:.3f}, "
        f"log loss {score.log_loss:.3f}{auc}, calibration error {score.calibration_error:.1%}"
    )
    baselines = [(b.name, share(b.accuracy), VERDICTS[b.verdict]) for b in score.baselines]
    per_class = [
        (each.label, f"{each.rows:,}", *map(share, (each.precision, each.recall, each.f1)))
        for each in score.per_class
    ]
    suspects = [
        (each.name, each.label, each.prediction, share(each.label_probability))
        for each in score.likely_mislabelled[:MOST_LISTED]
    ]
    return paragraphs(
        "\n".join([*opening, *score.notes]),
        table(("Baseline", "accuracy", "verdict"), baselines),
        others,
        table(("Class", "rows", "precision", "recall", "F1"), per_class),
        _confusion_text(score),
        table(("Perhaps mislabelled", "label", "predicted", "label's probability"), suspects),
    )


def training_text(record: Record) -> str:
    verdict, evidence, remedy = msgspec.structs.astuple(record.diagnosis)
    return paragraphs(
        score_text(record.score), f"{verdict.capitalize()}. {evidence} {remedy}".strip()
    )


def model_text(pipeline: Pipeline, record: Record) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in record.versions.items())
    lines = [
        f"Predicts {record.target}: {', '.join(pipeline.classes)}",
        f"Reads {', '.join(features(pipeline))}",
        *(step.sentence for step in pipeline.preprocessing.steps if hasattr(step, "sentence")),
        f"Recipe {record.recipe_name}, seed {record.seed}, {record.trained_rows:,} rows",
        f"Made with {versions}",
    ]
    if len(pipeline.members) > 1:
        epochs = ", ".join(str(curves.best_epoch) for curves in record.curves)
        lines.append(f"An ensemble of {len(pipeline.members)} networks, kept at epochs {epochs}")
    network: list[str] = []
    pipeline.members[0].summary(print_fn=network.append)
    warnings = "\n".join(f"Warning: {warning}" for warning in record.warnings)
    return paragraphs("\n".join(lines), "\n".join(network), training_text(record), warnings)


def data_text(facts: dict[str, Any]) -> str:
    shape = facts.get("input_shape")
    size = "images of {1}×{0}×{2}".format(*shape) if shape else "rows"
    headings = ("name", "kind", "role", "missing", "reason")
    columns = [[str(column[key] or "") for key in headings] for column in facts.get("columns", ())]
    counts = [
        (name, f"{count:,}", share(count / facts["rows"]))
        for name, count in facts["class_counts"].items()
    ]
    return paragraphs(
        f"{facts['rows']:,} {size} in {len(facts['classes'])} classes of {facts['target']}",
        table(("Column", *headings[1:]), columns),
        table(("Class", "rows", "share"), counts),
        "\n".join([*facts["notes"], *(f"Warning: {warning}" for warning in facts["warnings"])]),
    )


def _confusion_text(score: Score) -> str:
    classes, matrix = score.classes, np.array(score.confusion_matrix)
    if len(classes) <= MOST_CLASSES_IN_MATRIX:
        rows = [(name, *map(str, counts)) for name, counts in zip(classes, matrix, strict=True)]
        return table(("True \\ predicted", *classes), rows)
    np.fill_diagonal(matrix, 0)
    worst = np.argwhere(matrix)[np.argsort(-matrix[matrix > 0], kind="stable")[: 2 * MOST_LISTED]]
    pairs = [(classes[true], classes[said], str(matrix[true, said])) for true, said in worst]
    return table(("Most confused", "predicted", "rows"), pairs)


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def spelling(interval: tuple[float, float]) -> Callable[[float], str]:
    """A second decimal means something only when the interval is narrow."""
    return ("{:.2%}" if interval[1] - interval[0] < 0.01 else "{:.1%}").format


def with_interval(value: float, interval: tuple[float, float]) -> str:
    spell = spelling(interval)
    return f"{spell(value)} (95% interval {spell(interval[0])} to {spell(interval[1])})"
