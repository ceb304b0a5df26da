"""Training one network."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal import nn
from tepal.errors import unknown
from tepal.nn.callbacks.base import Logs
from tepal.workflow.calibration import per_class
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.fitting.progress import Bookmark, Curves, Keeper
from tepal.workflow.recipes.building import Metrics, Weights, build, build_callbacks
from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.scoring.splits import Rows


@dataclass(frozen=True)
class Job:
    """One network to be trained."""

    recipe: Recipe
    seed: int
    data: Encoded
    rows: Rows | None = None
    """Those of `data` to learn from, if not all."""
    watch: Encoded | None = None
    """Rows for the validation curves."""
    judge: Encoded | None = None
    """Rows that choose the epoch to keep."""
    weights: Weights = field(default_factory=dict)
    """The layers that do not start afresh."""
    metrics: Metrics = ()
    write_files: bool = False
    """Whether the recipe's callbacks that write files take part."""
    counted: bool = True
    """Whether its epochs advance the progress bar."""
    bookmark: Bookmark = field(default_factory=Bookmark)


class Trained(NamedTuple):
    network: nn.Model
    curves: Curves


def train_network(job: Job, cores: Cores) -> Trained:
    """Wait for cores, and train the network from its bookmark on."""
    recipe, data, counted = job.recipe, job.data, job.counted
    labels = data.labels if job.rows is None else data.labels[job.rows]
    with cores.taken(), nn.utils.seeded(job.seed):
        steps = recipe.steps_per_epoch or math.ceil(len(labels) / recipe.batch_size)
        network = build(recipe, data.inputs.shape[1:], len(data.classes), steps, job.metrics)
        for layer in network.layers:
            if layer.name in job.weights:
                layer.set_weights(job.weights[layer.name])
        done = 0
        if progress := job.bookmark.read():
            network.set_weights(progress.weights)
            if not progress.underway:
                cores.report(counted * recipe.epochs, {})
                return Trained(network, progress.curves)
            done = progress.curves.epochs
            cores.report(counted * done, {})
        best = job.judge and _BestByBrier(job.judge, cores.threads)
        callbacks = [*([best] if best else []), *build_callbacks(recipe, job.write_files)]
        history = network.fit(
            *data.for_loss(network),
            rows=job.rows,
            batch_size=recipe.batch_size,
            initial_epoch=done,
            epochs=recipe.epochs,
            steps_per_epoch=recipe.steps_per_epoch,
            validation_data=job.watch and job.watch.for_loss(network),
            class_weight=_class_weights(recipe, data.classes, labels),
            callbacks=[_Reporter(cores, counted), *callbacks, Keeper(job.bookmark, callbacks)],
            verbose=0,
            threads=cores.threads,
        )
        epochs = len(history.epoch)
        cores.report(counted * (recipe.epochs - epochs), {})
        curves = Curves.of(network, best.restore(epochs) if best else None)
    job.bookmark.write(network, curves)
    return Trained(network, curves)


def _class_weights(
    recipe: Recipe, classes: tuple[str, ...], labels: NDArray[np.int32]
) -> dict[int, float] | None:
    if (given := recipe.class_weight) is None:
        return None
    if given == "balanced":
        counts = np.bincount(labels, minlength=len(classes)).clip(1)
        return dict(enumerate((len(labels) / len(classes) / counts).tolist()))
    for name in given:
        if name not in classes:
            raise unknown("class", name, classes)
    return {index: given.get(name, 1.0) for index, name in enumerate(classes)}


class _Reporter(nn.callbacks.Callback):
    """Reports progress, and adds the learning rate to the history."""

    def __init__(self, cores: Cores, counted: bool) -> None:
        self.cores, self.counted = cores, counted

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        self.steps, self.rate = 0, self.model.optimizer.learning_rate

    def on_train_progress(self, steps: int, logs: Logs) -> None:
        self.cores.report(self.counted * (steps - self.steps) / self.params["steps"], logs)
        self.steps = steps

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.on_train_progress(self.params["steps"], logs)
        logs["learning_rate"] = self.rate


class _BestByBrier(nn.callbacks.Callback):
    """Remembers the best weights.

    The Brier score is smoother than accuracy and, unlike log loss, not ruled by a few rows.
    """

    def __init__(self, rows: Encoded, threads: int) -> None:
        self.rows, self.threads = rows, threads
        self.score, self.epoch = math.inf, 0
        self.weights: list[NDArray[np.float32]] = []

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        inputs, labels = self.rows.inputs, self.rows.labels
        errors = per_class(self.model.predict(inputs, verbose=0, threads=self.threads))
        errors[np.arange(len(labels)), labels] -= 1
        score = float(np.square(errors).sum())
        if score <= self.score or not self.weights:
            self.score, self.epoch, self.weights = score, epoch + 1, self.model.get_weights()

    def restore(self, epochs: int) -> int:
        # An optimiser that averages weights puts the average in place only as training ends.
        self.on_epoch_end(epochs - 1, {})
        self.model.set_weights(self.weights)
        return self.epoch
