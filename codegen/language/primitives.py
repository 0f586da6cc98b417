"""The one table of primitives: all that the generator knows about an operation is in its row.

A new function takes a row here, `math::NAME` in core/functions.hpp, and a row of the verifier's.
A fast form goes in core/fast_functions.hpp.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import partial

from codegen.language import literals
from codegen.language.literals import Number, chosen, floored, gelu_tanh, power, sigmoid, whole


class Level(IntEnum):
    """How often a value changes."""

    CALL = 0
    ROW = 1
    ELEMENT = 2


class Typing(Enum):
    """How a result's type follows from the type in which the arguments meet."""

    SAME = auto()
    FRACTION = auto()  # a float, also from integers
    ROUNDING = auto()  # the same type, and an integer is left as it is
    COMPARISON = auto()  # the integer 0 or 1
    LOGIC = auto()  # likewise, and so are its arguments
    BITS = auto()  # of integers only, in the narrowest type that holds those of the arguments
    REDUCER = auto()
    SCAN = auto()  # a value for each element, from the whole row
    OWN = auto()  # the typer has a rule for it alone


class Written(Enum):
    """How it stands in an op's text."""

    CALL = auto()
    NAME = auto()
    OTHERWISE = auto()  # as an operator or an operand, or only the generator makes it


PRIMITIVES: dict[str, "Primitive"] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Primitive:
    name: str
    arity: int
    typing: Typing
    fold: Callable[..., Number] | None = None  # its value for literals
    # For each argument, what the gradient `g` of the result `y` adds to its own. The arguments are
    # `a`, `b` and `c`. With none, the result is an integer. A rule that is where(c, v, 0) or
    # where(c, 0, v) is a branch: see gradients/branches.py. A scan's rule has further words: see
    # gradients/scans.py.
    derivative: str = ""
    cost: int = 1  # in f32 instructions, roughly
    fast_cost: int | None = None  # of math::fast_NAME, which is within 2**-16, if there is one
    keeps_error: bool = False  # a relative error leaves it no larger than it came
    level: Level | None = None  # None: the highest of its arguments'
    written: Written = Written.CALL
    keywords: tuple[str, ...] = ()  # its named arguments
    means: str = ""  # for a shorthand: the expression, in terms of `a`, that replaces a call
    cpp: str = ""  # a format of the arguments and the `node`; by default, a call of math::NAME

    def __post_init__(self) -> None:
        PRIMITIVES[self.name] = self

    def __repr__(self) -> str:
        return self.name


_SAME, _FRACTION, _OWN, _OTHERWISE = Typing.SAME, Typing.FRACTION, Typing.OWN, Written.OTHERWISE


def _leaf(name: str, cpp: str, level: Level | None, written: Written = _OTHERWISE) -> Primitive:
    return Primitive(name, 0, _OWN, cost=0, level=level, written=written, cpp=cpp)


def _test(name: str, typing: Typing, fold: Callable[..., Number], sign: str) -> Primitive:
    return Primitive(name, 2, typing, fold, written=_OTHERWISE, cpp=f"i32({{0}} {sign} {{1}})")


def _bits(name: str, fold: Callable[..., Number], cpp: str = "", arity: int = 2) -> Primitive:
    return Primitive(name, arity, Typing.BITS, fold, written=_OTHERWISE, cpp=cpp)


def _operator(
    name: str,
    typing: Typing,
    fold: Callable[..., Number],
    derivative: str,
    cost: int = 1,
    fast_cost: int | None = None,
    keeps_error: bool = False,
) -> Primitive:
    arity = 1 + derivative.count(";")
    return Primitive(
        name, arity, typing, fold, derivative, cost, fast_cost, keeps_error, written=_OTHERWISE
    )


def _curve(
    name: str,
    fold: Callable[[float], float],
    derivative: str,
    cost: int = 20,
    fast_cost: int | None = None,
) -> Primitive:
    return Primitive(name, 1, _FRACTION, fold, derivative, cost, fast_cost)


def _reducer(name: str, derivative: str = "", written: Written = Written.CALL) -> Primitive:
    return Primitive(name, 1, Typing.REDUCER, None, derivative, level=Level.ROW, written=written)


