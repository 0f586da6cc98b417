"""What a case should give: its PyTorch formula in f64, and how far from that a result may be."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from benchmarks.speed import missing
from benchmarks.speed.buffers import zeroed_outputs
from benchmarks.speed.cases import Case

_EXACT_OPS = (
    "copy",
    "max",
    "absmax",
    "argmax",
    "embedding",
    "cache_gather",
    "moe_permute",
    "img2col",
    "max_pool",
    "topk",
    "mxfp4_quant",
    "mxfp4_dequant",
    "nvfp4_quant",
    "nvfp4_dequant",
    "int4_dequant",
)
# In ulps of the output. Perfect rounding gives 0.5, and a fast form 0.55.
_ROUNDING_ERROR = 0.6
# What the arithmetic may lose, beside the size of a result and the typical size of all.
_F32_ERROR, _F64_ERROR = 1e-4, 1e-11
# The mean of many terms is tiny, but its error is still a few roundings of one term.
_LEAST_TYPICAL_MEAN = 0.01


def formula(case: Case, wanted: str = "") -> Callable[..., Any]:
    """The case's PyTorch expression, as a function of its inputs and subscripted outputs."""
    names = {"F": torch.nn.functional} | {n: x for n, x in vars(missing).items() if n[0] != "_"}
    parameters = ", ".join([*case.inputs, *case.into])
    function: Callable[..., Any] = eval(f"lambda {parameters}: {wanted or case.torch}", names)
    return function


class _WithoutCasts(TorchFunctionMode):
    """Ignores a formula's casts. Two rounded results may differ by a whole step, and be right."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in ("float", "half", "bfloat16", "to"):
            return args[0].double()
        return func(*args, **kwargs or {})


class Reference:
    def __init__(
        self, case: Case, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]
    ) -> None:
        """`outputs` give only their shapes and types."""
        exact, inputs = case.op in _EXACT_OPS, [*inputs, *zeroed_outputs(case)]
        values = formula(case, case.wanted)(*inputs) if exact else _in_f64(case, inputs)
        values = values if isinstance(values, tuple) else (values,)
        if case.op == "mean_var":
            values = values[::-1]
        self._wanted = []
        for value, output in zip(values, outputs, strict=True):
            value = value.view(output.dtype) if exact else value
            value = value.double().reshape(output.shape).contiguous()
            rounded = output.is_floating_point() and not exact
            self._wanted.append((value, _allowed(case, value, output.dtype) if rounded else 0.0))

    def mismatch(self, outputs: Sequence[torch.Tensor]) -> str:
        """How the outputs differ from what is wanted; "" if they do not."""
        for number, (output, (value, allowed)) in enumerate(
            zip(outputs, self._wanted, strict=True)
        ):
            found = output.double()
            right = (found - value).abs_() <= allowed
            if not right.all():
                wrong = (~right).flatten().nonzero()
                first = int(wrong[0])
                return (
                    f"output {number} differs from PyTorch's in {len(wrong)} of {right.numel()} "
                    f"elements; element {first} is {found.flatten()[first]:.9g}, "
                    f"not {value.flatten()[first]:.9g}"
                )
        return ""


def _in_f64(case: Case, inputs: Sequence[torch.Tensor]) -> Any:
    if case.op.startswith("add_rms_norm"):  # its sum is rounded before it is normalised
        x, r, w = inputs
        inputs = [x + r, torch.zeros_like(r), w]
    wide = [x.double() if x.is_floating_point() else x for x in inputs]
    with _WithoutCasts():
        return formula(case, case.wanted)(*wide)


def _allowed(case: Case, value: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    size, step = value.abs(), torch.finfo(dtype)
    typical = size.mean().item()
    # A lone sum or mean may happen to lie near zero.
    if case.op in ("sum", "cumsum"):
        typical = max(typical, case.row_length**0.5)
    elif case.op in ("mean", "mean_var"):
        typical = max(typical, _LEAST_TYPICAL_MEAN)
    arithmetic = _F64_ERROR if dtype == torch.float64 else _F32_ERROR
    relative = _ROUNDING_ERROR * step.eps + arithmetic
    return size.clamp_(min=step.tiny).mul_(relative).add_(arithmetic * typical)
