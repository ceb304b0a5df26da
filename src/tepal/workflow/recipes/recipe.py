"""A recipe: a network in Keras's layer configuration, and how to train it."""

import json
import tomllib
from importlib.resources import files
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tepal.data.options import Encoding, Scaling
from tepal.errors import TepalError, unknown
from tepal.files import FilePath

type Config = dict[str, Any]
Epochs = Annotated[int, Meta(ge=1, le=1_000_000)]

FIXED_RECIPES = ("mlp-dropout", "mlp-small", "lenet5")
SIZED_RECIPES = ("auto", "quick")
MOST_BYTES = 2**20


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An optimiser, loss or callback, as Keras serialises it."""

    class_name: str
    config: Config = {}


class Layer(Part, frozen=True):
    inputs: tuple[str, ...] = ()
    """The names of the layers that feed this one, or "input"; by default the layer before."""


class Finish(Struct, frozen=True, forbid_unknown_fields=True):
    """Closing epochs, without augmentation, in which the network meets the rows held back."""

    epochs: Epochs
    learning_rate: Annotated[float, Meta(gt=0)]


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The keys of a recipe file, which docs/recipes.md explains."""

    scaling: Scaling = "standard"
    bins: int = 0
    epochs: Epochs = 100
    batch_size: Annotated[int, Meta(ge=1, le=1_000_000)] = 32
    steps_per_epoch: Annotated[int, Meta(ge=1, le=10_000_000)] | None = None
    holdout: Annotated[float, Meta(gt=0, lt=1)] = 0.2
    validation_split: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    members: Annotated[int, Meta(ge=1, le=100)] = 1
    finish: Finish | None = None
    class_weight: Literal["balanced"] | dict[str, Annotated[float, Meta(ge=0)]] | None = None
    optimizer: str | Part = "adam"
    loss: str | Part = "categorical_crossentropy"
    callbacks: tuple[Part, ...] = ()
    layers: Annotated[tuple[Layer, ...], Meta(min_length=1, max_length=1000)]

    def __post_init__(self) -> None:
        if self.members > 1 and (self.finish or self.validation_split):
            raise TepalError(
                "Members are validated on their own folds and between them learn from all rows, "
                "so `members` goes with neither `finish` nor `validation_split`"
            )

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.scaling, self.bins)

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(_without_none(msgspec.to_builtins(self)))


def read_recipe(source: FilePath) -> Recipe:
    """The built-in recipe of this name, or else the one in this TOML file."""
    try:
        return parse_recipe(tomllib.loads(recipe_text(source)), f"The recipe {source}")
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise TepalError(f"The recipe {source} is not valid TOML: {error}.") from error


def recipe_text(source: FilePath) -> str:
    if source in FIXED_RECIPES:
        return (files(__package__) / f"{source}.toml").read_text("utf-8")
    path = Path(source)
    if not path.suffix and not path.is_file():
        raise unknown("recipe", str(source), SIZED_RECIPES + FIXED_RECIPES)
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise TepalError(f"Cannot read the recipe {source}: {error.strerror}.") from error
    if len(content) > MOST_BYTES:
        raise TepalError(f"{source} is too large to be a recipe: the limit is 1 MiB.")
    return content.decode(json.detect_encoding(content))  # Windows PowerShell saves UTF-16.


def parse_recipe(keys: Config, where: str) -> Recipe:
    for key in keys:
        if key not in Recipe.__struct_fields__:
            raise unknown("recipe key", key, Recipe.__struct_fields__)
    try:
        return msgspec.convert(keys, Recipe)
    except msgspec.ValidationError as error:
        raise TepalError(f"{where} is not valid: {str(error).replace('`$.', '`')}.") from error


def whole_number(option: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise TepalError(
            f"--{option} must be a whole number from {low} to {high:,}, not {value!r}."
        )
    return int(value)


def _without_none(value: Any) -> Any:
    """TOML has no null; a key that is left out takes its default."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_without_none(item) for item in value]
    return value
