"""Learning rates that change at every step."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tepal.nn.arguments import Count, Flag, Limit, Name, Natural, NonNegative
from tepal.nn.configurable import Configurable, finder


class LearningRateSchedule(Configurable):
    """A subclass of your own is called with an array of step numbers, an epoch at a time."""

    keras_module = "keras.optimizers.schedules"

    @abstractmethod
    def __call__(self, step: ArrayLike) -> Any: ...


@dataclass
class ExponentialDecay(LearningRateSchedule):
    """initial_learning_rate · decay_rate ^ (step / decay_steps)"""

    initial_learning_rate: NonNegative
    decay_steps: Count
    decay_rate: NonNegative
    staircase: Flag = False
    name: Name = "ExponentialDecay"

    def __call__(self, step: ArrayLike) -> Any:
        periods = np.divide(step, self.decay_steps)
        exponent = np.floor(periods) if self.staircase else periods
        return self.initial_learning_rate * self.decay_rate**exponent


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


deserialize = finder("learning-rate schedule", ExponentialDecay, CosineDecay)
