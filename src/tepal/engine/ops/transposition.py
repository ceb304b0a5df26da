"""Between tiles, with samples in the lanes, and matrices, with a row for each sample."""

import numpy as np

from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Call, Kernel
from tepal.engine.jit.vector import (
    Floats,
    Vectors,
    keep_rolled,
    load,
    splat,
    stack,
    store,
    transpose,
)
from tepal.engine.memory import pitch_for
from tepal.engine.operands import Buffer
from tepal.engine.ops.matrices import Matrix, Offsets, in_lanes, spaced
from tepal.engine.ops.products import View
from tepal.engine.plan import Plan, Tensor

TRANSPOSE_COST = 5  # per vector, in multiply-adds
ABSENT = -1  # the offset of a row that reads as zeros and is never written


@Kernel
def transpose_squares(out: View, x: View, down: int, across: int) -> None:
    square = stack(splat(0))
    for j in range(across):
        source, targets = x.data + x.columns[j], out.rows + j * LANES
        for i in range(down):
            target, sources = out.data + out.columns[i], x.rows + i * LANES
            for row in range(LANES):
                square[row] = splat(0) if sources[row] == ABSENT else load(source, sources[row])
            transpose(square)
            for row in range(LANES):
                if targets[row] != ABSENT:
                    store(target, targets[row], square[row])


@Kernel
def spread(matrix: Floats, y: Vectors, positions: int, channels: int, pitch: int) -> None:
    """One sample's [position][channel] values, into every lane."""
    for position in range(positions):
        for c in range(channels):
            keep_rolled()
            y[position * channels + c] = splat(matrix[position * pitch + c])


def transposed(out: Matrix, x: Matrix) -> Call:
    """out = xᵀ, where each is a matrix of numbers whose rows are given as vectors."""
    out, x = (Matrix(data, in_whole_vectors(rows), columns) for data, rows, columns in (out, x))
    return transpose_squares(out=out, x=x, down=len(out.columns), across=len(x.columns))


def in_whole_vectors(rows: Offsets) -> Offsets:
    """The last axis filled up to a multiple of `LANES`."""
    *runs, length = rows.shape
    filled = np.full((*runs, vectors_for(length) * LANES), ABSENT)
    filled[..., :length] = rows
    return filled.ravel()


def matrix_for(plan: Plan, x: Tensor, spare: int = 0) -> Matrix:
    """Room for `x` as [tile][position][lane][channel], laid out like a weight.

    Each row has at least `spare` floats after it.
    """
    rows, pitch = x.positions * LANES, pitch_for(x.channels + spare)
    return in_lanes(Buffer(plan.tiles, rows * pitch), rows, x.channels, pitch)


def to_matrix(plan: Plan, x: Tensor, spare: int = 0) -> Matrix:
    matrix = matrix_for(plan, x, spare)
    plan.emit(transposed(matrix, _by_channel(x)), TRANSPOSE_COST * x.size)
    return matrix


def to_tiles(plan: Plan, y: Tensor, matrix: Matrix) -> None:
    plan.emit(transposed(_by_channel(y), matrix), TRANSPOSE_COST * y.size)


def unpack(plan: Plan, packed: Tensor, channels: int) -> Tensor:
    """A lone sample, from a tensor that has its channels in the lanes."""
    y = plan.tensor((*packed.shape[:-1], channels), packed.learns)
    if not plan.training:
        y.packed = packed  # what treats each channel alike can go on from there, in fewer vectors
    sizes = {"positions": y.positions, "channels": channels, "pitch": packed.channels * LANES}
    plan.emit(spread(matrix=packed.buffer, y=y.buffer, **sizes), y.size, only_for=y)
    return y


def _by_channel(x: Tensor) -> Matrix:
    return Matrix(x.buffer, spaced(x.channels, LANES), spaced(x.positions, x.channels * LANES))
