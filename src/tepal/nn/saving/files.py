"""Saving and loading a network, or only its weights."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tepal.errors import TepalError
from tepal.files import FilePath, replacing
from tepal.nn.arguments import checked, whole
from tepal.nn.models.config import deserialize, serialize
from tepal.nn.models.model import Model
from tepal.nn.models.sequential import Sequential
from tepal.nn.saving import compilation, containers, hdf5, moments
from tepal.nn.saving.containers import Contents
from tepal.nn.saving.dialects import Note, modern
from tepal.nn.saving.layouts import Named, Numbered, layout_of
from tepal.nn.suffixes import check_suffix

# What h5py, zipfile and json raise for bad bytes, and Python for a description of the wrong form.
DAMAGE = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(ArithmeticError, AttributeError, LookupError, TypeError),
)


def save_model(
    model: Model, filepath: FilePath, overwrite: bool = True, *, include_optimizer: bool = True
) -> None:
    """Write a `.keras` or `.h5` file. Keras takes the optimiser's state from the first alone."""
    _check_absent(filepath, overwrite)
    write_model(model, filepath, include_optimizer, warner(f"{filepath} is saved"))


def write_model(model: Model, path: FilePath, include_optimizer: bool, note: Note) -> None:
    zipped = check_suffix(path, weights_only=False) == ".keras"
    model.check_built()
    contents, state = Contents(network=serialize(model), own={"seed": model.seed}), []
    if model.compiled and include_optimizer:
        contents.compilation, contents.own["compile"] = compilation.describe(model, note)
        state = moments.flatten(model)
    layout = Numbered(contents.tree) if zipped else Named(contents.tree, "model_weights")
    layout.write(model, state)
    encode = containers.encode_zip if zipped else containers.encode_h5
    _write(path, encode(contents))


def save_weights(model: Model, filepath: FilePath, overwrite: bool = True) -> None:
    """A name that ends in `.weights.h5` gives Keras 3's layout, with the optimiser's state."""
    _check_absent(filepath, overwrite)
    model.check_built()
    tree = hdf5.Tree()
    if check_suffix(filepath, weights_only=True) == ".weights.h5":
        Numbered(tree).write(model, moments.flatten(model) if model.compiled else [])
    else:
        Named(tree, "").write(model, [])
    _write(filepath, hdf5.encode(tree))


def load_model(
    filepath: FilePath,
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> Model:
    """Open a file of Tepal or of Keras 2.0 or later. No `safe_mode` makes it run the file's code.

    `custom_objects` gives metric functions by name. A setting of training that Tepal lacks is left
    out with a warning.
    """
    with explaining(f"Cannot load {filepath}."):
        note = warner(f"{filepath} is loaded")
        return read_model(filepath, custom_objects or {}, compile, note)


def read_model(path: FilePath, functions: Mapping[str, Any], compile: bool, note: Note) -> Model:
    contents = _read(path)
    if contents.network is None:
        raise TepalError("It holds only weights. Build the network, then call load_weights.")
    lacking: list[str] = []
    network = deserialize(modern(contents.network, contents.release, lacking.append))
    network.check_built()
    layout = layout_of(contents.tree)
    # The order of parallel layers has varied between releases, so names are the surer guide.
    by_name = isinstance(layout, Named) and not isinstance(network, Sequential)
    weights = layout.weights(network, by_name)
    if missing := [layer for layer in network.layers if set(layer.weights) - weights.keys()]:
        raise TepalError(f"{missing[0].title} has no weights in it.")
    for weight, value in weights.items():
        weight.assign(value)
    network.seed = checked("The file", "seed", contents.own.get("seed", network.seed), whole(0))
    if compile and contents.compilation:
        settings = contents.compilation | contents.own.get("compile", {})
        compilation.restore(network, settings, functions, lacking.append)
        if network.compiled:
            described = compilation.described_optimizer(settings)
            paired = isinstance(layout, Numbered) or "use_ema" in described["config"]
            moments.restore(network, layout.optimizer(), paired, lacking.append)
    for setting in lacking:
        note(setting)
    return network


def model_from_json(json_string: str) -> Model:
    """The network that `to_json` described, here or in Keras, with fresh weights."""
    with explaining("Cannot read the JSON."):
        described = containers.parse(json_string)
        release = described.get("keras_version", "3.0.0")  # Keras 3 does not say
        return deserialize(modern(described, release, warner("The JSON is read")))


def load_weights(model: Model, filepath: FilePath, *, by_name: bool = False) -> None:
    """Take the weights of any Keras file: all of them or, if any does not fit, none."""
    model.check_built()
    with explaining(f"Cannot load weights from {filepath}."):
        layout = layout_of(_read(filepath).tree)
        weights = layout.weights(model, by_name)
        if by_name and not weights:
            raise TepalError(f"It has weights for none of the names in {model.name!r}.")
        if model.compiled and isinstance(layout, Numbered):  # as Keras does
            moments.restore(model, layout.optimizer(), True, warner(f"{filepath} is loaded"))
    for weight, value in weights.items():
        weight.assign(value)


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    try:
        yield
    except TepalError as error:
        raise TepalError(f"{failure} {error}") from None
    except DAMAGE as error:
        raise TepalError(f"{failure} It is damaged ({type(error).__name__}: {error}).") from error


def warner(event: str) -> Note:
    def warn(setting: str) -> None:
        message = f"{event} without {setting.rstrip('.')}."
        warnings.warn(message, stacklevel=4)

    return warn


def _read(path: FilePath) -> Contents:
    file = Path(path)
    if file.is_dir():
        raise TepalError("It is a folder. Tepal reads .keras and .h5 files, not SavedModel.")
    try:
        if (size := file.stat().st_size) > containers.MOST_BYTES:
            raise TepalError(f"It has {size:,} bytes; the limit is {containers.MOST_BYTES:,}.")
        with file.open("rb") as stream:
            content = stream.read(size)
    except OSError as error:
        raise TepalError(f"{error.strerror}.") from error
    return containers.decode(content)


def _check_absent(path: FilePath, overwrite: bool) -> None:
    if not overwrite and Path(path).exists():
        raise TepalError(f"{path} exists, and overwrite is False.")


def _write(path: FilePath, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
