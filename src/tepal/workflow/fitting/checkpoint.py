"""The file from which a training that was stopped goes on."""

import glob
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Event, Thread
from time import monotonic

import msgspec
import numpy as np

from tepal.data import Dataset
from tepal.errors import TepalError
from tepal.version import __version__
from tepal.workflow.archive import read_archive, write_archive
from tepal.workflow.fitting.progress import Bookmark, Progress
from tepal.workflow.recipes.procedure import Procedure

SECONDS_BETWEEN_WRITES = 3.0
REST_PER_WRITE = 50  # times its length, so that a large checkpoint takes 2% of the time
TAG_LENGTH = 8


class _Identity(msgspec.Struct, frozen=True):
    data: str
    procedure: str


class _Saved(msgspec.Struct):
    identity: _Identity
    pages: dict[str, Progress]


class Checkpoint:
    """Inside its block, what the networks note at its bookmark reaches the disk every few seconds.

    The file is `<stem>.<tag>.checkpoint`. The tag comes from the data and the procedure, so no
    other training replaces it. A block that ends well removes it.
    """

    def __init__(
        self,
        stem: Path,
        data: Dataset,
        procedure: Procedure,
        folds: int | None,
        tell: Callable[[str], None],
    ) -> None:
        self._stem, self._tell = stem, tell
        self._data, self._procedure, self._folds = data, procedure, folds
        self._pages: dict[str, Progress] = {}
        self._written: dict[str, Progress] = {}
        self._exists = self._warned = False
        self._ended = Event()
        self._writer = Thread(target=self._keep_writing, daemon=True)

    def take_up(self, insist: bool) -> str | None:
        """Read this training's file, and give a note. `insist` refuses any other in its place."""
        pattern = f"{glob.escape(self._stem.name)}.{'[0-9a-f]' * TAG_LENGTH}.checkpoint"
        found = sorted(self._stem.parent.glob(pattern))
        if not found:
            return "There is no checkpoint, so training starts afresh." if insist else None
        self._exists = self._path in found
        if not (self._exists or insist):
            return None
        path = self._path if self._exists else found[0]
        try:
            self._written = self._read(path)
        except TepalError as error:
            if insist:
                raise TepalError(f"{error} To start afresh, leave out --resume.") from error
            return f"{error} Training starts afresh."
        self._pages.update(self._written)
        return f"Resuming from {path}."

    def __enter__(self) -> Bookmark:
        self._writer.start()
        return Bookmark(self._pages)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        self._writer.join()
        if kind is None and self._exists:
            with suppress(OSError):
                self._path.unlink()
        elif kind is KeyboardInterrupt and self._write() and self._written:
            self._tell(f"Stopped. The work so far is in {self._path}: go on with --resume.")

    def _keep_writing(self) -> None:
        took = 0.0
        while not self._ended.wait(max(SECONDS_BETWEEN_WRITES, REST_PER_WRITE * took)):
            start = monotonic()
            self._write()
            took = monotonic() - start

    def _write(self) -> bool:
        """Whether the file is now up to date. Training goes on even if it is not."""
        pages = self._pages.copy()
        if all(self._written.get(name) is page for name, page in pages.items()):
            return True
        try:
            with suppress(OSError):  # writing then names the cause
                self._path.parent.mkdir(parents=True, exist_ok=True)
            write_archive(self._path, _Saved(self._identity, pages))
        except TepalError as error:
            if not self._warned:
                self._tell(f"Warning: the work so far is not being kept. {error}")
            self._warned = True
            return False
        self._written, self._exists = pages, True
        return True

    def _read(self, path: Path) -> dict[str, Progress]:
        try:
            saved = read_archive(path, _Saved)
        except TepalError as error:
            raise TepalError(f"The checkpoint {path} is damaged or cannot be read.") from error
        if saved.identity.data != self._identity.data:
            raise TepalError(f"The checkpoint {path} is from other data.")
        if saved.identity.procedure != self._identity.procedure:
            raise TepalError(
                f"The checkpoint {path} is from another recipe, other options (such as --seed or "
                "--epochs) or another version of Tepal."
            )
        return saved.pages

    @property
    def _path(self) -> Path:
        return Path(f"{self._stem}.{_digest(self._identity)[:TAG_LENGTH]}.checkpoint")

    @cached_property
    def _identity(self) -> _Identity:
        """Found only when needed, which in a short training is never."""
        data, procedure = self._data, self._procedure
        rows = [
            (part.examples.fingerprints(), part.labels, part.groups, part.times)
            for part in (data, data.test)
            if part is not None
        ]
        settings = procedure.recipe, procedure.seed, procedure.balance, procedure.frozen_weights
        metrics = [metric.name for metric in procedure.metrics]
        return _Identity(
            _digest((data.examples.layout, data.classes, rows)),
            _digest((settings, metrics, self._folds, __version__)),
        )


def _digest(value: object) -> str:
    plain = msgspec.msgpack.encode(value, enc_hook=lambda array: np.asarray(array).tobytes())
    return hashlib.sha256(plain).hexdigest()
