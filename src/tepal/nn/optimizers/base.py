"""What all optimisers share: the rate, clipping, weight decay, averaging and their state."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tepal.engine.memory import Variable
from tepal.engine.ops.rules import Rule
from tepal.engine.ops.update import Slots, Update
from tepal.engine.passes import step_once
from tepal.errors import TepalError
from tepal.nn.arguments import Flag, Fraction, Limit, Name, checked, number
from tepal.nn.configurable import Config, Configurable, serialize
from tepal.nn.optimizers import schedules
from tepal.nn.optimizers.schedules import LearningRateSchedule


def _rate_or_schedule(value: Any) -> float | LearningRateSchedule:
    if isinstance(value, LearningRateSchedule):
        return value
    return schedules.deserialize(value) if isinstance(value, dict) else number(0)(value)


Rate = Annotated[Any, _rate_or_schedule]


@dataclass(eq=False)
class Optimizer(Configurable):
    """With a schedule, `learning_rate` reads as the current rate."""

    keras_module = "keras.optimizers"
    unsupported: ClassVar = {
        **dict.fromkeys(
            ["ema_overwrite_frequency", "loss_scale_factor", "gradient_accumulation_steps"], (None,)
        ),
        **dict.fromkeys(["amsgrad", "centered"], (False,)),
    }

    learning_rate: Rate = 0.001
    _: KW_ONLY
    weight_decay: Limit = None
    clipnorm: Limit = None
    clipvalue: Limit = None
    global_clipnorm: Limit = None
    use_ema: Flag = False
    ema_momentum: Fraction = 0.99
    name: Name = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, [self.clipnorm, self.clipvalue, self.global_clipnorm])) > 1:
            raise TepalError("Give only one of clipnorm, clipvalue and global_clipnorm.")
        self.name = self.name or type(self).__name__.lower()
        self.schedule: LearningRateSchedule | None = None
        if isinstance(self.learning_rate, LearningRateSchedule):
            self.schedule = self.learning_rate
        self._slots: dict[Variable, Slots] = {}
        self.iterations = 0
        self.advance_to(0)

    @property
    @abstractmethod
    def rule(self) -> Rule: ...

    def slots(self, weight: Variable) -> Slots:
        """This weight's moments, and its running average if one is kept."""
        if weight not in self._slots:
            zeros = np.broadcast_to(np.float32(0), weight.shape)
            average = Variable(weight.numpy()) if self.use_ema else None
            self._slots[weight] = Slots(Variable(zeros), Variable(zeros), average)
        return self._slots[weight]

    def update(self) -> Update:
        return Update(
            self.rule,
            self.slots,
            weight_decay=self.weight_decay or 0.0,
            clip_value=self.clipvalue,
            clip_norm=self.clipnorm or self.global_clipnorm,
            norm_is_global=bool(self.global_clipnorm),
            average_momentum=self.ema_momentum,
        )

    def fill_rates(self, rates: NDArray[np.float64]) -> None:
        """Write the rate of each coming step."""
        if self.schedule is None:
            rates.fill(self.learning_rate)
        else:
            rates[:] = self.schedule.rates(self.iterations, len(rates))

    def advance_to(self, iterations: int) -> None:
        self.iterations = iterations
        if self.schedule is not None:
            vars(self)["learning_rate"] = float(self.schedule(np.int64(iterations)))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "learning_rate" and hasattr(self, "iterations"):
            if self.schedule is not None:
                raise TepalError("An optimizer with a schedule cannot be given a learning rate.")
            value = checked(type(self).__name__, name, value, number(0))
        super().__setattr__(name, value)

    def apply_gradients(self, grads_and_vars: Iterable[tuple[ArrayLike, Variable]]) -> None:
        """One step from gradients of your own."""
        gradients = {}
        for gradient, weight in grads_and_vars:
            if np.shape(gradient) != weight.shape:
                raise TepalError(f"{weight} cannot take a gradient of shape {np.shape(gradient)}.")
            gradients[weight] = Variable(gradient)
        step_once(self.update(), gradients, self.learning_rate, self.iterations)
        self.advance_to(self.iterations + 1)

    def finalize_variable_values(self, weights: Sequence[Variable]) -> None:
        """With `use_ema`, replace the weights by their running averages."""
        for weight in weights:
            if weight in self._slots and (average := self._slots[weight].average):
                weight.assign(average.numpy())

    def get_config(self) -> Config:
        rate = serialize(self.schedule or self.learning_rate)
        return super().get_config() | {"learning_rate": rate}
