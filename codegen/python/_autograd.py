"""Gives autograd what it is owed for a call, be it eager or traced: a gradient, or a refusal."""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ._arrays import unpacked
from ._derived import DERIVED
from ._gradients import Options, Run, apart, each, one_or_all, with_gradient


def refuse_tangents(op: str, tensors: Sequence[Any]) -> None:
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError(
            f"{op}: a tensor has a forward-mode tangent, and there is no forward mode; use "
            "backward() or torch.autograd.grad, or detach() the tensor"
        )


def differentiate(op: str, arguments: Sequence[Any], run: Run, refuse: Run) -> Any:
    """Runs a call in which a tensor requires grad. `arguments` are those of _native.run.

    `refuse` is the custom op `_no_gradient`, which a traced graph calls for a missing gradient.
    """
    if torch._C._are_functorch_transforms_active():
        raise NotImplementedError(
            f"{op}: torch.func cannot differentiate it; use backward() or torch.autograd.grad"
        )
    first = 1 + len(Options._fields)
    number, options, operands = arguments[0], Options(*arguments[1:first]), arguments[first:]
    outs = each(options.out, 1)
    arrays = [x for x in map(unpacked, (*operands, *outs)) if hasattr(type(x), "__dlpack__")]
    if not all(isinstance(x, torch.Tensor) for x in arrays):
        raise TypeError(
            f"{op}: a tensor requires grad, and autograd cannot follow the call's other kind of "
            "array; convert that with torch.from_dlpack, or detach() the tensor"
        )

    def without_gradient() -> Any:
        copies = [apart(y, is_read=True) for y in outs]
        out = copies if isinstance(options.out, (tuple, list)) else copies[0]
        return run(number, *options._replace(out=out), *operands)

    results = with_gradient(op, DERIVED[op], options, operands, run) if op in DERIVED else None
    results = results or _NoGradient.apply(op, without_gradient, refuse, *arrays)
    pairs = zip(each(options.out, len(results)), results, strict=True)
    return one_or_all([y if out is None else unpacked(out).copy_(y) for out, y in pairs])


def no_gradient(op: str) -> RuntimeError:
    return RuntimeError(
        f"{op} has no gradient for this call's dtypes; give its entry in the matrix `backward: "
        "true`, or if none should flow, detach() its tensors or call it under torch.no_grad()"
    )


class _NoGradient(torch.autograd.Function):
    """Ties a call's results to its tensors, so that their gradient is refused and not lost."""

    @staticmethod
    def forward(ctx: Any, op: str, call: Callable[[], Any], refuse: Run, *tensors: Any) -> Any:
        ctx.op, ctx.refuse, ctx.kinds = op, refuse, [(x.shape, x.dtype) for x in tensors]
        ctx.set_materialize_grads(False)
        return tuple(each(call(), 1))

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        gradients = [gradient for gradient in given if gradient is not None]
        if not gradients:
            return (None,) * len(ctx.needs_input_grad)
        if not is_traced():
            raise no_gradient(ctx.op)
        # torch.compile traces this with the forward call, so the graph must raise when it runs.
        pairs = zip(ctx.kinds, ctx.needs_input_grad[3:], strict=True)
        refusals = (ctx.refuse(ctx.op, gradients, *kind) if need else None for kind, need in pairs)
        return None, None, None, *refusals


def is_traced() -> bool:
    """A tracer records only what passes PyTorch's dispatcher."""
    if torch._C._is_tracing():
        return True
    if torch._C._dispatch_tls_is_dispatch_key_excluded(torch._C.DispatchKey.Python):
        return False
    modes = torch._C._TorchDispatchModeKey
    return bool(
        torch._C._get_dispatch_mode(modes.PROXY)
        or torch._C._get_dispatch_mode(modes.FAKE)
        or torch._ops._get_dispatch_mode_pre_dispatch(modes.PROXY)
    )
