"""Writes that complete or leave the previous file whole, bounded unzipping, and the cache."""

import lzma
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from tepal.errors import TepalError

try:
    from compression.zstd import ZstdError
except ImportError:  # A Python may be built without it.
    ZstdError = RuntimeError  # type: ignore[assignment, misc]

type FilePath = str | os.PathLike[str]

# What reading a damaged, encrypted or missing file raises, bare or packed.
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, ZstdError),
)


def cache_folder() -> Path:
    """For what can be made or fetched again. It may not exist yet, or be writable."""
    return Path(os.environ.get("TEPAL_CACHE") or user_cache_path("tepal", appauthor=False))


def unzip_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Unpack no more than the size that the entry declares, which the caller has checked."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is compressed in a way that has no bound on its size")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` only if the block succeeds."""
    with _draft_of(path) as (draft, target):
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def check_writable(path: FilePath) -> None:
    """Fail now, before any long work, if `replacing(path)` could not start."""
    with _draft_of(path):
        pass


@contextmanager
def _draft_of(path: FilePath) -> Iterator[tuple[Path, Path]]:
    try:
        if Path(path).exists() and not Path(path).is_file():
            kind = "a folder" if Path(path).is_dir() else "a device or a pipe"
            raise TepalError(f"Cannot write {path}: it is {kind}.")
        target = Path(os.path.realpath(path))
        # It ends as the target does: some writers choose their format by the suffix, and a name
        # that the system refuses then fails here. A long name must not grow.
        mark, name = f".tepal-{secrets.token_hex(4)}", target.name
        draft = target.with_name(mark + (name if len(name) < 60 else name[len(mark) :]))
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                # Renaming would ignore that it is read-only, and learn too late that it is held.
                target.open("rb+").close()
                shutil.copymode(target, draft)
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        held = isinstance(error, PermissionError) and os.path.lexists(path)
        hint = " Is it read-only, or open in another program?" if held else ""
        raise TepalError(f"Cannot write {path}: {error.strerror or error}.{hint}") from error
