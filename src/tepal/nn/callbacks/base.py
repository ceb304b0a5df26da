"""The hooks that `fit` calls."""

import sys
from typing import Any

from tepal.errors import TepalError

type Logs = dict[str, float]

BATCH_HOOKS = [
    f"on_{stage}batch_{edge}" for stage in ("", "train_", "test_") for edge in ("begin", "end")
]


class Callback:
    """Override any of the hooks. Setting `self.model.stop_training = True` ends the training."""

    model: Any
    params: dict[str, Any]

    def set_model(self, model: Any) -> None:
        for hook in BATCH_HOOKS:
            if hasattr(self, hook):
                raise TepalError(
                    f"{type(self).__name__}.{hook} is not supported, because batches run in "
                    "compiled code. Use on_epoch_end or on_train_progress."
                )
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_training(self, training: Any) -> None:
        """Offers the epoch's own state, to a callback that can resume within an epoch."""

    def on_train_begin(self, logs: Logs) -> None: ...

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None: ...

    def on_train_progress(self, steps: int, logs: Logs) -> None:
        """Called several times a second during a long epoch, with its steps and means so far."""

    def on_test_begin(self, logs: Logs) -> None: ...

    def on_test_end(self, logs: Logs) -> None: ...

    def on_epoch_end(self, epoch: int, logs: Logs) -> None: ...

    def on_train_end(self, logs: Logs) -> None: ...


class History(Callback):
    """What `fit` returns: `history` holds each figure's value at every epoch."""

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history: dict[str, list[float]] = {}

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)


def say(verbose: int, message: str) -> None:
    if verbose:
        from tqdm import tqdm

        tqdm.write(message, file=sys.stderr)
