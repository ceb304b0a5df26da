"""The plan's side of `products`: matrices made of offset tables, and the block that suits them."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.engine.host import LANES, REGISTERS, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.ops.products import SPARSE_DEPTH_AT_ONCE, outer, product, sparse_product

type Offsets = NDArray[np.int64]


class Block(NamedTuple):
    """A rectangle of sums that is held in registers."""

    height: int
    width: int


NO_BIAS = (None, False, False)
# Starting and storing a block, and adding up each of its vectors' lanes, in units of depth.
BLOCK_OVERHEAD = 6
LANE_SUM_OVERHEAD = 8

PRODUCT_BLOCKS: tuple[Block, ...]
# Larger blocks run out of registers, for the sums or for the operands' addresses.
if REGISTERS == 32:
    PRODUCT_BLOCKS = (Block(4, 6), Block(6, 4), Block(3, 6), Block(2, 8), Block(1, 8), Block(8, 1))
    OUTER_BLOCKS = (Block(5, 4), Block(4, 6), Block(5, 3))
else:
    PRODUCT_BLOCKS = (Block(2, 6), Block(3, 4), Block(2, 4), Block(1, 8), Block(8, 1))
    OUTER_BLOCKS = (Block(3, 4), Block(4, 3), Block(5, 2))
SPARSE_HEIGHTS = (8, 6, 5, 3)

# A sparse product loads a vector for each multiply-add, and ends each stretch on a missed branch.
SPARSE_LOAD_COST = 1.6 if LANES == 16 else 1.3
SPARSE_STEP_OVERHEAD = 5
SPARSE_STRETCH_OVERHEAD = 30
SPARSE_STORE_COST = 4


def spaced(count: int, stride: int) -> Offsets:
    return np.arange(0, count * stride, stride, dtype=np.int64)


def grid(outermost: Offsets, *inner: Offsets) -> Offsets:
    """Every sum of one offset from each, the last changing fastest."""
    for offsets in inner:
        outermost = np.add.outer(outermost, offsets).ravel()
    return outermost


class Matrix(NamedTuple):
    """Element (i, j) is `rows[i] + columns[j]` floats into `data`."""

    data: Any
    rows: Any
    columns: Any

    @property
    def T(self) -> Matrix:
        return Matrix(self.data, self.columns, self.rows)

    def on(self, data: Any) -> Matrix:
        """The same arrangement of other memory."""
        return Matrix(data, self.rows, self.columns)

    def shifted(self, floats: int) -> Matrix:
        return Matrix(self.data, self.rows + floats, self.columns)

    def over(self, tiles: int) -> Matrix:
        """The rows of so many consecutive items of a buffer."""
        return Matrix(self.data, grid(spaced(tiles, self.data.size), self.rows), self.columns)

    def by_number(self, columns: int) -> Matrix:
        """A matrix `in_lanes` as a matrix of numbers."""
        return Matrix(self.data, self.rows, spaced(columns, 1))

    def by_sample(self) -> Matrix:
        """A matrix of vectors as a matrix of numbers, with a row for each lane of each row."""
        return Matrix(self.data, grid(self.rows, spaced(LANES, 1)), self.columns)


def in_lanes(data: Any, rows: int, columns: int, pitch: int) -> Matrix:
    """A matrix that is laid out like a weight, as one whose rows hold vectors of its columns."""
    return Matrix(data, spaced(rows, pitch), spaced(vectors_for(columns), LANES))


def multiply(
    out: Matrix,
    x: Matrix,
    w: Matrix,
    *,
    bias: tuple[Any, bool, bool] = NO_BIAS,
    accumulate: bool = False,
    density: float = 1.0,
    **used: Any,
) -> Call:
    """out = x·w, where out and x hold vectors. `used` limits p, k or m at run time.

    Given the `density` of w, and no bias, it skips zeros where that is quicker.
    """
    p, k, m = len(out.rows), len(x.columns), len(out.columns)
    if density < 1 and multiply_cost(p, k, m, density) < multiply_cost(p, k, m):
        kernel = sparse_product(min(SPARSE_HEIGHTS, key=lambda h: _sparse_cost(h, p, k, density)))
    else:
        kernel = product(*_best(PRODUCT_BLOCKS, p, m))
    sizes = tuple(({"p": p, "k": k, "m": m} | used).values())
    return kernel(out=out, x=x, w=w, sizes=sizes, bias=bias, accumulate=accumulate)


def correlate(out: Any, pitch: int, x: Matrix, dy: Matrix) -> Call:
    """out = xᵀ·dy, summed over the lanes."""
    sizes = len(x.rows), len(x.columns), len(dy.columns)
    return outer(*_best(OUTER_BLOCKS, *sizes[1:]))(out=out, pitch=pitch, x=x, dy=dy, sizes=sizes)


@lru_cache(1024)
def multiply_cost(p: int, k: int, m: int, density: float = 1.0) -> float:
    dense = min(_cost(block, p, m) for block in PRODUCT_BLOCKS) * (k + BLOCK_OVERHEAD)
    if density == 1:
        return dense
    return min(dense, *(m * _sparse_cost(height, p, k, density) for height in SPARSE_HEIGHTS))


def correlate_cost(p: int, k: int, m: int) -> float:
    return min(_cost(block, k, m) for block in OUTER_BLOCKS) * (p + LANE_SUM_OVERHEAD)


@lru_cache(1024)
def _best(blocks: tuple[Block, ...], rows: int, columns: int) -> Block:
    return min(blocks, key=lambda block: _cost(block, rows, columns))


def _cost(block: Block, rows: int, columns: int) -> float:
    """Multiply-adds per unit of depth, on a core where loads compete with them a little."""
    height, width = block
    loads = height + width + 2
    return -(-rows // height) * -(-columns // width) * (max(height * width, loads) + loads / 4)


def _sparse_cost(height: int, rows: int, depth: int, density: float) -> float:
    """Multiply-adds per column."""
    steps = density * depth * (height * SPARSE_LOAD_COST + SPARSE_STEP_OVERHEAD)
    stretch = SPARSE_STRETCH_OVERHEAD + height * SPARSE_STORE_COST
    return -(-rows // height) * (steps + -(-depth // SPARSE_DEPTH_AT_ONCE) * stretch)
