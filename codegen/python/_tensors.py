"""PyTorch's tensors in an eager call: how one is read, and what autograd and tracers are owed."""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _native
from ._arrays import (
    CPU,
    CUDA,
    HOLDER_NAMES,
    KINDS,
    ROCM,
    Description,
    Kind,
    Shape,
    array_code,
    unpacked,
)
from ._derived import DERIVED
from ._gradients import Options, Run, apart, each, one_or_all, with_gradient

_DTYPES = {code: getattr(torch, name, None) for code, name in HOLDER_NAMES.items()}
_MEMORIES = {"cpu": CPU, "cuda": ROCM if torch.version.hip else CUDA}


class Torch(Kind):
    """`export` and `stream` serve where DLPack's C exchange API is missing, or in doubt."""

    def export(self, array: Any) -> Description | Exception:
        if array.layout != torch.strided or array.is_nested:
            return TypeError("is a sparse or nested tensor, which has no strides; make it dense")
        if array.is_neg():
            return ValueError("is a lazily negated view; call resolve_neg() on it")
        if not _has_memory(array):
            return TypeError(
                f"is a {type(array).__name__} with no memory of its own; pass the tensor that "
                "holds its values, or call the op of register_torch()"
            )
        strides = tuple(stride * array.element_size() for stride in array.stride())
        place = _MEMORIES.get(array.device.type, 0), array.device.index or 0
        return array.data_ptr(), array_code(array.dtype), array.shape, strides, *place, False

    def empty(self, like: Any, shape: Shape, code: int) -> Any:
        # PyTorch parses loose lengths much faster than a tuple of them.
        lengths, dtype = shape or ((),), _DTYPES[code]
        if dtype is like.dtype:
            return like.new_empty(*lengths)
        return like.new_empty(*lengths, dtype=dtype)

    def stream(self, device: int) -> int:
        return int(torch.cuda.current_stream(device).cuda_stream)


def _has_memory(tensor: Any) -> bool:
    """Wrappers, fake tensors and freed ones have none. A meta tensor is refused for its device."""
    try:
        start = tensor.data_ptr() - tensor.storage_offset() * tensor.element_size()
    except RuntimeError:
        return False
    return bool(start != 0 or tensor.numel() == 0 or tensor.is_meta)


def refuse_tangents(op: str, tensors: Sequence[Any]) -> None:
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError(
            f"{op}: a tensor has a forward-mode tangent, and there is no forward mode; use "
            "backward() or torch.autograd.grad, or detach() the tensor"
        )


def differentiate(op: str, arguments: Sequence[Any], run: Run) -> Any:
    """Runs a call in which a tensor requires grad. `arguments` are those of _native.run."""
    if torch._C._are_functorch_transforms_active():
        raise NotImplementedError(
            f"{op}: torch.func cannot differentiate it; use backward() or torch.autograd.grad"
        )
    first = 1 + len(Options._fields)
    number, options, operands = arguments[0], Options(*arguments[1:first]), arguments[first:]
    outs = each(options.out, 1)
    arrays = [x for x in map(unpacked, (*operands, *outs)) if KINDS[type(x)]]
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
    results = results or _NoGradient.apply(op, without_gradient, *arrays)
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
    def forward(ctx: Any, op: str, call: Callable[[], Any], *tensors: Any) -> Any:
        ctx.op, ctx.kinds = op, [(x.shape, x.dtype) for x in tensors]
        ctx.set_materialize_grads(False)
        return tuple(each(call(), 1))

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        gradients = [gradient for gradient in given if gradient is not None]
        if not gradients:
            return (None,) * len(ctx.needs_input_grad)
        if not _is_traced():
            raise no_gradient(ctx.op)
        # torch.compile traces this with the forward call, so the graph must raise when it runs.
        from ._torch import NAMESPACE

        pairs = zip(ctx.kinds, ctx.needs_input_grad[2:], strict=True)
        refuse = NAMESPACE._no_gradient
        return None, None, *(refuse(ctx.op, gradients, *k) if need else None for k, need in pairs)


def _is_traced() -> bool:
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


def _review(op: str, tensors: Sequence[Any], arguments: Sequence[Any]) -> Any:
    """Sees a call that autograd or a tracer may care for. `arguments` are those of _native.run."""
    if _is_traced():
        from ._torch import traced_run

        return traced_run(*arguments)
    with torch._C.DisableTorchFunction():
        refuse_tangents(op, tensors)
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return differentiate(op, arguments, _native.run)
    return None


# In the order of Place in torch.hpp. Every call pays for these, so most are PyTorch's C functions.
HOOKS = (
    torch._C._is_tracing,
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,  # a pre-dispatch trace shows only here
    forward_ad,
    torch.is_grad_enabled,
    torch.Tensor.is_neg,
    _review,
    torch._C._increment_version,
)
