"""Keras's optimisers."""

from tepal.nn.configurable import finder, serialize
from tepal.nn.optimizers import schedules
from tepal.nn.optimizers.base import Optimizer
from tepal.nn.optimizers.methods import SGD, Adam, AdamW, Nadam, RMSprop
from tepal.nn.refusal import refuser

get = deserialize = finder("optimizer", SGD, RMSprop, Adam, AdamW, Nadam)

__getattr__ = refuser(__name__)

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
