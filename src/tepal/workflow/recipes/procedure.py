"""What a user asked to be trained, settled against the data."""

import math
import os
from collections.abc import Callable, Iterator
from copy import replace
from dataclasses import dataclass, field
from typing import Any

from tepal import nn
from tepal.data import Dataset, ImagePreprocessing, Images, Preprocessing, fit_preprocessing
from tepal.data.images.marks.form import Marks
from tepal.errors import TepalError
from tepal.files import FilePath
from tepal.workflow.recipes.auto import images, tables
from tepal.workflow.recipes.building import Metrics, Weights
from tepal.workflow.recipes.recipe import (
    SIZED_RECIPES,
    Config,
    Recipe,
    parse_recipe,
    read_recipe,
    whole_number,
)

type RecipeSource = FilePath | Recipe | nn.Model


@dataclass(frozen=True)
class Procedure:
    """All that decides a model, apart from its rows."""

    recipe: Recipe
    name: str = "custom"
    seed: int = 0
    balance: bool = False
    frozen_weights: Weights = field(default_factory=dict)
    metrics: Metrics = ()
    notes: tuple[str, ...] = ()
    for_marks: Callable[[Marks | None], Procedure] | None = None
    """Present while the recipe still waits to learn what the training images are like."""

    def suited_to(self, preprocessing: Preprocessing) -> Procedure:
        """Each fit asks anew, so that the rows which score it have no say in its recipe."""
        if self.for_marks and isinstance(preprocessing, ImagePreprocessing):
            return self.for_marks(preprocessing.marks)
        return self

    @property
    def epochs(self) -> int:
        """Over all its networks."""
        recipe = self.recipe
        return recipe.members * recipe.epochs + (2 * recipe.finish.epochs if recipe.finish else 0)


def settle(
    source: RecipeSource,
    data: Dataset,
    epochs: int | None = None,
    seed: int = 0,
    balance: bool = False,
) -> Procedure:
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    length = None if epochs is None else whole_number("epochs", epochs, 1, 1_000_000)
    examples = data.examples

    def procedure(recipe: Recipe, name: str = "custom", *notes: str) -> Procedure:
        recipe = _lasting(recipe, length) if length else recipe
        return Procedure(recipe, name, seed, bool(balance), notes=notes)

    if isinstance(source, Recipe):
        return procedure(source)
    if isinstance(source, nn.Model):
        note = "A copy of the network is trained; only its frozen layers keep their weights."
        copy = procedure(_recipe_of(source), "custom", note)
        _check_input(source, data)
        frozen = {layer.name: layer.get_weights() for layer in source.layers if not layer.trainable}
        metrics = tuple(metric for metric in source.metrics if metric.function)
        return replace(copy, frozen_weights=frozen, metrics=metrics)
    if not isinstance(source, str | os.PathLike):
        raise TepalError(
            "A recipe is a name, a TOML file or a compiled tepal.nn network (tepal.nn.from_keras "
            f"converts one from Keras), not a {type(source).__name__}."
        )
    if source not in SIZED_RECIPES:
        return procedure(read_recipe(source), os.path.split(source)[1])
    if not isinstance(examples, Images):
        sized = tables.auto if source == "auto" else tables.quick
        return procedure(sized(examples, len(data.classes)), str(source))
    if source == "quick":
        return procedure(images.quick(examples), "quick", "Augmentation: none.")

    def for_marks(marks: Marks | None) -> Procedure:
        recipe, augmentation = images.auto(examples, marks)
        return procedure(recipe, "auto", f"Augmentation: {augmentation}.")

    return replace(for_marks(None), for_marks=for_marks)


def _lasting(recipe: Recipe, epochs: int) -> Recipe:
    """The recipe at another length, of which a finish keeps its share."""
    finish = recipe.finish
    if finish:
        closing = math.ceil(epochs * finish.epochs / (recipe.epochs + finish.epochs))
        finish, epochs = replace(finish, epochs=closing), max(1, epochs - closing)
    return replace(recipe, epochs=epochs, finish=finish)


def _recipe_of(network: nn.Model) -> Recipe:
    if not network.compiled:
        raise TepalError("Compile the network first: a recipe needs its optimizer and loss.")
    entries = nn.models.serialize(network)["config"]["layers"]
    starts = {entry["config"]["name"] for entry in entries if entry["class_name"] == "InputLayer"}
    layers = [
        _part(entry) | {"inputs": ["input" if name in starts else name for name in _sources(entry)]}
        for entry in entries
        if entry["class_name"] != "InputLayer"
    ]
    keys = {
        "layers": layers,
        "optimizer": _part(nn.optimizers.serialize(network.optimizer)),
        "loss": _part(nn.losses.serialize(network.loss)),
    }
    return parse_recipe(keys, "The network")


def _part(entry: Config) -> Config:
    return {"class_name": entry["class_name"], "config": entry["config"]}


def _sources(entry: Any) -> Iterator[str]:
    """The layers that feed one entry of a Functional configuration."""
    nodes = entry.get("inbound_nodes", ())
    if len(nodes) > 1:
        raise TepalError(f"A recipe cannot use one layer twice, as this uses {entry['name']!r}.")
    for node in nodes:
        tensors = node["args"][0]
        for tensor in tensors if isinstance(tensors, list | tuple) else [tensors]:
            yield tensor["config"]["keras_history"][0]


def _check_input(network: nn.Model, data: Dataset) -> None:
    """The input is rebuilt to fit, as only training shows how wide categories are once encoded."""
    if not network.built:
        return
    examples, shape = data.examples, tuple(network.input_shape[1:])
    if isinstance(examples, Images):
        sizes, found = (
            {math.prod(examples.layout)},
            f"images of shape {examples.layout} (see --image-size)",
        )
    else:
        columns, width = len(examples.layout.features), fit_preprocessing(examples).input_shape[0]
        sizes, found = {columns, width}, f"{columns} features"
    if math.prod(shape) not in sizes:
        raise TepalError(f"The network's input has shape {shape}, but the data has {found}.")
