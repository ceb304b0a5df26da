"""Train, honestly score and deploy a neural classifier in seconds on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING

from tepal.errors import TepalError
from tepal.version import __version__ as __version__

if TYPE_CHECKING:
    from tepal import datasets, nn
    from tepal import server as server
    from tepal.estimator import Classifier
    from tepal.files import FilePath
    from tepal.model import Model, inspect, load, plot, recipe, train, tune

__all__ = [
    "Classifier",
    "Model",
    "TepalError",
    "datasets",
    "inspect",
    "load",
    "nn",
    "plot",
    "recipe",
    "serve",
    "train",
    "tune",
]


def serve(model: "Model | FilePath", host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer over HTTP, with a page to try the model, until interrupted."""
    import_module("tepal.server").serve(model, host, port)


def __getattr__(name: str) -> object:
    """Import each name on first use, so that nobody waits for a part that they do not need."""
    if name in ("datasets", "nn", "server"):
        return import_module(f"tepal.{name}")
    if name in __all__:
        home = "tepal.estimator" if name == "Classifier" else "tepal.model"
        return getattr(import_module(home), name)
    raise AttributeError(f"module 'tepal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
