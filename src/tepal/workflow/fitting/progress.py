"""How far each network of a training has come, as plain data from which it can go on exactly.

Order and random numbers depend only on a network's seed and its count of steps. So the weights,
the optimiser's moments, the epoch's running sums and what the callbacks remember are all that there
is to keep.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from tepal import nn
from tepal.engine.memory import Variable
from tepal.errors import TepalError
from tepal.nn.callbacks.base import Callback, Logs
from tepal.nn.models.epochs import Training

type Arrays = list[NDArray[np.float32]]

SECONDS_BETWEEN_NOTES = 0.5
REST_PER_NOTE = 20  # times its length, so that copying a large network takes 5% of the time
RATE_SAMPLES = 41


class Curves(Struct, frozen=True):
    history: dict[str, list[float]]
    """Keras's figures for each epoch."""
    best_epoch: int | None = None
    """The epoch, counted from 1, whose weights were kept for its Brier score."""
    rates: tuple[tuple[float, float], ...] = ()
    """Epochs done and the rate then, along a schedule, whose shape a few epochs would hide."""

    @classmethod
    def of(cls, network: Any, best_epoch: int | None = None) -> Curves:
        logs, optimizer = network.history.history, network.optimizer
        history = {name: np.nan_to_num(each).tolist() for name, each in logs.items()}
        if optimizer.schedule is None:
            return cls(history, best_epoch)
        shares = np.linspace(0, 1, RATE_SAMPLES)
        rates = optimizer.schedule(np.rint(shares * optimizer.iterations)).tolist()
        epochs = (shares * cls(history).epochs).tolist()
        return cls(history, best_epoch, tuple(zip(epochs, rates, strict=True)))

    def followed_by(self, later: Curves) -> Curves:
        history = {name: each + later.history.get(name, []) for name, each in self.history.items()}
        rates = [(self.epochs + epoch, rate) for epoch, rate in later.rates if self.rates]
        return Curves(history, rates=(*self.rates, *rates))

    @property
    def epochs(self) -> int:
        return len(self.history.get("loss", ()))


class Memory(Struct, frozen=True):
    """The attributes of a callback that are numbers, or copies of the weights."""

    numbers: dict[str, NDArray[Any]]  # JSON has no infinity
    weights: dict[str, Arrays]

    @classmethod
    def of(cls, callback: Callback) -> Memory:
        found = vars(callback).items()
        return cls(
            {name: np.array([each]) for name, each in found if type(each) in (int, float)},
            {name: each for name, each in found if _is_weights(each)},
        )

    def give_to(self, callback: Callback) -> None:
        known = {name: number.item() for name, number in self.numbers.items()} | self.weights
        vars(callback).update({name: known[name] for name in known.keys() & vars(callback).keys()})


class Underway(Struct, frozen=True):
    learning_rate: float
    moments: Arrays
    callbacks: list[Memory]
    steps: Annotated[int, Meta(ge=0)]
    """Of the epoch that follows those in the curves."""
    sums: list[NDArray[Any]]


class Progress(Struct, frozen=True):
    """A network between two steps, or at its end."""

    curves: Curves
    weights: Arrays
    underway: Underway | None = None


@dataclass(frozen=True)
class Bookmark:
    """A network's place among those of one training. Each writes only its own, so none locks."""

    pages: dict[str, Progress] | None = None
    """None if nothing is to be kept."""
    name: str = ""

    def __truediv__(self, part: object) -> Bookmark:
        return Bookmark(self.pages, f"{self.name}/{part}")

    def read(self) -> Progress | None:
        return self.pages.get(self.name) if self.pages else None

    def write(self, network: nn.Model, curves: Curves, underway: Underway | None = None) -> None:
        if self.pages is not None:
            self.pages[self.name] = Progress(curves, network.get_weights(), underway)


class Keeper(Callback):
    """Notes the progress now and then, and puts it back.

    It comes after the `others`, which forget everything as training begins.
    """

    def __init__(self, bookmark: Bookmark, others: Sequence[Callback]) -> None:
        self.bookmark, self.others = bookmark, others

    def set_training(self, training: Training) -> None:
        self.training = training
        outputs = [] if training.outputs is None else [training.outputs]  # for the user's metrics
        self.sums: list[NDArray[Any]] = [*training.engine.sums, *outputs]

    def on_train_begin(self, logs: Logs) -> None:
        self.due = monotonic() + SECONDS_BETWEEN_NOTES
        if (progress := self.bookmark.read()) and progress.underway:
            try:
                self._take_up(progress.curves, progress.underway)
            except (TypeError, ValueError) as error:
                raise TepalError(f"The checkpoint was altered ({error}). Delete it.") from error

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        if epoch and not self.training.start:
            self.on_train_progress(0, logs)

    def on_train_progress(self, steps: int, logs: Logs) -> None:
        if self.bookmark.pages is None or (start := monotonic()) < self.due:
            return
        moments = [moment.numpy() for moment in self._moments()]
        memories = [Memory.of(callback) for callback in self.others]
        rate, sums = self.model.optimizer.learning_rate, [each.copy() for each in self.sums]
        underway = Underway(rate, moments, memories, steps, sums)
        self.bookmark.write(self.model, Curves.of(self.model), underway)
        self.due = start + max(SECONDS_BETWEEN_NOTES, REST_PER_NOTE * (monotonic() - start))

    def _take_up(self, curves: Curves, underway: Underway) -> None:
        optimizer = self.model.optimizer
        optimizer.advance_to(curves.epochs * self.params["steps"])
        if optimizer.schedule is None:
            optimizer.learning_rate = underway.learning_rate
        for moment, value in zip(self._moments(), underway.moments, strict=True):
            moment.assign(value)
        if underway.steps >= self.training.steps:
            raise ValueError("it is past the end of its epoch")
        if underway.steps:
            self.training.start = underway.steps
            for own, kept in zip(self.sums, underway.sums, strict=True):
                if own.shape == kept.shape:
                    own[...] = kept
                else:  # A CPU with other lanes keeps its sums for other tiles.
                    own[0] = kept.sum(axis=0)
        for callback, memory in zip(self.others, underway.callbacks, strict=True):
            memory.give_to(callback)
        # A log that is appended to has these epochs already.
        logs = [c for c in self.others if isinstance(c, nn.callbacks.CSVLogger) and not c.append]
        for epoch, figures in enumerate(zip(*curves.history.values(), strict=True)):
            for log in (self.model.history, *logs):
                log.on_epoch_end(epoch, dict(zip(curves.history, figures, strict=True)))

    def _moments(self) -> list[Variable]:
        slots = map(self.model.optimizer.slots, self.model.trainable_weights)
        return [moment for each in slots for moment in each if moment is not None]


def _is_weights(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], np.ndarray)
