"""A case's tensors, and the check of its results against PyTorch's in f64."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from benchmarks.speed.cases import Case, View
from benchmarks.speed.timing import set_count

DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8e4m3": torch.float8_e4m3fn,
    "i8": torch.int8,
    "u8": torch.uint8,
}
# What f32 arithmetic may lose, beside the typical size of a result.
_ARITHMETIC_ERROR = 1e-4


def formula(case: Case) -> Callable[..., Any]:
    """The case's PyTorch expression, as a function of its inputs."""
    names = {"torch": torch, "F": torch.nn.functional}
    function: Callable[..., Any] = eval(f"lambda {', '.join(case.inputs)}: {case.torch}", names)
    return function


def as_list(results: Any) -> list[torch.Tensor]:
    return list(results) if isinstance(results, tuple) else [results]


class Buffers:
    """Separate sets of random inputs, each with its outputs."""

    def __init__(self, case: Case, run: Callable[..., Any]) -> None:
        """`run(*inputs)` gives the outputs, which are checked."""
        first = [_random(view) for view in case.inputs.values()]
        results = as_list(run(*first))
        _check(case, first, results)
        self.read = sum(view.bytes for view in case.inputs.values())
        self.written = sum(result.nbytes for result in results)
        self.count = set_count(self.read + self.written)
        others = ([_random(view) for view in case.inputs.values()] for _ in range(self.count - 1))
        self.inputs = [first, *others]
        self.outputs = [tuple(map(torch.empty_like, results)) for _ in range(self.count)]


def _random(view: View) -> torch.Tensor:
    flat = torch.empty(view.span, dtype=DTYPES[view.dtype], device="cuda")
    if flat.is_floating_point():
        flat.normal_()
    else:
        flat.view(torch.uint8).random_(0, 256)
    return flat.as_strided(view.shape, view.steps, view.offset)


def _check(case: Case, inputs: Sequence[torch.Tensor], results: Sequence[torch.Tensor]) -> None:
    exact = case.op in ("copy", "argmax")
    wide = inputs if exact else [x.double() if x.is_floating_point() else x for x in inputs]
    if case.op == "add_rms_norm":  # its sum is rounded before it is normalised
        wide = [(inputs[0] + inputs[1]).double(), torch.zeros_like(wide[1]), wide[2]]
    wanted = as_list(formula(case)(*wide))
    if case.op == "mean_var":
        wanted.reverse()
    for result, reference in zip(results, wanted, strict=True):
        found, reference = result.double(), reference.double().view(result.shape)
        allowed: torch.Tensor | float = 0.0
        if result.is_floating_point() and not exact:
            step = torch.finfo(result.dtype)
            allowed = step.eps * reference.abs().clamp_(min=step.tiny)
            # One sum may happen to lie near zero, so its typical size is that of its terms'.
            terms = inputs[0].numel() / result.numel() if case.op == "sum" else 0
            allowed += _ARITHMETIC_ERROR * max(reference.abs().mean().item(), terms**0.5)
        if not bool(((found - reference).abs_() <= allowed).all()):
            raise AssertionError(f"{case.name}: the result differs from PyTorch's")
