"""How sure a score is: intervals and paired tests that allow for rows which are related."""

import math

import numpy as np
from numpy.typing import NDArray

from tepal.workflow.scoring.splits import Rows, numbered

Z_95 = 1.959963984540054
# Below this, a design effect is mostly the noise of its own estimate.
NEGLIGIBLE_DESIGN_EFFECT = 1.1
MANY_UNITS = 100


def interval(right: NDArray[np.bool_], units: Rows) -> tuple[float, float]:
    """Wilson's 95% interval for the share of `right`, at the effective number of rows."""
    share, count = float(right.mean()), len(right) / _design_effect(right, units)
    pull = Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = Z_95 * math.sqrt((share * (1 - share) + pull / 4) / count) / (1 + pull)
    return max(0.0, min(share, centre - margin)), min(1.0, max(share, centre + margin))


def paired_p_value(gains: NDArray[np.float64], units: Rows) -> float:
    """McNemar's test, with continuity correction, that one predictor gains nothing on another."""
    changes = gains[gains != 0]
    if not len(changes):
        return 1.0
    excess = max(0.0, abs(changes.sum()) - np.abs(changes).mean())
    return math.erfc(excess / math.sqrt(2 * (changes**2).sum() * _design_effect(gains, units)))


def _design_effect(values: NDArray[np.bool_] | NDArray[np.float64], units: Rows) -> float:
    """How many times larger the variance of the mean is because rows of a unit go together.

    Korn and Graubard (1998), who also widen by Student's t when the units are few.
    """
    units = numbered(units)
    sizes = np.bincount(units)
    if len(sizes) in (1, len(units)):
        return 1.0
    deviations = values - values.mean()
    if deviations.any():
        effect = (np.bincount(units, deviations) ** 2).sum() / (deviations**2).sum()
    else:
        effect = (sizes**2).sum() / len(units)
    if (freedom := len(sizes) - 1) < MANY_UNITS:
        effect *= len(sizes) / freedom
        # With one repeat among many rows, a bound on the widening spares importing SciPy (0.2 s).
        if effect * ((len(units) - 1) / freedom) ** (4 / freedom) > NEGLIGIBLE_DESIGN_EFFECT:
            from scipy.special import stdtrit

            effect *= (stdtrit(freedom, 0.975) / stdtrit(len(units) - 1, 0.975)) ** 2
    return float(min(effect, sizes.max())) if effect > NEGLIGIBLE_DESIGN_EFFECT else 1.0
