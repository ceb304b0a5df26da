"""Keras's files, read and written without Keras."""

from tepal.nn.refusal import refuser
from tepal.nn.saving.conversion import from_keras, to_keras
from tepal.nn.saving.files import load_model, load_weights, save_model, save_weights

__getattr__ = refuser(__name__)

__all__ = ["from_keras", "load_model", "load_weights", "save_model", "save_weights", "to_keras"]
