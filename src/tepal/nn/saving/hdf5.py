"""An HDF5 file as plain data."""

import json
from dataclasses import dataclass, field
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from tepal.errors import TepalError, needing_extra
from tepal.nn.arrays import Array

SIGNATURE = b"\x89HDF"
MOST_SECONDS = 30


@dataclass
class Tree:
    """Both are keyed by path, as in `model_weights/dense`. The root's path is empty."""

    arrays: dict[str, Array] = field(default_factory=dict)
    groups: dict[str, dict[str, Any]] = field(default_factory=dict)  # attributes: text, or lists


def _h5py() -> Any:
    with needing_extra("h5", "Reading or writing Keras files"):
        import h5py
    return h5py


def encode(tree: Tree) -> bytes:
    content = BytesIO()
    with _h5py().File(content, "w") as file:
        for path, attributes in tree.groups.items():
            file.require_group(f"/{path}").attrs.update(attributes)
        for path, array in tree.arrays.items():
            file[path] = array
    return content.getvalue()


def decode(content: bytes) -> Tree:
    stream = BytesIO(_run_reader(content))
    outline = json.loads(stream.readline())
    if "refusal" in outline:
        raise TepalError(outline["refusal"])
    tree = Tree(groups=outline["groups"])
    for path, (dtype, shape) in outline["arrays"].items():
        block = stream.read(prod(shape) * np.dtype(dtype).itemsize)
        # Some releases of Keras on Windows joined names with backslashes.
        tree.arrays[path.replace("\\", "/")] = np.frombuffer(block, dtype).reshape(shape)
    return tree


def _run_reader(content: bytes) -> bytes:
    """In another process, because one wrong byte can crash the HDF5 library or make it loop."""
    from subprocess import CalledProcessError, TimeoutExpired

    from tepal.scripts import run_script

    _h5py()  # its absence is not the file's fault
    try:
        return run_script(Path(__file__).with_name("hdf5_reader.py"), content, MOST_SECONDS)
    except TimeoutExpired:
        raise TepalError(f"It is damaged: reading it went on for {MOST_SECONDS} s.") from None
    except CalledProcessError as error:
        complaints = error.stderr.decode(errors="replace").splitlines() or ["HDF5 crashed on it"]
        raise TepalError(f"It is damaged ({complaints[-1]}).") from None
