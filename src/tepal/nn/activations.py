"""The activations that a layer can be given, by name or as `activations.relu`."""

from typing import Annotated, Any

from tepal.engine.ops.activations import activate
from tepal.engine.plan import Plan, Tensor
from tepal.errors import unknown

linear, relu, leaky_relu, elu, selu = "linear", "relu", "leaky_relu", "elu", "selu"
gelu, silu, tanh, sigmoid, softmax = "gelu", "silu", "tanh", "sigmoid", "softmax"
swish = silu

NAMES = (linear, relu, leaky_relu, elu, selu, gelu, silu, tanh, sigmoid, softmax)
_PARAMETERS = {leaky_relu: 0.2, elu: 1.0}  # Keras's defaults


def get(identifier: Any) -> str:
    name = linear if identifier is None else silu if identifier == "swish" else identifier
    if name not in NAMES:
        raise unknown("activation", getattr(name, "__name__", name), NAMES)
    return str(name)


def apply(plan: Plan, x: Tensor, name: str) -> Tensor:
    return activate(plan, x, name, _PARAMETERS.get(name, 0.0))


ActivationLike = Annotated[Any, get]
