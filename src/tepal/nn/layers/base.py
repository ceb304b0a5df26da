"""What every layer is, and the symbols that connect layers into a graph."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import prod
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tepal.engine.memory import Variable
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.errors import TepalError
from tepal.nn import arguments
from tepal.nn.arguments import Expected, Flag, optional
from tepal.nn.configurable import Config, Configurable, Neutral, snake_case
from tepal.nn.inference import call_on_array
from tepal.nn.initializers import Initializer
from tepal.nn.regularizers import Regularizer

MOST_PARAMETERS = 50_000_000
MOST_VALUES_PER_SAMPLE = 4_194_304  # in one layer's output
MOST_LAYERS = 1000

CHANGEABLE = {"name", "trainable", "input_shape"}
CHANNELS_LAST: Neutral = {"data_format": (None, "channels_last")}


def check_limit(owner: str, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise TepalError(f"{owner} takes the network to {amount:,} {what}; the limit is {limit:,}.")


def _name(value: Any) -> str:
    # It becomes part of a path in Keras's files.
    if not isinstance(value, str) or "/" in value or "\\" in value or value == ".":
        raise Expected("text without slashes")
    return value


@dataclass(frozen=True, eq=False)
class Symbol:
    """The output of one call of a layer, before there is any data."""

    sample_shape: Shape
    layer: Layer
    inputs: tuple[Symbol, ...] = ()
    upstream: frozenset[Layer] = frozenset()
    as_predicting: bool = False  # whether the call had training=False

    @property
    def shape(self) -> tuple[int | None, ...]:
        return (None, *self.sample_shape)

    def __add__(self, other: Symbol) -> Any:
        from tepal.nn.layers.shaping import add

        return add([self, other])

    def __repr__(self) -> str:
        return f"<output of {self.layer.name!r}, {self.shape}>"


class WeightSpec(NamedTuple):
    shape: Shape
    initializer: Initializer
    regularizer: Regularizer | None = None
    learned: bool = True


@dataclass(eq=False, repr=False)
class Layer(Configurable):
    """A subclass gives its arguments as fields, and `output_for`, `weight_specs` and `lower`."""

    keras_module = "keras.layers"
    unsupported: ClassVar[Neutral] = {"dtype": (None, "float32"), "activity_regularizer": (None,)}
    merges: ClassVar = False  # whether it is called on a list

    _: KW_ONLY
    name: Annotated[str | None, optional(_name)] = None
    trainable: Flag = True
    input_shape: Annotated[Any, optional(arguments.sizes)] = None
    input_dim: Annotated[int | None, optional(arguments.whole(1))] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.named_by_user = bool(self.name)
        self.name = self.name or self.default_name
        self.input_shape = self.input_shape or (self.input_dim and (self.input_dim,))
        self.calls: list[Symbol] = []
        self.operations = 1  # for a network, the layers that one call of it runs
        self._variables: dict[str, Variable] = {}
        self._learned: list[Variable] = []

    def __setattr__(self, name: str, value: Any) -> None:
        # Compiled plans would go on using the old value.
        if (
            "calls" in vars(self)
            and self.calls
            and name in self.__dataclass_fields__.keys() - CHANGEABLE
        ):
            raise TepalError(f"{self.title} is connected: its {name} is fixed. Make a new layer.")
        super().__setattr__(name, value)

    def output_for(self, *shapes: Shape) -> Shape:
        """One sample's output shape. Raises `self.misfit(...)` for input that does not fit."""
        return shapes[0]

    def weight_specs(self, shape: Shape) -> dict[str, WeightSpec]:
        """In Keras's order. Each becomes an attribute."""
        return {}

    @abstractmethod
    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        """Add this layer's operations to a plan."""

    def lower_as_predicting(self, plan: Plan, *inputs: Tensor) -> Tensor:
        """For a call with `training=False`. Only layers that act otherwise in training differ."""
        return self.lower(plan, *inputs)

    def __call__(self, inputs: Any, training: bool | None = None) -> Any:
        """Connect this layer to a graph or, given an array, apply it."""
        given = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        if not any(isinstance(item, Symbol) for item in given) and not self.merges:
            return self._apply(inputs, bool(training))
        if not all(isinstance(item, Symbol) for item in given) or self.merges == (len(given) < 2):
            raise self.misfit(
                "a list of layer outputs" if self.merges else "one layer output", inputs
            )
        if training:
            raise TepalError(f"{self.title} does not support training=True inside a network.")
        upstream = frozenset({self}).union(*(symbol.upstream for symbol in given))
        shape = self._connect_to(*(symbol.sample_shape for symbol in given), upstream=upstream)
        output = Symbol(shape, self, tuple(given), upstream, as_predicting=training is not None)
        self.calls.append(output)
        return output

    def _apply(self, x: Any, training: bool) -> NDArray[np.float32]:
        return call_on_array(self._connect_to, self.trace, x, training)

    def _connect_to(self, *shapes: Shape, upstream: frozenset[Layer] = frozenset()) -> Shape:
        output, specs = self.output_for(*shapes), self.weight_specs(shapes[0])
        check_limit(
            self.title, "values per sample in a layer", prod(output), MOST_VALUES_PER_SAMPLE
        )
        if self._variables:
            if [spec.shape for spec in specs.values()] != [v.shape for v in self.weights]:
                raise self.misfit("the input shape that it was first given", shapes[0])
            return output
        parameters = sum(prod(spec.shape) for spec in specs.values())
        parameters += sum(layer.count_params() for layer in upstream)
        check_limit(self.title, "parameters", parameters, MOST_PARAMETERS)
        for name, spec in specs.items():
            variable = self._variables[name] = Variable(
                spec.initializer(spec.shape), name, spec.learned
            )
            variable.l1, variable.l2 = spec.regularizer.strengths if spec.regularizer else (0, 0)
            self._learned += [variable] if spec.learned else []
            setattr(self, name, variable)
        return output

    def trace(self, plan: Plan, *inputs: Tensor, as_predicting: bool = False) -> Tensor:
        for variable in self._learned:
            variable.trainable = self.trainable
        return (self.lower_as_predicting if as_predicting else self.lower)(plan, *inputs)

    @property
    def default_name(self) -> str:
        return snake_case(type(self).__name__)

    @property
    def title(self) -> str:
        return f"Layer {self.name!r} ({type(self).__name__})"

    def misfit(self, expected: str, received: object) -> TepalError:
        return TepalError(f"{self.title} expects {expected}, but received {received}.")

    def image(self, shape: Shape) -> Shape:
        """`shape`, which must be an image's."""
        if len(shape) != 3:
            hint = " Grey images need a last axis of 1." if len(shape) == 2 else ""
            raise TepalError(f"{self.misfit('(height, width, channels)', shape)}{hint}")
        return shape

    @property
    def input(self) -> Any:
        inputs = self._first_call().inputs or (self.output,)
        return list(inputs) if self.merges else inputs[0]

    @property
    def output(self) -> Symbol:
        return self._first_call()

    def _first_call(self) -> Symbol:
        if not self.calls:
            raise TepalError(f"{self.title} is not connected to an input yet.")
        return self.calls[0]

    @property
    def weights(self) -> list[Variable]:
        return list(self._variables.values())

    @property
    def trainable_weights(self) -> list[Variable]:
        return list(self._learned) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        trainable = set(self.trainable_weights)
        return [weight for weight in self.weights if weight not in trainable]

    def count_params(self) -> int:
        return sum(weight.size for weight in self.weights)

    def get_weights(self) -> list[NDArray[np.float32]]:
        return [weight.numpy() for weight in self.weights]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        """All of them or, if any does not fit, none."""
        for variable, array in self.matched(self.weights, weights).items():
            variable.assign(array)

    def matched(
        self, own: list[Variable], values: Sequence[ArrayLike]
    ) -> dict[Variable, NDArray[np.float32]]:
        """Each of these weights with its new value, once all are known to fit."""
        if len(values) != len(own):
            raise self.misfit(f"{len(own)} weight arrays", len(values))
        arrays = [np.asarray(value, np.float32) for value in values]
        for index, (variable, array) in enumerate(zip(own, arrays, strict=True)):
            if array.shape != variable.shape:
                wanted = f"shape {variable.shape} for weight {index} ({variable.name})"
                raise self.misfit(wanted, array.shape)
        return dict(zip(own, arrays, strict=True))

    def get_config(self) -> Config:
        config = super().get_config()
        del config["input_shape"], config["input_dim"]
        return config

    @classmethod
    def from_config(cls, config: Config) -> Any:
        # Keras 3 spells the type as a policy object.
        policy = config.get("dtype")
        if isinstance(policy, dict) and isinstance(policy.get("config"), dict):
            config = config | {"dtype": policy["config"].get("name")}
        return super().from_config(config)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
