"""The pieces from which the sized recipes are put together."""

import math
from typing import Any

from tepal.workflow.recipes.recipe import Config, Layer, Part


def layer(class_name: str, **config: Any) -> Layer:
    return Layer(class_name, config)


def output(**config: Any) -> Layer:
    return layer("Dense", units="classes", activation="softmax", **config)


def penalty(**strength: float) -> Config:
    """A regulariser, from `l1=` or `l2=`."""
    (norm,) = strength
    return {"class_name": norm.upper(), "config": strength}


def smoothed(smoothing: float) -> Part:
    return Part("CategoricalCrossentropy", {"label_smoothing": smoothing})


def adamw(learning_rate: Config, **config: float) -> Part:
    return Part("AdamW", {"learning_rate": learning_rate, **config})


def one_cycle(peak: float, warmup: int = 25, last: float = 0.0) -> Config:
    """Up to `peak` over `warmup` percent of the steps, then down to `last` × `peak`."""
    config = {
        "initial_learning_rate": peak / 25,
        "warmup_target": peak,
        "warmup_steps": f"{warmup}%",
        "decay_steps": f"{100 - warmup}%",
        "alpha": last,
    }
    return {"class_name": "CosineDecay", "config": config}


def power_of_two(most: float, low: int, high: int) -> int:
    """The largest one up to `most`, kept from `low` to `high`."""
    return clamp(2 ** math.floor(math.log2(max(1, most))), low, high)


def clamp(value: float, low: int, high: int) -> int:
    return max(low, min(high, round(value)))
