"""The commands that run the toolchain: build and verify."""

from pathlib import Path
from typing import Any

import click

from codegen.cli.generating import force_option, output_option, write_project
from codegen.cli.reading import PATH, library_options, read_library, stacked
from codegen.diagnostics import InputError
from codegen.library import Library
from codegen.toolchain.cmake import Build
from codegen.toolchain.ctest import run_tests
from codegen.toolchain.targets import resolve_target

compile_options = stacked(
    output_option,
    force_option,
    click.option("-B", "--build-dir", type=PATH, help="The build folder.  [default: build/TARGET]"),
    click.option("--target", default="auto", help="gfx90a,gfx942,...; sm_90,...; host32; host64."),
    click.option("--python", is_flag=True, help="Build the Python module too."),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1),
        help="Jobs at once; by default one for each core, as far as memory allows.",
    ),
    click.option("--launcher", help="A compiler launcher, such as ccache."),
)
build_options = stacked(library_options, compile_options)


def build_project(
    file: Path, tuning: Path | None, untuned: bool, winners_only: bool, **options: Any
) -> Build:
    """Takes the values of `build_options`."""
    return compile_project(read_library(file, tuning, untuned, winners_only), **options)


def compile_project(
    library: Library,
    output: Path,
    force: bool,
    build_dir: Path | None,
    target: str,
    python: bool,
    jobs: int | None,
    launcher: str | None,
    tools: bool = True,
) -> Build:
    """Generates, configures and compiles: without `tools`, the library alone."""
    resolved = resolve_target(target)
    if resolved.reason:
        click.echo(f"target {resolved}: {resolved.reason}", err=True)
    folder = build_dir or Path("build") / resolved.folder
    _check_build_folder(folder, output)
    write_project(library, output, force)
    made = Build(library.spec.name, output, folder, resolved, python, jobs, launcher)
    made.configure()
    made.compile(None if tools else made.name)
    return made


def _check_build_folder(folder: Path, output: Path) -> None:
    cure = "choose another build folder"
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError.at(None, f"{path}: not a folder; {cure}")
    if folder.resolve() == output.resolve():
        raise InputError.at(None, f"{folder}: the generated project lies here; {cure}")


@click.command()
@build_options
def build(**options: Any) -> None:
    """Generate, configure and compile."""
    made = build_project(**options)
    click.echo(f"built {made.name} for {made.target} in {made.folder}")
    if made.python:
        click.echo(f"to import {made.name}, put {made.folder / 'python'} on PYTHONPATH")


@click.command()
@build_options
def verify(**options: Any) -> None:
    """Build, then check every instance against the reference."""
    click.echo(run_tests(build_project(**options)))
