"""Times forward plus backward in bf16, beside eager PyTorch, torch.compile and Liger."""

import importlib
import importlib.util
import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import torch
import yaml
from torch import Tensor
from torch.nn import functional as nn

from benchmarks.speed.building import both_ways
from codegen.matrix import parse_matrix
from codegen.timing.graphs import microseconds, once

Function = Callable[..., Tensor]

_SETS, _EPS = 4, 1e-5
# Of a gradient against that in f32, beside its own size and the largest of all.
_ROUNDING = 2**-7
_NORMS = ((16384, 4096), (8192, 7168), (65536, 1024))
# Each op's inputs (a full tensor, a weight or labels), and its shapes.
_JOBS = {
    "rms_norm": ("fw", _NORMS),
    "layer_norm": ("fww", _NORMS),
    "gated_rms": ("ffw", _NORMS),
    "softmax": ("f", ((32768, 2048), (4096, 16384))),
    "swiglu": ("ff", ((4096, 14336),)),
    "cross_entropy": ("fl", ((4096, 32000), (2048, 128256))),
}
_PYTORCH: dict[str, Function] = {
    "rms_norm": lambda x, w: nn.rms_norm(x, w.shape, w, _EPS),
    "layer_norm": lambda x, w, b: nn.layer_norm(x, w.shape, w, b, _EPS),
    "gated_rms": lambda x, gate, w: nn.rms_norm(x, w.shape, w, _EPS) * nn.silu(gate),
    "softmax": lambda x: x.softmax(-1),
    "swiglu": lambda a, b: nn.silu(a) * b,
    "cross_entropy": lambda x, label: nn.cross_entropy(x.float(), label, reduction="none"),
}


def _liger() -> dict[str, Function]:
    if not importlib.util.find_spec("liger_kernel"):
        return {}
    liger = importlib.import_module("liger_kernel.transformers.functional")
    return {
        "rms_norm": lambda x, w: liger.liger_rms_norm(x, w, _EPS),
        "layer_norm": lambda x, w, b: liger.liger_layer_norm(x, w, b, _EPS),
        "gated_rms": lambda x, gate, w: liger.liger_swiglu(gate, liger.liger_rms_norm(x, w, _EPS)),
        "softmax": liger.liger_softmax,
        "swiglu": liger.liger_swiglu,
        "cross_entropy": lambda x, label: liger.liger_cross_entropy(x, label, reduction="none"),
    }


def _inputs(kinds: str, shape: tuple[int, int]) -> list[Tensor]:
    return [
        torch.randint(shape[1], shape[:1])
        if kind == "l"
        else torch.randn(shape[kind == "w" :], dtype=torch.bfloat16, requires_grad=True)
        for kind in kinds
    ]


def _step(function: Function, inputs: Sequence[Tensor], given: Tensor) -> tuple[Tensor, ...]:
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    y = function(*leaves)
    return y.detach(), *torch.autograd.grad(y, [x for x in leaves if x.requires_grad], given)


def _check(op: str, ours: Function, inputs: Sequence[Tensor], given: Tensor) -> None:
    wide = [x.float() if x.is_floating_point() else x for x in inputs]
    pairs = zip(_step(ours, inputs, given), _step(_PYTORCH[op], wide, given.float()), strict=True)
    for got, wanted in pairs:
        floor = _ROUNDING**2 * wanted.abs().max().item()
        torch.testing.assert_close(got.float(), wanted, rtol=_ROUNDING, atol=floor)


def _matrix() -> str:
    """training.yaml, with each job as a problem."""
    text = Path(__file__).with_suffix(".yaml").read_text("utf-8")
    inputs = {variant.op.name: variant.op.inputs for variant in parse_matrix(text).variants}
    problems = []
    for op, (kinds, shapes) in _JOBS.items():
        for rows, length in shapes:
            of_kind = {"f": [rows, length], "w": length, "l": rows}
            shape = {name: of_kind[kind] for name, kind in zip(inputs[op], kinds, strict=True)}
            problems.append({"op": op, "shape": shape})
    return text + yaml.safe_dump({"problems": problems})


def _time(
    op: str, shape: tuple[int, int], ours: Mapping[str, Function], peers: bool
) -> dict[str, float]:
    sets = [_inputs(_JOBS[op][0], shape) for _ in range(_SETS)]
    given = [torch.randn_like(ours["auto"](*inputs)) for inputs in sets]
    for function in ours.values():
        _check(op, function, sets[0], given[0])
    torch.compiler.reset()
    functions = dict(ours)
    if peers:
        functions |= {"eager": _PYTORCH[op], "compile": torch.compile(_PYTORCH[op], dynamic=False)}
        functions |= {"Liger": _liger()[op]} if _liger() else {}  # last: it writes to its inputs
    times = {}
    for name, function in functions.items():

        def call(number: int, function: Function = function) -> Any:
            return _step(function, sets[number], given[number])

        call(0)
        if (name, op) == ("Liger", "cross_entropy"):  # it waits for the GPU, which no graph can
            times[name] = statistics.median(once(lambda: call(1)) for _ in range(9))
        else:
            times[name] = microseconds(call, _SETS)
    return times


@click.command(help=__doc__)
@click.option("--no-peers", is_flag=True)
@click.option("--built", is_flag=True, help="Time the libraries that OUTPUT has; build nothing.")
@click.option("-o", "--output", type=Path, default="build/training")
def main(no_peers: bool, built: bool, output: Path) -> None:
    libraries, rows = both_ways(_matrix(), output, built), []
    torch.set_default_device("cuda")
    for op, (_, shapes) in _JOBS.items():
        for shape in shapes:
            ours = {way: getattr(library, op) for way, library in libraries.items()}
            rows.append(times := _time(op, shape, ours, not no_peers))
            figures = "  ".join(f"{name} {time:7.1f}" for name, time in times.items())
            click.echo(f"{op:14} {shape[0]:6} x {shape[1]:<7} {figures}")
    for way in () if no_peers else libraries:
        leads = [times["compile"] / times[way] for times in rows]
        mean = statistics.geometric_mean(leads)
        click.echo(f"torch.compile / {way}: {mean:.2f} as a mean, {min(leads):.2f} at worst")


if __name__ == "__main__":
    main()
