"""The files in a folder or a zip, behind one face."""

import io
import os
import re
import unicodedata
import zipfile
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import msgspec

from tepal.data.images.limits import MAX_ARCHIVE_BYTES, check_bytes
from tepal.errors import TepalError
from tepal.files import READ_ERRORS, FilePath

# The last two cannot be read, but are named as unreadable rather than passed over as strays.
_IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".heic", ".heif"),
)
_SYSTEM_NAMES = {"__MACOSX", "__pycache__", "@eaDir", "Thumbs.db", "desktop.ini"}
_DIGITS = re.compile(r"([0-9]{1,18})")
_UTF8_NAME = 0x800  # A zip entry's flag.
_ZIP_ENCODINGS = (  # That of macOS, and the code pages that Windows zips with.
    *("utf-8", "cp437", "cp737", "cp775", "cp850", "cp852", "cp857", "cp862", "cp866"),
    *("cp720", "cp874", "cp932", "cp949", "cp1258", "gb18030", "big5hkscs"),
)


class Archive:
    """A zip that stays open, since opening reads its whole index."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path,)


class File(msgspec.Struct, frozen=True):
    """A file on disk, in a zip or in memory, with the name that the user knows it by."""

    name: str
    content: FilePath | bytes | tuple[Archive, zipfile.ZipInfo]

    def __post_init__(self) -> None:
        # A name becomes a class and is written out as UTF-8, but Linux allows any bytes in one,
        # and macOS stores "é" as two characters.
        if not self.name.isascii():
            name = self.name.encode(errors="surrogateescape").decode(errors="backslashreplace")
            msgspec.structs.force_setattr(self, "name", unicodedata.normalize("NFC", name))

    def open(self) -> IO[bytes]:
        if isinstance(self.content, tuple):
            return self.content[0].zip.open(self.content[1])
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        return io.FileIO(self.content)

    def size(self) -> int:
        if isinstance(self.content, tuple):
            return self.content[1].file_size
        if isinstance(self.content, bytes):
            return len(self.content)
        return os.stat(self.content).st_size  # noqa: PTH116  (A Path costs more than the call.)


def list_files(path: Path) -> list[File]:
    """The visible files under a folder or in a zip, named relative to it, in natural order."""
    try:
        files = _in_folder(path) if path.is_dir() else _in_zip(path)
    except (*READ_ERRORS, UnicodeDecodeError) as error:
        raise unreadable(path, error) from error
    return sorted(files, key=lambda file: natural_order(file.name))


def unreadable(name: object, cause: Exception | str) -> TepalError:
    reason = str(getattr(cause, "strerror", None) or cause).rstrip(".")
    return TepalError(f"Cannot read {name}: {reason}.")


def is_image_name(name: str) -> bool:
    return name.lower().endswith(_IMAGE_SUFFIXES)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2` before `10`."""
    pieces: list[Any] = _DIGITS.split(name)
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


def _in_folder(root: Path) -> list[File]:
    def fail(error: OSError) -> None:
        raise error

    files = []
    for folder, children, names in os.walk(root, onerror=fail, followlinks=True):
        here = Path(folder)
        # A link to a folder above would lead round for ever.
        above = {parent.resolve() for parent in (here, *here.parents)}
        children[:] = [c for c in children if _visible(c) and (here / c).resolve() not in above]
        prefix = "".join(f"{part}/" for part in here.relative_to(root).parts)
        files += [File(prefix + name, folder + os.sep + name) for name in names if _visible(name)]
    return files


def _in_zip(path: Path) -> list[File]:
    archive = Archive(path.resolve())
    members = archive.zip.infolist()
    check_bytes(f"Unpacked, {path}", sum(m.file_size for m in members), MAX_ARCHIVE_BYTES)
    return [
        File(name, (archive, member))
        for name, member in zip(_member_names(members), members, strict=True)
        if not name.endswith("/") and all(map(_visible, name.split("/")))
    ]


def _member_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """Windows and macOS write names in their own encoding, and do not say which."""
    names = [member.filename for member in members]
    unflagged = {
        member.filename: member.filename.encode("cp437")
        for member in members
        if not member.flag_bits & _UTF8_NAME and not member.filename.isascii()
    }
    if unflagged:
        import chardet

        # Repeated names, and plain ones, would drown the evidence.
        parts = {part for name in unflagged.values() for part in name.split(b"/")}
        sample = b" ".join(sorted(part for part in parts if not part.isascii()))
        guess = chardet.detect(sample, include_encodings=_ZIP_ENCODINGS, no_match_encoding="cp437")
        encoding = guess["encoding"] or "cp437"
        names = [unflagged[n].decode(encoding, "replace") if n in unflagged else n for n in names]
    return [name.replace("\\", "/").removeprefix("./") for name in names]


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_NAMES
