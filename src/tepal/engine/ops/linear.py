"""Dense layers and their gradients. A convolution is the same with other tables."""

from functools import partial

from tepal.engine import memory
from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT, ITEM, SAMPLES, TILES, Buffer, Shifted, Whole
from tepal.engine.ops.matrices import (
    NO_BIAS,
    Matrix,
    Offsets,
    correlate,
    correlate_cost,
    grid,
    in_lanes,
    multiply,
    multiply_cost,
    spaced,
)
from tepal.engine.ops.movement import TRANSPOSE_COST, as_matrix, fill, spread, sum_rows
from tepal.engine.plan import Plan, Shape, Span, Tensor

MOST_TILES_AT_ONCE = 24
LEAST_WORK_WORTH_SPREADING = 2000


def dense(plan: Plan, x: Tensor, kernel: Variable, bias: Variable | None) -> Tensor:
    features = x.shape[-1]
    corners, taps = spaced(x.size // features, features * LANES), spaced(features, LANES)
    return Linear(plan, x, kernel, bias, corners, taps).forward(x.shape[:-1])


class Linear:
    """y[p, m] = bias[m] + Σₖ x[corners[p] + taps[k]]·kernel[k, m]"""

    def __init__(
        self,
        plan: Plan,
        x: Tensor,
        kernel: Variable,
        bias: Variable | None,
        corners: Offsets,
        taps: Offsets,
    ) -> None:
        self.plan, self.x, self.kernel, self.bias = plan, x, kernel, bias
        self.positions, self.filters = len(corners), kernel.columns
        self.work = self.positions * kernel.size
        self.windows = Matrix(x.buffer, corners, taps)
        self.weights = Matrix(
            kernel.storage, spaced(kernel.rows, kernel.pitch), spaced(self.filters, 1)
        )

        # With one position per tile, only several tiles together can fill a block.
        tiles = min(-(-plan.tiles // plan.slices), MOST_TILES_AT_ONCE) if len(corners) == 1 else 1
        self.span = Span(grain=tiles)
        self.inputs = self._windows_of(tiles) if tiles > 1 else self.windows
        rows = spaced(tiles * self.positions, self.filters * LANES)
        self.outputs = Matrix(None, rows, spaced(self.filters, LANES))

    def forward(self, positions: Shape) -> Tensor:
        plan, bias = self.plan, self.bias
        y = plan.tensor((*positions, self.filters), self.x.learns or plan.learns(self.kernel, bias))
        if plan.batch == 1 and self.work > LEAST_WORK_WORTH_SPREADING:
            self._forward_one_sample(y)
        else:
            start = (bias.storage, True, False) if bias else NO_BIAS
            out, p = self.outputs.on(y.buffer), COUNT * self.positions
            plan.emit(
                multiply(out, self.inputs, self.weights, bias=start, p=p), self.work, self.span
            )
        plan.on_gradient(y)(self.backward)
        return y

    def _forward_one_sample(self, y: Tensor) -> None:
        """The same sums in the same order, with filters in the lanes that would stand empty."""
        kernel, matrix = self.kernel, Buffer(1, self.positions * self.kernel.pitch)
        out, weights = (
            self._in_lanes(matrix, self.positions),
            self._in_lanes(kernel.storage, kernel.rows),
        )
        start = (self.bias.storage, False, True) if self.bias else NO_BIAS
        self.plan.emit(multiply(out.T, weights.T, self.windows.T, bias=start), self.work // LANES)
        shape = {"positions": self.positions, "channels": self.filters, "pitch": kernel.pitch}
        self.plan.emit(spread(matrix=matrix, y=y.buffer, **shape), y.size)

    def backward(self, dy: Tensor) -> None:
        matrix = None
        if self.kernel.trainable and self.sums_by_tile:
            self._kernel_gradient_by_tile(dy)
        elif self.kernel.trainable:
            matrix = as_matrix(self.plan, dy)
            self._kernel_gradient_by_row(matrix)
        self.bias_gradient(dy, matrix)
        if self.x.learns:
            self._input_gradient(dy)

    @property
    def sums_by_tile(self) -> bool:
        """Threads either share out the tiles and add up their kernel gradients, or share out the
        kernel's rows and read each other's tiles: whichever moves less between the cores."""
        return self.positions > 1 and 2 * self.positions * LANES >= self.kernel.rows

    def tile_gradient(self) -> Shifted:
        """Where each tile is to write its own gradient of the kernel."""
        plan, kernel, size = self.plan, self.kernel, self.kernel.storage.size
        sums, vectors = memory.allocate(plan.tiles * size), kernel.pitch // LANES
        rows = Shifted(sums, ITEM * kernel.pitch)
        term = partial(sum_rows, x=rows, rows=TILES, pitch=size // LANES, size=COUNT * vectors)
        plan.contribute(kernel, term, plan.tiles * vectors)
        return Shifted(sums, ITEM * size)

    def _kernel_gradient_by_tile(self, dy: Tensor) -> None:
        out, taps, samples = self.tile_gradient(), self.kernel.rows, self.positions * LANES
        # Samples in the lanes cost a sum per weight; filters in the lanes may leave some empty.
        transposed = multiply_cost(vectors_for(self.filters), samples, taps)
        if (
            correlate_cost(self.positions, taps, self.filters)
            < transposed + TRANSPOSE_COST * dy.size
        ):
            call = correlate(out, self.kernel.pitch, self.windows, self.outputs.on(dy.buffer))
        else:
            errors = self._in_lanes(as_matrix(self.plan, dy), samples)
            call = multiply(self._in_lanes(out, taps).T, errors.T, self.windows.by_sample())
        self.plan.emit(call, self.work)

    def _kernel_gradient_by_row(self, dy: Buffer) -> None:
        """gradientᵀ[filter, tap] = dyᵀ[filter, sample]·inputs[sample, tap], over all the tiles."""
        _, samples, taps = self._windows_of(self.plan.tiles).by_sample()
        inputs = Matrix(Whole(self.x.buffer), samples, Shifted(taps, ITEM))
        errors = self._in_lanes(Whole(dy), len(samples))
        filled = SAMPLES if self.positions == 1 else TILES * (self.positions * LANES)

        def term(*, out: Buffer, accumulate: bool) -> Call:
            gradient = self._in_lanes(out, self.kernel.rows)
            return multiply(gradient.T, errors.T, inputs, accumulate=accumulate, k=filled, m=COUNT)

        self.plan.contribute(self.kernel, term, self.plan.tiles * self.positions * self.filters)

    def bias_gradient(self, dy: Tensor, matrix: Buffer | None = None) -> None:
        plan, bias, channels = self.plan, self.bias, self.filters
        if bias is None or not bias.trainable:
            return
        if self.positions > 1:
            sums = plan.tensor((channels,))
            add_up = partial(sum_rows, rows=self.positions, pitch=channels, size=channels)
            plan.emit(add_up(out=sums.buffer, x=dy.buffer, accumulate=False), dy.size)
            matrix = as_matrix(plan, sums)
        by_sample, width = Whole(matrix or as_matrix(plan, dy)), vectors_for(channels)
        term = partial(sum_rows, x=by_sample, rows=SAMPLES, pitch=bias.pitch // LANES, size=width)
        plan.contribute(bias, term, plan.batch * width)

    def _input_gradient(self, dy: Tensor) -> None:
        """Each window adds its share to the elements that it read."""
        plan, taps = self.plan, self.kernel.rows
        dx = plan.tensor(self.x.shape)
        each_read_once = taps == dx.shape[-1] and self.positions * taps == dx.size
        if not each_read_once:
            plan.emit(fill(y=dx.buffer, size=COUNT * dx.size, value=0.0), dx.size, self.span)
        operands = self.inputs.on(dx.buffer), self.outputs.on(dy.buffer), self.weights.T
        call = multiply(*operands, accumulate=not each_read_once, p=COUNT * self.positions)
        plan.emit(call, self.work, self.span)
        self.x.gradients.append(dx)

    def _windows_of(self, tiles: int) -> Matrix:
        x, corners, taps = self.windows
        return Matrix(x, grid(spaced(tiles, x.size), corners), taps)

    def _in_lanes(self, data: object, rows: int) -> Matrix:
        return in_lanes(data, rows, self.filters, self.kernel.pitch)
