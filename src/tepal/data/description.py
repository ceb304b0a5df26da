"""What was read, as plain data: the facts behind `tepal inspect`."""

from typing import Any

import numpy as np

from tepal.data.dataset import Dataset
from tepal.data.tables.table import Table


def describe(dataset: Dataset) -> dict[str, Any]:
    examples = dataset.examples
    counts = np.bincount(dataset.labels, minlength=len(dataset.classes)).tolist()
    facts: dict[str, Any] = {
        "rows": len(dataset),
        "target": dataset.target,
        "classes": list(dataset.classes),
        "class_counts": dict(zip(dataset.classes, counts, strict=True)),
    }
    if isinstance(examples, Table):
        shown = ("name", "kind", "role", "missing", "reason")
        columns = [{key: getattr(c, key) for key in shown} for c in examples.layout.columns]
        facts |= {"features": examples.layout.features, "ignored": examples.layout.ignored}
        facts |= {"columns": columns}
    else:
        facts |= {"features": [], "ignored": {}, "columns": []}
        facts |= {"input_shape": list(examples.layout)}
    return facts | {
        "test_rows": 0 if dataset.test is None else len(dataset.test),
        "duplicates": len(dataset) - len(np.unique(examples.fingerprints())),
        "notes": list(dataset.notes),
        "warnings": list(dataset.warnings),
    }
