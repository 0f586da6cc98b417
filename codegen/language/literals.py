"""Works out expressions of literals alone: in f64, and exactly while they are whole numbers."""

import math
import operator
from collections.abc import Callable
from typing import Any

Number = int | float


def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x)) if x >= 0 else math.exp(x) / (1 + math.exp(x))


def _whole(rounding: Callable[[float], int]) -> Callable[[Number], Number]:
    return lambda x: x if isinstance(x, int) else math.copysign(rounding(x), x)


def _power(base: Number, exponent: Number) -> Number:
    approximate = math.pow(base, exponent)  # overflows before an exact power can take long
    exact = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if exact else approximate


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "div": operator.truediv,
    "pow": _power,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "not": operator.not_,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "exp2": lambda x: math.pow(2, x),
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "round": _whole(round),
    "sign": lambda x: type(x)((x > 0) - (x < 0)),
    "relu": lambda x: max(x, type(x)(0)),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "gelu": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "softplus": lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
    "maximum": max,
    "minimum": min,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "where": lambda condition, a, b: a if condition else b,
}

# These return one of their arguments, which is a float if any that it was chosen among is.
_CHOICES = ("maximum", "minimum", "clamp", "where")


def fold(kind: str, values: list[Number]) -> Number | None:
    """The value of a function of literals, or None where only IEEE arithmetic defines it.

    That leaves 1 / 0, log(-1) and the like to the kernel, which works them out in f64.
    """
    if kind in ("floordiv", "mod") and values[1] == 0 and all(isinstance(v, int) for v in values):
        return 0
    if kind in _CHOICES and any(isinstance(value, float) for value in values[kind == "where" :]):
        values = [float(value) for value in values]
    function = _FUNCTIONS.get(kind) or getattr(operator, kind, None) or getattr(math, kind)
    try:
        result = function(*values)
        if isinstance(result, int):
            return int(result) if -(2**63) <= result < 2**63 else float(result)
    except (ArithmeticError, ValueError):
        return None
    return None if math.isnan(result) else float(result)
