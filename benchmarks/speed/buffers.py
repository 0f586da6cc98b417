"""A case's tensors."""

from collections.abc import Callable
from typing import Any

import torch

from benchmarks.speed.cases import Case, View
from codegen.dtypes import BY_NAME
from codegen.timing.graphs import set_count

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
    "e8m0": torch.float8_e8m0fnu,
}


def as_tuple(results: Any) -> tuple[torch.Tensor, ...]:
    return results if isinstance(results, tuple) else (results,)


class Buffers:
    """Separate sets of random inputs, each with its outputs."""

    def __init__(self, case: Case, run: Callable[[list[torch.Tensor]], Any]) -> None:
        """`run(inputs)` allocates outputs."""
        first = random_inputs(case)
        results = zeroed_outputs(case) or as_tuple(run(first))
        self.read = case.read
        self.written = case.bytes_of(case.into) or sum(result.nbytes for result in results)
        self._subscripted = bool(case.into)
        self.count = set_count(self.read + self.written)
        others = range(self.count - 1)
        self.inputs = [first, *(random_inputs(case) for _ in others)]
        self.outputs = [results, *(tuple(map(torch.zeros_like, results)) for _ in others)]

    def arguments(self, number: int) -> list[torch.Tensor]:
        """What the case's PyTorch expression takes."""
        return [*self.inputs[number], *self.outputs[number] * self._subscripted]

    def spoil(self) -> None:
        """Leaves no earlier result in the first set's outputs: NaN, -1, or if subscripted 0."""
        for output in self.outputs[0]:
            output.view(-1).view(torch.uint8).fill_(0 if self._subscripted else 255)


def random_inputs(case: Case) -> list[torch.Tensor]:
    return [
        _stated(view, case.values[name]) if name in case.values else _random(view, case)
        for name, view in case.inputs.items()
    ]


def zeroed_outputs(case: Case) -> tuple[torch.Tensor, ...]:
    """Those that are subscripted."""
    views = case.into.values()
    return tuple(torch.zeros(v.shape, dtype=DTYPES[v.dtype], device=DEVICE) for v in views)


def _stated(view: View, expression: str) -> torch.Tensor:
    with torch.device(DEVICE):
        values = torch.as_tensor(eval(expression, {"torch": torch}), dtype=DTYPES[view.dtype])
    return values.expand(view.shape).contiguous() if values.ndim == 0 else values.view(view.shape)


def _random(view: View, case: Case) -> torch.Tensor:
    if BY_NAME[view.dtype].packed:
        return _random(View("u8", (*view.shape[:-1], view.shape[-1] // 2)), case)
    flat = torch.empty(view.span, dtype=DTYPES[view.dtype], device=DEVICE)
    if view.dtype in ("i64", "i32"):  # a label or a length: it lies within its row
        flat.random_(1, case.row_length)
    elif view.dtype in ("i8", "u8"):
        flat.view(torch.uint8).random_(0, 256)
    elif view.dtype == "e8m0":
        flat.view(torch.uint8).random_(120, 135)
    elif view.dtype == "f8e4m3":
        flat.copy_(torch.randn_like(flat, dtype=torch.bfloat16))
    else:
        flat.normal_()
    return flat.as_strided(view.shape, view.steps, view.offset)
