"""Where a network starts."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from tepal.engine.plan import Plan, Tensor
from tepal.errors import TepalError
from tepal.nn.arguments import Expected, optional, sizes
from tepal.nn.configurable import Config
from tepal.nn.layers.base import Layer, Symbol


def _fixed(value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple) and any(size is None for size in value):
        raise Expected("fixed in every size but the batch's")
    return sizes(value)


def _without_batch(value: Any) -> tuple[int, ...]:
    return _fixed(value[1:] if isinstance(value, list | tuple) else value)


@dataclass(eq=False, repr=False)
class InputLayer(Layer):
    unsupported: ClassVar = {
        "dtype": (None, "float32", "uint8"),
        "batch_size": (None,),
        **dict.fromkeys(["sparse", "ragged", "optional"], (None, False)),
    }

    shape: Annotated[Any, optional(_fixed)] = None
    batch_shape: Annotated[Any, optional(_without_batch)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shape = self.shape or self.batch_shape or self.input_shape
        if self.shape is None:
            raise TepalError("Input needs the shape of one sample, such as Input((4,)).")
        self.batch_shape = (None, *self.shape)
        self.calls.append(Symbol(self._connect_to(self.shape), self))

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return inputs[0]

    def get_config(self) -> Config:
        return {"batch_shape": self.batch_shape, "dtype": "float32", "name": self.name}


def Input(shape: Any = None, **arguments: Any) -> Symbol:
    """The start of a network that takes samples of this shape."""
    return InputLayer(shape, **arguments).output
