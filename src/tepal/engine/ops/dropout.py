"""Dropout. The mask is never stored: the backward pass draws the same one again."""

from functools import partial

from tepal.engine.jit.kernel import Kernel
from tepal.engine.jit.vector import Vectors, where
from tepal.engine.ops.randomness import DRAW, Draw, random_stream, uniform
from tepal.engine.plan import Plan, Tensor

HASH_COST = 10


@Kernel
def drop(x: Vectors, y: Vectors, size: int, rate: float, seed: int, draw: Draw) -> None:
    stream = random_stream(seed, draw)
    for i in range(size):
        y[i] = where(uniform(stream, i) < rate, 0, x[i] * (1 / (1 - rate)))


def dropout(plan: Plan, x: Tensor, rate: float, seed: int | None) -> Tensor:
    if not plan.training or rate == 0:
        return x
    y = plan.tensor(x.shape, x.learns, density=x.density * (1 - rate))
    masked = partial(drop, size=x.size, rate=rate, seed=plan.next_seed(seed), draw=DRAW)
    plan.emit(masked(x=x.buffer, y=y.buffer), HASH_COST * x.size)

    @plan.on_gradient(y)
    def _(dy: Tensor) -> None:
        dx = plan.tensor(x.shape, density=dy.density * (1 - rate))
        plan.emit(masked(x=dy.buffer, y=dx.buffer), HASH_COST * x.size)
        x.gradients.append(dx)

    return y
