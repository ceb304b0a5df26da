"""Keras's optimisers."""

from tepal.nn.configurable import finder, serialize
from tepal.nn.optimizers import schedules
from tepal.nn.optimizers.base import Optimizer
from tepal.nn.optimizers.methods import SGD, Adam, AdamW, Nadam, RMSprop

get = deserialize = finder("optimizer", SGD, RMSprop, Adam, AdamW, Nadam)

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Nadam",
    "Optimizer",
    "RMSprop",
    "deserialize",
    "get",
    "schedules",
    "serialize",
]
