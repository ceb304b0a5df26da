"""The two kinds of Keras file: HDF5 with descriptions as attributes, or a zip that holds both."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from tepal.errors import TepalError
from tepal.files import unzip_entry
from tepal.nn.configurable import KERAS_VERSION, Config
from tepal.nn.saving import hdf5
from tepal.nn.saving.dialects import unwrap
from tepal.nn.saving.hdf5 import Tree

MOST_BYTES = 2**30  # the largest network, with two moments and an average of each weight
MOST_JSON_BYTES = 2**24
METADATA, CONFIG, WEIGHTS = "metadata.json", "config.json", "model.weights.h5"


@dataclass
class Contents:
    tree: Tree = field(default_factory=Tree)
    network: Config | None = None
    compilation: Config | None = None
    own: Config = field(default_factory=dict)  # for Tepal alone; Keras passes over it
    release: str = KERAS_VERSION


def encode_h5(contents: Contents) -> bytes:
    described = {"model_config": _bare(contents.network or {}), "tepal": contents.own}
    if contents.compilation:
        settings = dict(contents.compilation)
        settings["optimizer_config"] = settings.pop("optimizer")
        described["training_config"] = settings
    root = {key: json.dumps(value) for key, value in described.items()}
    groups = contents.tree.groups | {"": root | {"keras_version": KERAS_VERSION}}
    return hdf5.encode(Tree(contents.tree.arrays, groups))


def _bare(layer: Config) -> Config:
    """Keras builds the layers of an .h5 file only if they name no module."""
    bare = {key: value for key, value in layer.items() if key not in ("module", "registered_name")}
    if inner := layer["config"].get("layers"):
        bare["config"] = layer["config"] | {"layers": list(map(_bare, inner))}
    return bare


def encode_zip(contents: Contents) -> bytes:
    compiled = {"compile_config": contents.compilation} if contents.compilation else {}
    entries: dict[str, str | bytes] = {
        METADATA: json.dumps({"keras_version": KERAS_VERSION, "tepal": contents.own}),
        CONFIG: json.dumps((contents.network or {}) | compiled),
        WEIGHTS: hdf5.encode(contents.tree),
    }
    content = BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, entry in entries.items():
            archive.writestr(zipfile.ZipInfo(name), entry)
    return content.getvalue()


def decode(content: bytes) -> Contents:
    """By content, not by name: until 2.12, Keras wrote HDF5 into files named `.keras`."""
    if content.startswith(hdf5.SIGNATURE):
        return _decode_h5(content)
    if content.startswith(b"PK"):
        return _decode_zip(content)
    raise TepalError("It is not a Keras file: neither HDF5 nor a zip.")


def _decode_h5(content: bytes) -> Contents:
    tree = hdf5.decode(content)
    root = tree.groups[""]
    if (release := str(root.get("keras_version"))).startswith(("0.", "1.")):
        raise TepalError(f"It is from Keras {release}, and Tepal reads files from 2.0 on.")
    network, compilation, own = (
        parse(root.get(key, "null")) for key in ("model_config", "training_config", "tepal")
    )
    return Contents(tree, network, compilation, own or {}, release)


def _decode_zip(content: bytes) -> Contents:
    def read(name: str, limit: int) -> bytes:
        if name not in archive.namelist():
            raise TepalError(f"It is not a Keras file: it holds no {name}.")
        entry = archive.getinfo(name)
        if entry.file_size > limit:
            raise TepalError(f"Its {name} has {entry.file_size:,} bytes; the limit is {limit:,}.")
        return unzip_entry(archive, entry)

    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            network, metadata = (parse(read(name, MOST_JSON_BYTES)) for name in (CONFIG, METADATA))
            weights = read(WEIGHTS, MOST_BYTES)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(error) from error
    own, release = metadata.get("tepal", {}), str(metadata.get("keras_version"))
    return Contents(hdf5.decode(weights), network, network.get("compile_config"), own, release)


def parse(text: str | bytes) -> Any:
    if len(text) > MOST_JSON_BYTES:
        raise TepalError(f"Its description is longer than the limit of {MOST_JSON_BYTES:,} bytes.")
    return json.loads(text, object_hook=unwrap)
