"""Learning rates that change at every step."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tepal.errors import TepalError
from tepal.nn.arguments import Count, Flag, Limit, Name, Natural, NonNegative
from tepal.nn.configurable import Configurable, finder
from tepal.nn.refusal import refuser


class LearningRateSchedule(Configurable):
    """A subclass of your own is called with each step's number, before the epoch starts."""

    keras_module = "keras.optimizers.schedules"

    @abstractmethod
    def __call__(self, step: ArrayLike) -> Any: ...

    def rates(self, first: int, count: int) -> NDArray[np.float64]:
        """The rates of so many steps in a row."""
        steps = np.arange(first, first + count)
        # A NumPy number suits code for scalars and for arrays alike.
        with np.errstate(all="ignore"):
            given = self(steps) if type(self) in BUILT_IN else [self(step) for step in steps]
        rates = np.asarray(given, np.float64).reshape(count)
        if not (usable := np.isfinite(rates) & (rates >= 0)).all():
            step = usable.argmin()
            raise TepalError(
                f"{type(self).__name__} gives the rate {rates[step]} at step {steps[step]}."
            )
        return rates


@dataclass
class _Periodic(LearningRateSchedule):
    initial_learning_rate: NonNegative
    decay_steps: Count
    decay_rate: NonNegative
    staircase: Flag = False

    def _periods(self, step: ArrayLike) -> Any:
        periods = np.divide(step, self.decay_steps)
        return np.floor(periods) if self.staircase else periods


@dataclass
class ExponentialDecay(_Periodic):
    """initial_learning_rate · decay_rate ^ (step / decay_steps)"""

    name: Name = "ExponentialDecay"

    def __call__(self, step: ArrayLike) -> Any:
        return self.initial_learning_rate * self.decay_rate ** self._periods(step)


@dataclass
class InverseTimeDecay(_Periodic):
    """initial_learning_rate / (1 + decay_rate · step / decay_steps): Keras 2's `decay`."""

    name: Name = "InverseTimeDecay"

    def __call__(self, step: ArrayLike) -> Any:
        return self.initial_learning_rate / (1 + self.decay_rate * self._periods(step))


@dataclass
class CosineDecay(LearningRateSchedule):
    """A straight rise to `warmup_target`, then half a cosine down to `alpha` times that.

    Loshchilov and Hutter, 2017.
    """

    initial_learning_rate: NonNegative
    decay_steps: Count
    alpha: NonNegative = 0.0
    name: Name = "CosineDecay"
    warmup_target: Limit = None
    warmup_steps: Natural = 0

    def __call__(self, step: ArrayLike) -> Any:
        start = self.initial_learning_rate
        peak, warmup = (
            (start, 0) if self.warmup_target is None else (self.warmup_target, self.warmup_steps)
        )
        rising = start + (peak - start) * np.divide(step, max(warmup, 1))
        progress = np.minimum(np.subtract(step, warmup) / self.decay_steps, 1)
        falling = peak * (self.alpha + (1 - self.alpha) * (1 + np.cos(np.pi * progress)) / 2)
        return np.where(np.less(step, warmup), rising, falling)[()]


BUILT_IN = (ExponentialDecay, InverseTimeDecay, CosineDecay)
deserialize = finder("learning-rate schedule", *BUILT_IN)
__getattr__ = refuser(__name__)

__all__ = [
    "CosineDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LearningRateSchedule",
    "deserialize",
]
