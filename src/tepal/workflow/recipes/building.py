"""From a recipe to a compiled network that fits the data."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tepal import nn
from tepal.engine.plan import Shape
from tepal.errors import TepalError, unknown
from tepal.nn.metrics import Metric
from tepal.workflow.recipes.recipe import Config, Layer, Part, Recipe

type Metrics = tuple[Metric, ...]
type Weights = Mapping[str | None, list[NDArray[np.float32]]]
"""By the name of the layer."""

# Each callback that a recipe may name, with its argument that names a file to write.
CALLBACKS = {
    "EarlyStopping": None,
    "ReduceLROnPlateau": None,
    "ModelCheckpoint": "filepath",
    "CSVLogger": "filename",
}
FLATTENING = {"Flatten", "Reshape", "GlobalAveragePooling2D", "GlobalAvgPool2D"}
DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(%|epochs?)")


def adapted(recipe: Recipe, input_shape: Shape) -> Recipe:
    """Name every layer, and add what images or a loss on logits need and the recipe lacks."""
    layers, loss = list(recipe.layers), recipe.loss
    kinds = {layer.class_name for layer in layers}
    first = []
    if len(input_shape) > 1 and "Rescaling" not in kinds and recipe.scaling != "none":
        first.append(Layer("Rescaling", {"scale": 1 / 255, "name": "pixel_scale"}))
    if len(input_shape) > 1 and not kinds & FLATTENING:
        first.append(Layer("Flatten", {"name": "pixel_row"}))
    if isinstance(loss, Part) and loss.config.get("from_logits"):
        activation = "sigmoid" if "binary" in loss.class_name.lower() else "softmax"
        layers.append(Layer("Activation", {"activation": activation, "name": "probabilities"}))
        loss = replace(loss, config=loss.config | {"from_logits": False})
    start = first[-1].config["name"] if first else "input"
    named = [
        replace(
            layer,
            config={"name": f"{layer.class_name.lower()}_{number}"} | layer.config,
            inputs=tuple(start if name == "input" else name for name in layer.inputs),
        )
        for number, layer in enumerate(layers, 1)
    ]
    return replace(recipe, layers=(*first, *named), loss=loss)


def build(
    recipe: Recipe, input_shape: Shape, classes: int, steps_per_epoch: int, metrics: Metrics = ()
) -> nn.Model:
    """Compile an adapted recipe, with fresh weights."""

    def sized(value: Any, key: str = "") -> Any:
        if isinstance(value, Part):
            return {"class_name": value.class_name, "config": sized(value.config)}
        if isinstance(value, dict):
            return {name: sized(item, name) for name, item in value.items()}
        if key in ("units", "filters") and value == "classes":
            return classes
        if key.endswith("_steps") and (duration := DURATION.fullmatch(str(value))):
            epochs = float(duration[1]) * (recipe.epochs / 100 if duration[2] == "%" else 1)
            return max(1, round(epochs * steps_per_epoch))
        return value

    with _blaming("layers"):
        layers = [nn.layers.deserialize(sized(layer)) for layer in recipe.layers]
        network = _connect(layers, [layer.inputs for layer in recipe.layers], input_shape)
    with _blaming("optimizer or loss"):
        optimizer, loss = (sized(part) for part in (recipe.optimizer, recipe.loss))
        network.compile(optimizer, loss, metrics=["accuracy", *metrics])
    check_last_layer(network, classes)
    return network


def check_last_layer(network: nn.Model, classes: int) -> None:
    shape = tuple(network.output_shape[1:])
    if shape != (classes,) and (shape, classes) != ((1,), 2):
        raise TepalError(
            f"The data has {classes} classes, but the network's last layer gives "
            f'{"×".join(map(str, shape))} values. In a recipe, write units = "classes".'
        )


def build_callbacks(recipe: Recipe, write_files: bool) -> list[nn.callbacks.Callback]:
    for part in recipe.callbacks:
        if part.class_name not in CALLBACKS:
            raise unknown("callback", part.class_name, CALLBACKS)
    with _blaming("callbacks"):
        return [
            getattr(nn.callbacks, part.class_name)(**part.config)
            for part in recipe.callbacks
            if write_files or not CALLBACKS[part.class_name]
        ]


def callback_files(recipe: Recipe) -> list[str]:
    keys = ((part.config, CALLBACKS.get(part.class_name)) for part in recipe.callbacks)
    with _blaming("callbacks"):
        return [os.fspath(config[key]) for config, key in keys if key and key in config]


def callbacks_choose(recipe: Recipe) -> bool:
    """Whether a callback acts on validation figures, which then cannot come from scored rows."""

    def chooses(class_name: str, config: Config) -> bool:
        acts = class_name != "CSVLogger" and config.get(
            "save_best_only", class_name != "ModelCheckpoint"
        )
        return bool(acts) and str(config.get("monitor", "val_loss")).startswith("val_")

    return any(chooses(part.class_name, part.config) for part in recipe.callbacks)


def _connect(layers: Sequence[Any], inputs: Sequence[Sequence[str]], shape: Shape) -> nn.Model:
    start = nn.Input(shape, name="input")
    if not any(inputs):
        return nn.Sequential([start, *layers], name="network")
    tensors, last = {"input": start}, start
    for layer, names in zip(layers, inputs, strict=True):
        for name in names:
            if name not in tensors:
                raise unknown("earlier layer", name, tensors)
        if layer.name in tensors:
            raise TepalError(f"Two of the recipe's layers are named {layer.name!r}.")
        sources = [tensors[name] for name in names] or [last]
        last = tensors[layer.name] = layer(sources if len(sources) > 1 else sources[0])
    network = nn.Model(start, last, name="network")
    used = {layer.name for layer in network.layers}
    if unused := [layer.name for layer in layers if layer.name not in used]:
        raise TepalError(f"The recipe's layer {unused[0]!r} does not lead to its last layer.")
    return network


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    """A recipe is a user's file, so a value of the wrong type in it is bad input."""
    try:
        yield
    except TepalError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise TepalError(f"Cannot use the recipe's {key}: {error}") from error
