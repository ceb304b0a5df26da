"""Types that check a constructor's argument. Values may come from a file, and end up in kernels."""

from collections.abc import Callable
from math import inf, isfinite
from numbers import Integral, Real
from typing import Annotated, Any

import numpy as np

from tepal.errors import TepalError

LARGEST_SIZE = 2**31 - 1


class Expected(Exception):
    """Raised by a check with what it wanted. The caller adds whose argument it was."""


def checked[T](owner: str, name: str, value: Any, check: Callable[[Any], T]) -> T:
    try:
        return check(value)
    except Expected as expected:
        raise TepalError(f"{owner}: {name} must be {expected}, not {value!r}.") from None


def whole(least: int, most: int = LARGEST_SIZE) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if (
            isinstance(value, bool)
            or not isinstance(value, Integral)
            or not least <= int(value) <= most
        ):
            raise Expected(f"a whole number from {least} to {most:,}")
        return int(value)

    return check


def number(
    low: float = -inf, high: float = inf, *, open_high: bool = False
) -> Callable[[Any], float]:
    def check(value: Any) -> float:
        is_number = isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
        if is_number and low <= value <= high and not (open_high and value == high):
            return float(value)
        limits = [f"at least {low:g}"] if low > -inf else []
        limits += [f"{'below' if open_high else 'at most'} {high:g}"] if high < inf else []
        raise Expected(f"a number {'that is ' if limits else ''}{' and '.join(limits)}".strip())

    return check


def one_of(*choices: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise Expected(" or ".join(map(repr, choices)))
        return value.lower()

    return check


def optional[T](check: Callable[[Any], T]) -> Callable[[Any], T | None]:
    return lambda value: None if value is None else check(value)


def flag(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_) and value not in (0, 1):
        raise Expected("True or False")
    return bool(value)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise Expected("text")
    return value


def sizes(value: Any, least: int = 1) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or not value:
        raise Expected("a tuple of sizes, such as (4,) or (28, 28, 1)")
    return tuple(map(whole(least), value))


def pair(value: Any) -> tuple[int, ...]:
    both = sizes(value if isinstance(value, list | tuple) else (value, value))
    if len(both) != 2:
        raise Expected("a size, or a pair of sizes")
    return both


Count = Annotated[int, whole(1)]
Natural = Annotated[int, whole(0)]
Seed = Annotated[int | None, optional(whole(0, 2**63))]
Number = Annotated[float, number()]
NonNegative = Annotated[float, number(0)]
Limit = Annotated[float | None, optional(number(0))]
Fraction = Annotated[float, number(0, 1)]
BelowOne = Annotated[float, number(0, 1, open_high=True)]
Flag = Annotated[bool, flag]
Name = Annotated[str | None, optional(text)]
Pair = Annotated[Any, pair]
Padding = Annotated[str, one_of("valid", "same")]
