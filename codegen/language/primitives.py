"""The one table of primitives: all that the generator knows about an operation is in its row.

A new function takes a row here, `math::NAME` in core/functions.hpp, and a row of the verifier's.
A fast form goes in core/fast_functions.hpp.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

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
    cost: int = 1  # in f32 instructions, roughly
    fast_cost: int | None = None  # of math::fast_NAME, which is within 2**-16, if there is one
    keeps_error: bool = False  # a relative error leaves it no larger than it came
    level: Level | None = None  # None: the highest of its arguments'
    written: Written = Written.CALL
    reserved: bool = True  # else it gives way to a user's name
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


def _curve(
    name: str, fold: Callable[[float], float], cost: int = 20, fast_cost: int | None = None
) -> Primitive:
    return Primitive(name, 1, _FRACTION, fold, cost, fast_cost)


def _reducer(name: str, written: Written = Written.CALL) -> Primitive:
    return Primitive(name, 1, Typing.REDUCER, level=Level.ROW, written=written)


# fmt: off
INPUT = _leaf("input", "x{node.slot}", None)  # its level follows its operand's extent
# An element of the input `slot`; its arguments are the subscripts.
GATHER = _leaf("gather", "x{node.slot}", None)
SCALAR = _leaf("scalar", "constants.scalar<{node.dtype}>({node.slot})", Level.CALL)
NUMBER = _leaf("number", "", Level.CALL)
INDEX = _leaf("index", "i64(index)", Level.ELEMENT, Written.NAME)
POSITION = Primitive("position", 0, _OWN, level=Level.ELEMENT, written=Written.NAME, reserved=False)
COUNT = _leaf("count", "constants.count", Level.CALL, Written.NAME)
OUT_MAX = _leaf("out_max", "", Level.CALL, Written.NAME)

NEG = Primitive("neg", 1, _SAME, operator.neg, keeps_error=True, written=_OTHERWISE)
ADD = Primitive("add", 2, _SAME, operator.add, written=_OTHERWISE)
SUB = Primitive("sub", 2, _SAME, operator.sub, written=_OTHERWISE)
MUL = Primitive("mul", 2, _SAME, operator.mul, keeps_error=True, written=_OTHERWISE)
DIV = Primitive("div", 2, _FRACTION, operator.truediv, 20, 6, keeps_error=True, written=_OTHERWISE)
FLOORDIV = Primitive("floordiv", 2, _SAME, floored(operator.floordiv), 60, written=_OTHERWISE)
MOD = Primitive("mod", 2, _SAME, floored(operator.mod), 60, written=_OTHERWISE)
POW = Primitive("pow", 2, _SAME, power, 60, written=_OTHERWISE)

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

SQRT = Primitive("sqrt", 1, _FRACTION, math.sqrt, 20, keeps_error=True)
Primitive("rsqrt", 1, _FRACTION, lambda x: 1 / math.sqrt(x), 20, keeps_error=True)
EXP = _curve("exp", math.exp, fast_cost=6)
EXP2 = _curve("exp2", lambda x: math.pow(2, x), fast_cost=6)
_curve("expm1", math.expm1, fast_cost=9)
_curve("log", math.log, fast_cost=10)
_curve("log2", math.log2, fast_cost=11)
_curve("log1p", math.log1p, fast_cost=10)
_curve("sin", math.sin, 60)
_curve("cos", math.cos, 60)
_curve("tan", math.tan, 60)
_curve("asin", math.asin)
_curve("acos", math.acos)
_curve("atan", math.atan)
_curve("sinh", math.sinh)
_curve("cosh", math.cosh)
_curve("tanh", math.tanh, fast_cost=11)
_curve("asinh", math.asinh, 60)
_curve("acosh", math.acosh, 60)
_curve("atanh", math.atanh, 60)
_curve("erf", math.erf)
_curve("sigmoid", sigmoid, fast_cost=6)
_curve("silu", lambda x: x * sigmoid(x), fast_cost=6)
_curve("gelu", lambda x: x * math.erfc(-x / math.sqrt(2)) / 2, 60, fast_cost=17)
_curve("gelu_tanh", gelu_tanh, fast_cost=6)
_curve("softplus", lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))), 40, fast_cost=15)

Primitive("abs", 1, _SAME, abs, keeps_error=True)
Primitive("floor", 1, Typing.ROUNDING, whole(math.floor))
Primitive("ceil", 1, Typing.ROUNDING, whole(math.ceil))
Primitive("round", 1, Typing.ROUNDING, whole(round))
Primitive("sign", 1, _SAME, lambda x: chosen((x > 0) - (x < 0), x))
RELU = Primitive("relu", 1, _SAME, lambda x: chosen(max(x, 0), x), keeps_error=True)
MAXIMUM = Primitive("maximum", 2, _SAME, lambda *ab: chosen(max(ab), *ab), keeps_error=True)
MINIMUM = Primitive("minimum", 2, _SAME, lambda *ab: chosen(min(ab), *ab), keeps_error=True)
RANDOM = Primitive("random", 2, _OWN, cost=50, reserved=False)
LIKE = Primitive("like", 2, _OWN)  # its second argument becomes the node's `slot`
CLAMP = Primitive("clamp", 3, _OWN, lambda x, lo, hi: chosen(min(max(x, lo), hi), x, lo, hi))
WHERE = Primitive("where", 3, _OWN, lambda c, *ab: chosen(ab[not c], *ab), keeps_error=True,
                  cpp="({0} ? {1} : {2})")

SUM, PROD, MAX, MIN = map(_reducer, ("sum", "prod", "max", "min"))
MEAN, VAR, ARGMAX, ARGMIN = map(_reducer, ("mean", "var", "argmax", "argmin"))
CENTRE = _reducer("centre", _OTHERWISE)  # the mean that `var` measures from

CUMSUM = Primitive("cumsum", 1, Typing.SCAN, cost=5, level=Level.ELEMENT, reserved=False)
RANK = Primitive("rank", 2, Typing.SCAN, cost=3, level=Level.ELEMENT, reserved=False)

# The typer turns a cast into a change of arithmetic type, or a rounding to a narrow `target`.
CAST = Primitive("cast", 1, _OWN, written=_OTHERWISE)
CONVERT = Primitive("convert", 1, _OWN, written=_OTHERWISE, cpp="convert<{node.dtype}>({0})")
ROUND_TO = Primitive(
    "round_to", 1, _OWN, written=_OTHERWISE, cpp="round_to<{node.target.cpp}>({0})"
)
# Lowering turns a reducer into a C++ operator, and a `field` of its result if that has several.
REDUCE = _reducer("reduce", _OTHERWISE)
FIELD = Primitive("field", 1, _OWN, cost=0, written=_OTHERWISE, cpp="{0}.{node.field}")
# Lowering makes one of each element that a functor loads for itself, and not as part of a run.
READ = _leaf("read", "", None)
# What an operator takes of each element, if that is two values.
PAIR = Primitive("pair", 2, _OWN, cost=0, level=Level.ELEMENT, written=_OTHERWISE,
                 cpp="tuple({0}, {1})")
# fmt: on

# What loads from an input, whose extent sets the least level that it has.
LOADS = (INPUT, GATHER, READ)
# The reducers that pick one element, and so follow the NaN policy. So does `rank`.
EXTREMES = (MAX, MIN, ARGMAX, ARGMIN)
SHIFTS = (SHIFT_LEFT, SHIFT_RIGHT)
# What gives a place along the reduced axes.
INDICES = (INDEX, ARGMAX, ARGMIN, RANK)
SCANS = (CUMSUM, RANK)
