"""An ONNX rule for each step of `tepal.data.tables.steps`. As there, numbers are float64."""

from functools import singledispatch

import numpy as np

from tepal.data import TablePreprocessing
from tepal.data.tables import steps
from tepal.errors import TepalError
from tepal.export.columns import Columns
from tepal.export.graph import Graph, Value


def features(preprocessing: TablePreprocessing, graph: Graph) -> Value:
    """Declare the graph's inputs, and give the network's."""
    columns = Columns(graph, preprocessing.layout)
    parts = [translate(step, graph, columns) for step in preprocessing.steps]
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


@singledispatch
def translate(step: object, graph: Graph, columns: Columns) -> Value:
    """Append the step, which gives [rows, step.width]."""
    raise TepalError(f"The preprocessing step {type(step).__name__} cannot be exported to ONNX.")


@translate.register
def _scale(step: steps.Scale, graph: Graph, columns: Columns) -> Value:
    x = _filled(step, graph, columns)
    z = graph.Clip(graph.Div(graph.Sub(x, step.center), step.scale), -steps.CLIP, steps.CLIP)
    if not step.squash:
        return z
    third = graph.Div(z, 3.0)
    return graph.Div(z, graph.Sqrt(graph.Add(graph.Mul(third, third), 1.0)))


@translate.register
def _mark_blanks(step: steps.MarkBlanks, graph: Graph, columns: Columns) -> Value:
    return graph.IsNaN(columns.numbers_of(step.columns))


@translate.register
def _ramps(step: steps.Ramps, graph: Graph, columns: Columns) -> Value:
    risen = graph.Sub(_filled(step, graph, columns), step.start)
    return graph.Clip(graph.Div(risen, np.subtract(step.end, step.start)), 0.0, 1.0)


@translate.register
def _cycles(step: steps.Cycles, graph: Graph, columns: Columns) -> Value:
    angles = graph.Mul(columns.numbers_of(step.columns), 2 * np.pi / np.array(step.period))
    # The cosine is a shifted sine, so that a runtime needs only one of them in float64.
    waves = graph.Sin(graph.Concat(angles, graph.Add(angles, np.pi / 2), axis=1))
    return graph.Where(graph.IsNaN(waves), 0.0, waves)


@translate.register
def _one_hot(step: steps.OneHot, graph: Graph, columns: Columns) -> Value:
    return columns.matches(step.column, step.categories)


def _filled(step: steps.Scale | steps.Ramps, graph: Graph, columns: Columns) -> Value:
    x = columns.numbers_of(step.columns)
    return graph.Where(graph.IsNaN(x), step.fill, x)
