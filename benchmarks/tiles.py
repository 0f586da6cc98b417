"""Times many tiles for the benchmark's cases, and fits the weights of the tile estimate to them.

    python -m benchmarks.tiles draw --only served --only layouts
    python -m benchmarks.tiles time    # on a GPU of sm_90 or later
    python -m benchmarks.tiles fit build/tiles/times.jsonl

`fit` prints weights for codegen/fixed/cost.py, and how near the best timed tile the estimate's
choice comes.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import click

from benchmarks.speed.__main__ import SETS
from benchmarks.speed.building import library_name, matrix_for
from benchmarks.speed.cases import Case
from benchmarks.speed.results import Timing
from codegen.cli.generating import write_project
from codegen.fixed.cost import Demand, Weights, cycles, demand_of
from codegen.fixed.gpus import WITH_CLUSTERS, Gpu
from codegen.fixed.layout import layout_of
from codegen.fixed.plan import Plan, can_stage
from codegen.fixed.scope import obstacle
from codegen.fixed.search import ranked_tiles
from codegen.fixed.tile import Tile
from codegen.fixed.work import work_of
from codegen.instances.choosing import choose_instances
from codegen.instances.fixed import plan_for, with_tile
from codegen.instances.library import Library
from codegen.language.lowering import lower
from codegen.matrix import parse_matrix
from codegen.toolchain.cmake import Build
from codegen.toolchain.targets import resolve_target
from codegen.tuning.trials import rivals_of

_ARCHITECTURE = "sm_90"
_CYCLES_PER_MICROSECOND = 1755
# Tiles are drawn at random from those whose estimate is within this factor of the best.
_WIDEST_DRAW = 1.6

_output_option = click.option("-o", "--output", type=Path, default="build/tiles")

# The estimate assumes an H200. An H100 has the same compute units, and slower memory.
_H100 = replace(WITH_CLUSTERS, bandwidth=1750)

Point = tuple[Demand, Gpu, float]  # and the time, in cycles


@click.group(help=__doc__)
def main() -> None:
    pass


def blank_plan(case: Case) -> Plan | None:
    """The case's layout and work, with no tile yet."""
    (problem,) = parse_matrix(matrix_for([case], "fixed")).problems
    lowered = lower(problem.variant.op, problem.variant.typed, problem.variant.ignore_nan)
    layout = layout_of(problem, lowered)
    plan = Plan(layout, work_of(lowered.form), Tile((), (), (), ()), WITH_CLUSTERS)
    return None if obstacle(problem, lowered, layout) else plan


