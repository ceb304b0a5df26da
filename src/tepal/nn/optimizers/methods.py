"""The optimisers. In each, g is the gradient and η the learning rate."""

from dataclasses import dataclass, replace
from typing import Any

from tepal.engine.ops import rules
from tepal.engine.ops.rules import Rule
from tepal.nn.arguments import BelowOne, Flag, Fraction, Limit, NonNegative
from tepal.nn.optimizers.base import Optimizer, Rate


@dataclass(eq=False)
class SGD(Optimizer):
    """v ← momentum·v − ηg, then w ← w + v or, with `nesterov`, w ← w + momentum·v − ηg."""

    learning_rate: Rate = 0.01
    momentum: Fraction = 0.0
    nesterov: Flag = False

    @property
    def rule(self) -> Rule:
        return Rule(rules.sgd, {"momentum": self.momentum, "nesterov": self.nesterov})


@dataclass(eq=False)
class RMSprop(Optimizer):
    """v ← rho·v + (1 − rho)g², m ← momentum·m + ηg / √(v + ε), w ← w − m. Hinton, 2012."""

    rho: Fraction = 0.9
    momentum: Fraction = 0.0
    epsilon: NonNegative = 1e-7

    @property
    def rule(self) -> Rule:
        settings = {"rho": self.rho, "momentum": self.momentum, "epsilon": self.epsilon}
        return Rule(rules.rmsprop, settings)


@dataclass(eq=False)
class Adam(Optimizer):
    """With m and v the running means of g and g²: w ← w − η·√(1 − β₂ᵗ)/(1 − β₁ᵗ) · m/(√v + ε).

    Kingma and Ba, 2015.
    """

    beta_1: BelowOne = 0.9
    beta_2: BelowOne = 0.999
    epsilon: NonNegative = 1e-7

    @property
    def rule(self) -> Rule:
        settings = {"beta_1": self.beta_1, "beta_2": self.beta_2, "epsilon": self.epsilon}
        return Rule(rules.adam, settings, rules.adam_factors)


@dataclass(eq=False, init=False)
class AdamW(Adam):
    """Adam, after w ← w − η·weight_decay·w for every weight. Loshchilov and Hutter, 2019."""

    def __init__(
        self, learning_rate: Rate = 0.001, weight_decay: Limit = 0.004, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, *args, weight_decay=weight_decay, **kwargs)


class Nadam(Adam):
    """Adam with Nesterov's look-ahead, at a momentum of β₁(1 − 0.5·0.96ᵗ). Dozat, 2016."""

    @property
    def rule(self) -> Rule:
        return replace(super().rule, factors=rules.nadam_factors)
