"""The commands that write files: init and generate."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from codegen.cli.reading import PATH, library_options, matrix_argument, read_library
from codegen.diagnostics import BuildError, InputError
from codegen.emit.project import project_files
from codegen.instances.library import Library
from codegen.matrix import parse_matrix
from codegen.output.writer import check_tree, write_tree

output_option = click.option(
    "-o", "--output", type=PATH, default="generated", help="The folder of the CMake project."
)
force_option = click.option(
    "--force", is_flag=True, help="Overwrite files that were edited, or that we did not write."
)

_STALE_SHOWN = 10


@click.command()
@matrix_argument
def init(file: Path) -> None:
    """Write a commented starter matrix."""
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_starter(file.parent))
    except FileExistsError:
        raise InputError.at(None, f"{file}: it exists already, and is left as it is") from None
    except OSError as error:
        raise InputError.at(None, f"{file}: cannot write it: {error.strerror}") from None
    click.echo(f"wrote {file}; edit it, then run `tilewright verify`")


def _starter(folder: Path) -> str:
    """Its library is named after the folder. The suffix keeps it from hiding that project's own
    package, and the bare `kernels` is a package that others install."""
    text = files("codegen").joinpath("starter.yaml").read_text("utf-8")
    words = [w for w in re.findall("[a-z0-9]+", folder.resolve().name.lower()) if w != "kernels"]
    named = text.replace("$name", "_".join([*(words or ["my"]), "kernels"]))
    try:
        parse_matrix(named)
    except InputError:
        return text.replace("$name", "my_kernels")
    return named


@click.command()
@library_options
@output_option
@force_option
@click.option("--check", is_flag=True, help="Write nothing; fail unless the folder is current.")
def generate(output: Path, force: bool, check: bool, **source: Any) -> None:
    """Write the CMake project."""
    library = read_library(**source)
    if not check:
        write_project(library, output, force)
        return
    changes = check_tree(project_files(library), output)
    if stale := [*changes.written, *changes.removed]:
        lines = [f"{output}: {len(stale)} files are out of date; run `tilewright generate`"]
        raise BuildError("\n  ".join(lines + stale[:_STALE_SHOWN]))
    click.echo(f"{output} is current")


def write_project(library: Library, output: Path, force: bool) -> None:
    changes = write_tree(project_files(library), output, force=force)
    tuned = f", {len(library.tuned)} tuned problems" if library.tuned else ""
    click.echo(
        f"{output}: {len(library.instances)} instances{tuned}; "
        f"{len(changes.written)} files written, {len(changes.removed)} removed, "
        f"{len(changes.unchanged)} unchanged",
        err=True,
    )
