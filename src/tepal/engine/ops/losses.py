"""Cross-entropy with its gradient and the accuracy, always from logits and so without clipping."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.engine.jit.kernel import Kernel, inline
from tepal.engine.jit.vector import Doubles, Vector, Vectors, splat, total, where
from tepal.engine.operands import ITEM, SAMPLES, Shifted
from tepal.engine.ops.activations import exponentials, sigmoid
from tepal.engine.ops.maths import filled_lanes, log, softplus
from tepal.engine.plan import Plan, Tensor

LOSS, CORRECT = 0, 1
TALLY_SPACING = 8  # doubles, so that no two tiles share a cache line
CLASS_COST = 40


class Batch(NamedTuple):
    weights: Vectors
    weighted: bool
    tile: int
    samples: int


@inline
def _sample_weights(batch: Batch) -> Vector:
    weights = batch.weights[0] if batch.weighted else splat(1)
    return where(filled_lanes(batch.tile, batch.samples), weights, 0)


@inline
def _count(tally: Doubles, loss: Vector, correct: Vector, batch: Batch) -> None:
    tally[LOSS] += total(loss * _sample_weights(batch))
    tally[CORRECT] += total(where(filled_lanes(batch.tile, batch.samples), correct, 0))


@Kernel
def one_hot(labels: Vectors, targets: Vectors, classes: int) -> None:
    for c in range(classes):
        targets[c] = where(labels[0] == c, 1, 0)


@inline
def _argmax(x: Vectors, classes: int) -> Vector:
    best, index = splat(-inf), splat(0)
    for c in range(classes):
        index = where(x[c] > best, c, index)
        best = where(x[c] > best, x[c], best)
    return index


@Kernel
def categorical(
    logits: Vectors,
    targets: Vectors,
    gradient: Vectors,
    classes: int,
    smoothing: float,
    batch: Batch,
    tally: Doubles,
) -> None:
    peak, whole = exponentials(logits, gradient, classes)
    loss, mass = splat(0), splat(0)
    for c in range(classes):
        target = targets[c] * (1 - smoothing) + smoothing / classes
        loss += target * (peak - logits[c])
        mass += target
    share, to_probability = _sample_weights(batch) * (1 / batch.samples), mass / whole
    for c in range(classes):
        target = targets[c] * (1 - smoothing) + smoothing / classes
        gradient[c] = (gradient[c] * to_probability - target) * share
    correct = where(_argmax(logits, classes) == _argmax(targets, classes), 1, 0)
    _count(tally, loss + mass * log(whole), correct, batch)


@Kernel
def binary(
    logits: Vectors,
    targets: Vectors,
    gradient: Vectors,
    classes: int,
    smoothing: float,
    batch: Batch,
    tally: Doubles,
) -> None:
    loss, correct = splat(0), splat(0)
    share = _sample_weights(batch) * (1 / (batch.samples * classes))
    for c in range(classes):
        target = targets[c] * (1 - smoothing) + smoothing / 2
        loss += softplus(logits[c]) - target * logits[c]
        correct += where(where(logits[c] > 0, 1, 0) == targets[c], 1, 0)
        gradient[c] = (sigmoid(logits[c], 0) - target) * share
    _count(tally, loss * (1 / classes), correct * (1 / classes), batch)


def expand_labels(plan: Plan, labels: Tensor, classes: int) -> Tensor:
    targets = plan.tensor((classes,))
    plan.emit(one_hot(labels=labels.buffer, targets=targets.buffer, classes=classes), classes)
    return targets


def cross_entropy(
    plan: Plan,
    logits: Tensor,
    targets: Tensor,
    weights: Tensor | None,
    smoothing: float,
    *,
    exclusive: bool,
) -> NDArray[np.float64]:
    """Starts the backward pass, and returns the running [tile][LOSS or CORRECT] sums."""
    tallies, gradient = np.zeros((plan.tiles, TALLY_SPACING)), plan.tensor(logits.shape)
    call = (categorical if exclusive else binary)(
        logits=logits.buffer,
        targets=targets.buffer,
        gradient=gradient.buffer,
        classes=logits.size,
        smoothing=smoothing,
        batch=(weights and weights.buffer, weights is not None, ITEM, SAMPLES),
        tally=Shifted(tallies, ITEM * TALLY_SPACING),
    )
    plan.emit(call, CLASS_COST * logits.size)
    logits.gradients.append(gradient)
    return tallies
