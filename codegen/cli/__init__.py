"""The command line. Exit status: 0 done, 1 a build or a check failed, 2 bad input."""

import gc
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from codegen import __version__
from codegen.cli import building, comparing, generating, inspecting, listing, tuning
from codegen.diagnostics import BuildError, InputError

_SIGNALLED = 128  # plus the signal's number, as a shell reports it


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="tilewright")
def commands() -> None:
    """Expands a YAML matrix of ops, dtypes and tiles into a C++ GPU kernel library."""


commands.add_command(generating.init)
commands.add_command(generating.generate)
commands.add_command(listing.list_instances)
commands.add_command(listing.graph)
commands.add_command(building.build)
commands.add_command(building.verify)
commands.add_command(comparing.compare)
commands.add_command(inspecting.inspect)
commands.add_command(tuning.tune)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # What the stages make lives to the end, so frequent searches for garbage only cost time.
    gc.set_threshold(1_000_000)
    # Leaving by an exception ends the tools that we started. Under nohup, SIGHUP stays ignored.
    for ending in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(_SIGNALLED + number))
    try:
        status = commands(arguments, prog_name="tilewright", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = _stop("interrupted", _SIGNALLED + signal.SIGINT)
    except InputError as error:
        status = _stop(error, 2)
    except (BuildError, OSError) as error:
        status = _stop(error, 1)
    sys.exit(status or 0)


def _stop(message: object, status: int) -> int:
    click.echo(message, err=True)
    return status
