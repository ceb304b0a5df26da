"""A whole pipeline as one ONNX graph: raw columns or pixels in, label and probabilities out."""

import json
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

from tepal.data import ImagePreprocessing
from tepal.export import columns, layers, steps
from tepal.export.graph import Graph, Value
from tepal.version import __version__
from tepal.workflow.calibration import SMALLEST_PROBABILITY
from tepal.workflow.pipeline import Pipeline

PIXELS = "pixels"


def write(pipeline: Pipeline, facts: dict[str, Any], path: Path) -> list[str]:
    preprocessing, classes = pipeline.preprocessing, pipeline.classes
    if isinstance(preprocessing, ImagePreprocessing):
        graph = Graph([PIXELS])
        x = graph.cast(graph.input(PIXELS, np.uint8, preprocessing.layout), np.float32)
        usage = [step.sentence for step in preprocessing.steps]
        usage.append(f"Give {PIXELS!r} as uint8, shaped {['rows', *preprocessing.layout]}.")
    else:
        graph = Graph(preprocessing.layout.features)
        x = steps.features(preprocessing, graph)
        usage = list(columns.instructions(preprocessing.layout))
        if steps.rounding_shows(preprocessing):
            usage.append(
                "Large numbers reach this network unscaled, so a runtime's own rounding can move "
                "probabilities by more than 1e-5. A recipe with scaling = 'robust' avoids that."
            )

    probabilities = _probabilities(pipeline, graph, x)
    merits = graph.Mul(graph.cast(probabilities, np.float64), np.array(pipeline.priorities, float))
    labels = graph.Gather(np.array(classes, object), graph.ArgMax(merits, axis=1, keepdims=0))
    label_name = graph.output("prediction", labels, object)
    shares_name = graph.output("probabilities", probabilities, np.float32, (len(classes),))
    usage.append(
        f"Read {label_name!r}, and {shares_name!r} in the order of the file's 'classes'. "
        "Flags on doubtful input are not exported."
    )

    model = graph.model(
        producer_name="tepal", producer_version=__version__, doc_string="\n".join(usage)
    )
    stored = facts | {"usage": usage}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in stored.items()})
    path.write_bytes(model.SerializeToString())
    return usage


def _probabilities(pipeline: Pipeline, graph: Graph, x: Value) -> Value:
    """The ensemble and its calibration, as `Pipeline.predict` computes them."""
    logs = []
    for member in pipeline.members:
        p = layers.translate(member, graph, member.input.sample_shape, x)
        if member.output.sample_shape == (1,):
            p = graph.Concat(graph.Sub(np.float32(1), p), p, axis=1)
        floor = np.float32(SMALLEST_PROBABILITY)  # Max may drop a NaN, and Where does not.
        logs.append(graph.Log(graph.cast(graph.Where(graph.Less(p, floor), floor, p), np.float64)))
    calibration = pipeline.calibration
    cooled = graph.Div(reduce(graph.Add, logs), float(len(logs) * calibration.temperature))
    scores = graph.Add(cooled, np.array(calibration.offsets, float))
    overflowed = graph.IsNaN(graph.ReduceSum(scores, [1]))
    return graph.cast(graph.Softmax(graph.Where(overflowed, 0.0, scores)), np.float32)
