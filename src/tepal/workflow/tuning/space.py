"""The settings that a search may vary, each around its value in the starting recipe."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from tepal import nn
from tepal.data import Examples, Images
from tepal.workflow.recipes.recipe import Config, Part, Recipe, parse_recipe
from tepal.workflow.tuning.study import Settings

RATES = ("learning_rate", "initial_learning_rate", "warmup_target")
WARPS = ("RandomRotation", "RandomTranslation", "RandomZoom")
WARP_FACTORS = ("factor", "height_factor", "width_factor")
# These need the widths that they were written for.
RIGID_LAYERS = ("Add", "Reshape")
# Too little to matter, and so it stands for none on a logarithmic scale.
LEAST_DECAY = 1e-4
MOST_BINNED_COLUMNS = 200
# Of epochs, or of rows in a batch, that a recipe may have.
LARGEST_COUNT = 1_000_000


class Knob(NamedTuple):
    start: Any
    choices: BaseDistribution


@dataclass(frozen=True)
class Space:
    recipe: Recipe
    knobs: dict[str, Knob]

    @classmethod
    def around(cls, recipe: Recipe, examples: Examples, fixed: Collection[str] = ()) -> Space:
        """Every setting that applies to this recipe and data, but those named in `fixed`."""
        keys = _spelled_out(recipe)
        decay = keys["optimizer"]["config"].get("weight_decay") or LEAST_DECAY
        knobs = {
            "learning_rate_factor": _factor(0.2, 10),
            "weight_decay": _including(decay, LEAST_DECAY, 1, log=True),
            "batch_size": _within(recipe.batch_size, 0.5, 4),
            "epochs": _within(recipe.epochs, 0.5, 2),
        }
        if _dropouts(keys) or _takes_dropout(keys):
            rate = max((config["rate"] for config in _dropouts(keys)), default=0.0)
            knobs["dropout"] = _including(rate, 0, 0.5)
        if isinstance(recipe.loss, Part) and "label_smoothing" in recipe.loss.config:
            knobs["label_smoothing"] = _including(recipe.loss.config["label_smoothing"], 0, 0.2)
        if _widths(keys) and not _configs(keys, RIGID_LAYERS):
            # The work grows with the square of the width.
            small = max(config[key] for config, key in _widths(keys)) <= 32
            knobs["width_factor"] = _factor(
                0.5, 8 if small and not isinstance(examples, Images) else 2
            )
        if _configs(keys, WARPS):
            knobs["augmentation_factor"] = _factor(0.25, 2)
        if not isinstance(examples, Images) and examples.layout.numeric:
            knobs["scaling"] = _among(recipe.scaling, "standard", "robust")
            if len(examples.layout.numeric) <= MOST_BINNED_COLUMNS:
                knobs["bins"] = _among(recipe.bins, 0, 8, 24)
        return cls(recipe, {name: knob for name, knob in knobs.items() if name not in fixed})

    @property
    def start(self) -> Settings:
        return {name: knob.start for name, knob in self.knobs.items()}

    def changes(self, settings: Settings) -> Settings:
        return {name: value for name, value in settings.items() if value != self.knobs[name].start}

    def recipe_for(self, settings: Settings) -> Recipe:
        if not (changes := self.changes(settings)):
            return self.recipe
        keys = _spelled_out(self.recipe)
        for name, value in changes.items():
            _change(keys, name, value)
        return parse_recipe(keys, "The tuned recipe")


def _change(keys: Config, name: str, value: Any) -> None:
    match name:
        case "learning_rate_factor":
            for part in (keys["optimizer"]["config"], keys.get("finish") or {}):
                _scale(part, RATES, value)
        case "weight_decay":
            keys["optimizer"]["config"][name] = value
        case "label_smoothing":
            keys["loss"]["config"][name] = value
        case "width_factor":
            for config, key in _widths(keys):
                config[key] = max(1, round(config[key] * value))
        case "augmentation_factor":
            for config in _configs(keys, WARPS):
                _scale(config, WARP_FACTORS, value)
        case "dropout":
            if not _dropouts(keys):
                keys["layers"].insert(-1, {"class_name": "Dropout", "config": {"rate": value}})
            highest = max(config["rate"] for config in _dropouts(keys))
            for config in _dropouts(keys):
                config["rate"] = _times(value, config["rate"] / highest if highest else 1)
        case _:
            keys[name] = value


def _spelled_out(recipe: Recipe) -> Config:
    """A copy of the recipe's keys, with the optimiser's default rate and decay written in."""
    keys: Config = msgspec.json.decode(msgspec.json.encode(recipe))
    given = recipe.optimizer if isinstance(recipe.optimizer, Part) else Part(recipe.optimizer)
    plain = nn.optimizers.serialize(nn.optimizers.get(given.class_name))
    defaults = {key: plain["config"][key] for key in ("learning_rate", "weight_decay")}
    config = defaults | msgspec.to_builtins(given.config)
    return keys | {"optimizer": {"class_name": plain["class_name"], "config": config}}


def _scale(config: Config, keys: Collection[str], factor: float) -> None:
    """Multiply these keys, also where they belong to a schedule inside `config`."""
    for key, value in config.items():
        if isinstance(value, dict):
            _scale(value, keys, factor)
        elif key in keys and value is not None:
            config[key] = _times(value, factor)


def _times(value: Any, factor: float) -> Any:
    if isinstance(value, list):
        return [_times(each, factor) for each in value]
    return float(f"{value * factor:.4g}")


def _configs(keys: Config, kinds: Collection[str]) -> list[Config]:
    return [layer.get("config", {}) for layer in keys["layers"] if layer["class_name"] in kinds]


def _dropouts(keys: Config) -> list[Config]:
    return _configs(keys, ["Dropout"])


def _takes_dropout(keys: Config) -> bool:
    """Whether there is a plain place for one, between a hidden layer and the output."""
    last = keys["layers"][-1]
    return last["class_name"] == "Dense" and not last.get("inputs") and bool(_widths(keys))


def _widths(keys: Config) -> list[tuple[Config, str]]:
    """Where each hidden layer keeps its width."""
    hidden = _configs(keys, ["Dense", "Conv2D"])[:-1]
    places = ((config, "units" if "units" in config else "filters") for config in hidden)
    return [(config, key) for config, key in places if config[key] != "classes"]


def _factor(low: float, high: float) -> Knob:
    return _including(1.0, low, high, log=True)


def _including(start: float, low: float, high: float, log: bool = False) -> Knob:
    return Knob(start, FloatDistribution(min(low, start), max(high, start), log=log))


def _within(start: int, low: float, high: float) -> Knob:
    most = min(int(start * high), LARGEST_COUNT)
    return Knob(start, IntDistribution(max(1, int(start * low)), most, log=True))


def _among(start: str | int, *others: str | int) -> Knob:
    return Knob(start, CategoricalDistribution(list(dict.fromkeys([start, *others]))))
