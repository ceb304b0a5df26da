"""Keras's networks."""

from tepal.nn.models.config import clone_model, deserialize, serialize
from tepal.nn.models.model import Model
from tepal.nn.models.sequential import Sequential

__all__ = ["Model", "Sequential", "clone_model", "deserialize", "serialize"]
