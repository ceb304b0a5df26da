"""An ONNX rule for each step of `tepal.data.tables.steps`. As there, numbers are float64."""

import numpy as np

from tepal.data import TablePreprocessing
from tepal.data.tables import steps
from tepal.export.columns import Columns
from tepal.export.graph import Graph, Value


def features(preprocessing: TablePreprocessing, graph: Graph) -> Value:
    """Declare the graph's inputs, and give the network's."""
    columns = Columns(graph, preprocessing.layout)
    parts = [_translate(step, graph, columns) for step in preprocessing.steps]
    return graph.Concat(*(graph.cast(part, np.float32) for part in parts), axis=1)


def rounding_shows(preprocessing: TablePreprocessing) -> bool:
    """Whether training rows gave features so large that the order of a float32 sum matters."""
    ranges = dict(zip(preprocessing.layout.numeric, preprocessing.ranges, strict=True))
    return any(
        abs(end - center) > 500 * scale
        for step in preprocessing.steps
        if isinstance(step, steps.Scale) and not step.squash
        for name, center, scale in zip(step.columns, step.center, step.scale, strict=True)
        for end in ranges[name]
    )


def _translate(step: steps.Step, graph: Graph, columns: Columns) -> Value:
    """Append the step, which gives [rows, step.width]."""
    match step:
        case steps.Scale():
            z = graph.Div(graph.Sub(_filled(step, graph, columns), step.center), step.scale)
            z = graph.Clip(z, -steps.CLIP, steps.CLIP)
            if not step.squash:
                return z
            third = graph.Div(z, 3.0)
            return graph.Div(z, graph.Sqrt(graph.Add(graph.Mul(third, third), 1.0)))
        case steps.MarkBlanks():
            return graph.IsNaN(columns.numbers_of(step.columns))
        case steps.Ramps():
            risen = graph.Sub(_filled(step, graph, columns), step.start)
            return graph.Clip(graph.Div(risen, np.subtract(step.end, step.start)), 0.0, 1.0)
        case steps.Cycles():
            angles = graph.Mul(columns.numbers_of(step.columns), 2 * np.pi / np.array(step.period))
            # The cosine is a shifted sine, so that a runtime needs only one of them in float64.
            waves = graph.Sin(graph.Concat(angles, graph.Add(angles, np.pi / 2), axis=1))
            return graph.Where(graph.IsNaN(waves), 0.0, waves)
        case steps.OneHot():
            return columns.matches(step.column, step.categories, step.cased)


def _filled(step: steps.Scale | steps.Ramps, graph: Graph, columns: Columns) -> Value:
    x = columns.numbers_of(step.columns)
    return graph.Where(graph.IsNaN(x), step.fill, x)