def _sample(blank: Plan, count: int) -> list[Plan]:
    """Half are those that `tune` would try. The rest show the estimate where it may be wrong."""
    plan = partial(Plan, blank.layout, blank.work, gpu=blank.gpu)
    best, *others = ranked_tiles(blank.layout, blank.work, blank.gpu)
    chosen = [rival.tile for rival in rivals_of(plan(best), count // 2)]
    limit = _WIDEST_DRAW * cycles(demand_of(plan(best)), blank.gpu)
    near = [tile for tile in others if cycles(demand_of(plan(tile)), blank.gpu) < limit]
    random.Random(repr(blank.layout.lengths)).shuffle(near)
    large = [i for i, s in enumerate(blank.layout.streams) if can_stage(s) and all(s.varies)]
    restaged = [
        replace(tile, staged=() if tile.staged else tuple(large)) for tile in (best, *near[:1])
    ]
    valid = (tile for tile in (*chosen, *restaged, *near) if tile != best and not plan(tile).flaw())
    return list(map(plan, dict.fromkeys(valid)))[:count]


@main.command()
@click.option("--only", multiple=True, type=click.Choice(list(SETS)), required=True)
@click.option("--seed", default=1, help="Of the random layouts.")
@click.option("--count", default=64, help="How many random layouts.")
@click.option("--tiles", default=10, help="For each case, beside the one that `generate` picks.")
@_output_option
def draw(only: Sequence[str], seed: int, count: int, tiles: int, output: Path) -> None:
    """Generate a library with several tiles for each case. It needs no GPU."""
    cases = {case.name: (name, case) for name in only for case in SETS[name](seed, count)}
    spec = parse_matrix(matrix_for([case for _, case in cases.values()], "fixed"))
    names = dict(zip(spec.problems, cases, strict=True))
    offerings = []
    for offering in choose_instances(spec):
        trials = [
            with_tile(instance, plan, f"trial_{number}", "")
            for instance in offering.instances
            if instance.fixing
            for number, plan in enumerate(_sample(plan_for(instance, _ARCHITECTURE), tiles))
        ]
        offerings.append(replace(offering, instances=(*offering.instances, *trials)))
    library = Library(spec, offerings)
    write_project(library, output / "generated", force=True)
    drawn: dict[str, dict[str, Any]] = {}
    for instance in library.instances:
        if instance.fixing:
            name = names[instance.fixing.problem]
            own = drawn.setdefault(name, {"set": cases[name][0], "seed": seed, "count": count})
            own.setdefault("tiles", {})[instance.name] = asdict(
                plan_for(instance, _ARCHITECTURE).tile
            )
    (output / "drawn.json").write_text(json.dumps(drawn), "utf-8")


@main.command("time")
@_output_option
def time_tiles(output: Path) -> None:
    """Build what `draw` wrote, check and time each tile, and write OUTPUT/times.jsonl."""
    import torch

    from benchmarks.speed import library, measuring, rivals

    name, folder = library_name("fixed"), output / "library"
    build = Build(name, output / "generated", folder, resolve_target("auto"), python=True)
    build.configure(tools=False)
    build.compile()
    built = {"fixed": library.Library(folder, name)}
    floors = rivals.Rivals(output / "rivals", built["fixed"].target, ())
    with (output / "times.jsonl").open("w", encoding="utf-8") as file:
        for case_name, own in json.loads((output / "drawn.json").read_text("utf-8")).items():
            case, tiles = _case(case_name, own), own.pop("tiles")
            blank = Timing(own["set"], case.group, case.name, 0, torch.cuda.get_device_name())
            (row,) = measuring.measure(built, floors, case, blank, peers=False, instances=True)
            times = [(tiles[n], time) for n, time in row.instances.items() if time and n in tiles]
            print(json.dumps(asdict(row) | own | {"instances": times}), file=file, flush=True)
            for error in row.errors:
                click.echo(f"{row.name}: {error}", err=True)


def _case(name: str, source: dict[str, Any]) -> Case:
    return next(c for c in SETS[source["set"]](source["seed"], source["count"]) if c.name == name)


def read_times(paths: Sequence[Path]) -> Iterator[tuple[dict[str, Any], list[tuple[Plan, float]]]]:
    """Each case's row, and its plans with their microseconds."""
    for path in paths:
        for row in map(json.loads, path.read_text("utf-8").splitlines()):
            blank = blank_plan(_case(row["name"], row))
            plans = []
            for numbers, time in row["instances"] if blank else ():
                tile = Tile(
                    **{k: tuple(v) if isinstance(v, list) else v for k, v in numbers.items()}
                )
                plans.append((Plan(blank.layout, blank.work, tile, blank.gpu), time))
            if plans := [(plan, time) for plan, time in plans if not plan.flaw()]:
                yield row, plans


@main.command()
@click.argument("times", nargs=-1, type=click.Path(exists=True, path_type=Path), required=True)
def fit(times: Sequence[Path]) -> None:
    points: dict[tuple[str, Gpu], list[Point]] = defaultdict(list)
    for row, plans in read_times(times):
        gpu = _H100 if "H100" in row["machine"] else WITH_CLUSTERS
        points[row["name"], gpu] += [
            (demand_of(p), gpu, t * _CYCLES_PER_MICROSECOND) for p, t in plans
        ]
    cases = list(points.values())
    weights = fitted(cases)
    halves = [(fitted(cases[1 - half :: 2]), cases[half::2]) for half in (0, 1)]
    click.echo("\n".join(f"{name}: {value:.3g}" for name, value in asdict(weights).items()))
    click.echo(f"the chosen tile's share of the best timed one's speed, over {len(cases)} cases:")
    click.echo(f"  with today's weights  {geometric_mean(shares(Weights(), cases)):.3f}")
    click.echo(f"  with these            {geometric_mean(shares(weights, cases)):.3f}")
    unseen = [share for half in halves for share in shares(*half)]
    click.echo(f"  fitted to the others  {geometric_mean(unseen):.3f}")


def shares(weights: Weights, cases: Sequence[Sequence[Point]]) -> Iterator[float]:
    for points in cases:
        *_, chosen = min(points, key=lambda point: cycles(*point[:2], weights))
        yield min(time for *_, time in points) / chosen


def fitted(cases: Sequence[Sequence[Point]]) -> Weights:
    """Only the order of one case's tiles matters, so an error that they share counts for little."""
    import numpy as np
    from scipy.optimize import least_squares

    start = np.log(astuple(Weights()))

    def errors(logs: Any) -> Any:
        weights, found = Weights(*np.exp(logs)), [0.03 * (logs - start)]
        for points in cases:
            times = np.log([time for *_, time in points])
            own = np.log([cycles(demand, gpu, weights) for demand, gpu, _ in points]) - times
            found.append(own - 0.75 * np.median(own))
        return np.concatenate(found)

    best = least_squares(errors, start, loss="soft_l1", f_scale=0.05, max_nfev=25)
    return Weights(*map(float, np.exp(best.x)))


if __name__ == "__main__":
    main()
