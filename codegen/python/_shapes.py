"""Asks the library what a call would do, although its lengths may be a tracer's symbols.

The library takes only numbers. But which of the call's axes a tensor has depends on ranks alone, so
it is asked about inputs whose lengths are all 1, and the true lengths are filled in here.
"""

# mypy: allow-untyped-calls

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from . import _native
from ._arrays import CODES, HOLDER_NAMES, Shape, array_code, named_code, packed_code, unpacked
from ._dtypes import ARRAY_NAMES, PACKED


class Description(NamedTuple):
    dtypes: tuple[int, ...]  # the codes of the variant's inputs, and then of its outputs
    ignores_nan: bool
    reduces: tuple[bool, ...]  # for each of the call's axes
    # For each axis of each input, and then of each output: the call's axis that it is, or -1.
    axes: tuple[tuple[int, ...], ...]
    # Each output's shape if all the call's lengths are 1.
    least: tuple[Shape, ...]


def torch_dtype(dtype: object) -> Any:
    return None if dtype is None else getattr(torch, ARRAY_NAMES[CODES[dtype]])


def dtypes_of(out: Any) -> Any:
    """The dtype of a tensor, or of each of several. That of one in packed() is its code."""
    if isinstance(out, (tuple, list)):
        return tuple(dtypes_of(y) for y in out)
    return None if out is None else named_code(out) or out.dtype


def describe(
    op: int, inputs: Sequence[Any], out: Any, options: Sequence[Any], scalars: Sequence[float]
) -> Description:
    """Raises as the eager call would. `options` are those of _native.run after `out`."""
    kinds = tuple(
        (dtypes_of(x), unpacked(x).ndim) if isinstance(unpacked(x), torch.Tensor) else None
        for x in inputs
    )
    return Description(*_ask(op, kinds, dtypes_of(out), options, scalars))


def _ask(
    op: int, inputs: Sequence[Any], out: Any, options: Sequence[Any], scalars: Sequence[float]
) -> tuple[Any, ...]:
    out = [_code(y) for y in out] if isinstance(out, tuple) else _code(out)
    described = ((_code(x[0]), (1,) * x[1]) if x else 0 for x in inputs)
    return _native.describe(op, out, *options, *described, *scalars)


def tensors_of(inputs: Sequence[Any]) -> list[Any]:
    return [x for x in inputs if isinstance(x, torch.Tensor)]


def element_shape(x: Any, code: int) -> Shape:
    """A 4-bit tensor has two elements for each place along its last axis."""
    return (*x.shape[:-1], 2 * x.shape[-1]) if code in PACKED else tuple(x.shape)


def call_shape(call: Description, inputs: Sequence[Any]) -> Shape:
    shapes = []
    for x, code, axes in zip(inputs, call.dtypes, call.axes, strict=False):
        if isinstance(x, torch.Tensor):
            own = dict(zip(axes, element_shape(x, code), strict=True))
            shapes.append([own.get(axis, 1) for axis in range(len(call.reduces))])
    return tuple(torch.broadcast_shapes(*shapes))


def output_shape(call: Description, output: int, inputs: Sequence[Any], last: Any) -> Shape:
    """`last` is None, or the scalar that gives the output's last length."""
    place, lengths = len(inputs) + output, call_shape(call, inputs)
    pairs = zip(call.axes[place], call.least[output], strict=True)
    shape = [n if axis < 0 else lengths[axis] for axis, n in pairs]
    return tuple(shape) if last is None else (*shape[:-1], last)


def empty(call: Description, output: int, inputs: Sequence[Any], elements: Shape) -> Any:
    place, shape = len(inputs) + output, list(elements)
    if call.dtypes[place] in PACKED and shape:
        shape[-1] //= 2
    dtype = getattr(torch, HOLDER_NAMES[call.dtypes[place]])
    return tensors_of(inputs)[0].new_empty(shape, dtype=dtype)


def _code(dtype: object) -> int | None:
    return dtype if dtype is None or isinstance(dtype, int) else array_code(dtype)


# Dynamo calls these rather than trace into the extension.
torch.compiler.assume_constant_result(torch_dtype)
torch.compiler.assume_constant_result(_ask)
torch.compiler.assume_constant_result(packed_code)
