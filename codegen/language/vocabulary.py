"""The operators, functions and reducers of the op language."""

import math

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
LOGIC = ("and", "or", "not")

# One-argument functions whose result is fractional, also from an integer.
FRACTIONAL = (
    *("sqrt", "rsqrt", "exp", "exp2", "expm1", "log", "log2", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("erf", "sigmoid", "silu", "gelu", "gelu_tanh", "softplus"),
)
# One-argument functions that keep their argument's type and never round.
EXACT = ("abs", "floor", "ceil", "round", "sign", "relu")

REDUCERS = ("sum", "prod", "max", "min", "mean", "var", "argmax", "argmin")
# The reducers that pick one element: they need one, and follow the NaN policy.
EXTREMES = ("max", "min", "argmax", "argmin")
# What gives a place along the reduced axes.
INDICES = ("index", "argmax", "argmin")

# What can be called, apart from the casts, and with how many arguments.
ARITY = {
    **dict.fromkeys((*FRACTIONAL, *EXACT, *REDUCERS), 1),
    **dict.fromkeys(("maximum", "minimum", "like"), 2),
    **dict.fromkeys(("clamp", "where"), 3),
}

# The names that every expression knows.
CONSTANTS = {"inf": math.inf, "pi": math.pi}
CONTEXT = ("index", "count", "out_max")

MAX_INPUTS = 16
MAX_OUTPUTS = 8
MAX_SCALARS = 16
MAX_REDUCERS = 16
MAX_RANK = 12
MAX_NODES = 2048  # of one op, with equal subexpressions counted once
MAX_EXPRESSION_LENGTH = 4096
MAX_EXPRESSION_DEPTH = 128
