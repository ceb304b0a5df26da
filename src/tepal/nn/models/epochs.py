"""One epoch of training, or one round of scoring, set up once and repeated."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from tepal.engine.passes import Task, inference_batch
from tepal.errors import TepalError
from tepal.nn.arrays import Array
from tepal.nn.callbacks.base import Logs
from tepal.nn.losses import Loss
from tepal.nn.metrics import Metric
from tepal.nn.models.graph import Graph, leaves
from tepal.nn.models.labelled import Labelled
from tepal.nn.models.shelf import Shelf
from tepal.nn.optimizers import Optimizer

DRAWS_PER_SHUFFLE = 2**40  # each shuffle has its own stretch of the generator's sequence


def diverged(symptom: str) -> TepalError:
    return TepalError(f"{symptom}. Lower the learning rate, or scale the inputs.")


@dataclass(frozen=True)
class Goal:
    """A compiled network."""

    network: Graph
    loss: Loss
    metrics: list[Metric]
    threads: int | None
    shelf: Shelf


class _Measured:
    def __init__(self, goal: Goal, data: Labelled, visits: int, batch: int, **task: Any) -> None:
        self.goal, self.data = goal, data
        network, (units,) = goal.network, goal.network.output.sample_shape
        wanted = any(metric.function for metric in goal.metrics)
        self.outputs = np.empty((visits, units), np.float32) if wanted else None
        self.engine = goal.shelf.take(
            Task(
                network.trace,
                network.input.sample_shape,
                data.inputs.dtype,
                batch,
                goal.threads,
                goal.loss.objective(units, weighted=data.weights is not None),
                keeps_outputs=wanted,
                switches=tuple(layer.trainable for layer in leaves(network)),
                **task,
            )
        )
        self.engine.feed(
            inputs=data.inputs, targets=data.targets, weights=data.weights, outputs=self.outputs
        )

    def shelve(self) -> None:
        """End its use, so that a later call can take over the pass."""
        self.goal.shelf.put(self.engine)

    def logs(self, seen: int, rows: Array | slice | None) -> Logs:
        """The figures so far. The user's functions count only once `rows` are all visited."""
        loss, accuracy = self.engine.score(seen)
        logs = {"loss": loss}
        for metric in self.goal.metrics:
            if metric.function is None:
                logs[metric.name] = accuracy
            elif rows is not None and self.outputs is not None:
                logs[metric.name] = metric.measure(self.data.y[rows], self.outputs)
        return logs


class Scoring(_Measured):
    def __init__(self, goal: Goal, data: Labelled) -> None:
        super().__init__(goal, data, len(data), inference_batch(len(data)))
        self._penalized = [w for w in goal.network.trainable_weights if w.l1 or w.l2]

    def __call__(self) -> Logs:
        for _ in self.engine.run(len(self.data)):
            pass
        logs = self.logs(len(self.data), slice(None))
        for weight in self._penalized:
            value = weight.numpy()
            logs["loss"] += float(
                weight.l1 * np.abs(value).sum() + weight.l2 * np.square(value).sum()
            )
        return logs


class Training(_Measured):
    """An epoch's order depends only on the seed and the steps so far, so two fits equal one."""

    def __init__(
        self,
        goal: Goal,
        data: Labelled,
        rows: Array,
        optimizer: Optimizer,
        batch: int,
        steps: int | None,
        shuffle: bool,
        seed: int,
    ) -> None:
        self.rows, self.optimizer, self.shuffle = rows, optimizer, shuffle
        self.batch = min(batch, len(rows))
        whole_pass = -(-len(rows) // self.batch)
        self.steps = steps or whole_pass
        self._streams = self.steps != whole_pass
        self.order = np.empty(self.steps * self.batch if self._streams else len(rows), np.int64)
        if shuffle:
            self._random = np.random.default_rng(seed)
            self._origin = self._random.bit_generator.state
        task = {"training": True, "update": optimizer.update(), "seed": seed, "steps": self.steps}
        super().__init__(goal, data, len(self.order), self.batch, **task)
        self.engine.feed(order=self.order)
        self.start = 0  # the step at which the next epoch goes on, with `engine.sums` as they were

    def __call__(self, epoch: int, on_progress: Callable[[int, Logs], None]) -> Logs:
        before, start, self.start = self.optimizer.iterations, self.start, 0
        self._choose_order(before)
        self.optimizer.fill_rates(self.engine.rates)
        for done in self.engine.run(len(self.order), before, start):
            self.optimizer.advance_to(before + done)
            finished = done == self.steps
            logs = self.logs(
                min(done * self.batch, len(self.order)), self.order if finished else None
            )
            if not isfinite(logs["loss"]):
                raise diverged(f"The loss became {logs['loss']} in epoch {epoch + 1}")
            if not finished:
                on_progress(done, logs)
        return logs

    def _choose_order(self, iterations: int) -> None:
        if not self._streams:
            self._permute(self.order, iterations)
            return
        # A fixed number of steps takes up where the last epoch left off, so every row has its turn.
        first, offset = divmod(iterations * self.batch, len(self.rows))
        rounds = np.empty(
            ((offset + len(self.order) - 1) // len(self.rows) + 1, len(self.rows)), np.int64
        )
        for number, order in enumerate(rounds, first):
            self._permute(order, number)
        self.order[:] = rounds.ravel()[offset : offset + len(self.order)]

    def _permute(self, order: Array, number: int) -> None:
        order[:] = self.rows
        if self.shuffle:
            bits: Any = self._random.bit_generator
            bits.state = self._origin
            bits.advance(number * DRAWS_PER_SHUFFLE)
            self._random.shuffle(order)
