"""PyTorch as a Framework of _calls.py."""

# mypy: allow-untyped-calls

from collections.abc import Sequence
from typing import Any

import torch

from ._arrays import Shape


class PyTorch:
    xp: Any = torch
    array: type[Any] = torch.Tensor

    def zeros(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return like.new_zeros(shape, dtype=dtype)

    def stand_in(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return like.new_empty((), dtype=dtype).expand(shape)

    def cast(self, x: Any, dtype: Any) -> Any:
        return x.to(dtype)

    def sum_to(self, x: Any, shape: Shape) -> Any:
        return x.sum_to_size(shape)

    def zeroed(self, x: Any, places: Sequence[tuple[Any, ...]]) -> Any:
        x = x.clone()
        for place in places:
            x[place] = 0
        return x

    def apart(self, out: Any, is_read: bool) -> Any:
        if not isinstance(out, torch.Tensor):
            return out  # the call refuses it
        return out.clone() if is_read else torch.empty_like(out)

    def forbids_atomics(self) -> bool:
        return bool(torch.are_deterministic_algorithms_enabled())

    def has_aligned_rows(self, x: Any, run: int) -> bool:
        steps = (*x.stride()[:-1], x.storage_offset())
        return x.stride(-1) == 1 and all(step % run == 0 for step in steps)


TORCH = PyTorch()
