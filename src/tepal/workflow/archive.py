"""The container of a .tepal file: a zip of JSON and arrays, sealed with checksums."""

import hashlib
import io
import zipfile
from tokenize import TokenError
from typing import Any

import msgspec
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tepal.errors import TepalError
from tepal.files import READ_ERRORS, FilePath, replacing, unzip_entry

FORMAT_VERSION = 1
MANIFEST, MODEL = "manifest.json", "model.json"
MOST_BYTES = 2**31
MOST_JSON_BYTES = 2**27
# Tepal stores its entries as they are, but a file that someone has zipped again is still whole.
MOST_EXPANSION = 100
DAMAGE = (
    *(KeyError, ValueError, TypeError, OverflowError),
    *(RuntimeError, SyntaxError, TokenError, msgspec.MsgspecError),
)


class _Version(msgspec.Struct):
    format_version: int


class _Manifest(_Version):
    sha256: dict[str, str]


def write_archive(path: FilePath, contents: object) -> None:
    """Write `contents` as JSON, in which each array is the name of its own entry."""
    entries: dict[str, bytes] = {}

    def set_aside(array: NDArray[Any]) -> str:
        name, content = f"arrays/{len(entries)}.npy", io.BytesIO()
        npy.write_array(content, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        entries[name] = content.getvalue()
        return name

    model = msgspec.json.encode(contents, enc_hook=set_aside)
    entries = {MODEL: model, **entries}
    if len(model) > MOST_JSON_BYTES or sum(map(len, entries.values())) > MOST_BYTES:
        raise TepalError(f"Cannot write {path}: the model is larger than a model file may be.")
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in entries.items()}
    manifest = msgspec.json.encode(_Manifest(FORMAT_VERSION, digests))
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in {MANIFEST: manifest, **entries}.items():
            # A bare ZipInfo holds no time, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content)


def read_archive[Contents](path: FilePath, kind: type[Contents]) -> Contents:
    try:
        file = open(path, "rb")  # noqa: PTH123, SIM115
    except OSError as error:
        raise TepalError(f"Cannot read the model {path}: {error.strerror}.") from error
    with file:
        try:
            if file.read(2) != b"PK":
                raise TepalError(f"{path} is not a Tepal model.")
            with zipfile.ZipFile(file) as archive:
                entries = _verified_entries(archive, path, size=file.seek(0, io.SEEK_END))
            model = entries.pop(MODEL)
            # Taking each entry only once bounds what a file can make Tepal allocate.
            return msgspec.json.decode(
                model, type=kind, dec_hook=lambda _, name: _array(entries.pop(name))
            )
        except TepalError:
            raise
        except (*READ_ERRORS, *DAMAGE) as error:
            raise damaged(path, error) from error


def is_archive(path: FilePath) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {MANIFEST, MODEL} <= set(archive.namelist())
    except (*READ_ERRORS, *DAMAGE):
        return False


def damaged(path: FilePath, cause: object) -> TepalError:
    reason = str(cause).rstrip(".")
    return TepalError(f"The model {path} is damaged: it was cut short or altered ({reason}).")


def _verified_entries(archive: zipfile.ZipFile, path: FilePath, size: int) -> dict[str, bytes]:
    listed = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
    if MANIFEST not in listed:
        raise TepalError(f"{path} is not a Tepal model: it holds no {MANIFEST}.")
    total = sum(entry.file_size for entry in listed.values())
    text = sum(listed[name].file_size for name in (MANIFEST, MODEL) if name in listed)
    if total > min(MOST_BYTES, MOST_EXPANSION * size) or text > MOST_JSON_BYTES:
        raise TepalError(f"The model {path} is too large: it would unpack to {total:,} bytes.")

    manifest = unzip_entry(archive, listed[MANIFEST])
    found = msgspec.json.decode(manifest, type=_Version).format_version
    if found > FORMAT_VERSION:
        raise TepalError(
            f"The model {path} is in a newer format ({found}) than this Tepal reads "
            f"({FORMAT_VERSION}). Upgrade Tepal to open it."
        )
    digests = msgspec.json.decode(manifest, type=_Manifest).sha256
    if found < 1 or digests.keys() != listed.keys() - {MANIFEST}:
        raise ValueError("its manifest does not describe it")
    entries = {name: unzip_entry(archive, listed[name]) for name in digests}
    for name, content in entries.items():
        if hashlib.sha256(content).hexdigest() != digests[name]:
            raise ValueError(f"{name} does not match its checksum")
    return entries


def _array(content: bytes) -> NDArray[Any]:
    """A view of the bytes, so that a header cannot claim memory that the file does not fill."""
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if fortran_order or dtype.kind not in "iuf":
        raise ValueError("an array is not of plain numbers")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)
