"""Training one network."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal import nn
from tepal.data import Dataset, Images, Preprocessing
from tepal.errors import unknown
from tepal.nn.callbacks.base import Logs
from tepal.workflow.calibration import per_class
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.progress import Bookmark, Curves, Keeper
from tepal.workflow.pipeline import encode
from tepal.workflow.recipes.building import Metrics, build, build_callbacks
from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.scoring.figures import Labels
from tepal.workflow.scoring.splits import Rows

Weights = Mapping[str | None, list[NDArray[np.float32]]]
"""By the name of the layer."""


class Encoded(NamedTuple):
    """Rows as a network reads them."""

    inputs: NDArray[Any]
    labels: Labels

    @classmethod
    def new(cls, data: Dataset, preprocessing: Preprocessing) -> "Encoded":
        return cls(encode(preprocessing, data.examples)[0], data.labels)

    @classmethod
    def training(cls, data: Dataset, preprocessing: Preprocessing) -> "Encoded":
        """Training images define the form that others are brought into, so they stay as is."""
        if isinstance(data.examples, Images):
            return cls(data.examples.pixels, data.labels)
        return cls.new(data, preprocessing)

    def take(self, rows: Rows) -> "Encoded":
        # Images that are memory-mapped stay on disk.
        inputs = (
            Images(self.inputs).take(rows).pixels if self.inputs.ndim > 2 else self.inputs[rows]
        )
        return Encoded(inputs, self.labels[rows])


@dataclass(frozen=True)
class Lesson:
    recipe: Recipe
    seed: int
    classes: tuple[str, ...]
    learn: Encoded
    watch: Encoded | None = None
    """Rows for the validation curves."""
    judge: Encoded | None = None
    """Rows that choose the epoch to keep."""
    weights: Weights = field(default_factory=dict)
    """The layers that do not start afresh."""
    metrics: Metrics = ()
    write_files: bool = False
    """Whether the recipe's callbacks that write files take part."""
    bookmark: Bookmark = field(default_factory=Bookmark)


class Taught(NamedTuple):
    network: nn.Model
    curves: Curves


def teach(lesson: Lesson, crew: Cores, counted: bool = True) -> Taught:
    """Train a network from its bookmark on; if `counted`, its epochs advance the progress bar."""
    recipe, (inputs, labels) = lesson.recipe, lesson.learn
    with nn.utils.seeded(lesson.seed):
        steps = recipe.steps_per_epoch or math.ceil(len(labels) / recipe.batch_size)
        network = build(recipe, inputs.shape[1:], len(lesson.classes), steps, lesson.metrics)
        for layer in network.layers:
            if layer.name in lesson.weights:
                layer.set_weights(lesson.weights[layer.name])
        done = 0
        if progress := lesson.bookmark.read():
            network.set_weights(progress.weights)
            if not progress.underway:
                crew.report(counted * recipe.epochs, {})
                return Taught(network, progress.curves)
            done = progress.curves.epochs
            crew.report(counted * done, {})
        best = lesson.judge and _BestByBrier(lesson.judge, crew.threads)
        callbacks = [*([best] if best else []), *build_callbacks(recipe, lesson.write_files)]
        watch = lesson.watch and (lesson.watch.inputs, _targets(network, lesson.watch.labels))
        history = network.fit(
            inputs,
            _targets(network, labels),
            batch_size=recipe.batch_size,
            initial_epoch=done,
            epochs=recipe.epochs,
            steps_per_epoch=recipe.steps_per_epoch,
            validation_data=watch,
            class_weight=_class_weights(lesson),
            callbacks=[_Reporter(crew, counted), *callbacks, Keeper(lesson.bookmark, callbacks)],
            verbose=0,
            threads=crew.threads,
        ).history
    crew.report(counted * (recipe.epochs - len(history["loss"])), {})
    curves = Curves.of(network, best.restore(len(history["loss"])) if best else None)
    lesson.bookmark.write(network, curves)
    return Taught(network, curves)


def _targets(network: nn.Model, labels: Labels) -> NDArray[Any]:
    """Labels in the form that the network's loss takes."""
    width = network.output_shape[1]
    if width == 1 or isinstance(network.loss, nn.losses.SparseCategoricalCrossentropy):
        return labels
    return nn.utils.to_categorical(labels, width)


def _class_weights(lesson: Lesson) -> dict[int, float] | None:
    given, classes, labels = lesson.recipe.class_weight, lesson.classes, lesson.learn.labels
    if given is None:
        return None
    if given == "balanced":
        counts = np.bincount(labels, minlength=len(classes)).clip(1)
        return dict(enumerate((len(labels) / len(classes) / counts).tolist()))
    for name in given:
        if name not in classes:
            raise unknown("class", name, classes)
    return {index: given.get(name, 1.0) for index, name in enumerate(classes)}


class _Reporter(nn.callbacks.Callback):
    """Tells the crew of progress, and adds the learning rate to the history."""

    def __init__(self, crew: Cores, counted: bool) -> None:
        self.crew, self.counted = crew, counted

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        self.steps, self.rate = 0, self.model.optimizer.learning_rate

    def on_train_progress(self, steps: int, logs: Logs) -> None:
        self.crew.report(self.counted * (steps - self.steps) / self.params["steps"], logs)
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
        inputs, labels = self.rows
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
