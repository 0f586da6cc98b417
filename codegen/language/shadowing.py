"""Decides what a call means when one of the user's ops has the name of a function.

The user's op wins, as every name of the user's does, so a new function never changes a matrix.
"""

from collections.abc import Collection, Iterable, Mapping

from codegen.dtypes import find_dtype
from codegen.language.definition import Body, uses_of
from codegen.language.vocabulary import is_function
from codegen.mistakes import Mistakes

# Matrix format 1 was released with these functions winning over an op of the same name. To let the
# op win would silently change what a stored matrix computes, so such a call is refused. The list
# is part of the format: a new function does not join it.
_AMBIGUOUS = """
    sqrt rsqrt exp exp2 expm1 log log2 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh
    atanh erf sigmoid silu gelu gelu_tanh softplus abs floor ceil round sign relu maximum minimum
    like clamp where sum prod max min mean var argmax argmin
    f64 f32 f16 bf16 f8e4m3 f8e5m2 f8e4m3fnuz f8e5m2fnuz i8 u8 i32 i64
"""


def winning_ops(names: Iterable[str]) -> list[str]:
    """Of these ops, those that have a function's name and are what a call of that name means."""
    ambiguous = _AMBIGUOUS.split()
    return [name for name in names if is_function(name) and _canonical(name) not in ambiguous]


def refuse_ambiguous_calls(
    bodies: Mapping[str, Body], own: Collection[str], mistakes: Mistakes
) -> None:
    """Refuses each call that went to a function although another of the `own` ops has its name."""
    for caller, body in bodies.items():
        for expression in body.expressions:
            for name, locate in uses_of(expression, expression.functions):
                if name in own and name != caller:
                    problem = f"'{name}' is ambiguous: it is a function, and one of your ops"
                    mistakes.add(locate(), f"{problem}; give the op another name")


def _canonical(name: str) -> str:
    return dtype.name if (dtype := find_dtype(name)) else name
