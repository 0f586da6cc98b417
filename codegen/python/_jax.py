"""Calls on JAX's arrays, which become custom calls of XLA and so work under jit, vmap and grad.

A call is first checked and planned on placeholders, which have a shape and a dtype but no memory.
That gives its results' shapes, and a description from which cpp/python/xla.cpp runs it later.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from . import _native
from ._arrays import CPU, CUDA, ROCM, Description, Kind, Shape, array_code, dtype_in, unpacked
from ._batching import in_one_call
from ._calls import Blanks, no_gradient, one_or_all, split, tensors_of, without_arrays
from ._derived import DERIVED
from ._gradients import call_with_gradient
from ._shapes import describe

_PLATFORM, _MEMORY = {"ho": ("cpu", CPU), "sm": ("CUDA", CUDA), "gf": ("ROCM", ROCM)}[
    _native.targets()[:2]
]
# XLA shows this name if it is asked to run the call on another platform.
_TARGET = f"{__package__}_built_for_{_PLATFORM.lower()}"
jax.ffi.register_ffi_target(_TARGET, _native.xla_handler(), platform=_PLATFORM)


class Placeholder:
    def __init__(self, shape: Shape, dtype: Any) -> None:
        self.shape, self.dtype = shape, jnp.dtype(dtype)


class Placeholders(Kind):
    def export(self, array: Placeholder) -> Description:
        strides = [array.dtype.itemsize]
        for length in reversed(array.shape[1:]):
            strides.insert(0, strides[0] * length)
        shape = array.shape
        return 0, array_code(array.dtype), shape, (*strides[: len(shape)],), _MEMORY, 0, False

    def empty(self, like: Any, shape: Shape, code: int) -> Placeholder:
        return Placeholder(shape, dtype_in(jnp, code))


class Jax:
    """A Framework of _calls.py."""

    xp: Any = jnp
    array: type[Any] = jax.Array

    def zeros(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return jnp.zeros(shape, dtype)

    def stand_in(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return jnp.empty(shape, dtype)

    def cast(self, x: Any, dtype: Any) -> Any:
        return x.astype(dtype)

    def sum_to(self, x: Any, shape: Shape) -> Any:
        padded = (1,) * (x.ndim - len(shape)) + tuple(shape)
        axes = [axis for axis, length in enumerate(padded) if length != x.shape[axis]]
        return (x.sum(axes) if axes else x).reshape(shape)

    def zeroed(self, x: Any, places: Sequence[tuple[Any, ...]]) -> Any:
        for place in places:
            x = x.at[place].set(0)
        return x

    def apart(self, out: Any, is_read: bool) -> Any:
        return out

    def forbids_atomics(self) -> bool:
        return False

    def has_aligned_rows(self, x: Any, run: int) -> bool:
        return bool(x.shape[-1] % run == 0)


JAX = Jax()


def take(*arguments: Any) -> Any:
    """Sees each call that has one of JAX's arrays. None leaves it to run at once, through DLPack.

    That happens on the host, if nothing is traced and the results are another library's arrays.
    """
    values = [*map(unpacked, tensors_of(arguments))]
    slots = [slot for slot, x in enumerate(values) if hasattr(type(x), "__dlpack__")]
    call = Blanks(arguments, slots)
    deciding = [slots[0], *(slot for slot in slots if slot >= len(call.op.inputs))]
    is_traced = any(isinstance(x, jax.core.Tracer) for x in values)
    if not (is_traced or all(isinstance(values[slot], jax.Array) for slot in deciding)):
        return None
    arrays = [jnp.asarray(values[slot]) for slot in slots]
    if not is_traced:
        return one_or_all(_launch(call, *arrays))
    return _run(*call.filled(_with_numbers_typed(call, arrays)))


def _with_numbers_typed(call: Blanks, arrays: Sequence[Any]) -> Sequence[Any]:
    """jit makes a weakly typed array of a number. That gets the type which a number would have."""
    is_number = [x.weak_type and x.ndim == 0 for x in arrays]
    if all(is_number) or not any(is_number):
        return arrays
    _, options, operands = split(
        call.filled([0 if n else x for n, x in zip(is_number, arrays, strict=True)])
    )
    # `describe` only asks whether the scalar called beta is 0, and that one comes last.
    names = [*map(str, range(len(call.scalars)))]
    names[-1:] = ["beta"] if call.op.outputs[0].blends else names[-1:]
    scalars = dict(zip(names, call.scalars, strict=True))
    codes = describe(JAX, call.number, operands[: len(call.op.inputs)], options, scalars).dtypes
    dtypes = (jax.dtypes.canonicalize_dtype(dtype_in(jnp, codes[slot])) for slot in call.slots)
    return [x.astype(t) if n else x for x, t, n in zip(arrays, dtypes, is_number, strict=True)]


def _run(*arguments: Any) -> Any:
    """A Run that can be batched and differentiated."""
    blanks, arrays = without_arrays(JAX, arguments)
    function = jax.custom_vjp(partial(_batchable, blanks))
    function.defvjp(partial(_forward, blanks), _backward, symbolic_zeros=True)
    return one_or_all(function(*arrays))


def _forward(blanks: Blanks, *primals: Any) -> tuple[list[Any], Any]:
    """The results, and a function that gives the arrays' gradients from the results'."""
    arrays = [primal.value for primal in primals]
    arguments = blanks.filled(arrays)
    if (call := call_with_gradient(JAX, arguments, _run)) is None:
        return _batchable(blanks, *arrays), jax.tree_util.Partial(partial(_refuse, blanks))
    values = [*map(unpacked, tensors_of(arguments))]
    perturbed = {slot for slot, x in zip(blanks.slots, primals, strict=True) if x.perturbed}
    needs = [slot in perturbed for slot in range(len(values))]
    call.check_needs(needs)
    found = call.forward(values)

    def gradients(kept: dict[str, Any], given: Sequence[Any]) -> tuple[Any, ...]:
        pairs = zip(given, call.has_gradient, strict=True)
        dense = [_dense(gradient) if has_one else None for gradient, has_one in pairs]
        by_slot = call.gradients(kept, dense, needs)
        return tuple(by_slot[slot] for slot in blanks.slots)

    count = len(blanks.op.outputs)
    return found[:count], jax.tree_util.Partial(gradients, call.keep(values, found))


def _backward(gradients: Any, given: Sequence[Any]) -> Any:
    return gradients(given)


def _dense(gradient: Any) -> Any:
    is_zero = isinstance(gradient, SymbolicZero)
    return jnp.zeros(gradient.shape, gradient.dtype) if is_zero else gradient


def _refuse(call: Blanks, given: Sequence[Any]) -> tuple[None, ...]:
    if not all(isinstance(g, SymbolicZero) or g.dtype == jax.dtypes.float0 for g in given):
        for name, made in DERIVED.items():
            if call.number in [
                step.number for step in (*made.passes, *made.sums.values(), *made.summing)
            ]:
                raise RuntimeError(f"{name}: there is no second derivative")
        raise no_gradient(call.op.name, "pass its arrays through jax.lax.stop_gradient")
    return (None,) * len(call.slots)


def _batchable(call: Blanks, *arrays: Any) -> list[Any]:
    function = jax.custom_batching.custom_vmap(partial(_launch, call))

    def rule(_: int, batched: Sequence[bool], *whole: Any) -> tuple[list[Any], list[bool]]:
        def member(rows: dict[int, Any]) -> list[Any]:
            return _batchable(call, *(rows.get(at, x) for at, x in enumerate(whole)))

        rows = {at: x for at, x in enumerate(whole) if batched[at]}
        results = in_one_call(JAX, call, whole, batched, _run) or jax.lax.map(member, rows)
        return results, [True] * len(results)

    function.def_vmap(rule)
    return list(function(*arrays))


def _launch(call: Blanks, *arrays: Any) -> list[Any]:
    """The custom call. XLA gives an output the buffer of its `out`, and copies that if need be."""
    op, by_slot = call.op, dict(zip(call.slots, arrays, strict=True))
    placeholders = [Placeholder(x.shape, x.dtype) for x in arrays]
    results, description, workspace = _native.plan(*call.filled(placeholders))
    for y in results:
        if jax.dtypes.canonicalize_dtype(y.dtype) != y.dtype:
            raise TypeError(
                f"{op.name}: an output is {y.dtype}, which JAX has turned off; call "
                'jax.config.update("jax_enable_x64", True), or cast it in the op, as in '
                "i32(argmax(x))"
            )

    # The handler takes the inputs in order, and ignores what comes after them.
    operands = [x for slot, x in by_slot.items() if slot < len(op.inputs)]
    aliases: dict[int, int] = {}
    for number, output in enumerate(op.outputs):
        if (out := by_slot.get(len(op.inputs) + number)) is None:
            continue
        if output.is_allocated and not (output.blends and call.scalars[-1] != 0):
            raise TypeError(
                f"{op.name}: `out` is an array of JAX, which is immutable; leave `out` out and use "
                "the result"
            )
        # An update in place needs no second operand, which XLA would have to copy.
        same = [
            a for a, b in call.twins if b == len(op.inputs) + number and output.updates >> a & 1
        ]
        place = min({*map(call.slots.index, same)} - {*aliases}, default=None)
        aliases[len(operands) if place is None else place] = number
        operands += [out] * (place is None)

    kinds = [jax.ShapeDtypeStruct(y.shape, y.dtype) for y in results]
    kinds.append(jax.ShapeDtypeStruct((workspace,), jnp.uint8))
    custom_call = jax.ffi.ffi_call(_TARGET, kinds, input_output_aliases=aliases)
    return list(custom_call(*operands, call=description)[:-1])
