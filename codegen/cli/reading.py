"""What every command starts from: the matrix file, and the tuning file beside it."""

from collections.abc import Callable
from pathlib import Path

import click

from codegen.diagnostics import InputError
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.matrix import read_matrix
from codegen.tuning.baking import tuned_library
from codegen.tuning.winners import default_path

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
    if untuned or not (tuning or winners_only or default_path(file).exists()):
        return Library(spec, choose_instances(spec))
    return tuned_library(spec, tuning or default_path(file), winners_only)
