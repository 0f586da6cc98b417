"""Runs PyTorch code in f64 throughout, whatever casts it has."""

# mypy: allow-untyped-calls, allow-subclassing-any

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

_WIDENED = (torch.float32, torch.float16, torch.bfloat16)


class _WithoutCasts(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in ("float", "half", "bfloat16"):
            return args[0].double()

        def widened(x: Any) -> Any:
            is_narrow = isinstance(x, torch.dtype) and x in _WIDENED
            return torch.float64 if is_narrow and name != "view" else x

        return func(*map(widened, args), **{key: widened(x) for key, x in (kwargs or {}).items()})


@contextmanager
def in_f64(device: str, usual: Any) -> Iterator[None]:
    """Casts to 8 bits and to integers stay, since they are what a quantising op is about.

    finfo(x.dtype) gives the limits of `usual`, since models take their masks' value from it.
    """
    default, finfo = torch.get_default_dtype(), torch.finfo
    limits = patch.object(torch, "finfo", lambda x=usual: finfo(usual if x == torch.float64 else x))
    torch.set_default_dtype(torch.float64)
    try:
        with torch.device(device), _WithoutCasts(), limits:
            yield
    finally:
        torch.set_default_dtype(default)
