"""Calls under torch.func, whose tensors are wrappers with no memory of their own.

PyTorch unwraps the arguments of an autograd.Function one transform at a time, and calls its
`forward` with the plain tensors.
"""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Sequence
from typing import Any

import torch
from torch._C import _functorch

from . import _native
from ._arrays import unpacked
from ._autograd import NO_FLOW, Differentiated, arguments_for, with_outs_copied
from ._batching import in_one_call
from ._calls import Blanks, each, no_gradient, one_or_all, tensors_of, without_arrays
from ._gradients import call_with_gradient
from ._pytorch import TORCH


def run_apart(*arguments: Any) -> Any:
    """A Run that leaves `out` as it is, and returns new tensors."""
    blanks, tensors = without_arrays(TORCH, arguments)
    if _may_need_gradient(tensors) and (call := call_with_gradient(TORCH, arguments, run_apart)):
        values = arguments_for(call, [*map(unpacked, tensors_of(arguments))])
        return one_or_all(Differentiated.apply(call, *values)[: len(blanks.op.outputs)])
    return one_or_all(_Unwrapped.apply(blanks, *tensors))


def _may_need_gradient(tensors: Sequence[Any]) -> bool:
    """A wrapper hides `requires_grad`, so assume it. The rule for vmap asks again, unwrapped."""
    if not torch.is_grad_enabled():
        return False
    if (transform := _functorch.peek_interpreter_stack()) is None:
        return any(tensor.requires_grad for tensor in tensors)
    return bool(transform.key() != _functorch.TransformType.Vmap)


class _Unwrapped(torch.autograd.Function):
    """A call with no gradient."""

    @staticmethod
    def forward(call: Blanks, *tensors: Any) -> Any:
        return tuple(each(_native.run(*with_outs_copied(call, tensors)), 1))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.op = inputs[0].op.name
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        if any(gradient is not None for gradient in given):
            raise no_gradient(ctx.op, NO_FLOW)
        return (None,) * len(ctx.needs_input_grad)

    @staticmethod
    def vmap(info: Any, in_dims: Sequence[Any], call: Blanks, *tensors: Any) -> Any:
        batched = [axis is not None for axis in in_dims[1:]]
        pairs = zip(tensors, in_dims[1:], strict=True)
        moved = [x if axis is None else x.movedim(axis, 0) for x, axis in pairs]

        def member(number: int) -> list[Any]:
            own = [
                x[number] if has_batch else x for x, has_batch in zip(moved, batched, strict=True)
            ]
            return each(run_apart(*call.filled(own)), 1)

        if results := in_one_call(TORCH, call, moved, batched, run_apart):
            return tuple(results), 0
        if info.batch_size == 0:  # a member of zeros gives the results' shapes
            moved = [
                x.sum(0, keepdim=True, dtype=x.dtype) if has else x
                for x, has in zip(moved, batched, strict=True)
            ]
            return tuple(y[None][:0] for y in member(0)), 0
        return tuple(map(torch.stack, zip(*map(member, range(info.batch_size)), strict=True))), 0
