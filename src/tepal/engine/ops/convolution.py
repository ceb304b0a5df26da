"""Convolution, with a backward pass in about half the multiplications where that pays.

Along a row, a few outputs of a convolution are a product of polynomials. Evaluating those at as
many points as the inputs are wide turns it into one multiplication per point (Toom–Cook; for
networks, Lavin and Gray, 2016). The forward pass stays direct: it must keep exact zeros and ties,
on which relu and max pooling turn.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tepal.engine.host import LANES, vectors_for
from tepal.engine.memory import Variable
from tepal.engine.operands import Buffer
from tepal.engine.ops.linear import Linear
from tepal.engine.ops.matrices import Matrix, grid, in_lanes, multiply, multiply_cost, spaced
from tepal.engine.ops.movement import TRANSPOSE_COST, as_matrix, fill
from tepal.engine.ops.windows import Window
from tepal.engine.plan import Plan, Tensor

POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)  # and infinity; more would cost too much precision
WORTHWHILE = 0.75  # of the direct cost, which leaves room for the extra memory traffic


def convolve(
    plan: Plan, x: Tensor, kernel: Variable, bias: Variable | None, window: Window
) -> Tensor:
    padded, corners, pixels = window.place(plan, x, outside=0.0)
    taps = grid(pixels, spaced(x.shape[-1], 1))
    kind = _UnstridedConvolution if window.strides == (1, 1) else Linear
    linear = kind(plan, padded, kernel, bias, corners * LANES, taps * LANES)
    return linear.forward(window.positions(x.shape))


class _UnstridedConvolution(Linear):
    def backward(self, dy: Tensor) -> None:
        patch = self._best_patch(dy)
        if patch is None:
            super().backward(dy)
        else:
            _AtPoints(self, dy, patch).emit_gradients()
            self.bias_gradient(dy)

    def _best_patch(self, dy: Tensor) -> int | None:
        """How many outputs of a row to take together, or None if the direct way is as cheap."""
        if not (self.x.learns and self.kernel.trainable and self.sums_by_tile):
            return None
        (height, width, filters), (rows, columns, channels, _) = dy.shape, self.kernel.shape
        vectors = vectors_for(filters)

        def gradients(positions: int, taps: int) -> float:
            of_kernel = multiply_cost(vectors, positions * LANES, taps)
            return (
                multiply_cost(positions, filters, taps)
                + of_kernel
                + TRANSPOSE_COST * positions * filters
            )

        def cost(patch: int) -> float:
            points, patches = patch + columns - 1, -(-width // patch)
            return (
                points * gradients(height * patches, rows * channels)
                + multiply_cost(height * patches * filters, patch, points)
                + 2 * multiply_cost(self.x.shape[0] * patches * channels, points, points)
                + 2 * multiply_cost(rows * channels * vectors, columns, points)
            )

        patch = min(range(2, min(width, len(POINTS) + 2 - columns) + 1), key=cost, default=None)
        direct = gradients(self.positions, self.kernel.rows)
        return patch if patch and cost(patch) < WORTHWHILE * direct else None


class _AtPoints:
    """Input, kernel and output gradient, each as [point][the rest], and the way back."""

    def __init__(self, layer: Linear, dy: Tensor, patch: int) -> None:
        self.layer, self.plan, self.dy, self.patch = layer, layer.plan, dy, patch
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
        self._emit(weights.on(self.layer.tile_gradient()), dw_at, of_kernel.T)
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
        matrix = as_matrix(self.plan, Tensor((self.points, positions, filters), dy_at.data))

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
