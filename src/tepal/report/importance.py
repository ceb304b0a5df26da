"""How much a model relies on each column: permutation importance (Breiman, 2001)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.data import Dataset, Table
from tepal.report.separation import ranked_columns
from tepal.workflow.calibration import SMALLEST_PROBABILITY
from tepal.workflow.record import Evidence, Record, Scorer
from tepal.workflow.scoring.splits import Rows
from tepal.workflow.scoring.uncertainty import Z_95

# The budget counts rows through a network, not seconds, so that a seed fixes the report.
# Answering a row costs a third of what learning from it does.
SHARE_OF_TRAINING = 0.4
LEAST_BUDGET = 4000
FEWEST_ROWS, MOST_ROWS = 200, 2000
MOST_REPEATS = 5


class Importance(NamedTuple):
    rises: dict[str, float]
    """The rise in log loss without each column that was tried, largest first."""
    unsure: set[str]
    """The columns whose rise may be chance."""
    rows: int
    """How many different rows it was measured on."""


def permutation_importance(evidence: Evidence, record: Record) -> Importance | None:
    """Each row is answered by a pipeline that it had no influence on. Images have none."""
    scored = evidence.scored
    if scored is None or not isinstance(scored.examples, Table):
        return None
    taught = record.trained_rows * len(record.curves[0].history["loss"])
    budget = max(LEAST_BUDGET, int(SHARE_OF_TRAINING * taught))
    columns = scored.examples.layout.features
    if len(columns) * FEWEST_ROWS > budget:
        columns = ranked_columns(evidence.data)[: budget // FEWEST_ROWS]
    available = sum(len(scorer.rows) for scorer in evidence.scorers)
    draws = min(MOST_ROWS, budget // len(columns), MOST_REPEATS * available)

    random = np.random.default_rng(0)
    rises, used = [], 0
    for pipeline, unseen in evidence.scorers:
        # Where rows are few, each is drawn several times, to meet several other rows' values.
        rows = np.resize(random.permutation(unseen), -(-draws * len(unseen) // available))
        donors = random.integers(len(scored), size=len(rows))
        rises.append(_rises(Scorer(pipeline, rows), scored, donors, columns))
        used += min(len(rows), len(unseen))
    by_row = np.concatenate(rises, axis=1)
    means, margins = by_row.mean(axis=1), Z_95 * by_row.std(axis=1) / used**0.5
    return Importance(
        rises={columns[at]: float(means[at]) for at in np.argsort(-means, stable=True)},
        unsure={columns[at] for at in np.flatnonzero(means <= margins)},
        rows=used,
    )


def _rises(scorer: Scorer, data: Dataset, donors: Rows, columns: list[str]) -> NDArray[np.float32]:
    """The change in each row's loss when it takes one column from its donor: [columns, rows]."""
    assert isinstance(data.examples, Table)
    own, other = data.examples.take(scorer.rows), data.examples.take(donors)
    answers = np.arange(len(own)), data.labels[scorer.rows]

    def losses(table: Table) -> NDArray[np.float32]:
        beliefs = np.asarray(scorer.pipeline.predict(table).probabilities, np.float32)[answers]
        return np.asarray(-np.log(beliefs.clip(SMALLEST_PROBABILITY)), np.float32)

    rises: NDArray[np.float32] = np.array([losses(own.swapped(n, other)) for n in columns])
    return rises - losses(own)
