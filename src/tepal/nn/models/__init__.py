"""Keras's networks."""

from tepal.nn.models.config import clone_model, deserialize, serialize
from tepal.nn.models.model import Model
from tepal.nn.models.sequential import Sequential
from tepal.nn.refusal import refuser
from tepal.nn.saving.files import load_model, model_from_json, save_model

__getattr__ = refuser(__name__)

__all__ = [
    "Model",
    "Sequential",
    "clone_model",
    "deserialize",
    "load_model",
    "model_from_json",
    "save_model",
    "serialize",
]
