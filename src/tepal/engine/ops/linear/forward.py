"""A linear layer's operands as matrices, and its forward pass."""

from tepal.engine.host import LANES
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT
from tepal.engine.ops.matrices import (
    NO_BIAS,
    Matrix,
    Offsets,
    in_lanes,
    multiply,
    spaced,
)
from tepal.engine.ops.transposition import unpack
from tepal.engine.plan import Plan, Shape, Span, Tensor

MOST_TILES_AT_ONCE = 24
LEAST_WORK_WORTH_SPREADING = 2000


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
        self.positions, self.taps, self.filters = len(corners), kernel.rows, kernel.columns
        self.work = self.positions * kernel.size
        self.windows = Matrix(x.buffer, corners, taps)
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
        plan, bias = self.plan, self.bias
        learns = self.x.learns or plan.learns(self.kernel, bias)
        if plan.batch == 1 and self.work > LEAST_WORK_WORTH_SPREADING:
            return unpack(plan, self._forward_one_sample(positions), self.filters, learns)
        y = plan.tensor((*positions, self.filters), learns)
        start = (bias.storage, True, False) if bias else NO_BIAS
        out, p = self.outputs.on(y.buffer), COUNT * self.positions
        plan.emit(multiply(out, self.inputs, self.weights, bias=start, p=p), self.work, self.span)
        return y

    def filters_in_lanes(self, data: object, rows: int) -> Matrix:
        return in_lanes(data, rows, self.filters, self.kernel.pitch)

    def _forward_one_sample(self, positions: Shape) -> Tensor:
        """The same sums in the same order, with filters in the lanes that would stand empty."""
        y = self.plan.tensor((*positions, self.kernel.pitch // LANES))
        out = self.filters_in_lanes(y.buffer, self.positions)
        weights = self.filters_in_lanes(self.kernel.storage, self.taps)
        start = (self.bias.storage, False, True) if self.bias else NO_BIAS
        self.plan.emit(multiply(out.T, weights.T, self.windows.T, bias=start), self.work // LANES)
        return y
