"""Objects that Keras describes as a class name and a dictionary of arguments."""

import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, ClassVar, Self

from tepal.errors import TepalError, unknown
from tepal.nn.arguments import checked

type Config = dict[str, Any]
type Neutral = dict[str, tuple[Any, ...]]

KERAS_VERSION = "3.16.0"  # whose descriptions these are
# Where a subclass gives Keras code to run on tensors.
TENSOR_HOOKS = ("call", "train_step", "test_step", "predict_step", "compute_loss", "update_step")


class _Strict(type):
    def __call__(cls: Any, *args: Any, **kwargs: Any) -> Any:
        checks = _checks(cls)
        for name in [name for name in kwargs if name not in checks and _has_fields(cls)]:
            value = kwargs.pop(name)
            neutral = cls.unsupported.get(name, ())
            if (tuple(value) if isinstance(value, list) else value) not in neutral:
                hint = "" if neutral else f" {unknown('argument', name, checks)}"
                raise TepalError(f"{cls.__name__} does not support {name}={value!r}.{hint}")
        return super().__call__(*args, **kwargs)


class Configurable(metaclass=_Strict):
    """Base of dataclasses whose fields are Keras's arguments, checked by their annotations."""

    keras_module: ClassVar[str]
    # Arguments that Keras has and Tepal lacks, each with the values at which it does nothing.
    unsupported: ClassVar[Neutral] = {}

    def __init_subclass__(cls) -> None:
        for hook in TENSOR_HOOKS:
            if hasattr(cls, hook):
                raise TepalError(
                    f"{cls.__name__}.{hook} is not supported: networks run in compiled code. Join "
                    "the built-in layers with Sequential or Model(inputs, outputs)."
                )

    def __post_init__(self) -> None:
        for name, check in _checks(type(self)).items():
            setattr(self, name, checked(type(self).__name__, name, getattr(self, name), check))

    def get_config(self) -> Config:
        return {name: serialize(getattr(self, name)) for name in _checks(type(self))}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        for field in fields(cls):  # type: ignore[arg-type]
            if field.default is MISSING and field.name not in config:
                raise TepalError(f"{cls.__name__} needs the argument {field.name!r}.")
        return cls(**config)


@cache
def _checks(cls: Any) -> dict[str, Callable[[Any], Any]]:
    annotated = fields(cls) if _has_fields(cls) else ()
    return {f.name: getattr(f.type, "__metadata__", [lambda value: value])[-1] for f in annotated}


def _has_fields(cls: Any) -> bool:
    """Whether its arguments are its fields, not those of an `__init__` of its own."""
    maker = next(base for base in cls.__mro__ if "__init__" in vars(base))
    return "__dataclass_fields__" in vars(maker)


def serialize(value: Any) -> Any:
    """Keras's description of an object. Plain values pass through."""
    if not isinstance(value, Configurable):
        return value
    return {
        "module": value.keras_module,
        "class_name": type(value).__name__,
        "config": value.get_config(),
        "registered_name": None,
    }


def snake_case(name: str) -> str:
    """As Keras spells it: `MaxPooling2D` is `max_pooling2d`, and `ReLU` is `re_lu`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


def foreign(kind: str, value: Any) -> TepalError:
    """The error for a user's own function or class, or for an object of real Keras."""
    named = value if hasattr(value, "__name__") else type(value)
    return TepalError(
        f"The {kind} must be a name or come from tepal.nn, but it is "
        f"{getattr(named, '__module__', None)}.{named.__name__}, which is not supported."
    )


def finder[C: Configurable](kind: str, *classes: type[C], **aliases: type[C]) -> Callable[[Any], C]:
    """Makes the `get` of a module: an object from itself, its name or its description."""
    named = {cls.__name__: cls for cls in classes} | aliases
    lenient = {name.lower().replace("_", ""): cls for name, cls in named.items()}

    def get(identifier: Any) -> C:
        if isinstance(identifier, classes):
            return identifier
        if isinstance(identifier, type) and identifier in classes:
            return identifier.from_config({})
        name, config = identifier, {}
        if isinstance(identifier, Mapping):
            name, config = identifier.get("class_name"), identifier.get("config", {})
        if not isinstance(name, str):
            raise foreign(kind, name)
        if (cls := lenient.get(name.lower().replace("_", ""))) is None:
            raise unknown(kind, name, named)
        if not isinstance(config, Mapping):
            raise TepalError(f"The config of {name} must be a dictionary, not {config!r}.")
        return cls.from_config(dict(config))

    return get
