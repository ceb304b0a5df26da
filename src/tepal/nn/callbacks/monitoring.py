"""Callbacks that act when a figure stops, or starts, improving."""

from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Annotated, Any, ClassVar

from tepal.errors import TepalError, unknown
from tepal.files import FilePath
from tepal.nn.arguments import (
    BelowOne,
    Flag,
    Natural,
    NonNegative,
    Number,
    number,
    one_of,
    optional,
    text,
)
from tepal.nn.callbacks.base import Callback, Logs, say
from tepal.nn.callbacks.rates import set_rate
from tepal.nn.configurable import Configurable
from tepal.nn.suffixes import check_suffix

Figure = Annotated[str, text]
Mode = Annotated[str, one_of("auto", "min", "max")]
Threshold = Annotated[float | None, optional(number())]


class _Monitor(Callback, Configurable):
    keras_module = "keras.callbacks"

    monitor: str
    mode: str

    def watched(self, logs: Logs) -> float | None:
        """The figure, or None in an epoch without validation."""
        if self.monitor not in logs and self.monitor not in self.params["metrics"]:
            unvalidated = self.monitor.removeprefix("val_") in logs
            raise TepalError(
                f"{type(self).__name__} monitors {self.monitor!r}, but the figures are "
                f"{', '.join(sorted({*logs, *self.params['metrics']}))}."
                + (" Give fit validation_data or validation_split." if unvalidated else "")
            )
        return logs.get(self.monitor)

    def beats(self, value: float, other: float | None, margin: float = 0.0) -> bool:
        if self.mode == "auto" and not any(word in self.monitor for word in ("loss", "acc")):
            raise TepalError(
                f"{type(self).__name__} cannot tell whether {self.monitor!r} should rise or fall. "
                "Give mode='max' or mode='min'."
            )
        rising = self.mode == "max" or (self.mode == "auto" and "loss" not in self.monitor)
        gain = inf if other is None else value - other if rising else other - value
        return gain > abs(margin)


@dataclass(eq=False)
class EarlyStopping(_Monitor):
    """`restore_best_weights` applies at the end of training, whether or not it was cut short."""

    monitor: Figure = "val_loss"
    min_delta: Number = 0
    patience: Natural = 0
    verbose: int = 0
    mode: Mode = "auto"
    baseline: Threshold = None
    restore_best_weights: Flag = False
    start_from_epoch: Natural = 0

    def on_train_begin(self, logs: Logs) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best: float | None = None
        self.best_weights: Any = None

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if (value := self.watched(logs)) is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        if self.beats(value, self.best, self.min_delta):
            self.best, self.best_epoch = value, epoch
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
            if self.beats(value, self.baseline, self.min_delta):
                self.wait = 0
        elif self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            say(self.verbose, f"Epoch {epoch + 1}: early stopping.")

    def on_train_end(self, logs: Logs) -> None:
        if self.best_weights is not None:
            say(self.verbose, f"Restoring the weights of epoch {self.best_epoch + 1}.")
            self.model.set_weights(self.best_weights)


@dataclass(eq=False)
class ReduceLROnPlateau(_Monitor):
    monitor: Figure = "val_loss"
    factor: BelowOne = 0.1
    patience: Natural = 10
    verbose: int = 0
    mode: Mode = "auto"
    min_delta: Number = 1e-4
    cooldown: Natural = 0
    min_lr: NonNegative = 0.0

    def on_train_begin(self, logs: Logs) -> None:
        self.wait = self.cooling = 0
        self.best: float | None = None

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        rate = logs["learning_rate"] = self.model.optimizer.learning_rate
        if (value := self.watched(logs)) is None:
            return
        if self.cooling:
            self.cooling, self.wait = self.cooling - 1, 0
        if self.beats(value, self.best, self.min_delta):
            self.best, self.wait = value, 0
        elif not self.cooling:
            self.wait += 1
            if self.wait >= self.patience and rate > self.min_lr:
                set_rate(self, epoch, max(rate * self.factor, self.min_lr))
                self.cooling, self.wait = self.cooldown, 0


@dataclass(eq=False)
class ModelCheckpoint(_Monitor):
    """`filepath` may hold fields such as `{epoch:02d}` and `{val_loss:.2f}`."""

    unsupported: ClassVar = {"save_freq": ("epoch",)}

    filepath: FilePath
    monitor: Figure = "val_loss"
    verbose: int = 0
    save_best_only: Flag = False
    save_weights_only: Flag = False
    mode: Mode = "auto"
    initial_value_threshold: Threshold = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_suffix(self.filepath, self.save_weights_only)
        self.best = self.initial_value_threshold

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if self.save_best_only:
            if (value := self.watched(logs)) is None or not self.beats(value, self.best):
                return
            self.best = value
        try:
            path = Path(str(self.filepath).format(epoch=epoch + 1, **logs))
        except KeyError as missing:
            raise unknown("figure in ModelCheckpoint's filepath,", missing.args[0], logs) from None
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        say(self.verbose, f"Epoch {epoch + 1}: saved {path}.")
