"""The commands that run the toolchain: build and verify."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from codegen.cli.generating import force_option, output_option, write_project
from codegen.cli.reading import PATH, library_options, read_library, stacked
from codegen.diagnostics import BuildError
from codegen.instances.library import Library
from codegen.output.manifest import MANIFEST
from codegen.toolchain.cmake import Build
from codegen.toolchain.ctest import run_tests
from codegen.toolchain.folder import claimed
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
emulate_option = click.option(
    "--emulate", is_flag=True, help="Run the verifier and the profiler in the emulator of AMD GPUs."
)


@contextmanager
def built(
    library: Library,
    output: Path,
    force: bool,
    build_dir: Path | None,
    target: str,
    python: bool,
    jobs: int | None,
    launcher: str | None,
    emulate: bool = False,
    runner: tuple[str, ...] = (),
    tools: bool | None = None,
    library_alone: bool = False,
) -> Iterator[Build]:
    """Generates, configures and compiles. No other command uses the folder until the block ends."""
    name, resolved = library.spec.name, resolve_target(target)
    if resolved.reason:
        click.echo(f"target {resolved}: {resolved.reason}", err=True)
    folder = build_dir or Path("build") / resolved.folder
    with claimed(folder, output):
        python |= (folder / "python" / name / "_native.pyi").exists()  # a module is kept current
        made = Build(name, output, folder, resolved, python, jobs, launcher, emulate, runner)
        write_project(library, output, force)
        manifest = (output / MANIFEST).read_bytes()
        made.configure(tools)
        made.compile(name if library_alone else None)
        if (output / MANIFEST).read_bytes() != manifest:
            made.configure()  # which removes a module that may be part old and part new
            raise BuildError(f"{output} was generated anew during the build; run it again")
        yield made


def _library_of(options: dict[str, Any]) -> Library:
    """Takes the values of `library_options` out of `options`."""
    return read_library(*map(options.pop, ("file", "tuning", "untuned", "winners_only")))


def _command_of(_: click.Context, __: click.Parameter, text: str) -> tuple[str, ...]:
    """Its words, with the program's full path, since ctest runs in another folder."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(str(error).lower()) from None
    if not words:
        return ()
    if not (program := shutil.which(words[0])):
        raise click.BadParameter(f"{words[0]} was not found; install it, or put it on PATH")
    return (str(Path(program).absolute()), *words[1:])


@click.command()
@build_options
@emulate_option
@click.option(
    "--tools/--no-tools",
    default=None,
    help="Build the verifier and the profiler, or not. The folder remembers.  [default: tools]",
)
def build(**options: Any) -> None:
    """Generate, configure and compile."""
    if options["emulate"] and options["tools"] is False:
        raise click.UsageError("--emulate runs the tools, which --no-tools leaves out; drop one")
    with built(_library_of(options), **options) as made:
        click.echo(f"built {made.name} for {made.target} in {made.folder}")
        if made.python:
            click.echo(f"to import {made.name}, put {made.folder / 'python'} on PYTHONPATH")


@click.command()
@build_options
@emulate_option
@click.option(
    "--runner",
    default="",
    metavar="COMMAND",
    callback=_command_of,
    help="Start each test through this command, such as compute-sanitizer.",
)
def verify(**options: Any) -> None:
    """Build, then check every instance against the reference."""
    with built(_library_of(options), tools=True, **options) as made:
        click.echo(run_tests(made))
