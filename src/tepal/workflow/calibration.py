"""Making an ensemble's probabilities mean what they say."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SMALLEST_PROBABILITY = 1e-12
# Prior standard deviations, which keep a fit to a few rows near to no correction at all.
LOG_TEMPERATURE_SPREAD = 1.0
OFFSET_SPREAD = 0.5
MOST_CELLS = 500_000


class Calibration(Struct, frozen=True):
    """probabilities = softmax(logits / temperature + offsets).

    The offsets restore the real class shares, which label smoothing and class weights distort
    (Alexandari, Kundaje and Shrikumar, 2020).
    """

    temperature: Annotated[float, Meta(ge=1e-3, le=1e3)]
    offsets: tuple[Annotated[float, Meta(ge=-1e3, le=1e3)], ...]

    @classmethod
    def identity(cls, classes: int) -> "Calibration":
        return cls(1.0, (0.0,) * classes)

    @classmethod
    def fit(cls, logits: Floats, labels: NDArray[np.int32]) -> "Calibration":
        """Minimise the log loss of rows that the networks did not learn from."""
        from scipy.optimize import minimize

        sample = np.random.default_rng(0).permutation(len(labels))[: MOST_CELLS // logits.shape[1]]
        scores = logits[sample].astype(np.float64)
        rows, classes = scores.shape
        # Half a doubted row in all, so that data without one mistake does not imply certainty.
        doubt = 0.5 / (rows + 1)
        targets = np.full(scores.shape, doubt / classes)
        targets[np.arange(rows), labels[sample]] += 1 - doubt
        precision = np.array([LOG_TEMPERATURE_SPREAD] + [OFFSET_SPREAD] * classes) ** -2

        def cost(guess: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            cooled = scores / np.exp(guess[0])
            log_probabilities = _log_softmax(cooled + guess[1:])
            errors = np.exp(log_probabilities) - targets
            value = (precision * guess**2).sum() / 2 - (targets * log_probabilities).sum()
            slope = np.append(-(errors * cooled).sum(), errors.sum(axis=0)) + precision * guess
            return value, slope

        bounds = [(-4, 4)] + [(-30, 30)] * classes
        best = minimize(cost, np.zeros(classes + 1), jac=True, bounds=bounds, tol=1e-6).x
        return cls(float(np.exp(best[0])), tuple(best[1:].tolist()))

    def apply(self, logits: Floats) -> Floats:
        scores = logits / np.float64(self.temperature) + self.offsets
        return np.exp(_log_softmax(scores)).astype(np.float32)


def mean_logits(outputs: Iterable[Floats]) -> Floats:
    """Average the members' log probabilities.

    Unlike a mean of probabilities, this is about as confident as one member, so a calibration
    fitted to single members' predictions suits the whole ensemble.
    """
    logs = [np.log(np.maximum(per_class(output), SMALLEST_PROBABILITY)) for output in outputs]
    mean: Floats = np.mean(logs, axis=0)
    return mean


def per_class(output: Floats) -> Floats:
    """A network's output with a column per class, which a single sigmoid unit lacks."""
    return np.hstack([1 - output, output]) if output.shape[1] == 1 else output


def _log_softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    shifted: NDArray[np.float64] = scores - scores.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted
