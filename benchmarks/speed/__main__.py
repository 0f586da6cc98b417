"""Builds the library, checks each result, and times it beside the floor and the peers."""

import importlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import torch
from rich.progress import track

from benchmarks.speed import cases
from benchmarks.speed.buffers import Buffers
from benchmarks.speed.chart import draw_chart
from benchmarks.speed.report import Timing, write_report
from benchmarks.speed.rivals import Rivals
from benchmarks.speed.timing import microseconds
from codegen.toolchain.targets import resolve_target

_SETS: dict[str, Callable[[], Iterable[cases.Case]]] = {
    "models": cases.model_cases,
    "decode": cases.decode_cases,
    "invariant": cases.invariant_cases,
    "lengths": cases.length_sweeps,
    "permutes": cases.permute_sweep,
}
_WITH_PEERS = ("models", "decode")


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(_SETS)), help="Time only this set.")
@click.option("-o", "--output", type=click.Path(path_type=Path), default="build/speed")
def main(only: tuple[str, ...], output: Path) -> None:
    target = resolve_target("auto")
    if target.platform == "host" or not torch.cuda.is_available():
        raise click.ClickException("this needs a GPU, and a PyTorch that was built for it")
    rivals = Rivals(output / "rivals", target.names[0])
    library = _build(output)
    work = [(case, name in _WITH_PEERS) for name in only or _SETS for case in _SETS[name]()]
    timings = [_time(library, rivals, *item) for item in track(work, "timing")]

    machine = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    results = {"machine": machine, "timings": [asdict(timing) for timing in timings]}
    (output / "results.json").write_text(json.dumps(results, indent=1), "utf-8")
    (output / "results.md").write_text(write_report(machine, timings), "utf-8")
    draw_chart(machine, timings, output / "chart.png")
    click.echo(f"wrote results.md, results.json and chart.png in {output}")


def _build(output: Path) -> ModuleType:
    matrix = Path(__file__).parent.parent / "matrix.yaml"
    folders = ["-o", output / "generated", "-B", output / "library"]
    command = [sys.executable, "-m", "codegen", "build", matrix, "--python", *folders]
    if subprocess.run(list(map(str, command)), check=False).returncode:
        raise click.ClickException("the library did not build")
    sys.path.insert(0, str(output / "library" / "python"))
    return importlib.import_module("kernels")


def _time(library: ModuleType, rivals: Rivals, case: cases.Case, with_peers: bool) -> Timing:
    op = getattr(library, case.op)
    options: dict[str, Any] = {}
    if case.axes is not None:
        options = {"axis": tuple(case.axes), "batch_invariant": case.batch_invariant}
    buffers = Buffers(case, lambda *inputs: op(*inputs, **options, dtype=case.out))

    def call(number: int) -> None:
        outputs = buffers.outputs[number]
        op(*buffers.inputs[number], **options, out=outputs if outputs[1:] else outputs[0])

    return Timing(
        group=case.group,
        name=case.name,
        length=next(iter(case.inputs.values())).shape[-1],
        megabytes=(buffers.read + buffers.written) / 1e6,
        ours=microseconds(call, buffers.count),
        floor=rivals.floor(buffers),
        peers=rivals.peers(case, buffers) if with_peers else {},
    )


main()
