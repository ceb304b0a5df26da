"""Layers that move each training image at random, and leave other images alone."""

from abc import abstractmethod
from dataclasses import dataclass, field
from math import tau
from typing import Annotated, Any, ClassVar

from tepal.engine.ops.warp import FILL_MODES, Motion, Sampling, warp
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.errors import TepalError
from tepal.nn.arguments import Expected, Number, Seed, number, one_of, optional
from tepal.nn.layers.base import CHANNELS_LAST, Layer


def _factor(value: Any) -> tuple[float, float]:
    """A range. One number f stands for (-f, f)."""
    within = number(-1, 1)
    ends = value if isinstance(value, list | tuple) else (-within(value), value)
    if len(ends) != 2:
        raise Expected("a number or a pair of numbers")
    low, high = sorted(map(within, ends))
    return low, high


def _mapped(factor: tuple[float, float], scale: float, offset: float = 0) -> tuple[float, float]:
    return factor[0] * scale + offset, factor[1] * scale + offset


Factor = Annotated[Any, _factor]


@dataclass(eq=False, repr=False)
class _Augmentation(Layer):
    unsupported: ClassVar = Layer.unsupported | CHANNELS_LAST

    seed: Seed = field(default=None, kw_only=True)

    @abstractmethod
    def motion(self, height: int, width: int) -> Motion: ...

    @property
    def sampling(self) -> Sampling | None:
        return None

    def output_for(self, *shapes: Shape) -> Shape:
        return self.image(shapes[0])

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        (x,) = inputs
        if x.learns:
            raise TepalError(f"{self.title} must come before every layer with trainable weights.")
        return warp(plan, x, self.motion(*x.shape[:2]), self.sampling, self.seed)

    def lower_as_predicting(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return inputs[0]


@dataclass(eq=False, repr=False, kw_only=True)
class _Resampling(_Augmentation):
    fill_mode: Annotated[str, one_of(*FILL_MODES)] = "reflect"
    interpolation: Annotated[str, one_of("bilinear", "nearest")] = "bilinear"
    fill_value: Number = 0.0

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.fill_mode, self.fill_value, self.interpolation == "bilinear")


@dataclass(eq=False, repr=False)
class RandomRotation(_Resampling):
    """`factor` is a fraction of a full turn, anticlockwise."""

    factor: Factor

    def motion(self, height: int, width: int) -> Motion:
        return Motion(angle=_mapped(self.factor, tau))


@dataclass(eq=False, repr=False)
class RandomTranslation(_Resampling):
    """The factors are fractions of the image's size, downward and to the right."""

    height_factor: Factor
    width_factor: Factor

    def motion(self, height: int, width: int) -> Motion:
        down, right = _mapped(self.height_factor, height), _mapped(self.width_factor, width)
        return Motion(shift_x=right, shift_y=down)


@dataclass(eq=False, repr=False)
class RandomZoom(_Resampling):
    """A positive factor zooms out. Without `width_factor` the image keeps its proportions."""

    height_factor: Factor
    width_factor: Annotated[Any, optional(_factor)] = None

    def motion(self, height: int, width: int) -> Motion:
        return Motion(
            zoom_x=_mapped(self.width_factor or self.height_factor, 1, offset=1),
            zoom_y=_mapped(self.height_factor, 1, offset=1),
            keep_aspect=self.width_factor is None,
        )


@dataclass(eq=False, repr=False)
class RandomFlip(_Augmentation):
    mode: Annotated[str, one_of("horizontal", "vertical", "horizontal_and_vertical")] = (
        "horizontal_and_vertical"
    )

    def motion(self, height: int, width: int) -> Motion:
        return Motion(flip_x="horizontal" in self.mode, flip_y="vertical" in self.mode)
