"""What every command starts from: the matrix file, and the tuning file beside it."""

from collections.abc import Callable
from pathlib import Path

import click

from codegen.diagnostics import InputError
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.matrix import read_matrix
from codegen.tuning.baking import match_winners, with_tuned_tiles, without_losers
from codegen.tuning.winners import default_path, read_winners

Command = Callable[..., None]


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, in the order in which --help shows them."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


PATH = click.Path(path_type=Path, readable=False)
matrix_argument = click.argument("file", type=PATH, default="instances.yaml")
library_options = stacked(
    matrix_argument,
    click.option("--tuning", type=PATH, help="Winners to bake in.  [default: FILE's .tuning.yaml]"),
    click.option("--untuned", is_flag=True, help="Read no tuning file."),
    click.option(
        "--winners-only", is_flag=True, help="Leave out tuned instances that won nothing."
    ),
)


def read_library(
    file: Path, tuning: Path | None = None, untuned: bool = False, winners_only: bool = False
) -> Library:
    if untuned and (tuning or winners_only):
        raise InputError.at(None, "--untuned goes with neither --tuning nor --winners-only")
    spec = read_matrix(file)
    offerings = choose_instances(spec)
    if untuned or not (tuning or winners_only or default_path(file).exists()):
        return Library(spec, offerings)
    tuned, stale = match_winners(read_winners(tuning or default_path(file)), offerings)
    for warning in stale:
        click.echo(warning, err=True)
    offerings = with_tuned_tiles(offerings, tuned)
    return Library(spec, without_losers(offerings, tuned) if winners_only else offerings, tuned)
