"""Random tensors for a problem, with its dtypes and strides, and their values in f64."""

import math
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any

from codegen.comparison.arrays import Arrays
from codegen.comparison.twins import is_wide
from codegen.dtypes import BOOL, BY_NAME, DType
from codegen.language import primitives as p
from codegen.language.nodes import needed_by
from codegen.language.operands import Extent, Operand, Role
from codegen.language.patterns import brackets_of
from codegen.matrix.spec import Problem, ProblemTensor


class Data(Enum):
    """What the floats of 16 bits or more hold."""

    NORMAL = "normal inputs"
    POSITIVE = "inputs between 0 and 1"  # for logarithms, roots and probabilities
    LARGE = "inputs near 30"  # which reach a clamp
    TINY = "inputs near 1e-6"  # beside which an eps counts


_SCALES = {Data.LARGE: 2.0**5, Data.TINY: 2.0**-20}
_F4_SIZES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
# The value of each code.
_NIBBLES = {
    "u4": [*range(16)],
    "i4": [*range(8), *range(-8, 0)],
    "f4e2m1": [*_F4_SIZES, *(-size for size in _F4_SIZES)],
}
# The size of an integer input that is no subscript, unless it has 8 bits or one value a row.
_SMALL_INTEGERS = 8


def random_tensor(arrays: Arrays, problem: Problem, slot: int, data: Data) -> Any:
    """A 4-bit one is an array of bytes."""
    tensor, xp = problem.tensors[slot], arrays.xp
    shape, strides, offset = _stored_layout(tensor)
    span = offset + 1 + sum(max(n - 1, 0) * step for n, step in zip(shape, strides, strict=True))
    drawn, dtype = arrays.uniform([span]), BY_NAME["u8"] if tensor.dtype.packed else tensor.dtype
    if dtype.is_float and (data is Data.POSITIVE or dtype == BY_NAME["e8m0"]):
        drawn = 0.05 + 0.9 * drawn
    elif dtype.is_float:
        drawn = xp.sqrt(-2 * xp.log1p(-drawn)) * xp.cos(2 * math.pi * arrays.uniform([span]))
        drawn = drawn * _SCALES.get(data, 1) if is_wide(dtype) else drawn
    elif span <= (places := _places(problem, slot)) and _picks_stores(problem, slot):
        drawn = xp.argsort(arrays.uniform([places]))[:span]
    else:
        low, end = _integer_range(problem, slot, dtype, data)
        drawn = xp.floor(low + drawn * (min(places or end, dtype.largest + 1) - low))
    return arrays.view(arrays.cast(drawn, arrays.dtype(dtype)), shape, strides, offset)


def _stored_layout(tensor: ProblemTensor) -> tuple[Sequence[int], Sequence[int], int]:
    """PyTorch has no negative strides."""
    shape, strides = tensor.shape, [*map(abs, tensor.strides)]
    if not tensor.dtype.packed:
        return shape, strides, tensor.offset
    return (*shape[:-1], shape[-1] // 2), [s // 2 for s in strides[:-1]] + [1], tensor.offset // 2


def _integer_range(problem: Problem, slot: int, dtype: DType, data: Data) -> tuple[int, int]:
    if _places(problem, slot) or dtype == BOOL:
        return 0, 2
    if dtype.size == 1:
        return dtype.lowest, int(dtype.largest) + 1
    if problem.variant.op.operands[slot].extent is Extent.ROW:  # a label or a length
        count = math.prod(problem.shape[axis] for axis in problem.axes)
        return min(1, count - 1), count
    return max(-_SMALL_INTEGERS * (data is Data.NORMAL), dtype.lowest), _SMALL_INTEGERS


def _uses(problem: Problem, slot: int) -> Iterator[tuple[Operand, int]]:
    """Each use of a table whose subscripts read this input, and their number of places."""
    op = problem.variant.op
    # In a[b[i]], i is bounded by b and not by a.
    nodes = [n._replace(args=()) if n.kind is p.GATHER or n.reduces else n for n in op.nodes]

    def reads_it(subscript: int) -> bool:
        own = (nodes[at] for at in needed_by(nodes, [subscript]))
        return any(node.kind in p.LOADS and node.slot == slot for node in own)

    for table, (operand, tensor) in enumerate(zip(op.operands, problem.tensors, strict=True)):
        lengths = tensor.shape[-1:] if operand.picks_last else tensor.shape
        if op.named:
            lengths = tuple(
                b.length or problem.lengths[b.name] for b in brackets_of(operand.pattern)
            )
        for use in op.subscripts_of(table):
            # A number may be split among several subscripts, as in cache[slot // 16, slot % 16].
            if own := [n for n, at in zip(lengths, use, strict=False) if reads_it(at)]:
                yield operand, math.prod(own)


def _places(problem: Problem, slot: int) -> int:
    """The size of the smallest range that this input indexes, or 0 if it is no subscript."""
    return min((count for _, count in _uses(problem, slot)), default=0)


def _picks_stores(problem: Problem, slot: int) -> bool:
    """Its values must then differ, since where two stores meet either may stay."""
    return any(y.role is Role.OUTPUT and not y.accumulates for y, _ in _uses(problem, slot))


def repeated_keys(problem: Problem) -> list[str]:
    """The inputs that pick where to store, and have more elements than there are places."""
    inputs = enumerate(problem.tensors[: len(problem.variant.op.inputs)])
    keys = ((slot, x) for slot, x in inputs if _picks_stores(problem, slot))
    return [x.name for slot, x in keys if math.prod(x.shape) > _places(problem, slot)]


def values_of(arrays: Arrays, stored: Any, dtype: DType) -> Any:
    """A copy for the user's function: a float becomes f64, and 4-bit elements are unpacked."""
    xp = arrays.xp
    if not dtype.packed:
        return arrays.cast(stored, xp.float64 if dtype.is_float else stored.dtype)
    codes = arrays.cast(xp.stack([stored % 16, stored // 16], -1), xp.int64)
    table = arrays.cast(_NIBBLES[dtype.name], xp.float64 if dtype.is_float else xp.int32)
    return table[codes].reshape(*stored.shape[:-1], 2 * stored.shape[-1])
