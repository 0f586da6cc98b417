"""The width of a bit operation: as in NumPy, that of its operands, not of the accumulator."""

from collections.abc import Sequence

from codegen.dtypes import BOOL, DTYPES, I64, DType, widened
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList
from codegen.language.primitives import Primitive

_INTEGERS = sorted((t for t in DTYPES if not t.is_float), key=lambda t: t.largest - t.lowest)


def bit_type(kind: Primitive, types: Sequence[DType], numbers: Sequence[int]) -> DType:
    """The narrowest type that holds all values of these types, and these numbers."""
    if all(dtype == BOOL for dtype in types) and (numbers or kind in p.SHIFTS):
        return I64
    ends = [*numbers, *(end for dtype in types for end in (dtype.lowest, dtype.largest))]
    return next(dtype for dtype in _INTEGERS if all(map(dtype.holds, ends)))


def add_bit_operation(graph: NodeList, kind: Primitive, dtype: DType, args: Sequence[int]) -> int:
    """The arguments and the result are values of `dtype`, held in the arithmetic type above it."""
    held = widened(dtype)

    def add(kind: Primitive, place: int, number: int) -> int:
        return graph.add(Node(kind, (place, graph.number(number, held)), held))

    if kind is p.INVERT:
        return add(p.BIT_XOR, args[0], -1 if dtype.lowest else int(dtype.largest))
    result = graph.add(Node(kind, tuple(args), held))
    if kind is not p.SHIFT_LEFT or dtype == held:
        return result
    if not dtype.lowest:
        return add(p.BIT_AND, result, int(dtype.largest))
    spare = held.bits - dtype.bits
    return add(p.SHIFT_RIGHT, add(p.SHIFT_LEFT, result, spare), spare)
