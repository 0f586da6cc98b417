"""Says whether the kernel `summed_registers` would take a call, and is worth it.

A tracer has no pointers with which to ask the library. Any other kernel is right too, but slow.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

# The library's runs have at most this many elements, and a row's threads hold this many bytes.
_RUN, _ROW_BYTES = 8, 16384
# A second pass finds a smaller tensor in the cache.
_LEAST_ELEMENTS = 2**23


def sums_in_registers(shape: Sequence[int], inputs: Sequence[Any], sizes: Sequence[int]) -> bool:
    """`inputs` are the full-shape ones; `sizes`, the bytes of the unsummed outputs' elements."""
    if math.prod(shape) < _LEAST_ELEMENTS or torch.are_deterministic_algorithms_enabled():
        return False
    if shape[-1] % _RUN != 0 or not all(_is_dense(x, shape[-1]) for x in inputs):
        return False
    widest: int = max(2, *sizes, *(x.dtype.itemsize for x in inputs))
    return shape[-1] * widest <= _ROW_BYTES


def _is_dense(x: Any, row: int) -> bool:
    if not isinstance(x, torch.Tensor) or x.shape[-1:] != (row,) or x.stride(-1) != 1:
        return False
    return all(step % _RUN == 0 for step in (*x.stride()[:-1], x.storage_offset()))
