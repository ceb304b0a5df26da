"""The last phase of a step: finish each gradient, regularise, clip, and move the weights.

Threads share out each weight's rows. Sums are kept per row, so the sharing changes no bit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Kernel
from tepal.engine.jit.vector import Doubles, Vectors, splat, total, where
from tepal.engine.memory import Variable
from tepal.engine.operands import COUNT, ITEM, ITERATION, SAMPLES, Buffer, Shifted
from tepal.engine.ops.maths import clip
from tepal.engine.ops.rules import Rule
from tepal.engine.plan import Plan, Span

FLOATS_AT_ONCE = 16384  # of a gradient, so that it is still cached when the rule reads it
ROWS_MULTIPLE = 24  # a whole number of blocks of every width
RULE_COST = 20


class Rows(NamedTuple):
    many: int
    pitch: int  # vectors
    width: int  # the vectors of a row that hold weights; the rest of a gradient's is undefined


class Slots(NamedTuple):
    """What an optimiser remembers of one weight."""

    first: Variable
    second: Variable
    average: Variable | None


@dataclass(frozen=True)
class Update:
    rule: Rule
    slots: Callable[[Variable], Slots]
    weight_decay: float = 0.0
    clip_value: float | None = None
    clip_norm: float | None = None
    norm_is_global: bool = False
    average_momentum: float = 0.0


@Kernel
def penalize(
    weights: Vectors,
    gradient: Vectors,
    rows: Rows,
    l1: float,
    l2: float,
    penalties: Doubles,
    samples: int,
) -> None:
    for row in range(rows.many):
        penalty = splat(0)
        for i in range(row * rows.pitch, row * rows.pitch + rows.width):
            w = weights[i]
            penalty += l1 * abs(w) + l2 * w * w
            gradient[i] = gradient[i] + where(w > 0, l1, where(w < 0, -l1, 0)) + 2 * l2 * w
        penalties[row] += total(penalty) * samples


@Kernel
def measure(gradient: Vectors, rows: Rows, squares: Doubles) -> None:
    for row in range(rows.many):
        square = splat(0)
        for i in range(row * rows.pitch, row * rows.pitch + rows.width):
            square += gradient[i] * gradient[i]
        squares[row] = total(square)


@Kernel
def shrinkage(factor: Doubles, squares: Doubles, count: int, limit: float) -> None:
    square = 0.0
    for i in range(count):
        square += squares[i]
    factor[0] = limit / max(sqrt(square), limit)


@Kernel
def shrink(gradient: Vectors, size: int, factor: Doubles) -> None:
    for i in range(size):
        gradient[i] = gradient[i] * factor[0]


@Kernel
def clip_values(gradient: Vectors, size: int, limit: float) -> None:
    for i in range(size):
        gradient[i] = clip(gradient[i], -limit, limit)


@Kernel
def track(weights: Vectors, average: Vectors, size: int, momentum: float, iteration: int) -> None:
    kept = momentum if iteration > 0 else 0.0
    for i in range(size):
        average[i] = kept * average[i] + (1 - kept) * weights[i]


def apply_gradients(plan: Plan, update: Update, rate: Shifted) -> list[NDArray[np.float64]]:
    """Returns the running sums of the regularisers' penalties, weighted by batch size."""
    plan.meet()
    settings = update.rule.prepare(plan)
    weights = [_Weight(plan, variable) for variable in plan.gradients]
    if update.clip_norm and weights:
        _gradients_clipped_by_norm(plan, weights, update.clip_norm, update.norm_is_global)
    for weight in weights:
        if not update.clip_norm:
            weight.find_gradient()
        if update.clip_value:
            weight.emit(clip_values, limit=update.clip_value)
        slots, own = update.slots(weight.variable), weight.own_rows
        moments = own(slots.first), own(slots.second)
        step = (
            own(weight.variable),
            weight.gradient,
            *moments,
            weight.size,
            rate,
            update.weight_decay,
        )
        weight.emit(update.rule.kernel, RULE_COST, step=step, **settings)
        if slots.average is not None:
            momentum = update.average_momentum
            weight.emit(track, average=own(slots.average), momentum=momentum, iteration=ITERATION)
    return [weight.penalties for weight in weights if weight.penalties is not None]


class _Weight:
    """Emits calls over some rows of one weight at a time."""

    def __init__(self, plan: Plan, variable: Variable) -> None:
        self.plan, self.variable = plan, variable
        grain = max(1, FLOATS_AT_ONCE // variable.pitch // ROWS_MULTIPLE) * ROWS_MULTIPLE
        self.span = Span(variable.rows, min(grain, variable.rows))
        self.gradient = Buffer(variable.rows, variable.pitch)
        self.size = COUNT * (variable.pitch // LANES)
        self.penalties = np.zeros(variable.rows) if variable.l1 or variable.l2 else None
        self._operands = {
            "weights": self.own_rows(variable),
            "gradient": self.gradient,
            "size": self.size,
            "rows": (COUNT, variable.pitch // LANES, vectors_for(variable.columns)),
        }

    def own_rows(self, variable: Variable) -> Shifted:
        return Shifted(variable.storage, ITEM * variable.pitch)

    def emit(self, kernel: Kernel, cost: int = 2, **arguments: object) -> None:
        """The kernel takes what it needs of this weight's operands."""
        self.plan.emit(kernel(**self._operands, **arguments), cost * self.size.scale, self.span)

    def find_gradient(self) -> None:
        variable = self.variable
        for index, (term, work) in enumerate(self.plan.gradients[variable]):
            self.plan.emit(term(out=self.gradient, accumulate=index > 0), work, self.span)
        if self.penalties is not None:
            penalties = Shifted(self.penalties, ITEM)
            self.emit(
                penalize, l1=variable.l1, l2=variable.l2, penalties=penalties, samples=SAMPLES
            )


def _gradients_clipped_by_norm(
    plan: Plan, weights: list[_Weight], limit: float, together: bool
) -> None:
    ends = np.cumsum([weight.variable.rows for weight in weights])
    squares = np.zeros(ends[-1])
    parts = np.split(squares, ends[:-1])
    for weight, part in zip(weights, parts, strict=True):
        weight.find_gradient()
        weight.emit(measure, squares=Shifted(part, ITEM))
    plan.meet()
    groups = [squares] if together else parts
    factors = np.zeros((len(groups), 1))
    for group, factor in zip(groups, factors, strict=True):
        call = shrinkage(factor=factor, squares=group, count=len(group), limit=limit)
        plan.emit(call, len(group), Span(items=1))
    plan.meet()
    for index, weight in enumerate(weights):
        weight.emit(shrink, factor=factors[0 if together else index])
