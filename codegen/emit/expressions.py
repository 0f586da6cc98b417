"""Spells a form's nodes as C++ expressions."""

import math
import struct
from collections.abc import Sequence
from functools import cache

from codegen.dtypes import F32, I32, DType
from codegen.language.reducers import Reducer
from codegen.language.typed import Node

_INFIX = {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
    "and": "&",
    "or": "|",
}


def expression(node: Node, args: Sequence[str]) -> str:
    """Each of `args` is a name or a call, or is in parentheses; and so is the result."""
    kind = node.kind
    if kind in _INFIX:
        return f"i32({args[0]} {_INFIX[kind]} {args[1]})"
    special = {
        "not": "i32(!{0})",
        "where": "({0} ? {1} : {2})",
        "convert": "convert<{type}>({0})",
        "round_to": "round_to<{value}>({0})",
        "field": "{0}.{value}",
        "input": "x{value}",
        "row_input": "row{value}",
        "index": "index",
        "count": "constants.count",
        "scalar": "constants.scalar<{type}>({value})",
    }
    if kind in special:
        return special[kind].format(*args, type=node.dtype, value=node.value)
    if kind == "number":
        return number(str(node.value), node.dtype)
    return f"math::{'fast_' * (node.value == 'fast')}{kind}({', '.join(args)})"


@cache
def number(text: str, dtype: DType) -> str:
    if not dtype.is_float:
        if int(text) == -int(dtype.largest) - 1:
            return f"lowest<{dtype}>()"
        return text if dtype == I32 else f"i64({text})"
    value = _to_f32(float(text)) if dtype == F32 else float(text)
    if math.isinf(value):
        return f"{'highest' if value > 0 else 'lowest'}<{dtype}>()"
    if math.isnan(value):
        return f"quiet_nan<{dtype}>()"
    if dtype != F32:
        return repr(value)
    shortest = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return f"{next(near for near in shortest if _to_f32(near) == value)!r}f"


def reducer_type(reducer: Reducer) -> str:
    arguments = [reducer.dtype.name]
    if reducer.skips_nan or reducer.name == "ExpSum":
        arguments.append("Nan::kIgnore" if reducer.skips_nan else "Nan::kPropagate")
    if reducer.name == "ExpSum":
        arguments.append(f"/*Fast=*/{str(reducer.fast).lower()}")
    text = f"{reducer.name}<{', '.join(arguments)}>"
    return f"WithIndex<{text}>" if reducer.indexed else text


def _to_f32(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
