"""PyTorch's tensors in an eager call: how one is read, and when autograd or a tracer sees it."""

# mypy: allow-untyped-calls

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _native
from ._arrays import (
    CPU,
    CUDA,
    HOLDER_NAMES,
    ROCM,
    Description,
    Kind,
    Shape,
    array_code,
)
from ._autograd import copied_out, differentiate, is_traced, refuse_tangents
from ._calls import each
from ._functorch import run_apart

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


def _refuse_in_graph(*arguments: Any) -> Any:
    """A tracer may see only the backward pass, so the custom ops may not be registered yet."""
    from ._torch import NAMESPACE

    return NAMESPACE._no_gradient(*arguments)


def _review(op: str, tensors: Sequence[Any], arguments: Sequence[Any]) -> Any:
    """Sees a call that autograd or a tracer may care for. `arguments` are those of _native.run."""
    if is_traced():
        from ._torch import traced_run

        return traced_run(*arguments)
    with torch._C.DisableTorchFunction():
        refuse_tangents(op, tensors)
        if torch._C._are_functorch_transforms_active():
            return copied_out(arguments, each(run_apart(*arguments), 1))
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return differentiate(op, arguments, _native.run, _refuse_in_graph)
    return None


# In the order of Place in torch.hpp. Every call pays for these, so most are PyTorch's C functions.
HOOKS = (
    torch._C._is_tracing,
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,  # a pre-dispatch trace shows only here
    torch._C._are_functorch_transforms_active,
    forward_ad,
    torch.is_grad_enabled,
    torch.Tensor.is_neg,
    _review,
    torch._C._increment_version,
)