def _running(name: str, arity: int, derivative: str, cost: int = 5) -> Primitive:
    row = partial(Primitive, level=Level.ELEMENT, keywords=("reverse", "exclusive"))
    return row(name, arity, Typing.SCAN, None, derivative, cost)


def _shorthand(name: str, typing: Typing, means: str) -> Primitive:
    return Primitive(name, 1, typing, means=means)


# fmt: off
INPUT = _leaf("input", "x{node.slot}", None)  # its level follows its operand's extent
# An element of the input `slot`; its arguments are the subscripts.
GATHER = _leaf("gather", "x{node.slot}", None)
SCALAR = _leaf("scalar", "constants.scalar<{node.dtype}>({node.slot})", Level.CALL)
NUMBER = _leaf("number", "", Level.CALL)
INDEX = _leaf("index", "i64(index)", Level.ELEMENT, Written.NAME)
POSITION = Primitive("position", 0, _OWN, level=Level.ELEMENT, written=Written.NAME)
COUNT = _leaf("count", "constants.count", Level.CALL, Written.NAME)
# An element's coordinate along the named axis `field`, and that axis's length.
PLACE = _leaf("place", "", None)
LENGTH = _leaf("length", "", Level.CALL)
OUT_MAX = _leaf("out_max", "", Level.CALL, Written.NAME)

NEG = _operator("neg", _SAME, operator.neg, "-g", keeps_error=True)
ADD = _operator("add", _SAME, operator.add, "g; g")
SUB = _operator("sub", _SAME, operator.sub, "g; -g")
MUL = _operator("mul", _SAME, operator.mul, "g * b; g * a", keeps_error=True)
DIV = _operator("div", _FRACTION, operator.truediv, "g / b; -(g / b * y)", 20, 6, keeps_error=True)
FLOORDIV = _operator("floordiv", _SAME, floored(operator.floordiv), "0; 0", 60)
MOD = _operator("mod", _SAME, floored(operator.mod), "g; -g * (a // b)", 60)
POW = _operator("pow", _SAME, power, "where(b == 0, 0, g * b * a ** (b - 1));"
                "where(a == 0 and b >= 0, 0, g * y * log(a))", 60)

LT = _test("lt", Typing.COMPARISON, operator.lt, "<")
LE = _test("le", Typing.COMPARISON, operator.le, "<=")
GT = _test("gt", Typing.COMPARISON, operator.gt, ">")
GE = _test("ge", Typing.COMPARISON, operator.ge, ">=")
EQ = _test("eq", Typing.COMPARISON, operator.eq, "==")
NE = _test("ne", Typing.COMPARISON, operator.ne, "!=")
AND = _test("and", Typing.LOGIC, lambda a, b: bool(a and b), "&")
OR = _test("or", Typing.LOGIC, lambda a, b: bool(a or b), "|")
NOT = Primitive("not", 1, Typing.LOGIC, operator.not_, written=_OTHERWISE, cpp="i32(!{0})")

BIT_AND = _bits("bit_and", operator.and_, "({0} & {1})")
BIT_OR = _bits("bit_or", operator.or_, "({0} | {1})")
BIT_XOR = _bits("bit_xor", operator.xor, "({0} ^ {1})")
INVERT = _bits("invert", operator.invert, arity=1)  # the typer makes it a `bit_xor`
SHIFT_LEFT = _bits("shift_left", literals.shifted_left)
SHIFT_RIGHT = _bits("shift_right", literals.shifted_right)

SQRT = Primitive("sqrt", 1, _FRACTION, math.sqrt, "g / (2 * y)", 20, keeps_error=True)
Primitive("rsqrt", 1, _FRACTION, lambda x: 1 / math.sqrt(x), "-0.5 * g * y * y * y", 20,
          keeps_error=True)
