"""The further tiles that `tune` builds and times for each fixed instance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegen.fixed.plan import Plan
from codegen.fixed.search import ranked_tiles
from codegen.fixed.tile import Tile
from codegen.instances.fixed import plan_for, with_tile
from codegen.instances.parts import Instance, Offering
from codegen.matrix.spec import Problem

# For each problem. Each costs one small compilation.
TRIALS = 12


def same_call(first: Problem, second: Problem) -> bool:
    """Whether they have the same fixed instance."""
    alike = first.variant.identity == second.variant.identity and first.axes == second.axes
    return alike and first.tensors == second.tensors and first.integers == second.integers


def with_trials(
    offerings: Sequence[Offering], problems: Sequence[Problem], architecture: str, count: int
) -> tuple[Offering, ...]:
    """Dispatch never picks a trial: it comes after its twin, which is as near to every call."""

    def trials(instance: Instance) -> Iterator[Instance]:
        if instance.fixing and any(same_call(instance.fixing.problem, p) for p in problems):
            for number, plan in enumerate(rivals_of(plan_for(instance, architecture), count)):
                yield with_tile(instance, plan, f"trial_{number}", "")

    return tuple(
        replace(o, instances=(*o.instances, *(t for i in o.instances for t in trials(i))))
        for o in offerings
    )


def rivals_of(own: Plan, count: int) -> list[Plan]:
    """The tiles with the best estimates, each unlike those before it in some trait.

    An estimate errs alike for like tiles, so the very best few would teach little.
    """
    tiles = ranked_tiles(own.layout, own.work, own.gpu)
    # The best tile of each way to hold a row comes first, however it ranks.
    ways = {_holding(tile): tile for tile in reversed(tiles)}.values()
    firsts = sorted(ways, key=tiles.index)[1 : 1 + count // 2]
    tiles = tuple(dict.fromkeys((*firsts, *tiles[1 : 1 + 12 * count])))
    plans = [Plan(own.layout, own.work, tile, own.gpu) for tile in tiles]
    seen, novel = _traits(own), []
    for plan in plans:
        if not _traits(plan) <= seen:
            seen |= _traits(plan)
            novel.append(plan)
    return [*novel, *(plan for plan in plans if plan not in novel)][:count]


def _traits(plan: Plan) -> set[tuple[object, ...]]:
    d, tile = plan.d, plan.tile
    sizes = (n.bit_length() for n in (d.threads - 1, d.elements - 1, d.row_threads - 1, tile.parts))
    widths = tuple(access.width for access in plan.accesses)
    return {*enumerate((*sizes, widths, tile.staged, _holding(tile), tile.order))}


def _holding(tile: Tile) -> tuple[bool, ...]:
    return tile.parts > 1, tile.cluster, tile.rounds, tile.stays
