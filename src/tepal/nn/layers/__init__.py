"""Keras's layers."""

from tepal.nn.configurable import finder, serialize
from tepal.nn.layers.augmentation import RandomFlip, RandomRotation, RandomTranslation, RandomZoom
from tepal.nn.layers.base import Layer
from tepal.nn.layers.elementwise import ELU, Activation, Dropout, LeakyReLU, ReLU, Softmax
from tepal.nn.layers.inputs import Input, InputLayer
from tepal.nn.layers.linear import Conv2D, Dense
from tepal.nn.layers.normalization import BatchNormalization, Rescaling
from tepal.nn.layers.pooling import (
    AveragePooling2D,
    GlobalAveragePooling2D,
    GlobalMaxPooling2D,
    MaxPooling2D,
)
from tepal.nn.layers.shaping import Add, Concatenate, Flatten, Reshape, add, concatenate
from tepal.nn.refusal import refuser

Convolution2D = Conv2D
MaxPool2D, AvgPool2D = MaxPooling2D, AveragePooling2D
GlobalMaxPool2D, GlobalAvgPool2D = GlobalMaxPooling2D, GlobalAveragePooling2D

_CLASSES = {
    name: value
    for name, value in sorted(globals().items())
    if isinstance(value, type) and issubclass(value, Layer) and value is not Layer
}
deserialize = finder("layer", *_CLASSES.values(), **_CLASSES)

__getattr__ = refuser(__name__)

__all__ = [
    "ELU",
    "Activation",
    "Add",
    "AveragePooling2D",
    "AvgPool2D",
    "BatchNormalization",
    "Concatenate",
    "Conv2D",
    "Convolution2D",
    "Dense",
    "Dropout",
    "Flatten",
    "GlobalAveragePooling2D",
    "GlobalAvgPool2D",
    "GlobalMaxPool2D",
    "GlobalMaxPooling2D",
    "Input",
    "InputLayer",
    "Layer",
    "LeakyReLU",
    "MaxPool2D",
    "MaxPooling2D",
    "RandomFlip",
    "RandomRotation",
    "RandomTranslation",
    "RandomZoom",
    "ReLU",
    "Rescaling",
    "Reshape",
    "Softmax",
    "add",
    "concatenate",
    "deserialize",
    "serialize",
]
