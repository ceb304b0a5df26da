"""Layers that multiply by a kernel."""

from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from tepal.engine.memory import Variable
from tepal.engine.ops.linear import convolve, dense
from tepal.engine.ops.windows import Window
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.nn import activations
from tepal.nn.activations import ActivationLike
from tepal.nn.arguments import Count, Flag, Padding, Pair
from tepal.nn.initializers import InitializerLike
from tepal.nn.layers.base import CHANNELS_LAST, Layer, WeightSpec
from tepal.nn.layers.pooling import window_positions
from tepal.nn.regularizers import RegularizerLike


@dataclass(eq=False, repr=False)
class _Linear(Layer):
    unsupported: ClassVar = Layer.unsupported | dict.fromkeys(
        ["kernel_constraint", "bias_constraint", "lora_rank", "lora_alpha", "quantization_config"],
        (None,),
    )

    _: KW_ONLY
    use_bias: Flag = True
    kernel_initializer: InitializerLike = "glorot_uniform"
    bias_initializer: InitializerLike = "zeros"
    kernel_regularizer: RegularizerLike = None
    bias_regularizer: RegularizerLike = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.kernel: Variable
        self.bias: Variable | None = None

    def _specs(self, kernel: Shape) -> dict[str, WeightSpec]:
        specs = {"kernel": WeightSpec(kernel, self.kernel_initializer, self.kernel_regularizer)}
        if self.use_bias:
            specs["bias"] = WeightSpec(kernel[-1:], self.bias_initializer, self.bias_regularizer)
        return specs


@dataclass(eq=False, repr=False)
class Dense(_Linear):
    """activation(x·kernel + bias), along the last axis."""

    units: Count
    activation: ActivationLike = None

    def output_for(self, *shapes: Shape) -> Shape:
        return (*shapes[0][:-1], self.units)

    def weight_specs(self, shape: Shape) -> dict[str, WeightSpec]:
        return self._specs((shape[-1], self.units))

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        y = dense(plan, inputs[0], self.kernel, self.bias)
        return activations.apply(plan, y, self.activation)


@dataclass(eq=False, repr=False)
class Conv2D(_Linear):
    """A convolution over images of shape (height, width, channels)."""

    unsupported: ClassVar = {
        **_Linear.unsupported,
        **CHANNELS_LAST,
        "dilation_rate": (1, (1, 1)),
        "groups": (1,),
    }

    filters: Count
    kernel_size: Pair
    strides: Pair = (1, 1)
    padding: Padding = "valid"
    activation: ActivationLike = field(default=None, kw_only=True)

    @property
    def window(self) -> Window:
        return Window(self.kernel_size, self.strides, self.padding == "same")

    def output_for(self, *shapes: Shape) -> Shape:
        return (*window_positions(self, self.window, shapes[0]), self.filters)

    def weight_specs(self, shape: Shape) -> dict[str, WeightSpec]:
        return self._specs((*self.kernel_size, shape[-1], self.filters))

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        y = convolve(plan, inputs[0], self.kernel, self.bias, self.window)
        return activations.apply(plan, y, self.activation)
