"""The types of `acc` and of the outputs, where the matrix states none."""

from collections.abc import Sequence

from codegen.dtypes import F32, F64, I32, I64, DType
from codegen.language import primitives as p
from codegen.language.nodes import Node, needed_by
from codegen.language.primitives import Typing

_GROWING = (p.SUM, p.PROD, p.VAR, p.CUMSUM, p.CUMPROD, p.SCAN)


def default_type(first: DType, nodes: Sequence[Node], result: int) -> DType:
    computed = nodes[result].dtype
    if computed == I64 and first not in (I32, I64) and _counts(nodes, result):
        return I64
    if first.is_float and first.size > 1:
        return first
    grows = any(nodes[n].kind in _GROWING for n in needed_by(nodes, [result]))
    return computed if grows or (computed.is_float and not first.is_float) else first


def _counts(nodes: Sequence[Node], result: int) -> bool:
    """Whether an integer is made from a place or a total, and so grows with the tensors' size."""
    found = {result}
    for place in reversed(range(result + 1)):
        node = nodes[place]
        if place not in found or node.dtype.is_float:
            continue
        if node.kind in (*p.INDICES, *_GROWING, p.POSITION, p.COUNT, p.PLACE, p.LENGTH):
            return True
        if node.kind not in p.LOADS and node.kind.typing is not Typing.COMPARISON:
            found.update(node.value_args)
    return False


def default_acc(inputs: Sequence[DType]) -> DType:
    if any(dtype.is_float for dtype in inputs):
        return F64 if F64 in inputs else F32
    return I32 if all(dtype.size == 1 for dtype in inputs) else I64
