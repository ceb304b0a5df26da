"""The activations that a layer can be given, by name or as `activations.relu`."""

from typing import Annotated, Any

from tepal.engine.ops.activations import activate
from tepal.engine.plan import Plan, Tensor
from tepal.errors import TepalError, unknown
from tepal.nn.configurable import Configurable, foreign
from tepal.nn.refusal import refuser

linear, relu, leaky_relu, elu, selu = "linear", "relu", "leaky_relu", "elu", "selu"
gelu, silu, tanh, sigmoid, softmax = "gelu", "silu", "tanh", "sigmoid", "softmax"
swish = silu

NAMES = (linear, relu, leaky_relu, elu, selu, gelu, silu, tanh, sigmoid, softmax)
_PARAMETERS = {leaky_relu: 0.2, elu: 1.0}  # Keras's defaults


def get(identifier: Any) -> str:
    name = linear if identifier is None else silu if identifier == "swish" else identifier
    if isinstance(name, dict | Configurable):
        kind = name.get("class_name") if isinstance(name, dict) else type(name).__name__
        raise TepalError(f"{kind} is not supported as an activation. Add it as a layer of its own.")
    if not isinstance(name, str):
        raise foreign("activation", name)
    if name not in NAMES:
        raise unknown("activation", name, NAMES)
    return name


def apply(plan: Plan, x: Tensor, name: str) -> Tensor:
    return activate(plan, x, name, _PARAMETERS.get(name, 0.0))


ActivationLike = Annotated[Any, get]

__getattr__ = refuser(__name__, f"It has {', '.join(NAMES)}.")
