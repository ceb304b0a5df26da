"""A script that turns HDF5 on standard input into a line of JSON and then the arrays' bytes.

It stays inside the file, and within the file's size. It imports nothing of Tepal, to start quickly.
"""

import json
import sys
from io import BytesIO
from typing import Any

import h5py
import numpy as np


class Refusal(Exception): ...


def read(content: bytes) -> tuple[dict[str, Any], list[bytes]]:
    groups, shapes, blocks, room = {}, {}, [], len(content)
    with h5py.File(BytesIO(content), "r") as file:
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)
        for path, link in links.items():
            if not isinstance(link, h5py.HardLink):
                raise Refusal(f"{path!r} is a link, and links are never followed.")
        for path in ["", *links]:
            item = file[f"/{path}"]
            if isinstance(item, h5py.Group):
                groups[path] = {name: _plain(value) for name, value in item.attrs.items()}
            else:
                array = _array(item, path, room)
                shapes[path], room = (array.dtype.str, array.shape), room - array.nbytes
                blocks.append(array.tobytes())
    return {"groups": groups, "arrays": shapes}, blocks


def _array(dataset: Any, path: str, room: int) -> Any:
    if dataset.is_virtual or dataset.external:
        raise Refusal(f"{path!r} is stored in another file, and those are never read.")
    # Keras writes neither chunks nor text. Unpacking chunks takes unbounded memory, or a plug-in.
    if dataset.chunks or dataset.dtype.kind not in "fiu":
        raise Refusal(f"{path!r} is not a plain, uncompressed array of numbers.")
    if dataset.nbytes > min(room, dataset.id.get_storage_size()):
        raise Refusal(f"{path!r} claims the shape {dataset.shape}, which the file cannot fill.")
    return np.asarray(dataset[()])


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [_plain(item) for item in value.flat]
    return value.decode() if isinstance(value, bytes) else str(value)


if __name__ == "__main__":
    try:
        outline, blocks = read(sys.stdin.buffer.read())
    except Refusal as refusal:
        outline, blocks = {"refusal": str(refusal)}, []
    sys.stdout.buffer.writelines([json.dumps(outline).encode(), b"\n", *blocks])
