"""PyTorch's tensors in an eager call: how one is read, and what autograd and tracers are owed."""

# mypy: allow-untyped-calls

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ._arrays import CPU, CUDA, HOLDER_NAMES, ROCM, Description, Kind, Shape, array_code
from ._derived import DERIVED
from ._gradients import differentiate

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


_warned: set[str] = set()


def warn_of_lost_gradient(op: str, tensors: Sequence[Any]) -> None:
    if op not in _warned and any(map(_is_differentiated, tensors)):
        warnings.warn(
            f"{op}: a tensor requires grad, but the op has no gradient, so none flows through it; "
            "give its entry in the matrix `backward: true`, or if that is meant, detach() "
            "the tensor or call the op under torch.no_grad()",
            stacklevel=4,  # the caller of the module's function
        )
        _warned.add(op)


def _is_differentiated(tensor: Any) -> bool:
    backward = tensor.requires_grad and torch.is_grad_enabled()
    return backward or forward_ad.unpack_dual(tensor).tangent is not None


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
    traced = _is_traced()
    with torch._C.DisableTorchFunction():
        if (
            op in DERIVED
            and not traced
            and (results := differentiate(op, arguments[1:])) is not None
        ):
            return results
        if op not in DERIVED or not traced:
            warn_of_lost_gradient(op, tensors)
    if not traced:
        return None
    from ._torch import traced_run

    return traced_run(*arguments)


def _note_writes(tensors: Sequence[Any]) -> None:
    for tensor in tensors:
        torch.autograd.graph.increment_version(tensor)


# In the order of Place in torch.hpp. Every call pays for these, so most are PyTorch's C functions.
HOOKS = (
    torch._C._is_tracing,
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,  # a pre-dispatch trace shows only here
    forward_ad,
    torch.is_grad_enabled,
    torch.Tensor.is_neg,
    _review,
    torch._C._increment_version if torch.__version__ >= "2.6" else _note_writes,
)
