"""Elementary functions on vectors, good to about 1e-7."""

from math import log as scalar_log

from tepal.engine.host import LANES
from tepal.engine.jit.kernel import inline
from tepal.engine.jit.vector import (
    Mask,
    Operand,
    Vector,
    bits_of,
    floor,
    from_bits,
    lane_numbers,
    to_floats,
    to_integers,
    where,
)

LN2 = scalar_log(2)
LN2_HEAD = 355 / 512  # few enough bits that its multiples are exact
MANTISSA_BITS, EXPONENT_BIAS = 23, 127
SQRT_HALF_BITS = 0x3F3504F3


@inline
def clip(x: Vector, low: Operand, high: Operand) -> Vector:
    """NaN passes through, so that a diverged training cannot look healthy."""
    x = where(x < low, low, x)
    return where(x > high, high, x)


@inline
def exp(x: Vector) -> Vector:
    """2ⁿ·exp(r), with r small enough for Taylor's series."""
    x = clip(x, -87.0, 88.0)
    n = floor(x * (1 / LN2) + 0.5)
    r = x - n * LN2_HEAD - n * (LN2 - LN2_HEAD)
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail)))
    return series * from_bits(to_integers(n + EXPONENT_BIAS) << MANTISSA_BITS)


@inline
def log(x: Vector) -> Vector:
    """n·ln 2 + 2·artanh((m − 1) / (m + 1)), for x = 2ⁿ·m ≥ √½ and m near 1."""
    n = (bits_of(x) + -SQRT_HALF_BITS) >> MANTISSA_BITS
    m = x * from_bits((n * -1 + EXPONENT_BIAS) << MANTISSA_BITS)
    s = (m - 1) / (m + 1)
    z = s * s
    return to_floats(n) * LN2 + s * (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9)))))


@inline
def softplus(x: Vector) -> Vector:
    return where(x < 0, 0, x) + log(1 + exp(-abs(x)))


@inline
def normal_cdf(x: Vector) -> Vector:
    """From erf, by formula 7.1.26 of Abramowitz and Stegun."""
    t = 1 / (1 + 0.3275911 * 0.5**0.5 * abs(x))
    series = 1.421413741 + t * (-1.453152027 + t * 1.061405429)
    tail = 0.5 * t * (0.254829592 + t * (-0.284496736 + t * series)) * exp(-0.5 * x * x)
    return where(x < 0, tail, 1 - tail)


@inline
def filled_lanes(tile: int, samples: int) -> Mask:
    """The lanes that hold a sample. The rest of a short tile repeats the last one."""
    return to_floats(lane_numbers()) < samples - tile * LANES
