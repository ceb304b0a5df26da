"""Compiled kernels on disk. A stale, damaged or unwritable cache only costs a compilation.

Numba's own cache fails on all three, and reading it means starting Numba, which takes longer than
most trainings.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import llvmlite

from tepal.engine import host
from tepal.errors import TepalError
from tepal.files import cache_folder, replacing


def cached(name: str, build: Callable[[], bytes]) -> bytes:
    """The object code saved under `name`, or else a new build of it."""
    path = _path(name)
    with suppress(OSError):
        checksum, _, code = path.read_bytes().partition(b"\n")
        if checksum == _checksum(code):
            return code
    code = build()
    with suppress(OSError, TepalError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(_checksum(code) + b"\n" + code)
    return code


def is_cached(name: str) -> bool:
    return os.path.exists(_path(name))  # noqa: PTH110, as this one never raises


def _path(name: str) -> Path:
    return _folder() / f"{name}.bin"


def _checksum(code: bytes) -> bytes:
    return sha256(code).hexdigest().encode()


@cache
def _folder() -> Path:
    """One folder for each combination of the engine's source, the compiler and the CPU."""
    key = sha256(f"{llvmlite.__version__} {host.TRIPLE} {host.CPU} {host.FEATURES}".encode())
    key.update(bytes([host.LANES]))
    for source in sorted(Path(host.__file__).parent.rglob("*.py")):
        key.update(source.read_bytes())
    return cache_folder() / "kernels" / key.hexdigest()[:16]
