"""Passes kept between calls, because planning one takes longer than running a batch."""

from collections import deque
from contextlib import suppress
from typing import Any

from tepal.engine.passes import Pass, Task

MOST_PASSES = 4  # to train and to score, on whole batches and on a shorter last one
MOST_BYTES = 64 << 20  # of one; a larger pass takes far longer to run than to plan


class Shelf:
    """Any thread may use it. It keeps no hold on the caller's arrays, and a copy starts empty."""

    def __init__(self) -> None:
        self._idle: deque[Pass] = deque(maxlen=MOST_PASSES)

    def take(self, task: Task) -> Pass:
        for idle in self._idle.copy():
            if idle.task == task:
                with suppress(ValueError):  # another thread was quicker
                    self._idle.remove(idle)
                    return idle
        return Pass(task)

    def put(self, used: Pass) -> None:
        if used.nbytes <= MOST_BYTES:
            used.release()
            self._idle.append(used)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, ()
