"""Keras 3's names, arguments and defaults on Tepal's engine: `from tepal import nn as keras`."""

from tepal.nn import (
    activations,
    callbacks,
    initializers,
    layers,
    losses,
    metrics,
    models,
    optimizers,
    regularizers,
    saving,
    utils,
)
from tepal.nn.layers import Input, Layer
from tepal.nn.models import Model, Sequential
from tepal.nn.refusal import refuser
from tepal.nn.saving import from_keras

__getattr__ = refuser(__name__)

__all__ = [
    "Input",
    "Layer",
    "Model",
    "Sequential",
    "activations",
    "callbacks",
    "from_keras",
    "initializers",
    "layers",
    "losses",
    "metrics",
    "models",
    "optimizers",
    "regularizers",
    "saving",
    "utils",
]
