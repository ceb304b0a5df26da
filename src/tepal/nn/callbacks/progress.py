"""Callbacks that show or record the figures."""

import csv
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tepal.files import FilePath, check_writable, replacing
from tepal.nn.arguments import Flag, text
from tepal.nn.callbacks.base import Callback, Logs, say
from tepal.nn.configurable import Configurable


def describe(logs: Logs) -> str:
    return " - ".join(
        f"{name}: {value:.4f}" if abs(value) >= 1e-3 else f"{name}: {value:.3g}"
        for name, value in logs.items()
    )


def watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell, where a line can be redrawn."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


class ProgbarLogger(Callback):
    """A line per epoch on standard error, under a bar with the figures and the time left."""

    def on_train_begin(self, logs: Logs) -> None:
        from tqdm import tqdm

        steps = self.params["steps"]
        self._bar = tqdm(
            total=self.params["epochs"] * steps,
            initial=self.params["initial_epoch"] * steps,
            bar_format="{percentage:3.0f}% |{bar:24}| {remaining} left - {desc}",
            file=sys.stderr,
            leave=False,
            disable=self.params["verbose"] == 2 or not watched(),
        )

    def on_epoch_begin(self, epoch: int, logs: Logs) -> None:
        self._steps_before = epoch * self.params["steps"]

    def on_train_progress(self, steps: int, logs: Logs) -> None:
        if not self._bar.disable:
            self._bar.set_description_str(describe(logs), refresh=False)
            self._bar.update(self._steps_before + steps - self._bar.n)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.on_train_progress(self.params["steps"], logs)
        say(True, f"Epoch {epoch + 1}/{self.params['epochs']} - {describe(logs)}")

    def on_train_end(self, logs: Logs) -> None:
        self._bar.close()


@dataclass(eq=False)
class CSVLogger(Callback, Configurable):
    """Writes each epoch's figures as a row, under the header that the file has or gets."""

    keras_module = "keras.callbacks"

    filename: FilePath
    separator: Annotated[str, text] = ","
    append: Flag = False

    def on_train_begin(self, logs: Logs) -> None:
        check_writable(self.filename)
        path = Path(self.filename)
        self._header: list[str] = []
        if self.append and path.exists():
            with path.open(newline="", encoding="utf-8") as file:
                self._header = next(csv.reader(file, delimiter=self.separator), [])

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        if not self._header:
            self._header = ["epoch", *sorted({*logs, *self.params["metrics"]})]
            with replacing(self.filename) as draft:
                self._write(draft, self._header)
        row = {"epoch": epoch, **logs}
        self._write(Path(self.filename), [row.get(name, "NA") for name in self._header])

    def _write(self, path: Path, row: list[Any]) -> None:
        with path.open("a", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=self.separator).writerow(row)
