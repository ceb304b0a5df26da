"""The report, against the training that it describes. A ratio above 1 meets its target."""

from pathlib import Path
from tempfile import TemporaryDirectory

import tepal
from benchmarks.race import Race
from benchmarks.reading import write_table


def report(rows, recipe):
    """On a made-up table of so many rows, or else on Iris."""
    folder = TemporaryDirectory()
    data = Path(folder.name, "table.csv") if rows else "iris"
    if rows:
        write_table(data, rows)

    def train():
        return tepal.train(data, recipe=recipe, quiet=True)

    model = train()
    return Race(lambda: model.report(Path(folder.name, "report.html")), {"its training": train})


def races():
    return {
        "report on Iris": lambda: report(None, "auto"),
        # The shortest training leaves the report the least time.
        "report on 20,000 rows, `quick`": lambda: report(20_000, "quick"),
    }
