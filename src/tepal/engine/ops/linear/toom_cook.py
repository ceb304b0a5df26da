"""A convolution's gradients in about half the multiplications.

Along a row, a few outputs of a convolution are a product of polynomials. Evaluating those at as
many points as the inputs are wide turns it into one multiplication per point (Toom–Cook; for
networks, Lavin and Gray, 2016). It would not do for the forward pass, whose zeros and ties must
stay exact.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tepal.engine.host import LANES, vectors_for
from tepal.engine.operands import Buffer
from tepal.engine.ops.linear.backward import Backward, Way
from tepal.engine.ops.matrices import Matrix, grid, in_lanes, multiply, multiply_cost, spaced
from tepal.engine.ops.movement import fill
from tepal.engine.ops.transposition import TRANSPOSE_COST, to_matrix
from tepal.engine.plan import Tensor

POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)  # and infinity; more would cost too much precision
WORTHWHILE = 0.75  # of the direct cost, which leaves room for the extra memory traffic


class ToomCook(Backward):
    """The gradients of an unstrided convolution, found this way where that is cheaper."""

    def ways(self) -> list[Way]:
        apart = super().ways()
        if len(apart) < 2 or not self.sums_by_tile:
            return apart
        patches = range(2, min(self.dy.shape[1], len(POINTS) + 2 - self.layer.kernel.shape[1]) + 1)
        patch = min(patches, key=self._cost_at_points, default=None)
        if patch and (cost := self._cost_at_points(patch)) < WORTHWHILE * sum(
            w.cost for w in apart
        ):
            return [Way(cost, _AtPoints(self, patch).emit_gradients)]
        return apart

    def _cost_at_points(self, patch: int) -> float:
        """With so many outputs of a row taken together."""
        layer = self.layer
        (height, width, filters), (rows, columns, channels, _) = self.dy.shape, layer.kernel.shape
        points, patches, vectors = patch + columns - 1, -(-width // patch), vectors_for(filters)
        positions, taps = height * patches, rows * channels
        at_one_point = (
            multiply_cost(positions, filters, taps)
            + multiply_cost(vectors, positions * LANES, taps)
            + TRANSPOSE_COST * positions * filters
        )
        return (
            points * at_one_point
            + multiply_cost(positions * filters, patch, points)
            + 2 * multiply_cost(layer.x.shape[0] * patches * channels, points, points)
            + 2 * multiply_cost(taps * vectors, columns, points)
        )


class _AtPoints:
    """Input, kernel and output gradient, each as [point][the rest], and the way back."""

    def __init__(self, backward: Backward, patch: int) -> None:
        layer, dy = backward.layer, backward.dy
        self.backward, self.layer, self.plan, self.dy = backward, layer, layer.plan, dy
        self.patch = patch
        self.height, width, self.filters = dy.shape
        self.rows, self.columns, self.channels, _ = layer.kernel.shape
        self.points = patch + self.columns - 1
        # The last patch moves left to fit, and skips the outputs that the one before has covered.
        self.starts = np.minimum(spaced(-(-width // patch), patch), width - patch)
        self.covered = -width % patch

    def emit_gradients(self) -> None:
        x, kernel = self.layer.x, self.layer.kernel
        of_inputs, of_kernel, of_outputs = _transforms(self.patch, self.columns)
        inputs = self._patches(x, self.points)
        x_at = self._values(len(inputs.rows))
        self._emit(x_at, inputs, of_inputs)

        lanes, tap = spaced(vectors_for(self.filters), LANES), self.channels * kernel.pitch
        rows = grid(spaced(self.rows, self.columns * tap), spaced(self.channels, kernel.pitch))
        weights = Matrix(kernel.storage, grid(rows, lanes), spaced(self.columns, tap))
        w_at = self._values(len(weights.rows))
        self._emit(w_at, weights, of_kernel)

        dx_at, dw_at = self._gradients(x_at, w_at, self._output_gradient(of_outputs))
        dx = self.plan.tensor(x.shape)
        self._emit(inputs.on(self._zeroed(dx.buffer)), dx_at, of_inputs.T, accumulate=True)
        self._emit(weights.on(self.backward.tile_gradient()), dw_at, of_kernel.T)
        x.gradients.append(dx)

    def _output_gradient(self, transform: Matrix) -> Matrix:
        errors, patches = self._patches(self.dy, self.patch), len(self.starts)
        dy_at = self._values(len(errors.rows))
        skips = self.covered * (
            np.arange(len(errors.rows)) // self.filters % patches == patches - 1
        )
        for skip in {0, self.covered}:
            self._emit(
                Matrix(dy_at.data, dy_at.rows[skips == skip], dy_at.columns),
                Matrix(errors.data, errors.rows[skips == skip], errors.columns[skip:]),
                Matrix(transform.data, transform.rows[skip:], transform.columns),
            )
        return dy_at

    def _gradients(self, x_at: Matrix, w_at: Matrix, dy_at: Matrix) -> tuple[Matrix, Matrix]:
        """At each point, what is left is a convolution down the columns.

        Its operands are x[row][patch][channel], dy[row][patch][filter] and w[row][channel][filter].
        """
        channels, filters, pitch = self.channels, self.filters, self.layer.kernel.pitch
        positions, taps = self.height * len(self.starts), self.rows * channels
        dx_at, dw_at = self._values(len(x_at.rows)), self._values(len(w_at.rows))
        self._zeroed(dx_at.data)
        matrix = to_matrix(self.plan, Tensor((self.points, positions, filters), dy_at.data)).data

        down = grid(spaced(self.rows, len(self.starts) * channels), spaced(channels, 1)) * LANES
        windows = Matrix(x_at.data, spaced(positions, channels * LANES), down)
        errors = Matrix(dy_at.data, spaced(positions, filters * LANES), spaced(filters, LANES))
        by_sample = in_lanes(matrix, positions * LANES, filters, pitch)
        gradient = in_lanes(dw_at.data, taps, filters, vectors_for(filters) * LANES)
        weights = Matrix(w_at.data, gradient.rows, spaced(filters, 1))
        for point in range(self.points):
            x, dy, w = x_at.columns[point], dy_at.columns[point], w_at.columns[point]
            dx = windows.shifted(x).on(dx_at.data)
            self._emit(dx, errors.shifted(dy), weights.shifted(w).T, accumulate=True)
            samples = by_sample.shifted(point * positions * LANES * pitch)
            self._emit(gradient.shifted(w).T, samples.T, windows.shifted(x).by_sample())
        return dx_at, dw_at

    def _patches(self, image: Tensor, length: int) -> Matrix:
        """A row for each [row][patch][channel], of so many pixels side by side."""
        height, width, channels = image.shape
        corners = grid(spaced(height, width), self.starts) * channels
        rows = grid(corners, spaced(channels, 1)) * LANES
        return Matrix(image.buffer, rows, spaced(length, channels * LANES))

    def _values(self, vectors: int) -> Matrix:
        buffer = self.plan.tensor((self.points, vectors)).buffer
        return Matrix(buffer, spaced(vectors, LANES), spaced(self.points, vectors * LANES))

    def _zeroed(self, buffer: Buffer) -> Buffer:
        self.plan.emit(fill(y=buffer, size=buffer.size // LANES, value=0.0), buffer.size // LANES)
        return buffer

    def _emit(self, out: Matrix, x: Matrix, w: Matrix, accumulate: bool = False) -> None:
        work = len(out.rows) * len(x.columns) * len(out.columns)
        self.plan.emit(multiply(out, x, w, accumulate=accumulate), work)


@cache
def _transforms(patch: int, window: int) -> tuple[Matrix, ...]:
    """B, G and A, each with a column per point, such that y = (xB ⊙ wG)·Aᵀ."""
    points = patch + window - 1

    def powers(count: int) -> NDArray[np.float64]:
        finite = np.vander(POINTS[: points - 1], count, increasing=True)
        return np.vstack([finite, np.eye(count)[-1]])

    return tuple(
        Matrix(matrix.astype(np.float32).ravel(), spaced(len(matrix), points), spaced(points, 1))
        for matrix in (np.linalg.inv(powers(points)), powers(window).T, powers(patch).T)
    )
