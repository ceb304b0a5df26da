"""An HDF5 file as plain data. Reading stays inside the file, and within its size."""

from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import numpy as np

from tepal.errors import TepalError
from tepal.nn.arrays import Array

SIGNATURE = b"\x89HDF"


@dataclass
class Tree:
    """Both are keyed by path, as in `model_weights/dense`. The root's path is empty."""

    arrays: dict[str, Array] = field(default_factory=dict)
    groups: dict[str, dict[str, Any]] = field(default_factory=dict)  # attributes: text, or lists


def encode(tree: Tree) -> bytes:
    import h5py

    content = BytesIO()
    with h5py.File(content, "w") as file:
        for path, attributes in tree.groups.items():
            file.require_group(f"/{path}").attrs.update(attributes)
        for path, array in tree.arrays.items():
            file[path] = array
    return content.getvalue()


def decode(content: bytes) -> Tree:
    import h5py

    tree, room = Tree(), len(content)
    with h5py.File(BytesIO(content), "r") as file:
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)
        for path, link in links.items():
            if not isinstance(link, h5py.HardLink):
                raise TepalError(f"{path!r} is a link, and links are never followed.")
        tree.groups[""] = _attributes(file)
        for stored_path in links:
            # Some releases of Keras on Windows joined names with backslashes.
            item, path = file[stored_path], stored_path.replace("\\", "/")
            if isinstance(item, h5py.Group):
                tree.groups[path] = _attributes(item)
            else:
                tree.arrays[path] = _array(item, path, room)
                room -= item.nbytes
    return tree


def _array(dataset: Any, path: str, room: int) -> Array:
    if dataset.is_virtual or dataset.external:
        raise TepalError(f"{path!r} is stored in another file, and those are never read.")
    # Keras writes neither chunks nor text. Unpacking chunks takes unbounded memory, or a plug-in.
    if dataset.chunks or dataset.dtype.kind not in "fiu":
        raise TepalError(f"{path!r} is not a plain, uncompressed array of numbers.")
    if dataset.nbytes > min(room, dataset.id.get_storage_size()):
        raise TepalError(f"{path!r} claims the shape {dataset.shape}, which the file cannot fill.")
    return np.asarray(dataset[()])


def _attributes(group: Any) -> dict[str, Any]:
    return {name: _text(value) for name, value in group.attrs.items()}


def _text(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [_text(item) for item in value.flat]
    return value.decode() if isinstance(value, bytes) else value
