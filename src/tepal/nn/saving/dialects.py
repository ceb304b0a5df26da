"""A network's description as any Keras from 2.0 on wrote it, put as Keras 3 puts it."""

import re
from collections.abc import Callable
from typing import Any

from tepal.errors import TepalError
from tepal.nn import initializers, regularizers
from tepal.nn.configurable import Config
from tepal.nn.models.config import NETWORKS

type Note = Callable[[str], None]  # is told of each setting that is left out

# TensorFlow's functions, saved under their own names.
ACTIVATIONS = {"softmax_v2": "softmax"}
# Arguments that only say how a layer is run or built.
OBSOLETE = ("batch_input_shape", "input_shape", "input_dim", "fused", "autocast")
TRAINING_ONLY = ("_constraint", "activity_regularizer", "noise_shape")
EARLY_KERAS_3 = re.compile(r"3\.(\d|1[0-5])\.")


def unwrap(value: Config) -> Any:
    """A hook for the JSON decoder: the plain value inside one of Keras's wrappers."""
    kind, inner = value.get("class_name"), value.get("config")
    if kind in ("__tuple__", "TensorShape"):
        return value.get("items", inner)
    if kind in ("__numpy__", "__tensor__") and isinstance(inner, dict):
        return inner.get("value")
    if kind == "function":
        return inner
    return value["value"] if value.keys() == {"type", "value"} else value


def plain_name(name: str) -> str:
    """Keras 2 allowed slashes."""
    return name.replace("/", "_")


def modern(described: Config, release: str, note: Note) -> Config:
    kind, config = described["class_name"], described["config"]
    module = described.get("module") or ""
    if described.get("registered_name") and "keras" not in module and kind not in NETWORKS:
        raise TepalError(f"{kind} is a custom class, and Tepal runs no code but its own layers.")
    if isinstance(config, list):  # a Sequential until Keras 2.2.2
        config = {"layers": config}
    if kind == "Sequential":
        config = config | {"layers": _with_input(config, described.get("build_config") or {})}
    if kind in NETWORKS:
        config = config | {"layers": [modern(layer, release, note) for layer in config["layers"]]}
    else:
        config = _arguments(kind, config, note)
        if EARLY_KERAS_3.match(release):
            nodes = [_without_default(kind, node) for node in described.get("inbound_nodes", ())]
            described = described | {"inbound_nodes": nodes}
    name = config.get("name") or described.get("name")
    # The outer name is the one by which other layers refer to this one.
    return described | {
        "name": described.get("name", name),
        "config": config | {"name": name and plain_name(name)},
    }


def _without_default(kind: str, node: Config) -> Config:
    """Keras 3 at first recorded a layer's default for `training` as if it had been given."""
    default = {"Dropout": False}.get(kind, kind.startswith("Random") or None)
    return node | {"kwargs": {}} if node["kwargs"] == {"training": default} else node


def _with_input(config: Config, built: Config) -> list[Config]:
    layers: list[Config] = config["layers"]
    if not layers or layers[0]["class_name"] == "InputLayer":
        return layers
    shape = _first_shape(layers) or config.get("build_input_shape") or built.get("input_shape")
    start = {"class_name": "InputLayer", "config": {"batch_shape": shape}}
    return [start, *layers] if shape else layers


def _first_shape(layers: list[Config]) -> Any:
    config = layers[0]["config"]
    return config.get("batch_input_shape") if isinstance(config, dict) else None


def _arguments(kind: str, config: Config, note: Note) -> Config:
    if kind == "InputLayer":
        # Whatever type the samples came in, the first layer computed with floats.
        shape = config.get("batch_shape") or config["batch_input_shape"]
        return {"name": config.get("name"), "batch_shape": shape}
    arguments = {}
    for key, value in config.items():
        if key == "activation" and isinstance(value, str):
            arguments[key] = ACTIVATIONS.get(value, value)
        elif _is_lacking(key, value):
            note(f"{key} of layer {config.get('name')!r}, which does not affect predictions")
        elif key not in OBSOLETE:
            arguments[key] = value
    return arguments


def _is_lacking(key: str, value: Any) -> bool:
    """Whether this is a setting of training alone that Tepal does not have."""
    if value is None or key.endswith(TRAINING_ONLY):
        return value is not None
    try:
        if key.endswith("_initializer"):
            initializers.get(value)
        elif key.endswith("_regularizer"):
            regularizers.get(value)
    except TepalError:
        return True
    return False
