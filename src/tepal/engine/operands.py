"""What a plan can pass to a kernel, besides arrays and numbers."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tepal.engine import runner


@dataclass(frozen=True, slots=True)
class Reading:
    """A number known only at run time: a hand of the runner's clock, times a constant."""

    hand: int
    scale: int = 1

    def __mul__(self, factor: int) -> Reading:
        return Reading(self.hand, self.scale * factor)


ITEM = Reading(runner.ITEM)
COUNT = Reading(runner.COUNT)
SLICE = Reading(runner.SLICE)
SAMPLES = Reading(runner.SAMPLES)
TILES = Reading(runner.TILES)
STEP = Reading(runner.STEP)
ITERATION = Reading(runner.ITERATION)
ROUND = Reading(runner.ROUND)


@dataclass(eq=False, slots=True)
class Buffer:
    """Working memory of `size` floats per item. A kernel gets a pointer to its own item."""

    items: int
    size: int


@dataclass(slots=True)
class Shifted:
    """A pointer so many elements into an array, or into all of a buffer's items."""

    memory: NDArray[Any] | Buffer
    by: Reading


def whole(buffer: Buffer) -> Shifted:
    """For a kernel that reads across all the items."""
    return Shifted(buffer, Reading(runner.ZERO))


def by_slice(buffer: Buffer) -> Shifted:
    """For a buffer with an item for each slice."""
    return Shifted(buffer, SLICE * buffer.size)


class Feed:
    """A pointer to the caller's data, set by `Program.feed` before a run."""
