"""Keras's callbacks."""

from tepal.nn.callbacks.base import Callback, History
from tepal.nn.callbacks.monitoring import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from tepal.nn.callbacks.progress import CSVLogger, ProgbarLogger
from tepal.nn.callbacks.rates import LearningRateScheduler
from tepal.nn.refusal import refuser

__getattr__ = refuser(__name__)

__all__ = [
    "CSVLogger",
    "Callback",
    "EarlyStopping",
    "History",
    "LearningRateScheduler",
    "ModelCheckpoint",
    "ProgbarLogger",
    "ReduceLROnPlateau",
]
