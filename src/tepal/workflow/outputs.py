"""Where results may be written, so that nothing is lost."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal

from tepal.errors import TepalError
from tepal.files import FilePath, cache_folder, check_writable
from tepal.workflow.archive import is_archive

TUNED_RECIPE = ".tuned.toml"
STUDY = ".study.json"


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


def check_report(path: FilePath, inputs: Iterable[object], model: object = None) -> None:
    """The ending keeps a report off any model, table or image that the inputs refer to."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise TepalError(f"Cannot write {path}: a report's name ends in .html.")
    if isinstance(model, str | os.PathLike) and Path(model).resolve() == Path(path).resolve():
        raise TepalError(f"Cannot write the report to {path}: the model goes there.")
    check_output(path, inputs)


def new_report_path(model: Path) -> Path:
    """A name beside the model that nothing has yet."""
    names = (f"{stem}.html" for stem in _numbered(model.stem))
    return next(path for path in map(model.with_name, names) if not os.path.lexists(path))


def check_tuning_outputs(
    model: FilePath | None, study: FilePath | None, inputs: Sequence[object]
) -> Path | None:
    """Fail now if a search could not write its further files, and give the place of its study."""
    taken = []
    if model:
        taken = [Path(model), Path(model).with_suffix(TUNED_RECIPE)]
        check_output(taken[1], inputs)
        study = study or Path(model).with_suffix(STUDY)
    if not study:
        return None
    if Path(study).resolve() in map(Path.resolve, taken):
        raise TepalError(f"Cannot keep the study in {study}: another result goes there.")
    check_output(study, inputs)
    return Path(study)


def new_model_path(data: object) -> Path:
    """A name after the data, in the working folder, that no model or its files have yet."""
    stem = _stem(data)
    ends = (".tepal", ".html", TUNED_RECIPE)
    free = next(s for s in _numbered(stem) if not any(os.path.lexists(s + end) for end in ends))
    return Path(f"{free}.tepal")


@contextmanager
def claiming(output: FilePath | Literal[True], data: object) -> Iterator[Path]:
    """The path for a model. A new name is held at once, as another training may end just now."""
    if output is not True:
        yield Path(output)
        return
    while True:
        with suppress(FileExistsError):
            (path := new_model_path(data)).touch(exist_ok=False)
            break
    try:
        yield path
    finally:
        if not path.stat().st_size:
            path.unlink()


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}-{number}" if number > 1 else stem for number in count(1))


def checkpoint_stem(data: object, output: FilePath | bool | None) -> Path:
    """Beside the model or, if none is to be saved, out of the way in the cache."""
    if output is True:
        return Path(_stem(data))  # without a number, which may be another by the time of resuming
    return Path(output).with_suffix("") if output else cache_folder() / "checkpoints" / _stem(data)


def _stem(data: object) -> str:
    named = isinstance(data, str | os.PathLike) and data != "-"
    name = Path(os.path.abspath(str(data))).name if named else ""  # noqa: PTH100
    return re.sub(r"(\.\w+)?(\.gz)?$", "", name, count=1) or "model"


def _same_file(path: FilePath, source: object) -> bool:
    with suppress(OSError, ValueError):
        if isinstance(source, str | os.PathLike):
            found = os.fstat(0) if source == "-" else Path(source).stat()
            return os.path.samestat(found, Path(path).stat())
    return False
