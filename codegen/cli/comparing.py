"""The command that compares ops with the user's own functions."""

import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

import click

from codegen.cli.reading import library_options, read_library
from codegen.comparison.arrays import NumPy, PyTorch
from codegen.comparison.comparing import Comparison
from codegen.diagnostics import BuildError, InputError
from codegen.toolchain.targets import resolve_target


@click.command()
@click.argument("reference", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@library_options
@click.option("--target", default="auto", help="gfx90a,gfx942,...; sm_90,...; host32; host64.")
@click.option(
    "--numpy", is_flag=True, help="The functions take NumPy arrays; use the CPU executor."
)
def compare(reference: Path, target: str, numpy: bool, **source: Any) -> None:
    """Check each op against the function of its name in a Python file."""
    library, resolved = (
        read_library(**source),
        resolve_target("host" if numpy and target == "auto" else target),
    )
    if numpy and resolved.platform != "host":
        raise click.UsageError("NumPy's arrays are not on a GPU; drop --numpy or --target")
    if resolved.reason:
        click.echo(f"target {resolved}: {resolved.reason}", err=True)
    arrays = NumPy() if numpy else PyTorch("cpu" if resolved.platform == "host" else "cuda")

    derived = {op.name for derivation in library.spec.derivations for op in derivation.ops}
    names = [*dict.fromkeys(v.op.name for v in library.spec.variants if v.op.name not in derived)]
    defined = _definitions(reference)
    functions = {name: defined[name] for name in names if callable(defined.get(name))}
    if not functions:
        problem = f"{reference}: it has no function with the name of an op"
        raise InputError.at(None, f"{problem}; define one, such as {names[0]}")

    lines = []
    for line in Comparison(library, functions, arrays, resolved).lines():
        click.echo(line.text)
        lines.append(line)
    click.echo("Each figure is the worst error, as a share of what rounding allows.")
    if numpy and any(made.op.name in functions for made in library.spec.derivations):
        click.echo("Gradients were not compared, since NumPy has none.")
    if lacking := [name for name in names if name not in functions]:
        click.echo(
            f"Not compared, since {reference} has no function for them: {', '.join(lacking)}"
        )
    if failures := sum(line.is_failure for line in lines):
        raise BuildError(f"the ops differ from their functions in {failures} of the comparisons")


def _definitions(path: Path) -> dict[str, Any]:
    """Runs the file, which may import its neighbours as a script can."""
    sys.path.insert(0, str(path.resolve().parent))
    try:
        return runpy.run_path(str(path))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)][-1:]
        raise InputError.at(None, f"{path}{''.join(line)}: running it raised {error!r}") from None
