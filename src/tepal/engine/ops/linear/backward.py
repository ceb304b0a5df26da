"""A linear layer's gradients. Each can be found in several ways, and the cheapest is taken."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.memory import Variable, pitch_for
from tepal.engine.operands import COUNT, ITEM, SAMPLES, TILES, Buffer, Shifted, by_slice, whole
from tepal.engine.ops.linear.forward import MOST_TILES_AT_ONCE, Linear
from tepal.engine.ops.matrices import (
    Matrix,
    correlate,
    correlate_cost,
    grid,
    in_lanes,
    multiply,
    multiply_cost,
)
from tepal.engine.ops.movement import fill, sum_rows
from tepal.engine.ops.transposition import (
    TRANSPOSE_COST,
    in_whole_vectors,
    matrix_for,
    to_matrix,
    to_tiles,
    transposed,
)
from tepal.engine.plan import Tensor

MISALIGNED = 1 + LANES / 40  # the cost of vectors that straddle cache lines, as wider ones do more


class Way(NamedTuple):
    cost: float  # multiply-adds per tile; never by the number of threads, which must change no bit
    emit: Callable[[], None]


class Backward:
    """The lanes hold samples, filters or taps. Zeros can be skipped in the operand that is left
    as plain numbers: the inputs for filters, and the output's gradient for taps."""

    def __init__(self, layer: Linear, dy: Tensor) -> None:
        self.layer, self.plan, self.dy = layer, layer.plan, dy
        self.samples = layer.positions * LANES  # windows in a tile

    def emit(self) -> None:
        for way in self.ways():
            way.emit()
        if self.layer.bias and self.layer.bias.trainable:
            self._bias_gradient(self.layer.bias)

    def ways(self) -> list[Way]:
        choices = [self._kernel_ways()] if self.layer.kernel.trainable else []
        choices += [self._input_ways()] if self.layer.x.learns else []
        return [min(ways, key=lambda way: way.cost) for ways in choices]

    @property
    def sums_by_tile(self) -> bool:
        """Threads either share out the tiles and add up their kernel gradients, or share out the
        kernel's rows and read each other's tiles: whichever moves less between the cores."""
        return self.layer.positions > 1 and 2 * self.samples >= self.layer.taps

    def tile_gradient(self) -> Buffer:
        """Where each tile is to write its own gradient of the kernel."""
        plan, kernel = self.plan, self.layer.kernel
        sums, vectors = Buffer(plan.tiles, kernel.storage.size), kernel.pitch // LANES
        rows = Shifted(sums, ITEM * kernel.pitch)
        term = partial(sum_rows, x=rows, rows=TILES, pitch=sums.size // LANES, size=COUNT * vectors)
        plan.contribute(kernel, term, plan.tiles * vectors)
        return sums

    def _kernel_ways(self) -> list[Way]:
        layer, x, dy = self.layer, self.layer.x, self.dy
        by_filter = multiply_cost(vectors_for(layer.filters), self.samples, layer.taps, x.density)
        by_filter += TRANSPOSE_COST * dy.size
        if not self.sums_by_tile:
            return [Way(by_filter, self._kernel_gradient_by_row)]
        by_tap = self._cost_by_tap(self.samples, layer.filters)
        by_tap += TRANSPOSE_COST * (x.size + self._tap_vectors * layer.filters)
        by_sample = correlate_cost(layer.positions, layer.taps, layer.filters)
        return [
            Way(by_sample, self._kernel_gradient_by_sample),
            Way(by_filter, self._kernel_gradient_by_filter),
            Way(by_tap, self._kernel_gradient_by_tap),
        ]

    def _kernel_gradient_by_sample(self) -> None:
        layer, errors = self.layer, self.layer.outputs.on(self.dy.buffer)
        call = correlate(self.tile_gradient(), layer.kernel.pitch, layer.windows, errors)
        self.plan.emit(call, layer.work)

    def _kernel_gradient_by_filter(self) -> None:
        layer = self.layer
        out = layer.filters_in_lanes(self.tile_gradient(), layer.taps)
        call = multiply(out.T, self._errors.T, layer.windows.by_sample(), density=layer.x.density)
        self.plan.emit(call, layer.work)

    def _kernel_gradient_by_row(self) -> None:
        """By filter, over all the tiles, for the rows that a thread is about to update."""
        layer, tiles = self.layer, self.plan.tiles
        x, samples, taps = layer.windows.over(tiles).by_sample()
        inputs = Matrix(whole(x), samples, Shifted(taps, ITEM))
        errors = self._errors.over(tiles).on(whole(self._errors.data))
        filled = SAMPLES if layer.positions == 1 else TILES * self.samples
        over_batch = partial(multiply, density=layer.x.density, k=filled, m=COUNT)

        def term(*, out: Buffer, accumulate: bool) -> Call:
            gradient = layer.filters_in_lanes(out, layer.taps)
            return over_batch(gradient.T, errors.T, inputs, accumulate=accumulate)

        self.plan.contribute(layer.kernel, term, tiles * layer.positions * layer.filters)

    def _kernel_gradient_by_tap(self) -> None:
        layer, plan = self.layer, self.plan
        out = self._taps_in_lanes(plan.tiles)
        windows = self._windows_in(to_matrix(plan, layer.x.flat(), spare=LANES))
        errors = layer.outputs.on(self.dy.buffer).by_sample()
        plan.emit(multiply(out.T, windows.T, errors, density=self.dy.density), layer.work)
        plan.emit(transposed(self._kernel_rows(self.tile_gradient()), out), layer.kernel.size)

    def _input_ways(self) -> list[Way]:
        layer, x, dy = self.layer, self.layer.x, self.dy
        tiles = min(self.plan.tiles, MOST_TILES_AT_ONCE) if layer.positions == 1 else 1
        by_sample = multiply_cost(tiles * layer.positions, layer.filters, layer.taps) / tiles
        by_tap = self._cost_by_tap(layer.filters, self.samples)
        # Every thread transposes the kernel; this counts on two.
        of_kernel = 2 * self._tap_vectors * layer.filters / self.plan.tiles
        by_tap += TRANSPOSE_COST * (x.size + dy.size + of_kernel)
        return [
            Way(by_sample, self._input_gradient_by_sample),
            Way(by_tap, self._input_gradient_by_tap),
        ]

    def _input_gradient_by_sample(self) -> None:
        layer, dx = self.layer, self._input_gradient()
        operands = layer.inputs.on(dx.buffer), layer.outputs.on(self.dy.buffer), layer.weights.T
        each_read_once = layer.taps == dx.channels and layer.positions * layer.taps == dx.size
        self._add_windows(*operands, each_read_once, p=COUNT * layer.positions)

    def _input_gradient_by_tap(self) -> None:
        layer, plan, dx = self.layer, self.plan, self._input_gradient().flat()
        weights = self._taps_in_lanes(plan.slices)
        weights = weights.on(by_slice(weights.data))
        plan.prepare(
            transposed(weights, self._kernel_rows(layer.kernel.storage)), layer.kernel.size
        )
        out, tiles = matrix_for(plan, dx, spare=LANES), layer.span.grain
        errors = self._errors.by_number(layer.filters).over(tiles)
        operands = self._windows_in(out).over(tiles).T, weights.T, errors.T
        one_run = self._runs == 1 and layer.taps == dx.size
        self._add_windows(*operands, one_run, density=self.dy.density, m=COUNT * self.samples)
        to_tiles(plan, dx, out)

    def _input_gradient(self) -> Tensor:
        self.layer.x.gradients.append(dx := self.plan.tensor(self.layer.x.shape))
        return dx

    def _add_windows(self, out: Matrix, x: Matrix, w: Matrix, apart: bool, **how: Any) -> None:
        """Each window adds its share to the elements that it read."""
        span, vectors = self.layer.span, out.data.size // LANES
        if not apart:
            self.plan.emit(fill(y=out.data, size=COUNT * vectors, value=0.0), vectors, span)
        self.plan.emit(multiply(out, x, w, accumulate=not apart, **how), self.layer.work, span)

    def _bias_gradient(self, bias: Variable) -> None:
        plan, dy = self.plan, self.dy
        if dy.positions == 1:
            by_sample = self._errors
        else:
            sums = plan.tensor((dy.channels,))
            add_up = partial(sum_rows, rows=dy.positions, pitch=dy.channels, size=dy.channels)
            plan.emit(add_up(out=sums.buffer, x=dy.buffer, accumulate=False), dy.size)
            by_sample = to_matrix(plan, sums)
        x, width = whole(by_sample.data), vectors_for(dy.channels)
        term = partial(sum_rows, x=x, rows=SAMPLES, pitch=bias.pitch // LANES, size=width)
        plan.contribute(bias, term, plan.batch * width)

    @cached_property
    def _errors(self) -> Matrix:
        return to_matrix(self.plan, self.dy)

    @property
    def _runs(self) -> int:
        """Within one sample, a window's taps lie side by side in this many runs: its rows."""
        shape = self.layer.kernel.shape
        return shape[0] if len(shape) > 2 else 1

    @property
    def _tap_vectors(self) -> int:
        return self._runs * vectors_for(self.layer.taps // self._runs)

    def _cost_by_tap(self, depth: int, columns: int) -> float:
        aligned = self.layer.positions == 1 or self.layer.x.channels % LANES == 0
        cost = multiply_cost(self._tap_vectors, depth, columns, self.dy.density)
        return cost if aligned else cost * MISALIGNED

    def _windows_in(self, samples: Matrix) -> Matrix:
        """[position, sample][vector of taps]. A run's last vector may overhang it."""
        _, corners, taps = self.layer.windows
        vectors = taps.reshape(self._runs, -1)[:, ::LANES].ravel()
        return Matrix(samples.data, grid(corners // LANES, samples.rows), vectors // LANES)

    def _taps_in_lanes(self, items: int) -> Matrix:
        """Room for a transposed kernel: [filter][vector of taps]."""
        filters, taps = self.layer.filters, self._tap_vectors * LANES
        return in_lanes(Buffer(items, filters * pitch_for(taps)), filters, taps, pitch_for(taps))

    def _kernel_rows(self, data: object) -> Matrix:
        """A kernel with a gap wherever a vector of taps overhangs its run."""
        _, rows, filters = self.layer.filters_in_lanes(data, self.layer.taps)
        return Matrix(data, in_whole_vectors(rows.reshape(self._runs, -1)), filters)
