"""A pytest plugin (`-p guarded`) that puts every engine buffer against unreadable pages.

Buffers take turns at touching the page after them and the page before, so an access out of bounds
on either side kills the process. POSIX only.
"""

import ctypes
import mmap
from itertools import cycle

import numpy as np

from tepal.engine import memory, passes
from tepal.engine.host import LANES

PAGE = mmap.PAGESIZE
AT_END = cycle([True, True, False])


def fenced(size, alignment):
    size += -size % alignment
    inner = size + -size % PAGE
    region = np.frombuffer(mmap.mmap(-1, inner + 2 * PAGE), np.uint8)
    for guard in (region, region[-PAGE:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), PAGE, 0) == 0
    start = PAGE + (inner - size) * next(AT_END)
    return region[start : start + size]


def pytest_configure():
    feed = passes.Pass.feed

    def fenced_copy(array):
        copy = fenced(array.nbytes, 1).view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def feed_fenced(self, **arrays):
        if arrays.get("inputs") is getattr(self, "_inputs", None):
            return feed(self, **arrays)  # written to later, so a copy would go stale
        read_only = {name: arrays.get(name) for name in ("inputs", "targets", "weights")}
        return feed(
            self,
            **arrays | {name: fenced_copy(a) for name, a in read_only.items() if a is not None},
        )

    memory.allocate = lambda floats: fenced(4 * floats, 4 * LANES).view(np.float32)[:floats]
    passes.Pass.feed = feed_fenced
