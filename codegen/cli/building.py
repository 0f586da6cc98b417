"""The commands that run the toolchain: build and verify."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from codegen.cli.generating import PATH, force_option, matrix_argument, output_option, write_project
from codegen.toolchain.cmake import Build
from codegen.toolchain.ctest import run_tests
from codegen.toolchain.targets import resolve_target

_BUILD_OPTIONS = (
    matrix_argument,
    output_option,
    force_option,
    click.option("-B", "--build-dir", type=PATH, help="The build folder.  [default: build/TARGET]"),
    click.option("--target", default="auto", help="gfx90a,gfx942,...; sm_90,...; host32; host64."),
    click.option("--python", is_flag=True, help="Build the Python module too."),
    click.option("-j", "--jobs", type=click.IntRange(1), help="[default: what the machine holds]"),
    click.option("--launcher", help="A compiler launcher, such as ccache."),
)


def build_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_BUILD_OPTIONS):
        command = option(command)
    return command


def build_project(
    file: Path,
    output: Path,
    force: bool,
    build_dir: Path | None,
    target: str,
    python: bool,
    jobs: int | None,
    launcher: str | None,
) -> Build:
    """Generates, configures and compiles."""
    resolved = resolve_target(target)
    if resolved.reason:
        click.echo(f"target {resolved}: {resolved.reason}", err=True)
    spec = write_project(file, output, force)
    folder = build_dir or Path("build") / resolved.folder
    made = Build(spec.name, output, folder, resolved, python, jobs, launcher)
    made.configure()
    made.compile()
    return made


@click.command()
@build_options
def build(**options: Any) -> None:
    """Generate, configure and compile."""
    made = build_project(**options)
    click.echo(f"built {made.name} for {made.target} in {made.folder}")


@click.command()
@build_options
def verify(**options: Any) -> None:
    """Build, then check every instance against the reference."""
    click.echo(run_tests(build_project(**options)))
