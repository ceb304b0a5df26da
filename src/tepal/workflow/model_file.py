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
from tepal.workflow.recipes.building import check_output
from tepal.workflow.record import Record


class _Saved(Struct):
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    preprocessing: Preprocessing
    network: dict[str, Any]
    members: Annotated[list[list[NDArray[np.float32]]], Meta(min_length=1, max_length=100)]
    calibration: Calibration
    priorities: tuple[Annotated[float, Meta(ge=0)], ...]
    record: Record


def save(path: FilePath, pipeline: Pipeline, record: Record) -> None:
    saved = _Saved(
        classes=pipeline.classes,
        preprocessing=pipeline.preprocessing,
        network=nn.models.serialize(pipeline.members[0]),
        members=[member.get_weights() for member in pipeline.members],
        calibration=pipeline.calibration,
        priorities=pipeline.priorities,
        record=record,
    )
    write_archive(path, saved)


def load(path: FilePath) -> tuple[Pipeline, Record]:
    saved = read_archive(path, _Saved)
    try:
        _check_sizes(saved)
        members = tuple(_member(saved, weights) for weights in saved.members)
    except (*DAMAGE, AttributeError, IndexError) as error:
        raise damaged(path, error) from error
    parts = saved.calibration, saved.classes, saved.priorities
    return Pipeline(saved.preprocessing, members, *parts), saved.record


def _member(saved: _Saved, weights: list[NDArray[np.float32]]) -> nn.Model:
    network = nn.models.deserialize(saved.network)
    if tuple(network.input_shape[1:]) != tuple(saved.preprocessing.input_shape):
        raise ValueError("its network does not take what its preprocessing gives")
    check_output(network, len(saved.classes))
    if not all(np.isfinite(array).all() for array in weights):
        raise ValueError("a weight is not a finite number")
    network.set_weights(weights)
    return network


def _check_sizes(saved: _Saved) -> None:
    record, score = saved.record, saved.record.score
    per_class = (
        *(saved.calibration.offsets, saved.priorities, record.class_counts, set(saved.classes)),
        *(score.per_class, score.confusion_matrix, *score.confusion_matrix),
    )
    if any(len(part) != len(saved.classes) for part in per_class):
        raise ValueError("its parts disagree on the number of classes")
    if record.fingerprints.ndim != 1 or len(record.curves) != len(saved.members):
        raise ValueError("its record is not that of its networks")
