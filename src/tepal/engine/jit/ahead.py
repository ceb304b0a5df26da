"""Compiles kernels in other processes, since Numba uses one core and a first run needs twenty.

A helper only fills the cache. It starts at the far end of the list, and whatever it has not done,
for any reason, this process does on reaching it.
"""

import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from threading import Thread

from tepal.engine import host
from tepal.engine.jit.kernel import LOADING, Kernel

KERNELS_PER_HELPER = 7  # fewer would not repay its start


def compile_ahead(kernels: Iterable[Kernel]) -> None:
    missing = [kernel for kernel in dict.fromkeys(kernels) if not kernel.is_compiled]
    if len(missing) < KERNELS_PER_HELPER:
        return
    with LOADING:
        missing = [kernel for kernel in missing if not kernel.is_compiled]  # by another thread
        count = min(len(missing) // KERNELS_PER_HELPER, host.default_threads() - 1)
        shares = [missing[::-1][first::count] for first in range(count)]
        helpers = [Thread(target=_in_a_process, args=[share], daemon=True) for share in shares]
        for helper in helpers:
            helper.start()
        for kernel in missing:
            kernel.load()
        for helper in helpers:
            helper.join()


def _in_a_process(kernels: list[Kernel]) -> None:
    from subprocess import CalledProcessError

    from tepal.scripts import run_script

    with suppress(OSError, CalledProcessError):
        run_script(__file__, pickle.dumps(kernels))


if __name__ == "__main__":
    for kernel in pickle.load(sys.stdin.buffer):
        kernel.load()
