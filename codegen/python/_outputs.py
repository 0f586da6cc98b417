"""Asks the library for a traced call's outputs, although their lengths may be symbols.

The library takes only numbers. But an output's length is that of some input axes, broadcast
together, and which ones depends on ranks alone. So it is asked about inputs whose lengths are all
1, and again with each length 2 in turn: the output lengths that change come from that axis.
"""

# mypy: allow-untyped-calls

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch

from . import _native
from ._arrays import CODES, HOLDER_NAMES, array_code, packed_code
from ._dtypes import ARRAY_NAMES, PACKED

# For each axis of an output, its sources: an input's number, an axis of that input, and the
# elements in each step along it, which are 2 along the last axis of a packed one.
Sources = tuple[tuple[tuple[int, int, int], ...], ...]
Output = tuple[int, Sources, tuple[int, ...]]  # with its dtype's code, and its least shape


def torch_dtype(dtype: object) -> Any:
    return None if dtype is None else getattr(torch, ARRAY_NAMES[CODES[dtype]])


def describe(
    op: int,
    inputs: Sequence[tuple[torch.dtype | int, int] | None],
    out: Any,
    options: Sequence[Any],
    scalars: Sequence[float],
) -> tuple[Output, ...]:
    """Raises as the eager call would.

    An input is a dtype and a rank, or None for a number. `out` holds dtypes. That of a tensor in
    packed() is given as its code.
    """
    out = [_code(y) for y in out] if isinstance(out, tuple) else _code(out)
    tensors = {i: tensor for i, tensor in enumerate(inputs) if tensor}

    def ask(longer: tuple[int, int] | None) -> tuple[tuple[int, tuple[int, ...]], ...]:
        described: list[Any] = [0] * len(inputs)
        for i, (dtype, rank) in tensors.items():
            described[i] = _code(dtype), tuple(1 + ((i, axis) == longer) for axis in range(rank))
        return _native.describe(op, out, *options, *described, *scalars)

    outputs, answers = ask(None), {}
    for source in [(i, axis) for i, (_, rank) in tensors.items() for axis in range(rank)]:
        with suppress(ValueError):  # an axis that must have length 1 is the source of nothing
            answers[source] = [shape for _, shape in ask(source)]

    def sources(o: int, axis: int) -> tuple[tuple[int, int, int], ...]:
        lengths = ((source, shapes[o][axis]) for source, shapes in answers.items())
        return tuple((*source, n // 2) for source, n in lengths if n > outputs[o][1][axis])

    return tuple(
        (code, tuple(sources(o, axis) for axis in range(len(shape))), shape)
        for o, (code, shape) in enumerate(outputs)
    )


def tensors_of(inputs: Sequence[Any]) -> list[Any]:
    return [x for x in inputs if isinstance(x, torch.Tensor)]


def empty(output: Output, inputs: Sequence[Any], last: Any) -> Any:
    """`last` is None, or the scalar that gives the last length."""
    code, axes, least = output
    lengths = [[(inputs[i].shape[axis] * n,) for i, axis, n in sources] for sources in axes]
    pairs = zip(lengths, least, strict=True)
    shape = [torch.broadcast_shapes(*each)[0] if each else n for each, n in pairs]
    if last is not None:
        shape[-1] = last
    if code in PACKED and shape:
        shape[-1] //= 2
    return tensors_of(inputs)[0].new_empty(shape, dtype=getattr(torch, HOLDER_NAMES[code]))


def _code(dtype: object) -> int | None:
    return dtype if dtype is None or isinstance(dtype, int) else array_code(dtype)


# Dynamo calls these rather than trace into the extension.
torch.compiler.assume_constant_result(torch_dtype)
torch.compiler.assume_constant_result(describe)
torch.compiler.assume_constant_result(packed_code)
