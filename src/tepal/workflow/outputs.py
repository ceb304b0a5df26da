"""Where results may be written, so that nothing is lost."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from tepal.errors import TepalError
from tepal.files import FilePath, check_writable
from tepal.workflow.archive import is_archive


def check_output(path: FilePath, inputs: Iterable[object]) -> None:
    """Fail now if `path` cannot be written or is, under whatever name, one of the inputs."""
    for source in inputs:
        if isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike):
            same = any(_same_file(path, each) for each in source)
        else:
            same = _same_file(path, source)
        if same:
            raise TepalError(f"Cannot write {path}: it is an input. Choose another name.")
    check_writable(path)


def check_model_output(path: FilePath, inputs: Iterable[object]) -> None:
    """A model also never replaces another kind of file, which a folder or table may refer to."""
    check_output(path, inputs)
    existing = Path(path)
    occupied = existing.is_file() and existing.stat().st_size > 0
    if occupied and existing.suffix != ".tepal" and not is_archive(path):
        raise TepalError(f"Cannot write {path}: it exists and is not a model. Choose another name.")


def new_model_path(data: object) -> Path:
    """A name after the data, in the working folder, that no model or report has yet."""
    named = isinstance(data, str | os.PathLike) and data != "-"
    name = Path(os.path.abspath(str(data))).name if named else ""  # noqa: PTH100
    stem = re.sub(r"(\.\w+)?(\.gz)?$", "", name, count=1) or "model"
    stems = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    free = next(
        s for s in stems if not any(os.path.lexists(s + end) for end in (".tepal", ".html"))
    )
    return Path(f"{free}.tepal")


def _same_file(path: FilePath, source: object) -> bool:
    with suppress(OSError, ValueError):
        if isinstance(source, str | os.PathLike):
            found = os.fstat(0) if source == "-" else Path(source).stat()
            return os.path.samestat(found, Path(path).stat())
    return False
