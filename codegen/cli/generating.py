"""The commands that write files: init and generate."""

from importlib.resources import files
from pathlib import Path

import click

from codegen.diagnostics import BuildError, InputError
from codegen.emit.project import project_files
from codegen.instances import choose_instances
from codegen.matrix import read_matrix
from codegen.spec import Spec
from codegen.writer import check_tree, write_tree

PATH = click.Path(path_type=Path, readable=False)
matrix_argument = click.argument("file", type=PATH, default="instances.yaml")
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
            stream.write(files("codegen").joinpath("starter.yaml").read_text("utf-8"))
    except FileExistsError:
        raise InputError.at(None, f"{file}: it exists already, and is left as it is") from None
    except OSError as error:
        raise InputError.at(None, f"{file}: cannot write it: {error.strerror}") from None
    click.echo(f"wrote {file}; edit it, then run `tilewright verify`")


@click.command()
@matrix_argument
@output_option
@force_option
@click.option("--check", is_flag=True, help="Write nothing; fail unless the folder is current.")
def generate(file: Path, output: Path, force: bool, check: bool) -> None:
    """Write the CMake project."""
    if not check:
        write_project(file, output, force)
        return
    spec = read_matrix(file)
    changes = check_tree(project_files(spec, choose_instances(spec)), output)
    if stale := [*changes.written, *changes.removed]:
        lines = [f"{output}: {len(stale)} files are out of date; run `tilewright generate`"]
        raise BuildError("\n  ".join(lines + stale[:_STALE_SHOWN]))
    click.echo(f"{output} is current")


def write_project(file: Path, output: Path, force: bool) -> Spec:
    spec = read_matrix(file)
    offerings = choose_instances(spec)
    changes = write_tree(project_files(spec, offerings), output, force=force)
    click.echo(
        f"{output}: {sum(len(offering.instances) for offering in offerings)} instances; "
        f"{len(changes.written)} files written, {len(changes.removed)} removed, "
        f"{len(changes.unchanged)} unchanged",
        err=True,
    )
    return spec
