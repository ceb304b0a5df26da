"""How a kernel's parameters map to the 64-bit words that it is called with."""

from collections.abc import Iterable
from typing import Any


def is_group(annotation: Any) -> bool:
    """A NamedTuple parameter is passed as any tuple, and takes a word for each field."""
    return isinstance(annotation, type) and issubclass(annotation, tuple)


def flatten(annotations: Iterable[Any]) -> list[Any]:
    """The type of each word."""
    return [
        kind
        for annotation in annotations
        for kind in (annotation.__annotations__.values() if is_group(annotation) else [annotation])
    ]
