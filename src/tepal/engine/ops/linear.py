"""Dense layers and convolutions: the offset tables that make `products` compute them."""

from functools import partial

from tepal.engine import memory
from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT, ITEM, SAMPLES, TILES, Buffer, Shifted, Whole
from tepal.engine.ops.movement import as_matrix, fill, spread, sum_rows
from tepal.engine.ops.products import (
    NO_BIAS,
    OUTER_BLOCKS,
    PRODUCT_BLOCKS,
    best_block,
    outer,
    product,
)
from tepal.engine.ops.windows import Offsets, Window, grid, spaced
from tepal.engine.plan import Plan, Shape, Span, Tensor

MOST_TILES_AT_ONCE = 24
LEAST_WORK_WORTH_SPREADING = 2000
LANE_SUM_COST = 8  # of adding up one vector's lanes, in multiply-adds
TRANSPOSE_COST = 20  # per vector, in the units of `Block.cost`


def dense(plan: Plan, x: Tensor, kernel: Variable, bias: Variable | None) -> Tensor:
    features = x.shape[-1]
    corners, taps = spaced(x.size // features, features * LANES), spaced(features, LANES)
    return _Linear(plan, x, kernel, bias, corners, taps).forward(x.shape[:-1])


def convolve(
    plan: Plan, x: Tensor, kernel: Variable, bias: Variable | None, window: Window
) -> Tensor:
    padded, corners, pixels = window.place(plan, x, outside=0.0)
    taps = grid(pixels, spaced(x.shape[-1], 1))
    linear = _Linear(plan, padded, kernel, bias, corners * LANES, taps * LANES)
    return linear.forward(window.positions(x.shape))


class _Linear:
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
        self.corners, self.taps, self.positions = corners, taps, len(corners)
        self.work = self.positions * kernel.size
        self.kernel_rows = spaced(kernel.rows, kernel.pitch)
        self.kernel_columns = spaced(kernel.columns, 1)
        self.filters = spaced(kernel.columns, LANES)

        # With one position per tile, only several tiles together can fill a block.
        tiles = min(-(-plan.tiles // plan.slices), MOST_TILES_AT_ONCE) if len(corners) == 1 else 1
        self.span = Span(grain=tiles)
        self.inputs = spaced(tiles, x.buffer.size) if tiles > 1 else corners
        self.outputs = spaced(tiles * self.positions, kernel.columns * LANES)

    def forward(self, positions: Shape) -> Tensor:
        plan, kernel, bias = self.plan, self.kernel, self.bias
        y = plan.tensor((*positions, kernel.columns), self.x.learns or plan.learns(kernel, bias))
        if plan.batch == 1 and self.work > LEAST_WORK_WORTH_SPREADING:
            self._one_sample(y)
        else:
            call = product(best_block(PRODUCT_BLOCKS, len(self.outputs), kernel.columns))(
                out=(y.buffer, self.outputs, self.filters),
                x=(self.x.buffer, self.inputs, self.taps),
                w=(kernel.storage, self.kernel_rows, self.kernel_columns),
                sizes=(COUNT * self.positions, kernel.rows, kernel.columns),
                bias=(bias.storage, True, False) if bias else NO_BIAS,
                accumulate=False,
            )
            plan.emit(call, self.work, self.span)
        plan.on_gradient(y)(self.backward)
        return y

    def _one_sample(self, y: Tensor) -> None:
        """The same sums in the same order, with filters in the lanes that would stand empty."""
        plan, kernel, width = self.plan, self.kernel, vectors_for(self.kernel.columns)
        lanes, matrix = spaced(width, LANES), Buffer(1, self.positions * kernel.pitch)
        call = product(best_block(PRODUCT_BLOCKS, width, self.positions))(
            out=(matrix, lanes, spaced(self.positions, kernel.pitch)),
            x=(kernel.storage, lanes, self.kernel_rows),
            w=(self.x.buffer, self.taps, self.corners),
            sizes=(width, kernel.rows, self.positions),
            bias=(self.bias.storage, False, True) if self.bias else NO_BIAS,
            accumulate=False,
        )
        plan.emit(call, self.work // LANES)
        shape = {"positions": self.positions, "channels": kernel.columns, "pitch": kernel.pitch}
        plan.emit(spread(matrix=matrix, y=y.buffer, **shape), y.size)

    def backward(self, dy: Tensor) -> None:
        matrix = None
        if self.kernel.trainable:
            # Threads either share out the tiles and add up their sums, or share out the weights
            # and read each other's tiles. Choose whichever moves less between the cores.
            if self.positions > 1 and 2 * self.positions * LANES >= self.kernel.rows:
                self._kernel_gradient_by_tile(dy)
            else:
                matrix = as_matrix(self.plan, dy)
                term = partial(self._filters_in_lanes, Whole(matrix))
                self.plan.contribute(self.kernel, term, self.plan.tiles * dy.size)
        if self.bias is not None and self.bias.trainable:
            self._bias_gradient(self.bias, dy, matrix)
        if self.x.learns:
            self.x.gradients.append(self._input_gradient(dy))

    def _input_gradient(self, dy: Tensor) -> Tensor:
        """Each window adds its share to the elements that it read."""
        plan, kernel = self.plan, self.kernel
        dx = plan.tensor(self.x.shape)
        each_read_once = kernel.rows == dx.shape[-1] and self.positions * kernel.rows == dx.size
        if not each_read_once:
            plan.emit(fill(y=dx.buffer, size=COUNT * dx.size, value=0.0), dx.size, self.span)
        call = product(best_block(PRODUCT_BLOCKS, len(self.outputs), kernel.rows))(
            out=(dx.buffer, self.inputs, self.taps),
            x=(dy.buffer, self.outputs, self.filters),
            w=(kernel.storage, self.kernel_columns, self.kernel_rows),
            sizes=(COUNT * self.positions, kernel.columns, kernel.rows),
            bias=NO_BIAS,
            accumulate=not each_read_once,
        )
        plan.emit(call, self.work, self.span)
        return dx

    def _bias_gradient(self, bias: Variable, dy: Tensor, matrix: Buffer | None) -> None:
        plan, channels = self.plan, bias.columns
        if self.positions > 1:
            sums = plan.tensor((channels,))
            add_up = partial(sum_rows, rows=self.positions, pitch=channels, size=channels)
            plan.emit(add_up(out=sums.buffer, x=dy.buffer, accumulate=False), dy.size)
            matrix = as_matrix(plan, sums)
        by_sample, width = Whole(matrix or as_matrix(plan, dy)), vectors_for(channels)
        term = partial(sum_rows, x=by_sample, rows=SAMPLES, pitch=bias.pitch // LANES, size=width)
        plan.contribute(bias, term, plan.batch * width)

    def _kernel_gradient_by_tile(self, dy: Tensor) -> None:
        plan, kernel = self.plan, self.kernel
        taps, filters, size = kernel.rows, kernel.columns, kernel.storage.size
        sums = memory.allocate(plan.tiles * size)
        out = Shifted(sums, ITEM * size)

        # Samples in the lanes cost a sum per weight; filters in the lanes may leave some empty.
        block, width = best_block(OUTER_BLOCKS, taps, filters), vectors_for(filters)
        samples_cost = block.cost(taps, filters) * (1 + LANE_SUM_COST / self.positions)
        filters_cost = LANES * best_block(PRODUCT_BLOCKS, width, taps).cost(width, taps)
        if samples_cost < filters_cost + TRANSPOSE_COST * filters:
            call = outer(block)(
                out=out,
                pitch=kernel.pitch,
                x=(self.x.buffer, self.corners, self.taps),
                dy=(dy.buffer, self.outputs, self.filters),
                sizes=(self.positions, taps, filters),
            )
        else:
            call = self._filters_in_lanes(as_matrix(plan, dy), out=out, accumulate=False)
        plan.emit(call, self.work)

        rows, vectors = Shifted(sums, ITEM * kernel.pitch), kernel.pitch // LANES
        term = partial(sum_rows, x=rows, rows=TILES, pitch=size // LANES, size=COUNT * vectors)
        plan.contribute(kernel, term, plan.tiles * vectors)

    def _filters_in_lanes(
        self, dy: Buffer | Whole, *, out: Buffer | Shifted, accumulate: bool
    ) -> Call:
        """The kernel's gradient as a product over samples and positions, from `dy` as a matrix.

        It covers all rows for one tile or, if `dy` is whole, some rows for all tiles.
        """
        kernel, x, whole = self.kernel, self.x.buffer, isinstance(dy, Whole)
        tiles = spaced(self.plan.tiles if whole else 1, x.size)
        corners = grid(grid(tiles, self.corners), spaced(LANES, 1))
        width = vectors_for(kernel.columns)
        lanes = spaced(width, LANES)
        batch = SAMPLES if self.positions == 1 else TILES * (self.positions * LANES)
        depth, rows = (batch, COUNT) if whole else (len(corners), kernel.rows)
        return product(best_block(PRODUCT_BLOCKS, width, kernel.rows))(
            out=(out, lanes, self.kernel_rows),
            x=(dy, lanes, spaced(len(corners), kernel.pitch)),
            w=(Whole(x), corners, Shifted(self.taps, ITEM)) if whole else (x, corners, self.taps),
            sizes=(width, depth, rows),
            bias=NO_BIAS,
            accumulate=accumulate,
        )
