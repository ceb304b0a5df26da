"""What a script is told when it asks for a part of Keras that Tepal lacks."""

import sys
from collections.abc import Callable
from typing import NoReturn

from tepal.errors import TepalError

REPLACEMENTS = {
    "datasets": "Use tepal.datasets.load('mnist').",
    "np_utils": "Use nn.utils.to_categorical.",
    "preprocessing": "For ImageDataGenerator, use layers such as RandomRotation.",
    "plot_model": "Use network.summary().",
    "image_dataset_from_directory": "tepal.train reads a folder of images.",
}


class Unsupported(TepalError, AttributeError):
    """An AttributeError too, so that `hasattr` answers no."""


def refuser(module: str, advice: str = "") -> Callable[[str], NoReturn]:
    """Makes the `__getattr__` of a module."""

    def refuse(name: str) -> NoReturn:
        offered = ", ".join(vars(sys.modules[module]).get("__all__", ()))
        hint = REPLACEMENTS.get(name) or advice or f"It has {offered}."
        raise Unsupported(f"{module} does not support {name}. {hint}")

    return refuse
