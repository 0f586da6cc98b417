"""Builds the library that some cases need, in one of three ways."""

import importlib
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import yaml

from benchmarks.speed.cases import Case

_BENCHMARKS = Path(__file__).parent.parent

# With no problems named; with each case as a problem; and the same after `tilewright tune`.
WAYS = ("auto", "fixed", "tuned")


def library_name(way: str) -> str:
    return "kernels" if way == "auto" else f"{way}_kernels"


def _defined_ops() -> dict[str, Any]:
    """Those of the examples get `named_` before their names."""

    def read(path: Path) -> Any:
        return yaml.safe_load(path.read_text("utf-8"))

    examples = (
        read(path)["ops"] for path in sorted((_BENCHMARKS.parent / "examples").glob("*.yaml"))
    )
    named = {f"named_{name}": op for ops in examples for name, op in ops.items()}
    return {**read(_BENCHMARKS / "ops.yaml"), **read(_BENCHMARKS / "view_ops.yaml"), **named}


def matrix_for(cases: Sequence[Case], way: str = "auto") -> str:
    """The text of a matrix file with the cases' ops and dtypes, and no others."""
    entries: list[dict[str, Any]] = []
    # Only the `auto` kernels take a batch-invariant call.
    general = {case.op for case in cases if case.batch_invariant or way == "auto"}
    for case in cases:
        dtypes = {"in": {name: view.dtype for name, view in case.inputs.items()}}
        entry = {"ops": case.op, "dtypes": dtypes | ({"out": case.out} if case.out else {})}
        entry["tiles"] = "auto" if case.op in general else "fixed"
        if entry not in entries:
            entries.append(entry)
    defined = _defined_ops()
    ops = {case.op: defined[case.op] for case in cases if case.op in defined}
    ops |= {
        name: defined[name] for name in defined if re.search(rf"\b{name}\(", str(ops))
    }  # those they call
    document = {"name": library_name(way)} | ({"ops": ops} if ops else {}) | {"matrix": entries}
    problems = [problem_of(case) for case in cases if case.is_problem]
    document |= {} if way == "auto" else {"problems": problems}
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None)


def problem_of(case: Case) -> dict[str, Any]:
    views = case.inputs | case.into
    problem = {
        "op": case.op,
        "dtype": {name: view.dtype for name, view in views.items()},
        "out": case.out,
        "shape": {name: list(view.shape) for name, view in views.items()},
        "strides": {name: list(view.strides) for name, view in views.items() if view.strides},
        "offset": {name: view.offset for name, view in views.items() if view.offset},
        "axes": list(case.axes or ()),
        "scalars": dict(case.scalars),
    }
    return {key: value for key, value in problem.items() if value}


def build(cases: Sequence[Case], output: Path, target: str, way: str) -> None:
    """Builds OUTPUT/WAY/library."""
    _build(matrix_for(cases, way), output, target, way)


def both_ways(text: str, output: Path, built: bool = False) -> dict[str, ModuleType]:
    """The Python modules of a matrix that has problems, without them and with them."""
    modules = {}
    for way in WAYS[:2]:
        document = yaml.safe_load(text) | {"name": library_name(way)}
        if way == "auto":
            del document["problems"]
        if not built:
            _build(yaml.safe_dump(document, sort_keys=False), output, "auto", way)
        sys.path.insert(0, str(output / way / "library" / "python"))
        modules[way] = importlib.import_module(library_name(way))
    return modules


def _build(text: str, output: Path, target: str, way: str) -> None:
    folder = output / way
    folder.mkdir(parents=True, exist_ok=True)
    matrix = folder / "matrix.yaml"
    matrix.write_text(text, "utf-8")
    if way == "tuned":
        _tilewright("tune", matrix, folder, target)
    _tilewright("build", matrix, folder, target, "--python", "--no-tools")


def _tilewright(command: str, matrix: Path, output: Path, target: str, *options: str) -> None:
    folders = ("-o", output / "generated", "-B", output / "library")
    words = (sys.executable, "-m", "codegen", command, matrix, "--target", target, *folders)
    if subprocess.run([*map(str, words), *options], check=False).returncode:
        raise click.ClickException(f"`tilewright {command}` failed")
