"""The optimisers' arithmetic, in the order that Keras does it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt as scalar_sqrt
from typing import NamedTuple

import numpy as np

from tepal.engine.jit.kernel import Kernel
from tepal.engine.jit.vector import Doubles, Vectors, sqrt
from tepal.engine.operands import ITERATION, SLICE, Shifted
from tepal.engine.plan import Plan, Span

MEAN_FACTOR, GRADIENT_FACTOR, ROOT_FACTOR = range(3)
FACTORS_SPACING = 8  # doubles, so that no two slices share a cache line


class Step(NamedTuple):
    """What every rule works on."""

    weights: Vectors
    gradient: Vectors
    first: Vectors  # moment
    second: Vectors
    size: int
    rate: Doubles
    weight_decay: float


@Kernel
def sgd(step: Step, momentum: float, nesterov: bool) -> None:
    w, rate = step.weights, step.rate[0]
    for i in range(step.size):
        change = -rate * step.gradient[i]
        if momentum > 0:
            step.first[i] = velocity = momentum * step.first[i] + change
            change = momentum * velocity + change if nesterov else velocity
        w[i] = w[i] + (change - rate * step.weight_decay * w[i])


@Kernel
def rmsprop(step: Step, rho: float, momentum: float, epsilon: float) -> None:
    w, rate = step.weights, step.rate[0]
    for i in range(step.size):
        g = step.gradient[i]
        step.second[i] = square = rho * step.second[i] + (1 - rho) * g * g
        change = rate * g / sqrt(square + epsilon)
        if momentum > 0:
            step.first[i] = change = momentum * step.first[i] + change
        w[i] = w[i] - (change + rate * step.weight_decay * w[i])


@Kernel
def adam(step: Step, beta_1: float, beta_2: float, epsilon: float, factors: Doubles) -> None:
    w, rate = step.weights, step.rate[0]
    of_mean, of_gradient = rate * factors[MEAN_FACTOR], rate * factors[GRADIENT_FACTOR]
    of_root = factors[ROOT_FACTOR]
    for i in range(step.size):
        g = step.gradient[i]
        step.first[i] = mean = step.first[i] + (g - step.first[i]) * (1 - beta_1)
        step.second[i] = square = step.second[i] + (g * g - step.second[i]) * (1 - beta_2)
        change = (of_mean * mean + of_gradient * g) / (of_root * sqrt(square) + epsilon)
        w[i] = w[i] - (change + rate * step.weight_decay * w[i])


@Kernel
def adam_factors(factors: Doubles, beta_1: float, beta_2: float, iteration: int) -> None:
    t = iteration + 1.0
    factors[MEAN_FACTOR] = scalar_sqrt(1 - beta_2**t) / (1 - beta_1**t)
    factors[GRADIENT_FACTOR], factors[ROOT_FACTOR] = 0, 1


@Kernel
def nadam_factors(factors: Doubles, beta_1: float, beta_2: float, iteration: int) -> None:
    t = iteration + 1.0
    # The product of all momenta so far, recomputed so that there is no state; it vanishes quickly.
    product, fading = 1.0, 1.0
    for _ in range(iteration + 1):
        fading *= 0.96
        product *= beta_1 * (1 - 0.5 * fading)
        if product < 1e-9:
            break
    momentum, upcoming = beta_1 * (1 - 0.5 * 0.96**t), beta_1 * (1 - 0.5 * 0.96 ** (t + 1))
    factors[MEAN_FACTOR] = upcoming / (1 - product * upcoming)
    factors[GRADIENT_FACTOR] = (1 - momentum) / (1 - product)
    factors[ROOT_FACTOR] = 1 / scalar_sqrt(1 - beta_2**t)


@dataclass(frozen=True)
class Rule:
    """A kernel over a `Step`, with its other arguments."""

    kernel: Kernel
    settings: Mapping[str, object]
    factors: Kernel | None = None  # finds what depends on the iteration, once for all weights

    def prepare(self, plan: Plan) -> Mapping[str, object]:
        """Emit what must precede the updates, and return the kernel's settings."""
        if self.factors is None:
            return self.settings
        factors = Shifted(np.zeros((plan.slices, FACTORS_SPACING)), SLICE * FACTORS_SPACING)
        call = self.factors(factors=factors, iteration=ITERATION, **self.settings)
        plan.emit(call, span=Span(items=plan.slices))
        return {**self.settings, "factors": factors}