EXP = _curve("exp", math.exp, "g * y", fast_cost=6)
EXP2 = _curve("exp2", lambda x: math.pow(2, x), "g * y * log(2)", fast_cost=6)
_curve("expm1", math.expm1, "g * exp(a)", fast_cost=9)
LOG = _curve("log", math.log, "g / a", fast_cost=10)
_curve("log2", math.log2, "g / (a * log(2))", fast_cost=11)
_curve("log1p", math.log1p, "g / (1 + a)", fast_cost=10)
_curve("sin", math.sin, "g * cos(a)", 60)
_curve("cos", math.cos, "-g * sin(a)", 60)
_curve("tan", math.tan, "g * (1 + y * y)", 60)
_curve("asin", math.asin, "g * rsqrt((1 - a) * (1 + a))")
_curve("acos", math.acos, "-g * rsqrt((1 - a) * (1 + a))")
_curve("atan", math.atan, "g / (1 + a * a)")
_curve("sinh", math.sinh, "g * cosh(a)")
_curve("cosh", math.cosh, "g * sinh(a)")
_curve("tanh", math.tanh, "g * (1 - y * y)", fast_cost=11)
_curve("asinh", math.asinh, "g * rsqrt(a * a + 1)", 60)
_curve("acosh", math.acosh, "g * rsqrt((a - 1) * (a + 1))", 60)
_curve("atanh", math.atanh, "g / ((1 - a) * (1 + a))", 60)
_curve("erf", math.erf, "g * (2 / sqrt(pi)) * exp(-a * a)")
_curve("sigmoid", sigmoid, "g * y * (1 - y)", fast_cost=6)
_curve("silu", lambda x: x * sigmoid(x), "g * sigmoid(a) * (1 + a * (1 - sigmoid(a)))", fast_cost=6)
_curve("gelu", lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
       "g * (0.5 + 0.5 * erf(a * sqrt(0.5)) + a * rsqrt(2 * pi) * exp(-0.5 * a * a))", 60, 17)
_GATE = "sigmoid(sqrt(8 / pi) * a * (1 + 0.044715 * (a * a)))"
_curve("gelu_tanh", gelu_tanh,
       f"g * {_GATE} * (1 + (1 - {_GATE}) * sqrt(8 / pi) * a * (1 + 3 * 0.044715 * (a * a)))",
       fast_cost=6)
_curve("softplus", lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))), "g * sigmoid(a)", 40, 15)

ABS = Primitive("abs", 1, _SAME, abs, "g * sign(a)", keeps_error=True)
Primitive("floor", 1, Typing.ROUNDING, whole(math.floor), "0")
Primitive("ceil", 1, Typing.ROUNDING, whole(math.ceil), "0")
Primitive("round", 1, Typing.ROUNDING, whole(round), "0")
Primitive("trunc", 1, Typing.ROUNDING, whole(math.trunc), "0")
_shorthand("isnan", Typing.COMPARISON, "bool(a != a)")
_shorthand("isinf", Typing.COMPARISON, "bool(abs(a) == inf)")
_shorthand("isfinite", Typing.COMPARISON, "bool(abs(a) < inf)")
Primitive("sign", 1, _SAME, lambda x: chosen((x > 0) - (x < 0), x), "0")
RELU = Primitive("relu", 1, _SAME, lambda x: chosen(max(x, 0), x), "where(a <= 0, 0, g)",
                 keeps_error=True)
_SHARED = "where({}, 0, where(a == b, 0.5 * g, g))"
MAXIMUM = Primitive("maximum", 2, _SAME, lambda *ab: chosen(max(ab), *ab),
                    f"{_SHARED}; {_SHARED}".format("a < b", "a > b"), keeps_error=True)
MINIMUM = Primitive("minimum", 2, _SAME, lambda *ab: chosen(min(ab), *ab),
                    f"{_SHARED}; {_SHARED}".format("a > b", "a < b"), keeps_error=True)
_ANGLE = "where(a == 0 and b == 0, 0, {} / (a * a + b * b))"
Primitive("atan2", 2, _FRACTION, math.atan2, f"{_ANGLE}; {_ANGLE}".format("g * b", "-g * a"), 40)
Primitive("copysign", 2, _FRACTION, math.copysign, "g * sign(a) * sign(y); 0")
RANDOM = Primitive("random", 2, _OWN, cost=50)
LIKE = Primitive("like", 2, _OWN, derivative="g")  # its second argument becomes the node's `slot`
CLAMP = Primitive("clamp", 3, _OWN, lambda x, lo, hi: chosen(min(max(x, lo), hi), x, lo, hi),
                  "where(b <= a <= c, g, 0); where(a < b < c, g, 0); where(a > c or b > c, g, 0)")
