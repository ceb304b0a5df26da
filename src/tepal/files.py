"""Writes that either complete or leave the previous file whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tepal.errors import TepalError

FilePath = str | os.PathLike[str]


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
    target = Path(path).resolve()
    if target.is_dir():
        raise TepalError(f"Cannot write {path}: it is a folder.")
    # The suffix stays last because some writers choose their format by it.
    draft = target.with_name(f".tepal-{secrets.token_hex(4)}{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TepalError(f"Cannot write {path}: {error.strerror or error}.") from error
