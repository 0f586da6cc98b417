"""A case's tensors."""

from collections.abc import Callable
from typing import Any

import torch

from benchmarks.speed.cases import Case, View
from benchmarks.speed.timing import set_count

DEVICE = "cuda"
DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8e4m3": torch.float8_e4m3fn,
    "i64": torch.int64,
    "i32": torch.int32,
    "i8": torch.int8,
    "u8": torch.uint8,
}


def as_tuple(results: Any) -> tuple[torch.Tensor, ...]:
    return results if isinstance(results, tuple) else (results,)


class Buffers:
    """Separate sets of random inputs, each with its outputs."""

    def __init__(self, case: Case, run: Callable[[list[torch.Tensor]], Any]) -> None:
        """`run(inputs)` allocates outputs."""
        first = random_inputs(case)
        results = as_tuple(run(first))
        self.read = sum(view.bytes for view in case.inputs.values())
        self.written = sum(result.nbytes for result in results)
        self.count = set_count(self.read + self.written)
        others = range(self.count - 1)
        self.inputs = [first, *(random_inputs(case) for _ in others)]
        self.outputs = [results, *(tuple(map(torch.empty_like, results)) for _ in others)]

    def spoil(self) -> None:
        """Fills the first set's outputs with NaN or -1, so that no earlier result is checked."""
        for output in self.outputs[0]:
            output.view(-1).view(torch.uint8).fill_(255)


def random_inputs(case: Case) -> list[torch.Tensor]:
    return [_random(view, case) for view in case.inputs.values()]


def _random(view: View, case: Case) -> torch.Tensor:
    flat = torch.empty(view.span, dtype=DTYPES[view.dtype], device=DEVICE)
    if view.dtype in ("i64", "i32"):  # a label or a length: it lies within its row
        flat.random_(1, case.row_length)
    elif view.dtype in ("i8", "u8"):
        flat.view(torch.uint8).random_(0, 256)
    elif view.dtype == "f8e4m3":
        flat.copy_(torch.randn_like(flat, dtype=torch.bfloat16))
    else:
        flat.normal_()
    return flat.as_strided(view.shape, view.steps, view.offset)
