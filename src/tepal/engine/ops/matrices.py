"""The plan's side of `products`: matrices made of offset tables, and the block that suits them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.engine.host import LANES, REGISTERS, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.ops.products import Block, outer, product

Offsets = NDArray[np.int64]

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
    def T(self) -> "Matrix":
        return Matrix(self.data, self.columns, self.rows)

    def on(self, data: Any) -> "Matrix":
        """The same arrangement of other memory."""
        return Matrix(data, self.rows, self.columns)

    def shifted(self, floats: int) -> "Matrix":
        return Matrix(self.data, self.rows + floats, self.columns)

    def by_sample(self) -> "Matrix":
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
    **used: Any,
) -> Call:
    """out = x·w, where out and x hold vectors. `used` limits p, k or m at run time."""
    sizes = {"p": len(out.rows), "k": len(x.columns), "m": len(out.columns)}
    block = _best(PRODUCT_BLOCKS, sizes["p"], sizes["m"])
    sizes |= used
    return product(block)(
        out=out, x=x, w=w, sizes=tuple(sizes.values()), bias=bias, accumulate=accumulate
    )


def correlate(out: Any, pitch: int, x: Matrix, dy: Matrix) -> Call:
    """out = xᵀ·dy, summed over the lanes."""
    sizes = len(x.rows), len(x.columns), len(dy.columns)
    return outer(_best(OUTER_BLOCKS, *sizes[1:]))(out=out, pitch=pitch, x=x, dy=dy, sizes=sizes)


def multiply_cost(p: int, k: int, m: int) -> float:
    return min(_cost(block, p, m) for block in PRODUCT_BLOCKS) * (k + BLOCK_OVERHEAD)


def correlate_cost(p: int, k: int, m: int) -> float:
    return min(_cost(block, k, m) for block in OUTER_BLOCKS) * (p + LANE_SUM_OVERHEAD)


def _best(blocks: tuple[Block, ...], rows: int, columns: int) -> Block:
    return min(blocks, key=lambda block: _cost(block, rows, columns))


def _cost(block: Block, rows: int, columns: int) -> float:
    """Multiply-adds per unit of depth, on a core where loads compete with them a little."""
    height, width = block
    loads = height + width + 2
    return -(-rows // height) * -(-columns // width) * (max(height * width, loads) + loads / 4)
