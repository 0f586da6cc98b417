"""Asks the library what a call would do, although its lengths may be a tracer's symbols.

The library takes only numbers. But which of the call's axes a tensor has depends on ranks alone, so
it is asked about inputs whose lengths are all 1, and the true lengths are filled in here.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._arrays import Shape, array_code, named_code, unpacked
from ._calls import Framework, Options
from ._dtypes import PACKED


class Description(NamedTuple):
    dtypes: tuple[int, ...]  # the codes of the variant's inputs, and then of its outputs
    ignores_nan: bool
    reduces: tuple[bool, ...]  # for each of the call's axes
    # For each axis of each input, and then of each output: the call's axis that it is, or -1.
    axes: tuple[tuple[int, ...], ...]
    # Each output's shape if all the call's lengths are 1.
    least: tuple[Shape, ...]


def dtypes_of(out: Any) -> Any:
    """The dtype of a tensor, or of each of several. That of one in packed() is its code."""
    if isinstance(out, (tuple, list)):
        return tuple(dtypes_of(y) for y in out)
    return None if out is None else named_code(out) or out.dtype


def describe(
    framework: Framework,
    op: int,
    inputs: Sequence[Any],
    options: Options,
    scalars: Mapping[str, Any],
) -> Description:
    """Raises as the eager call would.

    A scalar may be a symbol, and all that counts here is whether beta is 0. Any other is given as
    1, which the k of a rank may be.
    """
    kinds = tuple(
        (dtypes_of(x), unpacked(x).ndim) if isinstance(unpacked(x), framework.array) else None
        for x in inputs
    )
    values = tuple(1 if name != "beta" or x != 0 else 0 for name, x in scalars.items())
    others = options.dtype, options.axis, options.keepdims, options.nan, None, True, False
    return Description(*ask(op, kinds, dtypes_of(options.out), others, values))


def ask(
    op: int, inputs: Sequence[Any], out: Any, options: Sequence[Any], scalars: Sequence[float]
) -> tuple[Any, ...]:
    """Its arguments are all constants, so Dynamo can call it and need not trace the extension."""
    out = [_code(y) for y in out] if isinstance(out, tuple) else _code(out)
    described = ((_code(x[0]), (1,) * x[1]) if x else 0 for x in inputs)
    return _native.describe(op, out, *options, *described, *scalars)


def element_shape(x: Any, code: int) -> Shape:
    """A 4-bit tensor has two elements for each place along its last axis."""
    return (*x.shape[:-1], 2 * x.shape[-1]) if code in PACKED else tuple(x.shape)


def call_shape(framework: Framework, call: Description, inputs: Sequence[Any]) -> Shape:
    shapes = []
    for i, x in enumerate(inputs):
        if isinstance(x, framework.array):
            own = dict(zip(call.axes[i], element_shape(x, call.dtypes[i]), strict=True))
            shapes.append([own.get(axis, 1) for axis in range(len(call.reduces))])
    return tuple(framework.xp.broadcast_shapes(*shapes))


def output_shape(call: Description, place: int, lengths: Shape, last: Any) -> Shape:
    """`place` counts the inputs too. `last` is None, or the scalar that gives the last length."""
    pairs = zip(call.axes[place], call.least[place - len(call.axes)], strict=True)
    shape = [n if axis < 0 else lengths[axis] for axis, n in pairs]
    return tuple(shape) if last is None else (*shape[:-1], last)


def _code(dtype: object) -> int | None:
    return dtype if dtype is None or isinstance(dtype, int) else array_code(dtype)
