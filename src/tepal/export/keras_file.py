"""A pipeline's networks as one Keras network, with a note of all that is not a layer."""

import json
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from tepal import nn
from tepal.data import ImagePreprocessing, Preprocessing
from tepal.nn.layers.base import Symbol
from tepal.workflow.calibration import SMALLEST_PROBABILITY
from tepal.workflow.pipeline import Pipeline

NOTE = "tepal_export"
"""The entry of a .keras file (with .json), or the root attribute of an .h5 file."""


def write(pipeline: Pipeline, facts: dict[str, Any], path: Path) -> list[str]:
    network, calibrated = _joined(pipeline)
    usage = [*_before(pipeline.preprocessing), *_after(pipeline, calibrated)]
    usage.append(
        "The classes, preprocessing and these steps are stored in the file as "
        f"{NOTE!r}. An .onnx file does more of them itself."
    )
    network.save(path, include_optimizer=False)
    note = json.dumps(facts | {"usage": usage})
    if path.suffix.lower() == ".keras":
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(zipfile.ZipInfo(f"{NOTE}.json"), note)
    else:
        import h5py

        content = BytesIO(path.read_bytes())  # On a full disk, h5py's own writes raise no OSError.
        with h5py.File(content, "r+") as file:
            file.attrs[NOTE] = note
        path.write_bytes(content.getvalue())
    return usage


def _joined(pipeline: Pipeline) -> tuple[nn.Model, bool]:
    """All members as one network, and whether that could take in the calibration too."""
    copies = [_copy(member) for member in pipeline.members]
    logits = [end for copy in copies if (end := _bare_logits(copy))]
    ends = logits or [copy.output for copy in copies]
    start = copies[0].input
    if len(copies) > 1:
        start = nn.Input(start.sample_shape, name="input")
        ends = [
            nn.Model(copy.input, end, name=f"member_{number}")(start)
            for number, (copy, end) in enumerate(zip(copies, ends, strict=True), 1)
        ]
    if not logits:
        return nn.Model(start, nn.layers.concatenate(ends) if ends[1:] else ends[0]), False

    # A softmax ignores a shift, so the mean of logits serves for the mean of log probabilities.
    total = nn.layers.add(ends) if ends[1:] else ends[0]
    if total.sample_shape == (1,):  # sigmoid(z) is the second share of softmax([0, z]).
        total = nn.layers.concatenate([nn.layers.Rescaling(0.0)(total), total])
    calibration = pipeline.calibration
    scale = 1 / (len(ends) * calibration.temperature)
    scores = nn.layers.Rescaling(scale, list(calibration.offsets))(total)
    return nn.Model(start, nn.layers.Softmax()(scores)), True


def _copy(network: nn.Model) -> nn.Model:
    copy: nn.Model = nn.models.clone_model(network)
    copy.set_weights(network.get_weights())
    return copy


def _bare_logits(network: nn.Model) -> Symbol | None:
    """Take off the closing softmax or single sigmoid, if that is how the network ends."""
    end = network.output
    last: Any = end.layer
    if isinstance(last, nn.layers.Softmax):
        return end.inputs[0]
    closing = "sigmoid" if end.sample_shape == (1,) else "softmax"
    if getattr(last, "activation", None) != closing or len(last.calls) > 1:
        return None
    vars(last)["activation"] = "linear"  # a fresh copy: no plan holds the old value
    return end


def _before(preprocessing: Preprocessing) -> Iterator[str]:
    if isinstance(preprocessing, ImagePreprocessing):
        yield from (step.sentence for step in preprocessing.steps)
        yield f"Give pixels from 0 to 255, shaped {['rows', *preprocessing.layout]}."
        return
    steps = dict.fromkeys(step.__struct_config__.tag for step in preprocessing.steps)
    yield (
        f"Do not give raw columns: the network takes {preprocessing.input_shape[0]} features, made "
        f"by the steps in 'preprocessing' ({', '.join(map(str, steps))}). In Python, "
        "tepal.load(MODEL).encode(rows) makes them."
    )


def _after(pipeline: Pipeline, calibrated: bool) -> Iterator[str]:
    if calibrated:
        yield (
            "The output is the calibrated probabilities, in the order of 'classes'. Tepal also "
            f"lifts each member's probabilities to at least {SMALLEST_PROBABILITY:g}, so the two "
            "can differ where a member is surer than that."
        )
    else:
        yield (
            "The output is each member's p, side by side. The probabilities of 'classes' are "
            f"softmax(mean(ln(max(p, {SMALLEST_PROBABILITY:g}))) / temperature + offsets), with "
            "the numbers in 'calibration'; a single p stands for [1 − p, p]."
        )
    if len(set(pipeline.priorities)) > 1:
        yield "Choose the class with the largest product of its probability and its 'priorities'."
