"""A linear layer's operands as matrices, and its forward pass."""

from typing import Any

from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT
from tepal.engine.ops.matrices import NO_BIAS, Matrix, Offsets, grid, in_lanes, multiply, spaced
from tepal.engine.ops.transposition import unpack
from tepal.engine.plan import Plan, Shape, Span, Tensor

MOST_TILES_AT_ONCE = 24
LEAST_WORK_WORTH_PACKING = 2000


class Linear:
    """y[p, m] = bias[m] + Σₖ x[corners[p] + taps[k]]·kernel[k, m]

    The taps are the channels of a window's pixels. Corners and pixels are given in vectors.
    """

    def __init__(
        self,
        plan: Plan,
        x: Tensor,
        kernel: Variable,
        bias: Variable | None,
        corners: Offsets,
        pixels: Offsets,
        x_is_packed: bool,
    ) -> None:
        self.plan, self.x, self.kernel, self.bias = plan, x, kernel, bias
        self.positions, self.taps, self.filters = len(corners), kernel.rows, kernel.columns
        self.work = self.positions * kernel.size
        # A lone sample would leave lanes empty, so they take its filters instead.
        self.packed = x_is_packed or (plan.batch == 1 and self.work > LEAST_WORK_WORTH_PACKING)
        self.channels = spaced(kernel.shape[-2], 1 if x_is_packed else LANES)  # within a pixel
        self.windows = Matrix(x.buffer, corners * LANES, grid(pixels * LANES, self.channels))
        self.weights = Matrix(
            kernel.storage, spaced(self.taps, kernel.pitch), spaced(self.filters, 1)
        )

        # With one position per tile, only several tiles together can fill a block.
        tiles = min(-(-plan.tiles // plan.slices), MOST_TILES_AT_ONCE) if len(corners) == 1 else 1
        self.span = Span(grain=tiles)
        self.inputs = self.windows.over(tiles)
        rows = spaced(tiles * self.positions, self.filters * LANES)
        self.outputs = Matrix(None, rows, spaced(self.filters, LANES))

    def forward(self, positions: Shape) -> Tensor:
        plan, packed = self.plan, self.packed
        learns = self.x.learns or plan.learns(self.kernel, self.bias)
        y = plan.tensor((*positions, vectors_for(self.filters) if packed else self.filters), learns)
        self.emit_product(y)
        return unpack(plan, y, self.filters) if packed else y

    def emit_product(self, y: Tensor) -> None:
        out = in_lanes(y.buffer, len(self.inputs.rows), y.channels * LANES, y.channels * LANES)
        weights = self.filters_in_lanes(self.kernel.storage, self.taps)
        used = {} if self.packed else {"p": COUNT * self.positions}
        call = self.product(out, self.inputs, weights, biased=True, **used)
        self.plan.emit(call, self.positions * self.taps * y.channels, self.span)

    def product(self, out: Matrix, x: Matrix, weights: Matrix, biased: bool, **used: Any) -> Call:
        """Packed or not, the same sums in the same order, so an answer depends on no batch."""
        packed = self.packed
        bias = (self.bias.storage, not packed, packed) if self.bias and biased else NO_BIAS
        if packed:
            return multiply(out.T, weights.T, x.T, bias=bias)
        return multiply(out, x, weights.by_number(self.filters), bias=bias, **used)

    def filters_in_lanes(self, data: object, rows: int) -> Matrix:
        return in_lanes(data, rows, self.filters, self.kernel.pitch)
