"""Files that clients send. A file's name is only ever shown, never opened."""

import io
import tempfile
import zipfile
from collections.abc import Generator, Iterator, Sequence
from math import inf
from pathlib import Path
from typing import IO

from fastapi import Request
from PIL import Image

from tepal.data import Examples, ReadOptions, TableLayout, read_unlabelled
from tepal.data.images.decoding import DECODE_ERRORS, FORMATS
from tepal.data.images.read import Upload
from tepal.data.tables.formats.detection import COMPRESSED
from tepal.errors import TepalError
from tepal.files import READ_ERRORS
from tepal.server.limits import Limits, check, count_cells


async def from_form(request: Request, limits: Limits) -> list[Upload]:
    """Every file of a multipart form, in order, whatever its field is called."""
    uploads = []
    async with request.form(max_files=limits.files) as form:
        for field, part in form.multi_items():
            if isinstance(part, str):
                raise TepalError(f"{field}: expected an uploaded file, not text.")
            uploads.append(Upload(part.filename or field, await part.read()))
    if not uploads:
        raise TepalError("file: the form holds no file.")
    return uploads


def checked_pixels(uploads: Sequence[Upload], limits: Limits) -> float:
    """How many pixels the images declare, which must be within the limit."""
    pixels = 0.0
    for upload in uploads:
        pixels += _declared_pixels(upload.content)
        check(upload.name, pixels, limits.pixels, "pixels")
    return pixels


def tables(
    uploads: Sequence[Upload],
    layout: TableLayout,
    options: ReadOptions,
    limits: Limits,
    notes: list[str],
) -> Generator[Examples]:
    """The rows, in chunks. `notes` gains a sentence on any lines that are skipped."""
    unpacked = cells = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        for upload in uploads:
            path.write_bytes(upload.content)
            told: list[str] = []
            try:
                for size, values in _measured(upload.content):
                    unpacked, cells = unpacked + size, cells + values
                    check(upload.name, unpacked, limits.unpacked_bytes, "unpacked bytes")
                    check(upload.name, cells, limits.cells, "cells")
                yield from read_unlabelled(path, layout, options, tell=told.append)
                notes += (f"{upload.name}: {note}" for note in told)
            except TepalError as error:
                cause = str(error).removeprefix(f"Cannot read {path}").lstrip(".: ")
                raise TepalError(f"{upload.name}: {cause.replace(str(path), 'it')}") from error


def _declared_pixels(content: bytes) -> float:
    """By the header alone. What is no image at all is left for the reader to explain."""
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            return image.width * image.height
    except Image.DecompressionBombError:
        return inf
    except DECODE_ERRORS:
        return 0


def _measured(content: bytes) -> Iterator[tuple[int, int]]:
    """The unpacked bytes and the cells of each piece, by unpacking, since a header may lie."""
    try:
        is_parquet = content.startswith(b"PAR1")
        yield _measured_parquet(content) if is_parquet else (0, count_cells(content))
        for stream in _packed_streams(content):
            with stream:
                while piece := stream.read(2**20):
                    yield len(piece), count_cells(piece)
    except (*READ_ERRORS, ValueError) as error:
        raise TepalError(f"It cannot be unpacked: {error}.") from error


def _measured_parquet(content: bytes) -> tuple[int, int]:
    from pyarrow.parquet import read_metadata

    # By whole row groups: asked about a damaged column, Arrow ends the process.
    about = read_metadata(io.BytesIO(content))
    groups = [about.row_group(number) for number in range(about.num_row_groups)]
    cells = sum(abs(group.num_rows) for group in groups) * about.num_columns
    return max(sum(abs(group.total_byte_size) for group in groups), 8 * cells), cells


def _packed_streams(content: bytes) -> Iterator[IO[bytes]]:
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for entry in archive.infolist():
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError("only deflated zips can be unpacked a piece at a time")
                yield archive.open(entry)
    for start, opener in COMPRESSED.items():
        if content.startswith(start):
            yield opener(io.BytesIO(content))
