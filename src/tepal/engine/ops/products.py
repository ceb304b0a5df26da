"""The register-blocked loops that do nearly all of a network's arithmetic.

They find their operands through tables of offsets, in floats. So one loop is a dense layer, a
convolution of any stride, or the gradient of either, depending on its tables. Each holds a block of
`height` × `width` sums in registers.
"""

from typing import NamedTuple

from tepal.engine.host import LANES
from tepal.engine.jit.kernel import Kernel, variants
from tepal.engine.jit.vector import (
    STACK_ITEMS,
    Floats,
    Indices,
    keep_rolled,
    load,
    lowest_bit,
    nonzero_lanes,
    splat,
    stack,
    store,
    total,
)

# Long sums go in stretches, so that a block's operands stay cached for the next blocks.
DEPTH_AT_ONCE = 384
POSITIONS_AT_ONCE = 256
SPARSE_DEPTH_AT_ONCE = 64  # the bits of an integer


class View(NamedTuple):
    """A matrix whose element (i, j) is at `data[rows[i] + columns[j]]`."""

    data: Floats
    rows: Indices
    columns: Indices


class Sizes(NamedTuple):
    p: int
    k: int
    m: int


class Bias(NamedTuple):
    """What the sums start from: zero, `data[m]`, or the p-th vector of `data`."""

    data: Floats
    by_column: bool
    by_row: bool


@variants
def product(height: int, width: int) -> Kernel:
    """out[p, m] = bias + Σₖ x[p, k]·w[k, m], where x and out hold vectors and w numbers."""

    @Kernel
    def product(out: View, x: View, w: View, sizes: Sizes, bias: Bias, accumulate: bool) -> None:
        positions, depth, columns = sizes
        sums, values = stack(splat(0)), stack(splat(0))
        sources, weights = stack(x.data), stack(w.data)
        for start in range(0, depth, DEPTH_AT_ONCE):
            for p in range(0, positions, height):
                # A block that overhangs an edge repeats its last row or column, and stores neither.
                for i in range(height):
                    sources[i] = x.data + x.rows[min(p + i, positions - 1)]
                for m in range(0, columns, width):
                    for j in range(width):
                        column = min(m + j, columns - 1)
                        weights[j] = w.data + w.columns[column]
                        initial = bias.data[column] if bias.by_column and start == 0 else 0
                        for i in range(height):
                            sums[i * width + j] = splat(initial)
                    if bias.by_row and start == 0:
                        for i in range(height):
                            for j in range(width):
                                at = min(p + i, positions - 1) * LANES
                                sums[i * width + j] = load(bias.data, at)

                    for k in range(start, min(start + DEPTH_AT_ONCE, depth)):
                        keep_rolled()
                        for i in range(height):
                            values[i] = load(sources[i], x.columns[k])
                        for j in range(width):
                            weight = splat(weights[j][w.rows[k]])
                            for i in range(height):
                                sums[i * width + j] += values[i] * weight

                    for i in range(height):
                        if p + i < positions:
                            row = out.data + out.rows[p + i]
                            for j in range(width):
                                if m + j < columns:
                                    result, at = sums[i * width + j], out.columns[m + j]
                                    if accumulate or start > 0:
                                        result += load(row, at)
                                    store(row, at, result)

    return product


@variants
def sparse_product(height: int) -> Kernel:
    """`product` without a bias, skipping the zeros of w.

    They are found a vector at a time, so every `LANES` rows of w must lie side by side.
    """

    @Kernel
    def sparse_product(out: View, x: View, w: View, sizes: Sizes, accumulate: bool) -> None:
        positions, depth, columns = sizes
        sums, sources, targets, nonzeros = stack(splat(0)), stack(x.data), stack(0), stack(0)
        for first in range(0, columns, STACK_ITEMS):
            last = min(first + STACK_ITEMS, columns)
            for start in range(0, depth, SPARSE_DEPTH_AT_ONCE):
                in_x, in_w = x.columns + start, w.rows + start
                for m in range(first, last):
                    weights, bits = w.data + w.columns[m], 0
                    for k in range(0, min(SPARSE_DEPTH_AT_ONCE, depth - start), LANES):
                        keep_rolled()
                        bits |= nonzero_lanes(load(weights, in_w[k])) << k
                    nonzeros[m - first] = bits

                for p in range(0, positions, height):
                    # A block that overhangs the edge finds its last row more than once.
                    for i in range(height):
                        row = min(p + i, positions - 1)
                        sources[i], targets[i] = x.data + x.rows[row], out.rows[row]
                    for m in range(first, last):
                        column, continues = out.data + out.columns[m], accumulate or start > 0
                        for i in range(height):
                            sums[i] = load(column, targets[i]) if continues else splat(0)
                        weights, bits = w.data + w.columns[m], nonzeros[m - first]
                        while bits:
                            keep_rolled()
                            k = lowest_bit(bits)
                            bits &= bits - 1
                            weight, at = splat(weights[in_w[k]]), in_x[k]
                            for i in range(height):
                                sums[i] += load(sources[i], at) * weight
                        for i in range(height):
                            store(column, targets[i], sums[i])

    return sparse_product


@variants
def outer(height: int, width: int) -> Kernel:
    """out[k, m] = Σₚ x[p, k]·dy[p, m], summed over the lanes as well."""

    @Kernel
    def outer(out: Floats, pitch: int, x: View, dy: View, sizes: Sizes) -> None:
        positions, taps, columns = sizes
        sums, errors = stack(splat(0)), stack(splat(0))
        sources, gradients = stack(x.data), stack(dy.data)
        for start in range(0, positions, POSITIONS_AT_ONCE):
            for k in range(0, taps, height):
                for i in range(height):
                    sources[i] = x.data + x.columns[min(k + i, taps - 1)]
                for m in range(0, columns, width):
                    for j in range(width):
                        gradients[j] = dy.data + dy.columns[min(m + j, columns - 1)]
                    for cell in range(height * width):
                        sums[cell] = splat(0)

                    for p in range(start, min(start + POSITIONS_AT_ONCE, positions)):
                        keep_rolled()
                        for j in range(width):
                            errors[j] = load(gradients[j], dy.rows[p])
                        for i in range(height):
                            value = load(sources[i], x.rows[p])
                            for j in range(width):
                                sums[i * width + j] += value * errors[j]

                    for i in range(height):
                        for j in range(width):
                            if k + i < taps and m + j < columns:
                                at = (k + i) * pitch + m + j
                                out[at] = total(sums[i * width + j]) + (out[at] if start else 0)

    return outer
