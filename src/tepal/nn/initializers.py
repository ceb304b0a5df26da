"""First values for weights, drawn as Keras draws them."""

from abc import abstractmethod
from dataclasses import dataclass
from math import prod, sqrt
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tepal.engine.plan import Shape
from tepal.nn.arguments import NonNegative, Number, Seed, one_of
from tepal.nn.configurable import Configurable, finder
from tepal.nn.refusal import refuser
from tepal.nn.seeding import generator

TRUNCATED_DEVIATION = 0.87962566103423978  # of a unit normal cut off at ±2


class Initializer(Configurable):
    keras_module = "keras.initializers"
    unsupported: ClassVar = {
        "input_axes": (None,),
        "output_axes": (None,),
        "dtype": (None, "float32"),
    }

    @abstractmethod
    def __call__(self, shape: Shape) -> NDArray[Any]: ...


@dataclass
class Zeros(Initializer):
    def __call__(self, shape: Shape) -> NDArray[Any]:
        return np.zeros(shape)


@dataclass
class Ones(Initializer):
    def __call__(self, shape: Shape) -> NDArray[Any]:
        return np.ones(shape)


@dataclass
class Constant(Initializer):
    value: Number = 0.0

    def __call__(self, shape: Shape) -> NDArray[Any]:
        return np.full(shape, self.value)


@dataclass
class RandomUniform(Initializer):
    minval: Number = -0.05
    maxval: Number = 0.05
    seed: Seed = None

    def __call__(self, shape: Shape) -> NDArray[Any]:
        return generator(self.seed).uniform(self.minval, self.maxval, shape)


@dataclass
class RandomNormal(Initializer):
    mean: Number = 0.0
    stddev: NonNegative = 0.05
    seed: Seed = None

    def __call__(self, shape: Shape) -> NDArray[Any]:
        return generator(self.seed).normal(self.mean, self.stddev, shape)


@dataclass
class TruncatedNormal(RandomNormal):
    def __call__(self, shape: Shape) -> NDArray[Any]:
        source = generator(self.seed)
        values = source.standard_normal(shape)
        while (outside := np.abs(values) > 2).any():
            values[outside] = source.standard_normal(outside.sum())
        return self.mean + self.stddev * values


@dataclass
class VarianceScaling(Initializer):
    """Variance `scale / fan`. A convolution's fans both include its window."""

    scale: NonNegative = 1.0
    mode: Annotated[str, one_of("fan_in", "fan_out", "fan_avg")] = "fan_in"
    distribution: Annotated[
        str, one_of("truncated_normal", "normal", "untruncated_normal", "uniform")
    ] = "truncated_normal"
    seed: Seed = None

    def __call__(self, shape: Shape) -> NDArray[Any]:
        fan_out = prod(shape[:-2]) * shape[-1]
        fan_in = prod(shape[:-1]) if len(shape) > 1 else fan_out
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        deviation = sqrt(self.scale / fan)
        if self.distribution == "uniform":
            return generator(self.seed).uniform(-sqrt(3) * deviation, sqrt(3) * deviation, shape)
        if self.distribution == "untruncated_normal":
            return RandomNormal(0.0, deviation, self.seed)(shape)
        return TruncatedNormal(0.0, deviation / TRUNCATED_DEVIATION, self.seed)(shape)


@dataclass
class _Preset(Initializer):
    scaling: ClassVar[tuple[float, str, str]]
    seed: Seed = None

    def __call__(self, shape: Shape) -> NDArray[Any]:
        return VarianceScaling(*self.scaling, self.seed)(shape)


class GlorotUniform(_Preset):
    scaling = 1.0, "fan_avg", "uniform"


class GlorotNormal(_Preset):
    scaling = 1.0, "fan_avg", "truncated_normal"


class HeUniform(_Preset):
    scaling = 2.0, "fan_in", "uniform"


class HeNormal(_Preset):
    scaling = 2.0, "fan_in", "truncated_normal"


class LecunUniform(_Preset):
    scaling = 1.0, "fan_in", "uniform"


class LecunNormal(_Preset):
    scaling = 1.0, "fan_in", "truncated_normal"


get = deserialize = finder(
    "initializer",
    *(Zeros, Ones, Constant, RandomUniform, RandomNormal, TruncatedNormal, VarianceScaling),
    *_Preset.__subclasses__(),
    uniform=RandomUniform,
    normal=RandomNormal,
    zero=Zeros,
    one=Ones,
)
InitializerLike = Annotated[Any, get]

glorot_uniform, glorot_normal = GlorotUniform, GlorotNormal
he_uniform, he_normal = HeUniform, HeNormal
lecun_uniform, lecun_normal = LecunUniform, LecunNormal
zeros, ones, constant = Zeros, Ones, Constant
random_uniform, random_normal, truncated_normal = RandomUniform, RandomNormal, TruncatedNormal

__getattr__ = refuser(__name__, "It has Glorot, He, LeCun, uniform, normal and constant ones.")
