"""Bounds the bits that values need, for 32-bit sums of integers and for a threshold's passes."""

import math
from collections.abc import Sequence

from codegen.dtypes import BY_NAME, DType
from codegen.language import primitives as p
from codegen.language.nodes import Node
from codegen.language.primitives import Typing

# The largest size that SmallAdd of core/reducers.hpp takes.
SMALL = 2**20

_CHOICES = (p.WHERE, p.MAXIMUM, p.MINIMUM, p.RELU, p.ABS, p.NEG, p.CONVERT)
# The stored mantissa bits of each float type. The types that are not listed have at most 3.
_MANTISSA = {BY_NAME[name]: n for name, n in {"f64": 52, "f32": 23, "f16": 10, "bf16": 7}.items()}


def sizes_of(nodes: Sequence[Node], inputs: Sequence[DType]) -> list[float]:
    """For each typed node, a size that it never exceeds. It is infinite for a float."""
    sizes: list[float] = []
    for node in nodes:
        size = _size(node, [sizes[arg] for arg in node.value_args], inputs)
        sizes.append(math.inf if node.dtype.is_float or not size <= SMALL else size)
    return sizes


def significant_bits(nodes: Sequence[Node], place: int, inputs: Sequence[DType]) -> int:
    """How many leading bits of a typed node may be nonzero. A widened float ends in zeros."""
    dtype, node = nodes[place].dtype, nodes[place]
    while node.kind in (p.CONVERT, p.NEG, p.ABS) and node.dtype.is_float:
        node = nodes[node.args[0]]
    source = inputs[node.slot] if node.kind in p.LOADS else node.dtype
    source = node.target if node.kind is p.ROUND_TO else source
    if not (source.is_float and dtype.is_float):
        return dtype.bits
    return dtype.bits - max(_MANTISSA[dtype] - _MANTISSA.get(source, 3), 0)


def _size(node: Node, args: Sequence[float], inputs: Sequence[DType]) -> float:
    if node.kind in p.LOADS or node.kind is p.ROUND_TO:
        return (node.target if node.kind is p.ROUND_TO else inputs[node.slot]).largest + 1
    if node.kind is p.NUMBER:
        return abs(node.constant.value)
    if node.kind.typing in (Typing.COMPARISON, Typing.LOGIC):
        return 1
    if node.kind in _CHOICES:
        return max(args)
    if node.kind in (p.BIT_AND, p.BIT_OR, p.BIT_XOR, p.SHIFT_RIGHT):
        return 2 * max(args) + 1
    if node.kind in (p.ADD, p.SUB):
        return sum(args)
    return math.prod(args) if node.kind is p.MUL else math.inf
