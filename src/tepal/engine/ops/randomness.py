"""Counter-based random numbers. Nothing is carried over, so threads and order cannot matter."""

from typing import NamedTuple

from tepal.engine.host import LANES
from tepal.engine.jit.kernel import inline
from tepal.engine.jit.vector import Integers, Vector, lane_numbers, to_floats
from tepal.engine.operands import ITEM, ITERATION


class Draw(NamedTuple):
    iteration: int
    tile: int


DRAW = (ITERATION, ITEM)  # what a plan passes for a `Draw`


@inline
def _scramble(x: Integers) -> Integers:
    """A 32-bit hash, with the constants of Wellons's lowbias32."""
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15)) * 0x846CA68B
    return x ^ (x >> 16)


@inline
def random_stream(seed: int, draw: Draw) -> Integers:
    """A key for each sample."""
    step = _scramble(lane_numbers() * 0 + seed) + draw.iteration
    return _scramble(_scramble(step) + lane_numbers() + draw.tile * LANES)


@inline
def uniform(stream: Integers, index: int) -> Vector:
    """The stream's number at `index`, in [0, 1)."""
    return to_floats(_scramble(stream + index) >> 8) * 2.0**-24
