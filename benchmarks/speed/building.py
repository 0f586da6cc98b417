"""Builds the library that some cases need, with `auto` tiles and no tuning file."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from benchmarks.speed.cases import Case

_EXAMPLES = Path(__file__).parents[2] / "examples"


def matrix_for(cases: Sequence[Case]) -> str:
    """The text of a matrix file with the cases' ops and dtypes, and no others."""
    entries: list[dict[str, Any]] = []
    for case in cases:
        dtypes = {"in": {name: view.dtype for name, view in case.inputs.items()}}
        entry = {"ops": case.op, "dtypes": dtypes | ({"out": case.out} if case.out else {})}
        if entry not in entries:
            entries.append(entry)
    defined = yaml.safe_load((Path(__file__).parent.parent / "ops.yaml").read_text("utf-8"))
    ops = {case.op: defined[case.op] for case in cases if case.op in defined}
    for name in "subscripts", "sampling", "quantisation":
        example = yaml.safe_load((_EXAMPLES / f"{name}.yaml").read_text("utf-8"))["ops"]
        ops |= example if any(case.op in example for case in cases) else {}
    document = ({"ops": ops} if ops else {}) | {"matrix": entries}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None)


def build(cases: Sequence[Case], output: Path, target: str) -> Path:
    """Returns the build folder."""
    matrix = output / "matrix.yaml"
    matrix.write_text(matrix_for(cases), "utf-8")
    return build_matrix(matrix, output, target)


def build_matrix(matrix: Path, output: Path, target: str) -> Path:
    folder = output / "library"
    options = [
        "--python",
        "--no-tools",
        "--target",
        target,
        "-o",
        output / "generated",
        "-B",
        folder,
    ]
    command = [sys.executable, "-m", "codegen", "build", matrix, *options]
    if subprocess.run(list(map(str, command)), check=False).returncode:
        raise click.ClickException("the library did not build")
    return folder
