"""Builds the library, checks each result, and times it beside the floor and the peers."""

import time
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import click

from benchmarks.speed import cases
from benchmarks.speed.building import WAYS, build, library_name
from benchmarks.speed.layouts import random_layouts
from benchmarks.speed.named import named_cases
from benchmarks.speed.quantisation import quantisation_cases
from benchmarks.speed.recurrences import recurrence_cases
from benchmarks.speed.report import write_digest, write_report
from benchmarks.speed.results import Timing, read_results
from benchmarks.speed.sampling import sampling_cases
from benchmarks.speed.subscripts import subscript_cases

# Each is given the seed and the count of the random layouts.
SETS: dict[str, Callable[[int, int], Iterable[cases.Case]]] = {
    "cases": lambda *_: cases.listed_cases("cases"),
    "models": lambda *_: cases.listed_cases("models"),
    "served": lambda *_: cases.served_cases(),
    "rebatched": lambda *_: cases.rebatched_cases(),
    "layouts": random_layouts,
    "small": lambda seed, count: random_layouts(seed, count, "small"),
    "decode": lambda *_: cases.decode_cases(),
    "subscripts": lambda *_: subscript_cases(),
    "named": lambda *_: named_cases(),
    "sampling": lambda *_: sampling_cases(),
    "recurrences": lambda *_: recurrence_cases(),
    "quantisation": lambda *_: quantisation_cases(),
    "invariant": lambda *_: cases.invariant_cases(),
    "lengths": lambda *_: cases.length_sweeps(),
    "permutes": lambda *_: cases.permute_sweep(),
}
_WITHOUT_PEERS = ("rebatched", "small", "invariant", "lengths", "permutes")
_EXISTING = click.Path(exists=True, path_type=Path)

Work = list[tuple[str, cases.Case]]  # each case with the name of its set


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--only", multiple=True, type=click.Choice(list(SETS)), help="Time only this set.")
@click.option("--match", multiple=True, metavar="GLOB", help="Time only the cases of this name.")
@click.option(
    "--way",
    "ways",
    multiple=True,
    type=click.Choice(WAYS),
    default=WAYS[:2],
    help="No problems; each case as one; or that, after `tune`.",
)
@click.option("--seed", default=0, help="Of the random layouts.")
@click.option("--count", default=200, help="How many random layouts.")
@click.option("--no-peers", is_flag=True, help="Leave out PyTorch, torch.compile and CUB.")
@click.option("--peers-from", type=_EXISTING, help="Take their times from this results.jsonl.")
@click.option("--instances", is_flag=True, help="Also check and time each instance that can run.")
@click.option("--built", is_flag=True, help="Time the libraries that OUTPUT has; build nothing.")
@click.option("--build-only", is_flag=True, help="Build OUTPUT/WAY/library, and stop.")
@click.option("--target", default="auto", help="What to build for.")
@click.option("-o", "--output", type=click.Path(path_type=Path), default="build/speed")
def main(
    only: tuple[str, ...],
    match: tuple[str, ...],
    ways: tuple[str, ...],
    seed: int,
    count: int,
    no_peers: bool,
    peers_from: Path | None,
    instances: bool,
    built: bool,
    build_only: bool,
    target: str,
    output: Path,
) -> None:
    work = [
        (name, case)
        for name in dict.fromkeys(only or SETS)
        for case in SETS[name](seed, count)
        if any(fnmatchcase(case.name, pattern) for pattern in match or ["*"])
    ]
    if not work:
        raise click.ClickException("no case of the chosen sets has a name that --match matches")
    earlier = {row.name: row.peers for row in read_results(peers_from)} if peers_from else {}
    if not build_only:
        _require_gpu()
    output.mkdir(parents=True, exist_ok=True)
    for way in () if built else ways:
        build([case for _, case in work], output, target, way)
    if build_only:
        return

    timings = _time(work, ways, output, not (no_peers or peers_from), earlier, instances)
    is_drawn = any(name in ("layouts", "small") for name, _ in work)
    notes = [f"The layouts are those of seed {seed}."] * is_drawn
    if peers_from:
        notes.append(f"The peers' times are those of an earlier run, {peers_from}.")
    (output / "results.md").write_text(write_report(timings, " ".join(notes)), "utf-8")
    click.echo("\n".join([write_digest(timings), *notes, f"The results are in {output}."]))
    if failed := sum(bool(timing.errors) for timing in timings):
        raise click.ClickException(f"{failed} of {len(timings)} cases failed")
    if not (only or match):
        from benchmarks.speed.chart import draw_chart  # alone needs matplotlib

        draw_chart(timings, output / "chart.png")


def _require_gpu() -> None:
    import torch  # here and below, so that --build-only needs no PyTorch

    if not torch.cuda.is_available():
        raise click.ClickException("this needs a GPU, and a PyTorch that was built for it")


def _time(
    work: Work,
    ways: tuple[str, ...],
    output: Path,
    with_peers: bool,
    earlier_peers: dict[str, dict[str, float]],
    instances: bool,
) -> list[Timing]:
    import torch

    from benchmarks.speed.library import Library
    from benchmarks.speed.measuring import measure
    from benchmarks.speed.rivals import Rivals

    libraries = {way: Library(output / way / "library", library_name(way)) for way in ways}
    rivalled = [case for name, case in work if with_peers and name not in _WITHOUT_PEERS]
    began = time.monotonic()
    rivals = Rivals(output / "rivals", libraries[ways[0]].target, rivalled)
    prepared = time.monotonic()
    machine = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    results, timings = output / "results.jsonl", []
    if results.exists():  # which may be the only record of the peers' times
        results.replace(output / "results.previous.jsonl")
    for name, case in work:
        blank = Timing(name, case.group, case.name, case.first.shape[-1], machine)
        blank.peers, peers = earlier_peers.get(case.name, {}), case in rivalled
        for row in measure(libraries, rivals, case, blank, peers=peers, instances=instances):
            row.append_to(results)
            timings.append(row)
    seconds = prepared - began, time.monotonic() - prepared
    click.echo("{:.0f} s to compile the rivals, {:.0f} s to check and time\n".format(*seconds))
    return timings


if __name__ == "__main__":
    main()
