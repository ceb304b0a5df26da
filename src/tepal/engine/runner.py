"""The compiled loop that runs a program for many steps, on any number of threads.

A step is a row of phases, a phase a row of stages, and a stage a row of kernel calls repeated over
some items. Each phase is cut into slices. A thread claims its own slice and then any that is still
unclaimed, so one that starts late or loses its core holds nobody up.
"""

from typing import NamedTuple

from tepal.engine.host import vectors_for
from tepal.engine.jit.kernel import Kernel, inline
from tepal.engine.jit.vector import (
    Indices,
    Pointer,
    atomic_increment,
    atomic_load,
    call,
    compare_and_swap,
    flush_denormals,
    pause,
    restore_float_mode,
    stack,
    yield_core,
)

# The clock: what a call's arguments may depend on.
ZERO = 0
ITEM = 1  # the first item of this call
COUNT = 2  # its number of items
SLICE = 3
SAMPLES = 4  # in this batch
TILES = 5  # in this batch
STEP = 6  # since the start of the data
ITERATION = 7  # since the start of training
ROUND = 8  # of the calls that are being repeated

EVERY_TILE = -1  # a stage's items, when they are the tiles of the batch
COUNTER_SPACING = 16  # words, so that no two counters share a cache line
SPINS_BEFORE_YIELDING = 200

inline(vectors_for)


class Argument(NamedTuple):
    """Its value is `base + stride * clock[hand]`."""

    base: int
    stride: int
    hand: int


class Invocation(NamedTuple):
    address: int
    first_argument: int
    arguments: int
    rounds: int  # how often to make the calls that end with this one
    length: int  # and how many they are


class Stage(NamedTuple):
    items: int
    grain: int  # the most items that one call is given
    first_call: int
    calls: int


class Phase(NamedTuple):
    first_stage: int
    stages: int


@Kernel
def run(
    first_step: int,
    steps: int,
    examples: int,
    iterations_before: int,
    slices: int,
    thread: int,
    counters: Indices,  # slices finished, then the next turn of each slice
    batch: int,
    phase_count: int,
    phases: Pointer[Phase],
    stages: Pointer[Stage],
    calls: Pointer[Invocation],
    arguments: Pointer[Argument],
) -> None:
    float_mode = flush_denormals()
    clock = stack(0)
    turn = idle = 0
    while turn < steps * phase_count:
        part = 0 if slices == 1 else _claim(counters, turn, thread, slices)
        if part >= 0:
            step = first_step + turn // phase_count
            clock[ZERO], clock[ROUND], clock[SLICE] = 0, 0, part
            clock[STEP], clock[ITERATION] = step, iterations_before + step
            clock[SAMPLES] = min(batch, examples - step * batch)
            clock[TILES] = vectors_for(clock[SAMPLES])
            phase = phases[turn % phase_count]
            for stage in range(phase.first_stage, phase.first_stage + phase.stages):
                _run_slice(stages[stage], calls, arguments, clock, slices)
        if slices == 1:
            turn += 1
            continue
        if part >= 0:
            atomic_increment(counters)
            idle = 0
        elif (idle := idle + 1) < SPINS_BEFORE_YIELDING:
            pause()
        else:
            yield_core()
        turn = atomic_load(counters) // slices
    restore_float_mode(float_mode)


@inline
def _claim(counters: Indices, turn: int, thread: int, slices: int) -> int:
    """A slice of this turn that is now ours, or -1."""
    for offset in range(slices):
        part = (thread + offset) % slices
        next_turn = counters + (part + 1) * COUNTER_SPACING
        if atomic_load(next_turn) == turn and compare_and_swap(next_turn, turn, turn + 1):
            return part
    return -1


@inline
def _run_slice(
    stage: Stage,
    calls: Pointer[Invocation],
    arguments: Pointer[Argument],
    clock: Pointer[int],
    slices: int,
) -> None:
    words = stack(0)
    item, end = 0, clock[TILES] if stage.items == EVERY_TILE else stage.items
    if slices > 1:
        item, end = end * clock[SLICE] // slices, end * (clock[SLICE] + 1) // slices
    while item < end:
        clock[ITEM], clock[COUNT] = item, min(stage.grain, end - item)
        index = stage.first_call
        while index < stage.first_call + stage.calls:
            invocation = calls[index]
            for position in range(invocation.arguments):
                argument = arguments[invocation.first_argument + position]
                words[position] = argument.base + argument.stride * clock[argument.hand]
            call(invocation.address, words)
            index += 1
            if invocation.rounds > 1:
                clock[ROUND] = (clock[ROUND] + 1) % invocation.rounds
                index -= invocation.length if clock[ROUND] else 0
        item += stage.grain
