"""`Model`: a graph that can be compiled, trained, scored and saved."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal import nn  # for the parts that are built on this class
from tepal.engine.plan import Shape
from tepal.errors import TepalError
from tepal.files import FilePath
from tepal.nn import losses, optimizers
from tepal.nn import metrics as metrics_module
from tepal.nn.arguments import checked, number, optional, whole
from tepal.nn.arrays import Array, as_inputs, check_fit
from tepal.nn.callbacks.base import Callback, History, say
from tepal.nn.callbacks.progress import describe
from tepal.nn.configurable import KERAS_VERSION, Config
from tepal.nn.inference import Predictor, checked_threads
from tepal.nn.layers.base import Symbol
from tepal.nn.models.epochs import Goal, Scoring, Training
from tepal.nn.models.fitting import run_epochs
from tepal.nn.models.graph import Graph, name_uniquely
from tepal.nn.models.labelled import Labelled
from tepal.nn.models.shelf import Shelf
from tepal.nn.seeding import draw_seed

DEFAULT_BATCH = 32
# Keras's arguments that choose how it runs and change no result.
EXECUTION_HINTS = ("run_eagerly", "steps_per_execution", "jit_compile", "auto_scale_loss")

_optional_count = optional(whole(1))


class Model(Graph):
    """A network from one `Input` to one output, with any branches between."""

    keras_module = "keras.src.models.functional"

    def __init__(
        self,
        inputs: Any = None,
        outputs: Any = None,
        name: str | None = None,
        trainable: bool = True,
    ) -> None:
        self._start(name, trainable)
        self.connect(_only(inputs, "inputs"), _only(outputs, "outputs"))
        self.layers = list(dict.fromkeys(symbol.layer for symbol in self.symbols))
        name_uniquely(self.layers)
        if not trainable:
            self.trainable = False

    def _start(self, name: str | None, trainable: bool) -> None:
        Graph.__init__(self, name, trainable)
        self.seed = draw_seed()  # of shuffling, dropout and augmentation
        self.optimizer: Any = None
        self.loss: Any = None
        self.metrics: list[metrics_module.Metric] = []
        self.history: History | None = None
        self.stop_training = False

    @property
    def default_name(self) -> str:
        return "functional"

    def connect(self, start: Symbol, end: Symbol) -> None:
        super().connect(start, end)
        self._predictor = Predictor(self.trace, start.sample_shape, end.sample_shape)
        self._shelf = Shelf()

    def build_for(self, shape: Shape) -> None:
        """Settle a network that was waiting to learn its input shape."""

    def compile(
        self, optimizer: Any = "rmsprop", loss: Any = None, *, metrics: Any = None, **others: Any
    ) -> None:
        """Choose the optimiser, the loss, and metrics: "accuracy" or `f(y_true, y_pred)`."""
        _refuse("compile", {k: v for k, v in others.items() if k not in EXECUTION_HINTS})
        if loss is None:
            raise TepalError("compile needs a loss, such as 'sparse_categorical_crossentropy'.")
        loss = losses.get(loss[0] if isinstance(loss, list | tuple) and len(loss) == 1 else loss)
        chosen = optimizers.get(optimizer), loss, metrics_module.resolve(metrics, loss)
        self.optimizer, self.loss, self.metrics = chosen

    @property
    def compiled(self) -> bool:
        return self.loss is not None

    @property
    def metrics_names(self) -> list[str]:
        """What each value that `evaluate` returns is."""
        return ["loss", *(metric.name for metric in self.metrics)]

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Sequence[Callback] | Callback | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Sequence[int] = 1,
        *,
        threads: int | None = None,
        rows: Any = None,
        **others: Any,
    ) -> History:
        """Train, continuing from any earlier call. The result does not depend on `threads`.

        With `rows`, it is as if given `x[rows]` and `y[rows]`, but nothing is copied.
        """
        _refuse("fit", others)
        batch = checked("fit", "batch_size", batch_size, _optional_count) or DEFAULT_BATCH
        steps = checked("fit", "steps_per_epoch", steps_per_epoch, _optional_count)
        first = checked("fit", "initial_epoch", initial_epoch, whole(0))
        last = checked("fit", "epochs", epochs, whole(0))
        if not isinstance(validation_freq, Sequence):
            every = checked("fit", "validation_freq", validation_freq, whole(1))
            validation_freq = range(0, last + 1, every)

        data, goal = self._labelled(x, y, sample_weight), self._goal(threads)
        if rows is not None and validation_split:
            raise TepalError("Give rows or validation_split, not both.")
        rows, held_out = data.positions(rows), None
        if validation_data is not None:
            if not isinstance(validation_data, list | tuple) or len(validation_data) not in (2, 3):
                raise TepalError("validation_data must be (x, y) or (x, y, sample_weight).")
            held_out = self._labelled(*validation_data)
        elif checked("fit", "validation_split", validation_split, number(0, 1, open_high=True)):
            rows, held_rows = data.split(validation_split, self.seed)
            held_out = data.take(held_rows)
        if held_out and validation_steps is not None:
            size = checked("fit", "validation_batch_size", validation_batch_size, _optional_count)
            count = checked("fit", "validation_steps", validation_steps, whole(1))
            held_out = held_out.take(slice(count * (size or batch)))
        if class_weight is not None:
            data = data.weighted_by_class(class_weight, self.output.sample_shape[0])

        training = Training(goal, data, rows, self.optimizer, batch, steps, shuffle, self.seed)
        validation = Scoring(goal, held_out) if held_out else None
        given = [callbacks] if isinstance(callbacks, Callback) else callbacks or []
        in_a_loop = last == first + 1 and self.history is not None
        history = run_epochs(
            self, training, validation, range(first, last), validation_freq, given, verbose
        )
        if in_a_loop:  # a lone fit would keep its passes for nothing
            for finished in filter(None, [training, validation]):
                finished.shelve()
        return history

    def train_on_batch(
        self,
        x: Any,
        y: Any,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """One step. Returns the figures from before it."""
        data = self._labelled(x, y, sample_weight)
        if class_weight is not None:
            data = data.weighted_by_class(class_weight, self.output.sample_shape[0])
        rows = np.arange(len(data))
        step = Training(
            self._goal(None), data, rows, self.optimizer, len(data), 1, False, self.seed
        )
        logs = step(0, lambda *_: None)
        step.shelve()
        return _as_asked(logs, return_dict)

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        *,
        return_dict: bool = False,
        threads: int | None = None,
        **others: Any,
    ) -> Any:
        """The loss and the metrics, over all of `x` whatever the `batch_size`."""
        _refuse("evaluate", others)
        data = self._labelled(x, y, sample_weight)
        scoring = Scoring(self._goal(threads), data)
        logs = scoring()
        scoring.shelve()
        say(verbose, describe(logs))
        return _as_asked(logs, return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        *,
        threads: int | None = None,
        **others: Any,
    ) -> NDArray[np.float32]:
        """The output for each sample, which no other sample and no `batch_size` affects."""
        if others:
            _refuse("predict", others)
        inputs = self._inputs(x)
        return self._predictor(inputs, threads)

    def predict_on_batch(self, x: Any) -> NDArray[np.float32]:
        return self.predict(x)

    def test_on_batch(
        self, x: Any, y: Any, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        return self.evaluate(x, y, None, 0, sample_weight, return_dict=return_dict)

    def summary(
        self,
        line_length: int | None = None,
        *,
        print_fn: Callable[[str], Any] | None = None,
        show_trainable: bool = False,
        **others: Any,
    ) -> None:
        """Print each layer's output shape and number of parameters."""
        from tepal.nn.models.summary import summarize

        _refuse("summary", others)
        (print_fn or print)(summarize(self, line_length, show_trainable))

    def get_config(self) -> Config:
        return dict(nn.models.serialize(self)["config"])

    @classmethod
    def from_config(cls, config: Config) -> Any:
        kind = "Functional" if "output_layers" in config else "Sequential"
        return nn.models.deserialize({"class_name": kind, "config": config})

    def to_json(self, **formatting: Any) -> str:
        return json.dumps(
            nn.models.serialize(self) | {"keras_version": KERAS_VERSION}, **formatting
        )

    def save(
        self, filepath: FilePath, overwrite: bool = True, *, include_optimizer: bool = True
    ) -> None:
        """Write a `.keras` or `.h5` file, from which Tepal or Keras can go on training."""
        nn.saving.save_model(self, filepath, overwrite, include_optimizer=include_optimizer)

    def save_weights(self, filepath: FilePath, overwrite: bool = True) -> None:
        nn.saving.save_weights(self, filepath, overwrite)

    def load_weights(self, filepath: FilePath, *, by_name: bool = False, **others: Any) -> None:
        _refuse("load_weights", others)
        nn.saving.load_weights(self, filepath, by_name=by_name)

    def to_keras(self) -> Any:
        """A copy in Keras 3, with the weights, compile settings and optimiser's state."""
        return nn.saving.to_keras(self)

    def _apply(self, x: Any, training: bool) -> NDArray[np.float32]:
        return super()._apply(x, training) if training else self.predict(x)

    def _inputs(self, x: Any) -> Array:
        inputs = as_inputs(x)
        if not self.symbols:
            self.build_for(inputs.shape[1:] or (1,))
        check_fit(inputs, self.input.sample_shape, self.title)
        return inputs

    def _labelled(self, x: Any, y: Any, sample_weight: Any = None) -> Labelled:
        if not self.compiled:
            raise TepalError(f"{self.title} is not compiled. Call compile(optimizer, loss) first.")
        if y is None:
            raise TepalError("Give x and y as arrays. Generators and datasets are not supported.")
        inputs, output = self._inputs(x), self.output
        if len(output.sample_shape) != 1:
            raise TepalError(
                f"{self.loss.name} expects one row of outputs per sample, but layer "
                f"{output.layer.name!r} gives {output.shape}. Add Flatten before the last Dense."
            )
        return Labelled.check(inputs, y, sample_weight, self.loss, output.sample_shape[0])

    def _goal(self, threads: int | None) -> Goal:
        return Goal(self, self.loss, self.metrics, checked_threads(threads), self._shelf)


def _only(symbols: Any, name: str) -> Symbol:
    if isinstance(symbols, dict):
        symbols = list(symbols.values())
    if isinstance(symbols, list | tuple) and len(symbols) == 1:
        (symbols,) = symbols
    if not isinstance(symbols, Symbol):
        raise TepalError(
            f"Model expects one layer output as {name}, but received {symbols!r}. "
            "Several inputs or outputs, and subclasses of Model, are not supported."
        )
    return symbols


def _refuse(method: str, arguments: dict[str, Any]) -> None:
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise TepalError(f"{method} does not support {name}={value!r}.")


def _as_asked(logs: dict[str, float], return_dict: bool) -> Any:
    return logs if return_dict else list(logs.values()) if len(logs) > 1 else logs["loss"]
