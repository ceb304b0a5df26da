"""Past a limit comes a refusal, within a small share of the memory and time that was asked for."""

import gzip
import io
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow
import pytest
import xlsxwriter
from PIL import Image
from pyarrow import parquet
from workflow.samples import SINGLE, bars, blobs, changed

from tepal.data.images import limits as images
from tepal.data.images.decoding import MAX_IMAGE_PIXELS
from tepal.data.tables import limits as tables
from tepal.engine import program
from tepal.nn.layers import base as layers
from tepal.nn.saving import containers
from tepal.workflow import archive
from tepal.workflow.recipes import recipe

CAPPED = """
import os, resource, runpy
os.environ.update(OPENBLAS_NUM_THREADS="1", TEPAL_THREADS="1")
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
runpy.run_module("tepal", run_name="__main__")
"""


def columns():
    Path("data.csv").write_text(("1," * 60_000 + "1\n") * 3)
    return "data.csv"


def cells():
    blank = pyarrow.nulls(10**7, pyarrow.int8())
    parquet.write_table(pyarrow.table({f"c{n}": blank for n in range(60)}), "data.parquet")
    return "data.parquet"


def stray_cell():
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["width", "label"])
        sheet.write(1_048_575, 90, "x")
    return "data.xlsx"


def classes():
    blobs(4004).assign(label=[f"c{row % 1001}" for row in range(4004)]).to_csv("data.csv")
    return "data.csv --target label"


def picture():
    content = io.BytesIO()
    Image.new("L", (1, 1)).save(content, "png")
    png = bytearray(content.getvalue())
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    for label in "ab":
        Path("set", label).mkdir(parents=True)
        Path("set", label, "1.png").write_bytes(png)
    return "set"


def unpacked_zip():
    with zipfile.ZipFile("set.zip", "w") as packed:
        for name in "a/1.png", "b/1.png":
            packed.writestr(name, b"")
            packed.getinfo(name).file_size = 2**40
    return "set.zip"


def idx():
    header = struct.pack(">4I", 0x803, 10**8, 28, 28)
    Path("train-images-idx3-ubyte.gz").write_bytes(gzip.compress(header))
    Path("train-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 2) + b"\0\1")
    return "."


def working_size():
    pixels, labels = bars(40)
    np.savez("set.npz", x=pixels, y=labels)
    return "set.npz --image-size 20000"


def network(*stack, batch_size=16):
    blobs(batch_size * 2).to_csv("data.csv", index=False)
    parts = [{"class_name": name, "config": config} for name, config in stack]
    recipe = changed(SINGLE, layers=[*parts, SINGLE.layers[-1]], batch_size=batch_size)
    Path("big.toml").write_text(recipe.to_toml())
    return "data.csv --recipe big.toml"


def one_layer():
    return network(*[("Dense", {"units": 100_000})] * 2)


def many_layers():
    return network(*[("Dense", {"units": 7000})] * 40)


def working_memory():
    return network(("Dense", {"units": 1_000_000}), batch_size=8192)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (columns, "columns; the limit is 50,000"),
        (cells, "the limit is"),
        (stray_cell, "a stray value far from the table"),
        (classes, "classes; the limit is 1,000"),
        (picture, "pixels"),
        (unpacked_zip, "the limit is 16 GiB"),
        (idx, "the limit is 8 GiB"),
        (working_size, "to 512 pixels"),
        (one_layer, "parameters; the limit is"),
        (many_layers, "parameters; the limit is"),
        (working_memory, "working memory"),
    ],
)
def test_too_much_is_refused_within_a_gibibyte(make, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = [sys.executable, "-c", CAPPED, "train", *make().split()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 2, done.stderr
    assert re.match(f"Error: .*{message}", done.stderr.splitlines()[-1])


def test_the_page_gives_the_limits_in_force():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    counts = [tables.MAX_COLUMNS, tables.MAX_CELLS, tables.MAX_ENCODED_VALUES, tables.MAX_CLASSES]
    counts += [tables.MAX_CATEGORIES, MAX_IMAGE_PIXELS, images.MAX_SIDE]
    counts += [layers.MOST_PARAMETERS, layers.MOST_LAYERS, layers.MOST_VALUES_PER_SAMPLE]
    sizes = [images.MAX_FILE_BYTES, images.MAX_ARCHIVE_BYTES, images.MAX_SET_BYTES]
    sizes += [program.MOST_BYTES, archive.MOST_BYTES, archive.MOST_JSON_BYTES, recipe.MOST_BYTES]
    sizes += [containers.MOST_BYTES, containers.MOST_JSON_BYTES]
    spelled = [f"{size >> 30} GiB" if size >> 30 else f"{size >> 20} MiB" for size in sizes]
    assert {*spelled, *map("{:,}".format, counts)} <= set(re.findall(r"\| ([^|]+?)(?= \|)", page))
