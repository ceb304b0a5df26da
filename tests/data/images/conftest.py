import gzip
import struct

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def write_images(tmp_path):
    """Write a plain image under each name, the nth of level n, and return their folder."""

    def write(*names, size=(12, 10)):
        root = tmp_path / "set"
        for level, name in enumerate(names):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", size, level).save(root / name)
        return root

    return write


@pytest.fixture
def write_idx():
    def write(path, array, code=0x08):
        content = struct.pack(f">xxBB{array.ndim}I", code, array.ndim, *array.shape)
        content += array.tobytes()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path

    return write


@pytest.fixture
def noise():
    return np.random.default_rng(0).integers(0, 256, (12, 10, 14), np.uint8)
