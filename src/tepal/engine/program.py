"""Gives a plan its memory, packs it into the runner's tables, and runs it."""

import ctypes
import os
import struct
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.engine import memory, runner
from tepal.engine.jit.ahead import compile_ahead
from tepal.engine.operands import Buffer, Feed, Reading, Shifted
from tepal.engine.plan import Entry, Plan
from tepal.errors import TepalError

KernelFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # ctypes releases the GIL around it
RUN_ARGUMENTS = struct.Struct(f"{len(runner.run.parameters)}q")
MOST_BYTES = 8 << 30
ARGUMENT_WORDS = len(runner.Argument._fields)


def live_entries(plan: Plan) -> list[Entry]:
    """The plan without calls whose result nothing reads."""
    needed: set[Buffer] = set()
    live = []
    for entry in reversed(plan.entries):
        if entry.only_for is None or entry.only_for in needed:
            live.append(entry)
            needed.update(entry.by_item, entry.across_items)
    return live[::-1]


class Program:
    def __init__(self, plan: Plan) -> None:
        entries = live_entries(plan)
        compile_ahead([*(entry.call.kernel for entry in entries), runner.run])
        self.batch, self.slices = plan.batch, plan.slices
        self.work = sum(entry.work for entry in entries)
        self._retained: list[Any] = [entries]  # the tables hold only addresses
        self.nbytes = 0
        self._feeds: dict[Feed, list[int]] = defaultdict(list)
        self.fed: dict[Feed, NDArray[Any]] = {}

        stages = [list(run) for _, run in groupby(entries, lambda e: (e.phase, e.span))]
        self._places = self._place_buffers(stages)
        tables = self._pack(stages)
        self._arguments = tables[-1]
        self._retained += tables
        self._fixed = [self.batch, len(tables[0]), *map(memory.address, tables)]
        self._entry = KernelFunction(runner.run.load())

    def feed(self, feed: Feed, array: NDArray[Any]) -> None:
        """Point a feed at a C-contiguous array."""
        self.fed[feed] = array
        address = array.ctypes.data
        for position in self._feeds[feed]:
            self._arguments[position] = address

    def run(self, examples: int, first_step: int, steps: int, iterations_before: int = 0) -> None:
        """Run so many steps over data that has `examples` rows."""
        job = (first_step, steps, examples, iterations_before, self.slices)
        if self.slices == 1:
            self._entry(RUN_ARGUMENTS.pack(*job, 0, 0, *self._fixed))
            return
        # Nobody waits for a helper: one that arrives late finds every slice finished.
        counters = np.zeros((self.slices + 1) * runner.COUNTER_SPACING, np.int64)
        with suppress(RuntimeError):  # no threads to be had: this one does it all
            for thread in range(1, self.slices):
                _helpers(os.getpid(), self.slices - 1).submit(
                    self._take_part, job, thread, counters
                )
        self._take_part(job, 0, counters)

    def _take_part(self, job: tuple[int, ...], thread: int, counters: NDArray[Any]) -> None:
        self._entry(RUN_ARGUMENTS.pack(*job, thread, memory.address(counters), *self._fixed))

    def _place_buffers(self, stages: list[list[Entry]]) -> dict[Buffer, runner.Argument]:
        """A buffer that one stage makes and uses up needs room for one call per slice only.

        Later stages reuse that room, so it stays in the cache.
        """
        used = [dict.fromkeys(b for entry in stage for b in entry.by_item) for stage in stages]
        uses = Counter(buffer for buffers in used for buffer in buffers)
        read_whole = [b for stage in stages for entry in stage for b in entry.across_items]
        lasting = dict.fromkeys([*read_whole, *(b for b, count in uses.items() if count > 1)])
        places = {
            buffer: runner.Argument(
                self._allocate(buffer.items * buffer.size), buffer.size * 4, runner.ITEM
            )
            for buffer in lasting
        }
        rooms: dict[tuple[int, int], int] = {}
        for stage, buffers in zip(stages, used, strict=True):
            taken: Counter[int] = Counter()
            for buffer in (buffer for buffer in buffers if buffer not in lasting):
                size = stage[0].span.grain * buffer.size
                size += -size % memory.CACHE_LINE
                taken[size] += 1
                if (room := (size, taken[size])) not in rooms:
                    rooms[room] = self._allocate(size * self.slices)
                places[buffer] = runner.Argument(rooms[room], size * 4, runner.SLICE)
        return places

    def _allocate(self, floats: int) -> int:
        self.nbytes += 4 * floats
        if self.nbytes > MOST_BYTES:
            raise TepalError(
                f"This network needs over {MOST_BYTES >> 30} GiB of working memory for a batch of "
                f"{self.batch:,}. Use a smaller batch, smaller images or smaller layers."
            )
        self._retained.append(array := memory.allocate(floats))
        return memory.address(array)

    def _pack(self, stages: list[list[Entry]]) -> list[NDArray[np.int64]]:
        phases: list[runner.Phase] = []
        packed: list[runner.Stage] = []
        calls: list[runner.Invocation] = []
        words: list[int] = []
        for _, members in groupby(stages, lambda stage: stage[0].phase):
            first_stage = len(packed)
            for stage in members:
                packed.append(runner.Stage(*stage[0].span, len(calls), len(stage)))
                for entry in stage:
                    kernel, given = entry.call.kernel, entry.call.arguments
                    first = len(words) // ARGUMENT_WORDS
                    calls.append(runner.Invocation(kernel.load(), first, len(given), *entry.repeat))
                    for value, kind in zip(given, kernel.kinds, strict=True):
                        words += self._argument(value, kind, len(words))
            phases.append(runner.Phase(first_stage, len(packed) - first_stage))
        return [np.array(table, np.int64) for table in (phases, packed, calls, words)]

    def _argument(self, value: Any, kind: type, position: int) -> tuple[int, int, int]:
        if kind is float:
            return struct.unpack("q", struct.pack("d", value))[0], 0, runner.ZERO
        match value:
            case int():
                return value, 0, runner.ZERO
            case Buffer():
                return self._places[value]
            case np.ndarray():
                return memory.address(value), 0, runner.ZERO
            case Reading():
                return 0, value.scale, value.hand
            case Shifted(np.ndarray() as array, by):
                return memory.address(array), by.scale * array.itemsize, by.hand
            case Shifted(Buffer() as buffer, by):
                return self._places[buffer].base, by.scale * 4, by.hand
            case Feed():
                self._feeds[value].append(position)
                return 0, 0, runner.ZERO
        return int(value or 0), 0, runner.ZERO  # a NumPy integer, or None for a null pointer


@cache
def _helpers(process: int, count: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(count, thread_name_prefix="tepal")
