"""Arithmetic on literals alone: in f64, and exact while they are whole numbers."""

import math
from collections.abc import Callable

Number = int | float


def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))


def gelu_tanh(x: float) -> float:
    return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def power(base: Number, exponent: Number) -> Number:
    approximate = math.pow(base, exponent)  # overflows before an exact power can take long
    exact = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if exact else approximate


def whole(rounding: Callable[[float], int]) -> Callable[[Number], Number]:
    return lambda x: x if isinstance(x, int) else math.copysign(rounding(x), x)


def floored(division: Callable[[Number, Number], Number]) -> Callable[[Number, Number], Number]:
    """An integer divisor of 0 gives 0."""
    return lambda a, b: 0 if b == 0 and isinstance(a + b, int) else division(a, b)


def shifted_left(value: Number, count: Number) -> int:
    """As an i64."""
    moved = int(value) << int(count) if 0 <= count < 64 else 0
    return (moved + 2**63) % 2**64 - 2**63


def shifted_right(value: Number, count: Number) -> int:
    return int(value) >> (int(count) if 0 <= count < 64 else 63)


def chosen(value: Number, *among: Number) -> Number:
    """It is a float if any that it was chosen among is."""
    return float(value) if any(isinstance(other, float) for other in among) else value


def fold(function: Callable[..., Number], values: list[Number]) -> Number | None:
    """None where only IEEE arithmetic defines the value: the kernel works 1 / 0 out, in f64."""
    if any(map(math.isnan, values)):
        return None
    try:
        result = function(*values)
        if isinstance(result, int):
            return int(result) if -(2**63) <= result < 2**63 else float(result)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return None if math.isnan(result) else float(result)
