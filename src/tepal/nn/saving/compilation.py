"""What `compile` was given, to and from Keras's description of it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tepal.errors import TepalError
from tepal.nn import losses, metrics, optimizers
from tepal.nn.configurable import Config, serialize
from tepal.nn.models.model import Model
from tepal.nn.optimizers import schedules
from tepal.nn.saving.dialects import Note


def describe(network: Model, note: Note) -> tuple[Config, Config]:
    """The arguments that Keras can take, and those that replace them when Tepal is the reader."""
    optimizer, loss = network.optimizer, serialize(network.loss)
    schedule = optimizer.schedule
    if schedule is not None and type(schedule) not in schedules.BUILT_IN:
        note(f"the schedule {type(schedule).__name__}, which is code; its current rate stands in")
        optimizer = optimizer.from_config(
            optimizer.get_config() | {"learning_rate": optimizer.learning_rate}
        )
    own = {
        "loss": serialize(network.loss),
        "metrics": [_metric(m, network) for m in network.metrics],
    }
    if network.loss.sparse and loss["config"].pop("label_smoothing"):
        note("label_smoothing when Keras reads it, as its sparse loss has none")
    # Functions of NumPy arrays cannot run in Keras.
    counted = [_metric(metric, network) for metric in network.metrics if not metric.function]
    return {
        "optimizer": serialize(optimizer),
        "loss": loss,
        "metrics": counted,
        "loss_weights": None,
    }, own


def _metric(metric: metrics.Metric, network: Model) -> Any:
    if metric.function or metric.name in metrics.SHORT_NAMES:
        return metric.name
    return serialize(metrics.accuracy_for(network.loss)(metric.name))


def restore(network: Model, config: Config, functions: Mapping[str, Any], note: Note) -> None:
    """Compile the network or, if that would not train it as before, leave it and say why."""
    try:
        loss = losses.get(_without_function(_single(config["loss"])))
        optimizer = optimizers.get(_modern_optimizer(described_optimizer(config)))
        if any(weight != 1 for weight in _leaves(config.get("loss_weights"))):
            raise TepalError("loss_weights are not supported.")
    except TepalError as error:
        note(
            f"its compile settings, so it predicts, but needs compile() to train or score. {error}"
        )
        return
    kept = []
    for described in _leaves(config.get("metrics")):
        try:
            kept += metrics.resolve([_modern_metric(described, functions)], loss)
        except TepalError:
            note(f"the metric {_name(described)!r}; give a function for it in custom_objects")
    for described in _leaves(config.get("weighted_metrics")):
        note(f"the weighted metric {_name(described)!r}")
    network.compile(optimizer, loss, metrics=kept)


def described_optimizer(config: Config) -> Any:
    if described := config.get("optimizer_config") or config.get("optimizer"):
        return described
    raise TepalError("They name no optimizer.")


def _modern_optimizer(described: Any) -> Any:
    if isinstance(described, str):
        return described
    name, config = described["class_name"].removeprefix("Custom>"), dict(described["config"])
    for obsolete in ("jit_compile", "is_legacy_optimizer", "schedule_decay"):
        config.pop(obsolete, None)
    if not config.get("use_ema"):
        config.pop("ema_overwrite_frequency", None)
    if "lr" in config:
        config["learning_rate"] = config.pop("lr")
    # For Nadam, TensorFlow saved `schedule_decay` under this name.
    if (decay := config.pop("decay", 0)) and name != "Nadam":
        config["learning_rate"] = schedules.InverseTimeDecay(config["learning_rate"], 1, decay)
    return {"class_name": name, "config": config}


def _without_function(loss: Any) -> Any:
    """Some releases add the name of the function inside a loss."""
    if not isinstance(loss, dict):
        return loss
    return loss | {"config": {key: value for key, value in loss["config"].items() if key != "fn"}}


def _modern_metric(described: Any, functions: Mapping[str, Callable[..., Any]]) -> Any:
    name = _name(described)
    if name in functions:
        return metrics.Metric(name, functions[name])
    if isinstance(described, dict) and described["class_name"] == "MeanMetricWrapper":
        return {"class_name": described["config"].get("fn"), "config": {"name": name}}
    return described


def _name(metric: Any) -> str:
    return str(metric["config"].get("name") if isinstance(metric, dict) else metric)


def _single(value: Any) -> Any:
    return next(_leaves(value), None)


def _leaves(value: Any) -> Iterator[Any]:
    """Keras takes a list, or a dictionary by output, wherever it takes one value."""
    if isinstance(value, dict) and "class_name" not in value:
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield value
