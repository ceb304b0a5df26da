"""Changing the learning rate between epochs."""

from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

from tepal.errors import TepalError
from tepal.nn.arguments import checked, number
from tepal.nn.callbacks.base import Callback, Logs, say


def set_rate(callback: Any, epoch: int, rate: Any) -> None:
    optimizer, owner = callback.model.optimizer, type(callback).__name__
    if optimizer.schedule is not None:
        raise TepalError(f"{owner} cannot set the rate of an optimizer that has its own schedule.")
    optimizer.learning_rate = checked(owner, "the rate", rate, number(0))
    say(callback.verbose, f"Epoch {epoch + 1}: {owner} sets the learning rate to {rate:g}.")


@dataclass(eq=False)
class LearningRateScheduler(Callback):
    """Before each epoch, sets the rate to `schedule(epoch, rate)` or `schedule(epoch)`."""

    schedule: Callable[..., float]
    verbose: int = 0

    def __post_init__(self) -> None:
        try:
            signature(self.schedule, annotation_format=Format.STRING).bind(0, 0.0)
            self._takes_rate = True
        except TypeError:
            self._takes_rate = False

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        given = (epoch, self.model.optimizer.learning_rate) if self._takes_rate else (epoch,)
        set_rate(self, epoch, self.schedule(*given))

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        logs["learning_rate"] = self.model.optimizer.learning_rate
