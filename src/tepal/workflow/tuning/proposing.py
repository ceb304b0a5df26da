"""Which settings to try next.

Trials are proposed in rounds, each from the seed and the results of the earlier rounds alone. So
neither an interruption nor the number of workers changes any trial.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import FrozenTrial

from tepal.workflow.tuning.space import Space
from tepal.workflow.tuning.study import Settings, Trial

SMALLEST_ROUND = 4
# Once much is known, one more result matters less than keeping a cluster busy.
ROUND_GROWTH = 0.25
WORST_BRIER = 2.0


def rest_of_round(space: Space, trials: Sequence[Trial], seed: int) -> list[Settings]:
    """The settings that follow these trials, to the end of their round."""
    start, size = 0, SMALLEST_ROUND
    while start + size <= len(trials):
        start += size
        size = max(SMALLEST_ROUND, int(start * ROUND_GROWTH))
    sampler = optuna.samplers.TPESampler(
        seed=int(np.random.SeedSequence([seed, start]).generate_state(1)[0]),
        n_startup_trials=SMALLEST_ROUND,
        multivariate=True,
        constant_liar=True,
    )
    with _hushed():
        study = optuna.create_study(sampler=sampler)
        study.add_trials(as_optuna_trials(space, trials[:start]))
        proposals = [] if start else [space.start]
        while len(proposals) < size:
            proposals.append(_rounded(study.ask(_choices(space)).params, space))
    return proposals[len(trials) - start :]


def as_optuna_trials(space: Space, trials: Sequence[Trial]) -> list[FrozenTrial]:
    """Raises ValueError for settings outside the space.

    A failure counts as the worst score: Optuna ignores failed trials, and would propose more.
    """
    return [
        optuna.trial.create_trial(
            params=trial.settings,
            distributions=_choices(space),
            value=WORST_BRIER if trial.brier is None else trial.brier,
        )
        for trial in trials
    ]


def _choices(space: Space) -> dict[str, BaseDistribution]:
    return {name: knob.choices for name, knob in space.knobs.items()}


def _rounded(settings: Settings, space: Space) -> Settings:
    """To three digits, which people can read."""
    for name, choices in _choices(space).items():
        if isinstance(choices, FloatDistribution):
            settings[name] = min(max(float(f"{settings[name]:.3g}"), choices.low), choices.high)
    return settings


@contextmanager
def _hushed() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
