"""The loop over epochs, with its validation and callbacks."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from tepal.nn.callbacks.base import Callback, History, Logs
from tepal.nn.callbacks.progress import ProgbarLogger
from tepal.nn.configurable import foreign
from tepal.nn.models.epochs import Scoring, Training, diverged


def run_epochs(
    model: Any,
    training: Training,
    validation: Scoring | None,
    epochs: range,
    validated: Container[int],
    given: Sequence[Callback],
    verbose: Any,
) -> History:
    history = History()
    shown = verbose and not any(isinstance(callback, ProgbarLogger) for callback in given)
    callbacks = [*given, *([ProgbarLogger()] if shown else []), history]
    names = model.metrics_names
    params = {
        "epochs": epochs.stop,
        "initial_epoch": epochs.start,
        "steps": training.steps,
        "verbose": verbose,
        "metrics": names + [f"val_{name}" for name in names if validation],
    }
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise foreign("callback", callback)
        callback.set_model(model)
        callback.set_params(params)
        callback.set_training(training)

    def report(steps: int, logs: Logs) -> None:
        for callback in callbacks:
            callback.on_train_progress(steps, logs)

    model.history, model.stop_training = history, False
    logs: Logs = {}
    for callback in callbacks:
        callback.on_train_begin(logs)
    for epoch in epochs:
        for callback in callbacks:
            callback.on_epoch_begin(epoch, {})
        logs = training(epoch, report)
        if validation and epoch + 1 in validated:
            logs |= _validate(validation, callbacks)
        for callback in callbacks:
            callback.on_epoch_end(epoch, logs)
        if model.stop_training:
            break
    training.optimizer.finalize_variable_values(model.trainable_weights)
    for callback in callbacks:
        callback.on_train_end(logs)
    # The loss is measured before each update, and never involves the moving statistics.
    for weight in model.weights:
        if not np.isfinite(weight.numpy()).all():
            raise diverged(f"The weight {weight.name!r} is no longer finite")
    return history


def _validate(validation: Scoring, callbacks: Sequence[Callback]) -> Logs:
    for callback in callbacks:
        callback.on_test_begin({})
    logs = validation()
    for callback in callbacks:
        callback.on_test_end(logs)
    return {f"val_{name}": value for name, value in logs.items()}
