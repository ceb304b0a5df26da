"""Between Tepal's networks and live Keras models, by way of the file that both understand."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tepal.errors import TepalError
from tepal.nn.models.model import Model
from tepal.nn.saving.files import explaining, read_model, warner, write_model


def from_keras(model: Any, custom_objects: Mapping[str, Any] | None = None) -> Model:
    """A copy of a Keras model, with its weights, compile settings and optimiser's state."""
    if not any("keras" in cls.__module__ for cls in type(model).__mro__ if hasattr(cls, "save")):
        raise TepalError(
            f"from_keras expects a Keras model, but received a {type(model).__name__}. "
            "For a file, use nn.saving.load_model."
        )
    with TemporaryDirectory() as folder, explaining(f"Cannot convert {model.name!r}."):
        model.save(path := str(Path(folder, "network.keras")))
        return read_model(path, custom_objects or {}, True, warner(f"{model.name!r} is converted"))


def to_keras(network: Model) -> Any:
    """A copy in Keras 3, with the weights, compile settings and optimiser's state."""
    try:
        import keras
    except ImportError as error:
        raise TepalError(
            f"to_keras needs Keras 3 and a back end ({error}). Install them with: "
            "pip install keras tensorflow"
        ) from error
    with TemporaryDirectory() as folder:
        path = Path(folder, "network.keras")
        write_model(network, path, True, warner(f"{network.name!r} is converted"))
        return keras.saving.load_model(path)
