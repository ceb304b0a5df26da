"""Reading a table file of any format, which is told by its content rather than by its name."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Grid
from tepal.data.tables.formats.delimited import read_delimited, read_lines
from tepal.data.tables.formats.frames import grid_of
from tepal.data.tables.formats.json_lines import is_json, read_json
from tepal.data.tables.formats.numpy_files import read_numpy
from tepal.data.tables.formats.parquet import read_parquet
from tepal.data.tables.formats.workbook import read_workbook
from tepal.errors import TepalError
from tepal.files import READ_ERRORS

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".jsonl")
_DAMAGE = (*READ_ERRORS, ValueError, MemoryError, OverflowError)
COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


def read_grids(source: Any, options: ReadOptions, known: Collection[str] = ()) -> Iterator[Grid]:
    """Any table, in one or more chunks. `known` holds a trained model's column names."""
    if not isinstance(source, str | os.PathLike):
        yield grid_of(source)
    elif source == "-" or Path(source).is_fifo():  # These cannot be read twice.
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "input")
            with (
                nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb") as data,
                copy.open("wb") as file,
            ):
                shutil.copyfileobj(data, file)
            shown = "standard input" if source == "-" else str(source)
            yield from _read_file(copy, shown, options, known)
    elif re.match(r"https?://", str(source)):
        raise TepalError(f"Tepal reads files, not addresses: download {source} first.")
    else:
        path = Path(source).expanduser()
        for grid in _read_file(path, str(source), options, known):
            yield replace(grid, path=path)


def zipped_table(path: Path) -> str | None:
    """The name of a zip's only file, if that is a table, as on Kaggle."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    except _DAMAGE:
        return None
    return names[0] if len(names) == 1 and names[0].lower().endswith(_TEXT_SUFFIXES) else None


def _read_file(
    path: Path, shown: str, options: ReadOptions, known: Collection[str]
) -> Iterator[Grid]:
    try:
        with path.open("rb") as file:
            magic = file.read(64)
        if magic.startswith(b"PAR1"):
            yield from read_parquet(path)
        elif magic.startswith(b"\x93NUMPY") or (magic.startswith(b"PK") and b".npy" in magic):
            yield read_numpy(path)
        elif magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) and not zipped_table(path):
            yield read_workbook(path, options, known)
        else:
            with _decompressed(path, magic) as data:
                yield from _read_text(data, options, known)
    except TepalError as error:
        raise TepalError(f"Cannot read {shown}. {error}") from error
    except FileNotFoundError as error:
        raise TepalError(f"Cannot read {shown}: there is no such file.") from error
    except (UnicodeError, LookupError) as error:
        raise TepalError(f"Cannot read {shown}: {error}. Give its --encoding.") from error
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise TepalError(f"Cannot read {shown}: {str(cause).rstrip('.')}.") from error


@contextmanager
def _decompressed(path: Path, magic: bytes) -> Iterator[IO[bytes]]:
    if magic.startswith(b"PK") and (member := zipped_table(path)):
        with zipfile.ZipFile(path) as archive, archive.open(member) as data:
            yield data
    else:
        opener = next((how for start, how in COMPRESSED.items() if magic.startswith(start)), open)
        with opener(path, "rb") as data:
            yield data


def _read_text(data: IO[bytes], options: ReadOptions, known: Collection[str]) -> Iterator[Grid]:
    with io.TextIOWrapper(data, options.encoding or _detect_encoding(data)) as stream:
        head = read_lines(stream).removeprefix("\ufeff")
        if is_json(head):
            grids = read_json(head, stream)
        elif re.match(r"\s*<(!doctype|html|\?xml|table)", head, re.IGNORECASE):
            raise TepalError("It is a web page or XML, not a table. Download or export it as CSV.")
        else:
            grids = read_delimited(head, stream, options, known)
        if not options.encoding and not stream.encoding.lower().startswith(("utf", "ascii")):
            first = next(grids)
            note = f"The text is read as {stream.encoding}; if letters look wrong, give --encoding."
            yield replace(first, notes=(note, *first.notes))
        yield from grids


def _detect_encoding(data: IO[bytes]) -> str:
    blocks = iter(lambda: data.read(2**16) + data.readline(2**16), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    data.seek(0)
    if not sample:
        return "utf-8"
    from chardet import EncodingEra, detect

    # Lines of ASCII, figures and repeats only dilute the evidence. Zero bytes hide the lines.
    if b"\0" not in sample:
        lines = b"\n".join(line for line in sample.splitlines() if not line.isascii())
        cells = dict.fromkeys(filter(None, re.split(rb"[,;\t\n]", lines)))
        sample = b"".join(c + b" " for c in cells if not (c.isascii() and re.search(rb"\d", c)))
    encoding = detect(sample, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True)["encoding"]
    if encoding is None:
        raise TepalError("It is not text, Excel, Parquet or NumPy data.")
    return encoding
