"""The command that times a user's problems, and saves the winners."""

from pathlib import Path
from typing import Any

import click

from codegen.cli.building import built, compile_options
from codegen.cli.reading import PATH, matrix_argument, read_library
from codegen.diagnostics import BuildError
from codegen.mistakes import Mistakes
from codegen.toolchain.profiler import time_problem, winner_of
from codegen.tuning.problems import read_problems
from codegen.tuning.winners import Winner, default_path, read_winners, save_winner


@click.command()
@matrix_argument
@click.option("--problems", type=PATH, help="What to time.  [default: problems.yaml beside FILE]")
@click.option("--tuning", type=PATH, help="Where the winners go.  [default: FILE's .tuning.yaml]")
@compile_options
def tune(file: Path, problems: Path | None, tuning: Path | None, **options: Any) -> None:
    """Time every instance on your problems, and save the winners."""
    library = read_library(file, untuned=True)
    contests = read_problems(problems or file.with_name("problems.yaml"), library.spec)
    tuning = tuning or default_path(file)
    if tuning.exists():
        read_winners(tuning)  # a file that could not be merged stops the work before it starts
    instances = {instance.name: instance for instance in library.instances}
    mistakes, saved = Mistakes(), 0
    with built(library, tools=True, **options) as made:
        if made.target.platform == "host":
            click.echo("these are the CPU executor's times, which mean nothing for a GPU", err=True)
        for problem in contests:
            with mistakes.gathering():
                try:
                    report = time_problem(made, problem)
                except BuildError as error:
                    click.echo(error, err=True)
                    continue
                winner = winner_of(report, instances)
                save_winner(tuning, winner)
                saved += 1
                click.echo(_summary(winner))
    if saved:
        click.echo(f"{tuning}: {saved} of {len(contests)} saved; `tilewright build` bakes them in")
    if mistakes.count:
        raise mistakes.error()
    if missed := len(contests) - saved:
        raise BuildError(f"{missed} of {len(contests)} problems could not be timed")


def _summary(winner: Winner) -> str:
    contest = winner.contest
    axes = f" axes {list(contest.axes)}" if contest.axes else ""
    return (
        f"{contest.op} {list(contest.tensors[0].shape)}{axes} on {contest.architecture}: "
        f"{winner.instance}, {winner.time_us} us (untuned {winner.untuned_us} us)"
    )