WHERE = Primitive("where", 3, _OWN, lambda c, *ab: chosen(ab[not c], *ab),
                  "0; where(a, g, 0); where(a, 0, g)", keeps_error=True, cpp="({0} ? {1} : {2})")

SUM = _reducer("sum", "g")
PROD = _reducer("prod",
                "g * where(a == 0, where(sum(a == 0) == 1, prod(where(a == 0, 1, a)), 0), y / a)")
MAX, MIN = (_reducer(name, "where(a == y, g / sum(a == y), 0)") for name in ("max", "min"))
MEAN = _reducer("mean", "g / count")
VAR = Primitive("var", 1, Typing.REDUCER, None, "2 * g / count * (a - mean(a))", level=Level.ROW,
                keywords=("correction",))
CORRECTED_VAR = "var(a) * (count / maximum(count - b, 0))"
ARGMAX, ARGMIN = map(_reducer, ("argmax", "argmin"))
CENTRE = _reducer("centre", written=_OTHERWISE)  # the mean that `var` measures from
_shorthand("any", Typing.REDUCER, "bool(sum(i64(a != 0)) != 0)")
_shorthand("all", Typing.REDUCER, "bool(sum(i64(a == 0)) == 0)")
THRESHOLD = Primitive("threshold", 3, Typing.REDUCER, level=Level.ROW)

CUMSUM = _running("cumsum", 1, "mirrored(g)")
CUMPROD = _running("cumprod", 1, "back(a) * before")
# Whether this element is the running extreme. Among equal elements the latest one is.
_IS_RECORD = "a == upto or a != a and upto != upto"
CUMMAX, CUMMIN = (_running(name, 1, f"where({_IS_RECORD}, back(not ({_IS_RECORD})), 0)")
                  for name in ("cummax", "cummin"))
SCAN = _running("scan", 2, "back(a) * before; back(a)", 16)
RANK = Primitive("rank", 2, Typing.SCAN, cost=3, level=Level.ELEMENT)

# The typer turns a cast into a change of arithmetic type, or a rounding to a narrow `target`.
CAST = Primitive("cast", 1, _OWN, derivative="g", written=_OTHERWISE)
CONVERT = Primitive("convert", 1, _OWN, written=_OTHERWISE, cpp="convert<{node.dtype}>({0})")
ROUND_TO = Primitive(
    "round_to", 1, _OWN, written=_OTHERWISE, cpp="round_to<{node.target.cpp}>({0})"
)
# Lowering turns a reducer into a C++ operator, and a `field` of its result if that has several.
REDUCE = _reducer("reduce", written=_OTHERWISE)
FIELD = Primitive("field", 1, _OWN, cost=0, written=_OTHERWISE, cpp="{0}.{node.field}")
# Lowering makes one of each element that a functor loads for itself, and not as part of a run.
READ = _leaf("read", "", None)
# What an operator takes of each element, if that is two values.
PAIR = Primitive("pair", 2, _OWN, cost=0, level=Level.ELEMENT, written=_OTHERWISE,
                 cpp="tuple({0}, {1})")
# The two steps of the search for a threshold, in core/threshold.hpp. `slot` numbers the search.
BUCKET = Primitive("bucket", 2, _OWN, cost=8, level=Level.ELEMENT, written=_OTHERWISE,
                   cpp="search{node.slot}.bucket({0}, {1})")
NARROW = Primitive("narrow", 4, _OWN, cost=20, written=_OTHERWISE,
                   cpp="search{node.slot}.narrow({0}, {1}, {2}, {3})")
# fmt: on

# What loads from an input, whose extent sets the least level that it has.
LOADS = (INPUT, GATHER, READ)
# The reducers that pick one element.
EXTREMES = (MAX, MIN, ARGMAX, ARGMIN, THRESHOLD)
# The primitives whose results depend on the NaN policy.
ORDERING = (*EXTREMES, CUMMAX, CUMMIN, RANK)
SHIFTS = (SHIFT_LEFT, SHIFT_RIGHT)
# What gives a place along the reduced axes.
INDICES = (INDEX, ARGMAX, ARGMIN, RANK)
# The scans over an associative operator.
RUNNING = (CUMSUM, CUMPROD, CUMMAX, CUMMIN, SCAN)
SCANS = (*RUNNING, RANK)
