"""Making an ensemble's probabilities mean what they say."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]

SMALLEST_PROBABILITY = 1e-12
# Prior standard deviations, which keep a fit to a few rows near to no correction at all.
LOG_TEMPERATURE_SPREAD = 1.0
OFFSET_SPREAD = 0.5
MOST_CELLS = 500_000
MOST_STEPS = 50
TOLERANCE = 1e-3


class Calibration(Struct, frozen=True):
    """probabilities = softmax(logits / temperature + offsets).

    The offsets restore the real class shares, which label smoothing and class weights distort
    (Alexandari, Kundaje and Shrikumar, 2020).
    """

    temperature: Annotated[float, Meta(ge=1e-3, le=1e3)]
    offsets: tuple[Annotated[float, Meta(ge=-1e3, le=1e3)], ...]

    @classmethod
    def identity(cls, classes: int) -> Calibration:
        return cls(1.0, (0.0,) * classes)

    @classmethod
    def fit(cls, logits: Floats, labels: NDArray[np.int32]) -> Calibration:
        """Minimise the log loss of rows that the networks did not learn from.

        By Fisher scoring, since importing SciPy's optimisers takes longer than training on Iris.
        """
        sample = np.random.default_rng(0).permutation(len(labels))[: MOST_CELLS // logits.shape[1]]
        problem = _Problem.of(logits[sample].astype(np.float64), labels[sample])
        guess = np.zeros(1 + logits.shape[1])
        for _ in range(MOST_STEPS):
            cost, step = problem.cost(guess), problem.step(guess)
            while np.abs(step).max() > TOLERANCE and problem.cost(guess + step) > cost:
                step /= 2
            guess += step
            if not np.abs(step).max() > TOLERANCE:
                break
        guess = np.nan_to_num(guess)
        return cls(float(np.exp(guess[0].clip(-6, 6))), tuple(guess[1:].tolist()))

    def apply(self, logits: Floats) -> Floats:
        scores = logits / self.temperature + np.array(self.offsets, np.float32)
        probabilities: Floats = np.exp(_log_softmax(scores), out=scores)
        return probabilities


def logits_of(output: Floats) -> Floats:
    """What a calibration takes, from one network's output."""
    logs: Floats = np.log(np.maximum(per_class(output), SMALLEST_PROBABILITY))
    return logs


def per_class(output: Floats) -> Floats:
    """A network's output with a column per class, which a single sigmoid unit lacks."""
    return np.hstack([1 - output, output]) if output.shape[1] == 1 else output


class _Problem(NamedTuple):
    """A guess is the log of the temperature, followed by the offsets."""

    logits: Doubles
    targets: Doubles
    precision: Doubles

    @classmethod
    def of(cls, logits: Doubles, labels: NDArray[np.int32]) -> _Problem:
        rows, classes = logits.shape
        # Half a doubted row in all, so that data without one mistake does not imply certainty.
        doubt = 0.5 / (rows + 1)
        targets = np.full(logits.shape, doubt / classes)
        targets[np.arange(rows), labels] += 1 - doubt
        return cls(
            logits, targets, np.array([LOG_TEMPERATURE_SPREAD] + [OFFSET_SPREAD] * classes) ** -2
        )

    def cost(self, guess: Doubles) -> float:
        fitted = _log_softmax(self.logits / np.exp(guess[0]) + guess[1:])
        return float((self.precision * guess**2).sum() / 2 - (self.targets * fitted).sum())

    def step(self, guess: Doubles) -> Doubles:
        cooled = self.logits / np.exp(guess[0])
        fitted = np.exp(_log_softmax(cooled + guess[1:]))
        errors = fitted - self.targets
        slope = np.append(-(errors * cooled).sum(), errors.sum(axis=0)) + self.precision * guess
        spread = (fitted * cooled).sum(axis=1, keepdims=True) - cooled
        mixed = (fitted * spread).sum(axis=0)
        # einsum, because BLAS's threads would go on spinning on the cores that are training.
        offsets = np.diag(fitted.sum(axis=0)) - np.einsum("ij,ik->jk", fitted, fitted)
        curvature = np.block([[(fitted * spread**2).sum(), mixed], [mixed[:, None], offsets]])
        step: Doubles = np.linalg.solve(curvature + np.diag(self.precision), -slope)
        return step / max(1, np.abs(step).max())


def _log_softmax(scores: NDArray[Any]) -> NDArray[Any]:
    shifted: NDArray[Any] = scores - scores.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return shifted
