"""What a .tepal file holds, and the checks that its parts belong together."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from tepal import nn
from tepal.data import Preprocessing
from tepal.files import FilePath
from tepal.workflow.archive import DAMAGE, damaged, read_archive, write_archive
from tepal.workflow.calibration import Calibration
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.building import check_last_layer
from tepal.workflow.record import Record


class _Networks(Struct):
    preprocessing: Preprocessing
    network: dict[str, Any]
    members: Annotated[list[list[NDArray[np.float32]]], Meta(min_length=1, max_length=100)]
    calibration: Calibration


class _Saved(_Networks):
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    priorities: tuple[Annotated[float, Meta(ge=0)], ...]
    record: Record
    baseline: _Networks | None = None


def save(path: FilePath, pipeline: Pipeline, record: Record) -> None:
    baseline = _Networks(*_parts(pipeline.baseline)) if pipeline.baseline else None
    saved = _Saved(*_parts(pipeline), pipeline.classes, pipeline.priorities, record, baseline)
    write_archive(path, saved)


def load(path: FilePath) -> tuple[Pipeline, Record]:
    saved = read_archive(path, _Saved)
    try:
        _check_sizes(saved)
        baseline = _pipeline(saved.baseline, saved, None) if saved.baseline else None
        return _pipeline(saved, saved, baseline), saved.record
    except (*DAMAGE, AttributeError, IndexError) as error:
        raise damaged(path, error) from error


def _parts(pipeline: Pipeline) -> tuple[Preprocessing, dict[str, Any], list[Any], Calibration]:
    network = nn.models.serialize(pipeline.members[0])
    weights = [member.get_weights() for member in pipeline.members]
    return pipeline.preprocessing, network, weights, pipeline.calibration


def _pipeline(own: _Networks, saved: _Saved, baseline: Pipeline | None) -> Pipeline:
    preprocessing, classes = own.preprocessing, saved.classes
    if preprocessing.layout != saved.preprocessing.layout:
        raise ValueError("its baseline reads other data")
    if len(own.calibration.offsets) != len(classes):
        raise ValueError("its calibration has another number of classes")
    members = []
    for weights in own.members:
        members.append(network := nn.models.deserialize(own.network))
        if tuple(network.input_shape[1:]) != tuple(preprocessing.input_shape):
            raise ValueError("its network does not take what its preprocessing gives")
        check_last_layer(network, len(classes))
        if not all(np.isfinite(array).all() for array in weights):
            raise ValueError("a weight is not a finite number")
        network.set_weights(weights)
    parts = own.calibration, classes, saved.priorities
    return Pipeline(preprocessing, tuple(members), *parts, baseline)


def _check_sizes(saved: _Saved) -> None:
    record, score = saved.record, saved.record.score
    per_class = (
        *(saved.priorities, record.class_counts, set(saved.classes)),
        *(score.per_class, score.confusion_matrix, *score.confusion_matrix),
    )
    if any(len(part) != len(saved.classes) for part in per_class):
        raise ValueError("its parts disagree on the number of classes")
    if record.fingerprints.ndim != 1 or len(record.curves) != len(saved.members):
        raise ValueError("its record is not that of its networks")
