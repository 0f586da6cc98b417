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
from ._arrays import BOOL, CODES, array_code
from ._dtypes import ARRAY_NAMES

# For each axis of an output, its sources: an input's number, and an axis of that input.
Sources = tuple[tuple[tuple[int, int], ...], ...]
Output = tuple[torch.dtype, Sources]


def torch_dtype(dtype: object) -> Any:
    return None if dtype is None else getattr(torch, ARRAY_NAMES[CODES[dtype]])


def describe(
    op: int,
    inputs: Sequence[tuple[torch.dtype, int] | None],
    out: Any,
    options: Sequence[Any],
    scalars: Sequence[float],
) -> tuple[Output, ...]:
    """Raises as the eager call would.

    An input is a dtype and a rank, or None for a number. `out` holds dtypes.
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

    def sources(o: int, axis: int) -> tuple[tuple[int, int], ...]:
        return tuple(source for source, shapes in answers.items() if shapes[o][axis] == 2)

    return tuple(
        (getattr(torch, ARRAY_NAMES[code]), tuple(sources(o, axis) for axis in range(len(shape))))
        for o, (code, shape) in enumerate(outputs)
    )


def tensors_of(inputs: Sequence[Any]) -> list[Any]:
    return [x for x in inputs if isinstance(x, torch.Tensor)]


def empty(output: Output, inputs: Sequence[Any]) -> Any:
    dtype, axes = output
    lengths = [[(inputs[i].shape[axis],) for i, axis in sources] for sources in axes]
    shape = [torch.broadcast_shapes((1,), *each)[0] for each in lengths]
    return tensors_of(inputs)[0].new_empty(shape, dtype=dtype)


def _code(dtype: object) -> int | None:
    code = None if dtype is None else array_code(dtype)
    return CODES["u8"] if code == BOOL else code


# Dynamo calls these rather than trace into the extension.
torch.compiler.assume_constant_result(torch_dtype)
torch.compiler.assume_constant_result(describe)
