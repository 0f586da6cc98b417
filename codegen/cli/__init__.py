"""The command line. Exit status: 0 done, 1 a build or a check failed, 2 bad input."""

import sys

import click

from codegen import __version__
from codegen.cli import building, generating, listing
from codegen.diagnostics import BuildError, InputError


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


def main() -> None:
    try:
        commands(prog_name="tilewright")
    except (InputError, BuildError) as error:
        click.echo(error, err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
