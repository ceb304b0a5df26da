"""A 3×3 convolution, 2×2 outputs at a time, in 16 multiplications instead of 36.

y = A·[(G·kernel·Gᵀ) ⊙ (B·x·Bᵀ)]·Aᵀ (Lavin and Gray, 2016). At this size alone each output still
depends only on its own window, so blank and flat regions keep the exact zeros and ties on which
relu and max pooling turn.
"""

import numpy as np

from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Kernel, variants
from tepal.engine.jit.vector import keep_rolled, load, splat, stack, store
from tepal.engine.memory import CACHE_LINE
from tepal.engine.operands import ROUND, Buffer, Shifted, by_slice
from tepal.engine.ops.linear.forward import Linear
from tepal.engine.ops.matrices import Matrix, Offsets, grid, multiply_cost, spaced
from tepal.engine.ops.products import View
from tepal.engine.plan import Tensor

TRANSFORMS = {
    "B": [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
    "G": [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]],
    "A": [[1, 1, 1, 0], [0, 1, -1, -1]],
}
POINTS = 16
POINT_IN_EVERY_OUTPUT = 5  # so it carries the bias
TRANSFORM_COST = 80  # of one channel of a patch, in multiply-adds
PATCHES_PER_ROUND = (4, 6, 12)
VECTORS_PER_POINT = 600  # at most, so that a round stays in the second-level cache
WORTHWHILE = 0.9  # of the direct cost


@variants
def transform(name: str) -> Kernel:
    """y = M·x·Mᵀ, for each vector of channels. A row of either is the pixels of a square patch."""
    matrix = np.array(TRANSFORMS[name], np.float32)
    rows, columns = matrix.shape

    @Kernel
    def transform(x: View, y: View, patches: int, vectors: int) -> None:
        pixels, half = stack(splat(0)), stack(splat(0))
        for p in range(patches):
            for c in range(0, vectors * LANES, LANES):
                keep_rolled()
                source, target = x.data + (x.rows[p] + c), y.data + (y.rows[p] + c)
                # These loops unroll into a few additions: -0, unlike 0, adds nothing to anything.
                for b in range(columns):
                    for a in range(columns):
                        pixels[a] = load(source, x.columns[a * columns + b])
                    for i in range(rows):
                        half[i * columns + b] = splat(-0.0)
                        for a in range(columns):
                            if matrix[i, a] != 0:
                                half[i * columns + b] += matrix[i, a] * pixels[a]
                for i in range(rows):
                    for j in range(rows):
                        value = splat(-0.0)
                        for b in range(columns):
                            if matrix[j, b] != 0:
                                value += matrix[j, b] * half[i * columns + b]
                        store(target, y.columns[i * rows + j], value)

    return transform


class Winograd(Linear):
    """An unstrided convolution, whose forward pass goes this way where that is cheaper."""

    def emit_product(self, y: Tensor) -> None:
        # Where a side is odd, the last patch overlaps the one before.
        down, across = (np.minimum(spaced(-(-side // 2), 2), side - 2) for side in y.shape[:2])
        patches = len(down) * len(across)
        cost, per_round = self._best_round(patches)
        fits = self.kernel.shape[:2] == (3, 3) and min(y.shape[:2]) >= 2
        if not fits or cost > WORTHWHILE * multiply_cost(self.positions, self.taps, self.filters):
            super().emit_product(y)
            return

        def patches_of(image: Tensor, side: int) -> Matrix:
            pixel, row = image.channels * LANES, image.shape[1] * image.channels * LANES
            corners: Offsets = np.resize(grid(down * row, across * pixel), rounds * per_round)
            pixels = grid(spaced(side, row), spaced(side, pixel))
            return Matrix(image.buffer, Shifted(corners, ROUND * per_round), pixels)

        def emit_transform(name: str, source: Matrix, target: Matrix, vectors: int) -> None:
            call = transform(name)(x=source, y=target, patches=per_round, vectors=vectors)
            plan.emit(call, TRANSFORM_COST * per_round * vectors)

        plan, rounds = self.plan, -(-patches // per_round)
        kernel = self._kernel_at_points()
        x, sums = (_at_points(plan.tiles, per_round, image.channels) for image in (self.x, y))
        with plan.repeating(rounds):
            emit_transform("B", patches_of(self.x, 4), x, self.x.channels)
            for point in range(POINTS):
                out = _at(point, sums, spaced(y.channels, LANES))
                weights = _at(point, kernel, spaced(vectors_for(self.filters), LANES))
                biased = point == POINT_IN_EVERY_OUTPUT
                call = self.product(out, _at(point, x, self.channels), weights, biased)
                plan.emit(call, per_round * len(self.channels) * y.channels)
            emit_transform("A", sums, patches_of(y, 2), y.channels)

    def _best_round(self, patches: int) -> tuple[float, int]:
        """The whole cost, and how many patches to take at once."""
        channels, filters = len(self.channels), self.filters

        def cost(per_round: int) -> float:
            transforms = TRANSFORM_COST * per_round * (channels + filters)
            products = POINTS * multiply_cost(per_round, channels, filters)
            return -(-patches // per_round) * (transforms + products)

        most = max(PATCHES_PER_ROUND[0], VECTORS_PER_POINT // (channels + filters))
        cheapest, per_round = min((cost(n), n) for n in PATCHES_PER_ROUND if n <= most)
        return cheapest + TRANSFORM_COST * channels * vectors_for(filters), per_round

    def _kernel_at_points(self) -> Matrix:
        channels, pitch, vectors = len(self.channels), self.kernel.pitch, vectors_for(self.filters)
        taps = Matrix(self.kernel.storage, spaced(channels, pitch), spaced(9, channels * pitch))
        out = _at_points(self.plan.slices, channels, vectors)
        out = out.on(by_slice(out.data))
        call = transform("G")(x=taps, y=out, patches=channels, vectors=vectors)
        self.plan.prepare(call, TRANSFORM_COST * channels * vectors)
        return out


def _at_points(items: int, rows: int, vectors: int) -> Matrix:
    """Room for [point][row][vector], as a matrix with a column for each point."""
    apart = rows * vectors * LANES + CACHE_LINE  # the points must not share a few cache sets
    return Matrix(
        Buffer(items, POINTS * apart), spaced(rows, vectors * LANES), spaced(POINTS, apart)
    )


def _at(point: int, values: Matrix, columns: Offsets) -> Matrix:
    return Matrix(values.data, values.rows + values.columns[point], columns)
