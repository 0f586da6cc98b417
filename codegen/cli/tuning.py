"""The command that times a user's problems, and saves the winners."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from codegen.cli.building import built, compile_options
from codegen.cli.reading import PATH, matrix_argument, read_library
from codegen.diagnostics import BuildError
from codegen.matrix.problems import read_problems
from codegen.mistakes import Mistakes
from codegen.toolchain.profiler import time_problem, winner_of
from codegen.toolchain.targets import resolve_target
from codegen.tuning.trials import TRIALS, with_trials
from codegen.tuning.winners import Winner, default_path, read_winners, save_winner


@click.command()
@matrix_argument
@click.option(
    "--problems",
    type=PATH,
    help="What to time.  [default: problems.yaml beside FILE, else FILE's own]",
)
@click.option(
    "--trials",
    type=click.IntRange(0),
    default=TRIALS,
    help="Further tiles for each fixed instance.",
    show_default=True,
)
@click.option("--tuning", type=PATH, help="Where the winners go.  [default: FILE's .tuning.yaml]")
@compile_options
def tune(
    file: Path, problems: Path | None, trials: int, tuning: Path | None, **options: Any
) -> None:
    """Time every instance on your problems, and save the winners."""
    library = read_library(file, untuned=True)
    beside = file.with_name("problems.yaml")
    contests = list(dict.fromkeys(library.spec.problems))
    if problems or beside.exists() or not contests:
        cure = "write it, name another with --problems, or give the matrix `problems`"
        contests = read_problems(problems or beside, library.spec.variants, cure)
    tuning = tuning or default_path(file)
    if tuning.exists():
        read_winners(tuning)  # a file that could not be merged stops the work before it starts
    architecture = resolve_target(options["target"]).names[0]
    library = replace(
        library, offerings=with_trials(library.offerings, contests, architecture, trials)
    )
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
                winner = winner_of(problem, report, instances)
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
