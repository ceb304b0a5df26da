"""A pass over a data set: predicting, scoring or training, compiled once and run many times."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.engine import host
from tepal.engine.host import LANES
from tepal.engine.memory import Variable
from tepal.engine.operands import STEP, Feed, Shifted
from tepal.engine.ops import losses, transfer
from tepal.engine.ops.movement import backpropagate, contribute_stored
from tepal.engine.ops.update import Update, apply_gradients
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.engine.program import Program, live_entries
from tepal.engine.runner import EVERY_TILE

FLOAT32 = np.dtype(np.float32)
# With less work per step, meeting and sharing the weights cost more than a thread saves.
WORK_PER_THREAD = 150_000
WORK_PER_RUN = 60_000_000  # per thread: under 100 ms on a slow core, for progress and Ctrl-C
FEW_SAMPLES = LANES // 4  # these are quicker one at a time than in a tile
INFERENCE_BATCHES = (LANES, 4 * LANES, 24 * LANES)


@dataclass(frozen=True)
class Objective:
    logits: Callable[[Plan, Tensor], Tensor]  # from the network's output
    exclusive: bool  # whether the classes exclude one another
    sparse: bool
    smoothing: float
    weighted: bool


@dataclass(frozen=True)
class Task:
    network: Callable[[Plan, Tensor], Tensor]
    input_shape: Shape
    input_dtype: np.dtype[Any]
    batch: int
    threads: int | None = None  # at most
    objective: Objective | None = None
    training: bool = False  # whether dropout and the like are on
    update: Update | None = None
    keeps_outputs: bool = True
    seed: int = 0
    steps: int = 0  # at most, in a run that updates
    switches: tuple[bool, ...] = ()  # whatever else `network` depends on, to tell tasks apart


class Score(NamedTuple):
    loss: float
    accuracy: float


def inference_batch(examples: int) -> int:
    """One of a few sizes, so that a network needs few plans. Results do not depend on it."""
    if examples <= FEW_SAMPLES:
        return 1
    return next((size for size in INFERENCE_BATCHES if size >= examples), INFERENCE_BATCHES[-1])


class Pass:
    """Owns working memory, so it serves one caller at a time.

    Arrays are C-contiguous: inputs of the task's dtype, `order` int64 and the rest float32.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.rates = np.zeros(task.steps)  # the learning rate of each step
        self._feeds = {
            name: Feed() for name in ("inputs", "targets", "weights", "order", "outputs")
        }
        plan = self._trace(slices=1)
        useful = _useful_threads(plan)
        if useful > 1 and (slices := min(useful, task.threads or host.default_threads())) > 1:
            plan = self._trace(slices)
        self._program = Program(plan)
        self._steps_per_run = max(1, WORK_PER_RUN * plan.slices // self._program.work)
        self.nbytes = self._program.nbytes

    def feed(self, **arrays: NDArray[Any] | None) -> None:
        for name, array in arrays.items():
            if array is not None:
                self._program.feed(self._feeds[name], array)

    def release(self) -> None:
        """Let go of the arrays. It must be fed again before it runs."""
        self._program.fed.clear()

    def run(self, examples: int, iterations_before: int = 0, start: int = 0) -> Iterator[int]:
        """Visit so many examples from step `start`, yielding the steps done every so often."""
        for sums in () if start else self.sums:
            sums.fill(0)
        steps = -(-examples // self.task.batch)
        for first in range(start, steps, self._steps_per_run):
            count = min(self._steps_per_run, steps - first)
            self._program.run(examples, first, count, iterations_before)
            yield first + count

    def score(self, examples: int) -> Score:
        """The means so far. The loss includes penalties on the weights being trained."""
        tallies, *penalties = self.sums
        loss = correct = 0.0
        for tile in tallies.tolist():
            loss, correct = loss + tile[losses.LOSS], correct + tile[losses.CORRECT]
        for penalty in penalties:
            loss += float(penalty.sum())
        return Score(loss / examples, correct / examples)

    def _trace(self, slices: int) -> Plan:
        task, feeds = self.task, self._feeds
        plan = Plan(task.batch, training=task.training, slices=slices, seed=task.seed)
        read = partial(transfer.read, plan, order=feeds["order"] if task.update else None)
        y = task.network(plan, read(feeds["inputs"], task.input_shape, task.input_dtype))
        self.sums = []
        if task.keeps_outputs:
            transfer.write(plan, y, feeds["outputs"])
        if goal := task.objective:
            targets = read(feeds["targets"], (1,) if goal.sparse else y.shape, FLOAT32)
            if goal.sparse:
                targets = losses.expand_labels(plan, targets, y.size)
            weights = read(feeds["weights"], (1,), FLOAT32) if goal.weighted else None
            logits = goal.logits(plan, y)
            self.sums.append(
                losses.cross_entropy(
                    plan, logits, targets, weights, goal.smoothing, exclusive=goal.exclusive
                )
            )
        if task.update:
            backpropagate(plan)
            self.sums += apply_gradients(plan, task.update, Shifted(self.rates, STEP))
        return plan


def _useful_threads(plan: Plan) -> int:
    entries = live_entries(plan)
    work = sum(entry.work for entry in entries)
    on_weights = sum(entry.work for entry in entries if entry.span.items != EVERY_TILE)
    return min(work // WORK_PER_THREAD, max(plan.tiles, on_weights // WORK_PER_THREAD))


class ForwardPass(Pass):
    """Outputs for any inputs. It keeps no hold on the caller's arrays."""

    def __init__(self, task: Task, output_shape: Shape) -> None:
        super().__init__(task)
        # Copying a few samples is quicker than pointing the program at them.
        room = min(task.batch, LANES) if task.batch > 1 else FEW_SAMPLES
        self._inputs = np.empty((room, *task.input_shape), task.input_dtype)
        self._outputs = np.empty((room, *output_shape), np.float32)
        self._input_bytes = self._inputs.data.cast("B")
        self.feed(inputs=self._inputs, outputs=self._outputs)

    def __call__(self, x: NDArray[Any], iteration: int = 0) -> NDArray[np.float32]:
        count = len(x)
        if count <= len(self._inputs):
            self._input_bytes[: x.nbytes] = x.tobytes()
            self._program.run(count, 0, -(-count // self.task.batch), iteration)
            return self._outputs[:count].copy()
        outputs = np.empty((count, *self._outputs.shape[1:]), np.float32)
        self.feed(inputs=x, outputs=outputs)
        for _ in self.run(count, iteration):
            pass
        self.feed(inputs=self._inputs, outputs=self._outputs)
        return outputs


def step_once(
    update: Update, gradients: dict[Variable, Variable], rate: float, iteration: int
) -> None:
    """Move some weights by gradients that were found elsewhere."""
    plan = Plan(batch=1, training=True)
    for variable, gradient in gradients.items():
        contribute_stored(plan, variable, gradient.storage)
    apply_gradients(plan, update, Shifted(np.array([rate]), STEP))
    Program(plan).run(1, 0, 1, iteration)
