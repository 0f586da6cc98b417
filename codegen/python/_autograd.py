"""Gives autograd what it is owed for a call, be it eager or traced: a gradient, or a refusal."""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ._arrays import unpacked
from ._calls import Blanks, Run, each, no_gradient, one_or_all, split, tensors_of, without_arrays
from ._gradients import Call, call_with_gradient
from ._pytorch import TORCH

NO_FLOW = "detach() its tensors or call it under torch.no_grad()"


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
            f"{op}: torch.func cannot differentiate it as a custom op; call the module's own "
            "function, outside torch.compile, or use torch.autograd.grad"
        )
    values = [*map(unpacked, tensors_of(arguments))]
    if any(hasattr(type(x), "__dlpack__") and not isinstance(x, torch.Tensor) for x in values):
        raise TypeError(
            f"{op}: a tensor requires grad, and autograd cannot follow the call's other kind of "
            "array; convert that with torch.from_dlpack, or detach() the tensor"
        )
    if call := call_with_gradient(TORCH, arguments, run):
        return copied_out(arguments, _Eager.apply(call, *arguments_for(call, values)))
    blanks, tensors = without_arrays(TORCH, arguments)

    def without_gradient() -> Any:
        return run(*with_outs_copied(blanks, tensors))

    return copied_out(arguments, _NoGradient.apply(op, without_gradient, refuse, *tensors))


def with_outs_copied(call: Blanks, tensors: Sequence[Any]) -> list[Any]:
    """The arguments of a Run that writes to copies, and so leaves `out` as it is."""
    pairs, count = zip(call.slots, tensors, strict=True), len(call.op.inputs)
    return call.filled([x if slot < count else x.clone() for slot, x in pairs])


def arguments_for(call: Call, values: Sequence[Any]) -> list[Any]:
    """The inputs and the entries of `out`, with a copy of each input that the call overwrites."""
    count = len(call.made.op.inputs)
    written = [y for y in values[count:] if y is not None]
    inputs = [x.clone() if any(x is y for y in written) else x for x in values[:count]]
    arguments = [*inputs, *values[count:]]
    call.check_needs([getattr(x, "requires_grad", False) for x in arguments])
    return arguments


def copied_out(arguments: Sequence[Any], results: Sequence[Any]) -> Any:
    """Copies the results to `out`, so that autograd sees an ordinary write in place."""
    pairs = zip(each(split(arguments)[1].out, len(results)), results, strict=True)
    return one_or_all([y if out is None else unpacked(out).copy_(y) for out, y in pairs])


class Differentiated(torch.autograd.Function):
    """Takes a Call and its arguments. It returns the saved values too, as torch.func requires."""

    generate_vmap_rule = True

    @staticmethod
    def forward(call: Call, *arguments: Any) -> Any:
        return tuple(call.forward(arguments))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
        ctx.call = call = inputs[0]
        kept = call.keep(inputs[1:], output)
        ctx.names = list(kept)
        ctx.save_for_backward(*kept.values())
        pairs = zip(output, call.has_gradient, strict=False)
        ctx.mark_non_differentiable(*(y for y, has_gradient in pairs if not has_gradient))

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        call, saved = ctx.call, ctx.saved_tensors
        given, kept = given[: len(call.has_gradient)], dict(zip(ctx.names, saved, strict=True))
        with torch.no_grad():
            found = call.gradients(kept, given, ctx.needs_input_grad[1:])
        if torch.is_grad_enabled():
            found = [
                x if x is None else _FirstOrder.apply(call.name, x, *saved, *given) for x in found
            ]
        return None, *found


class _Eager(torch.autograd.Function):
    """The same in the older form, whose `apply` is quicker since it inspects no signature."""

    @staticmethod
    def forward(ctx: Any, call: Call, *arguments: Any) -> Any:
        found = call.forward(arguments)
        Differentiated.setup_context(ctx, (call, *arguments), found)
        return tuple(found[: len(call.has_gradient)])

    backward = staticmethod(Differentiated.backward)


class _FirstOrder(torch.autograd.Function):
    """Makes a gradient depend on its inputs, so that a second derivative raises and is not 0."""

    generate_vmap_rule = True

    @staticmethod
    def forward(op: str, gradient: Any, *_: Any) -> Any:
        return gradient.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.op = inputs[0]

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise RuntimeError(f"{ctx.op}: there is no second derivative")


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
            raise no_gradient(ctx.op, NO_FLOW)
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
