"""Each way that a zip may be compressed, whole and damaged."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from tepal import TepalError
from tepal.data import load

PIXELS = np.random.default_rng(0).integers(9, 30, (12, 16, 16), np.uint8)
LABELS = np.arange(len(PIXELS)) % 2


def content(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def bitmap(pixels):
    return content(lambda stream: Image.fromarray(pixels).save(stream, "BMP"))


ENTRIES = {
    "table.zip": {"rows.csv": "x,label\n" + "".join(f"{n * n / 7},{n % 2}\n" for n in range(12))},
    "images.zip": {f"{n % 2}/{n}.bmp": bitmap(pixels) for n, pixels in enumerate(PIXELS)},
    "images.npz": {
        "x.npy": content(lambda stream: np.save(stream, PIXELS)),
        "y.npy": content(lambda stream: np.save(stream, LABELS)),
    },
}


@pytest.mark.parametrize("method", ["DEFLATED", "BZIP2", "LZMA", "ZSTANDARD"])
@pytest.mark.parametrize("name", ENTRIES)
def test_it_is_read_whole_and_refused_damaged(tmp_path, name, method):
    path = tmp_path / name
    with zipfile.ZipFile(path, "w", getattr(zipfile, f"ZIP_{method}")) as archive:
        for entry, data in ENTRIES[name].items():
            archive.writestr(entry, data)
    assert len(load(path).labels) == len(LABELS)

    damaged = bytearray(path.read_bytes())
    for entry in archive.infolist():
        start = entry.header_offset + len(entry.FileHeader())
        damaged[start + 4 : start + 20] = b"\xff" * 16
    path.write_bytes(damaged)
    with pytest.raises(TepalError, match=r"(?i)cannot read|be read"):
        load(path)
