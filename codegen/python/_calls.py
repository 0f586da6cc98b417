"""A call as Python sees it, and what a framework must offer to differentiate or batch one."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from . import _native
from ._arrays import Shape, named_code, repacked, unpacked
from ._derivations import Input, Output

# _native.run, or a function that takes the same arguments: the op's number, the Options, the inputs
# and the scalars.
Run = Callable[..., Any]


class OpRow(NamedTuple):
    name: str
    inputs: list[Input]
    outputs: list[Output]


OPS = [
    OpRow(name, [Input(*x) for x in inputs], [Output(*y) for y in outputs])
    for name, inputs, outputs in _native.ops()
]


class Options(NamedTuple):
    """In the order in which _native.run takes them."""

    out: Any = None
    dtype: Any = None
    axis: Any = ()
    keepdims: bool = False
    nan: str = "propagate"
    instance: str | None = None
    deterministic: bool = True
    batch_invariant: bool = False


class Framework(Protocol):
    """PyTorch or JAX. `like` is an array that gives a new one its device."""

    xp: Any  # the module with NumPy's functions and dtypes
    array: type[Any]

    def zeros(self, like: Any, shape: Shape, dtype: Any) -> Any: ...

    def stand_in(self, like: Any, shape: Shape, dtype: Any) -> Any:
        """An array whose values are never read."""

    def cast(self, x: Any, dtype: Any) -> Any: ...

    def sum_to(self, x: Any, shape: Shape) -> Any:
        """Adds up over the axes along which that shape is broadcast."""

    def zeroed(self, x: Any, places: Sequence[tuple[Any, ...]]) -> Any:
        """A copy with zeros at each of these indices."""

    def apart(self, out: Any, is_read: bool) -> Any:
        """What a call is given in place of `out`, so that `out` itself stays as it is."""

    def forbids_atomics(self) -> bool: ...

    def has_aligned_rows(self, x: Any, run: int) -> bool:
        """Whether its last axis is contiguous, and each row starts at a multiple of `run`."""


def axes_of(axis: Any, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    return [operator.index(a) for a in (axis if isinstance(axis, (tuple, list)) else [axis])]


def each(value: Any, count: int) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value] * count


def one_or_all(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def split(arguments: Sequence[Any]) -> tuple[int, Options, Sequence[Any]]:
    """Splits a Run's arguments into the op's number, the options, and the inputs and scalars."""
    first = 1 + len(Options._fields)
    return arguments[0], Options(*arguments[1:first]), arguments[first:]


def no_gradient(op: str, cure: str) -> RuntimeError:
    return RuntimeError(
        f"{op} has no gradient for this call's dtypes; give its entry in the matrix `backward: "
        f"true`, or if none should flow, {cure}"
    )


class Blanks:
    """A call without its arrays. A transform such as vmap must be handed those separately.

    A slot is the number of an input, or of an entry of `out`, which count on from the inputs.
    """

    def __init__(self, arguments: Sequence[Any], slots: Sequence[int]) -> None:
        self.number, options, operands = split(arguments)
        self.op, self.options, self.slots = OPS[self.number], options._replace(out=None), slots
        self.scalars, values = operands[len(self.op.inputs) :], tensors_of(arguments)
        # The pairs of slots that hold the same array. A transform wraps each slot separately.
        pairs = ((a, b) for a in slots for b in slots if a < b)
        self.twins = {(a, b) for a, b in pairs if unpacked(values[a]) is unpacked(values[b])}
        self._codes = [named_code(values[slot]) for slot in slots]
        self._others = [None if slot in slots else x for slot, x in enumerate(values)]

    def filled(self, arrays: Sequence[Any], **changed: Any) -> list[Any]:
        """The arguments of a Run, with an array for each of the slots."""
        values, count = [*self._others], len(self.op.inputs)
        for slot, array, code in zip(self.slots, arrays, self._codes, strict=True):
            values[slot] = repacked(array, code)
        outs = values[count:]
        out = one_or_all(outs) if any(y is not None for y in outs) else None
        options = self.options._replace(out=out, **changed)
        return [self.number, *options, *values[:count], *self.scalars]


def tensors_of(arguments: Sequence[Any]) -> list[Any]:
    """What a call has in each slot: an array, a number or None."""
    number, options, operands = split(arguments)
    op = OPS[number]
    return [*operands[: len(op.inputs)], *each(options.out, len(op.outputs))]


def without_arrays(framework: Framework, arguments: Sequence[Any]) -> tuple[Blanks, list[Any]]:
    values = enumerate(map(unpacked, tensors_of(arguments)))
    arrays = {slot: x for slot, x in values if isinstance(x, framework.array)}
    return Blanks(arguments, [*arrays]), [*arrays.values()]
