"""Spells a form's nodes as C++ expressions."""

import math
import struct
from collections.abc import Sequence

from codegen.dtypes import F32, I32, DType
from codegen.language import primitives as p
from codegen.language.literals import Number
from codegen.language.nodes import Node, Reducer
from codegen.language.primitives import Level


def expression(node: Node, args: Sequence[str]) -> str:
    """Each of `args` is a name or a call, or is in parentheses; and so is the result."""
    if node.kind is p.NUMBER:
        return number(node.constant.value, node.dtype)
    if node.kind is p.INPUT and node.level is Level.ROW:
        return f"row{node.slot}"
    if node.kind is p.READ:
        kind = "key" if node.level is Level.ELEMENT else "row"
        return f"read.{kind}({', '.join([f'At<{node.slot}>{{}}', *args])})"
    if node.kind.cpp:
        return node.kind.cpp.format(*args, node=node)
    return f"math::{'fast_' * node.fast}{node.kind.name}({', '.join(args)})"


def number(value: Number, dtype: DType) -> str:
    if not dtype.is_float:
        if value == -int(dtype.largest) - 1:
            return f"lowest<{dtype}>()"
        return str(value) if dtype == I32 else f"i64({value})"
    value = _to_f32(value) if dtype == F32 else float(value)
    if math.isinf(value):
        return f"{'highest' if value > 0 else 'lowest'}<{dtype}>()"
    if math.isnan(value):
        return f"quiet_nan<{dtype}>()"
    if dtype != F32:
        return repr(value)
    shortest = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return f"{next(near for near in shortest if _to_f32(near) == value)!r}f"


def reducer_type(reducer: Reducer, dtype: DType) -> str:
    if reducer.small:
        return "SmallAdd"
    text = f"{reducer.name}<{dtype}{', Nan::kIgnore' * reducer.skips_nan}>"
    return f"WithIndex<{text}>" if reducer.indexed else text


def _to_f32(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
