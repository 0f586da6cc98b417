"""Draws valid tiles at random, and writes them into a tuning file, where any tile may stand."""

import random
from dataclasses import replace
from math import prod

from codegen.fixed.plan import Plan, can_stage
from codegen.fixed.search import Recipe, Search
from codegen.instances.fixed import plan_for
from codegen.tuning.winners import Contest, Tensor, Winner, as_yaml
from tests.commands import library_of

MECHANISMS = {
    "workspace": lambda plan: plan.d.uses_workspace and plan.d.steps > 1,
    "cluster": lambda plan: plan.tile.cluster and not plan.tile.rounds,
    "cluster in rounds": lambda plan: plan.tile.cluster and plan.tile.rounds,
    "steps": lambda plan: plan.d.steps > 1 and plan.tile.parts == 1,
    "staged spans": lambda plan: any(s.spans > 1 and not s.aligned for s in plan.stagings.values()),
    "one staged span": lambda plan: any(s.spans == 1 for s in plan.stagings.values()),
    "stays": lambda plan: plan.tile.stays,
    "states": lambda plan: plan.d.holds and not plan.tile.rounds and plan.d.row_threads > 1,
    "rounds over warps": lambda plan: plan.tile.rounds and plan.d.row_threads > 64,
    "overlapping windows": lambda plan: any(
        access.slots
        < prod(own for own, s in zip(plan.d.own, access.slot_strides, strict=True) if s)
        for access in plan.accesses
    ),
    "bundles": lambda plan: any(access.bundled for access in plan.accesses),
    "several rows": lambda plan: plan.d.rows > 1 and plan.d.row_threads > 1,
}
_DRAWS = 150


def random_plan(own, rng):
    """It may have a flaw."""
    search = Search(own.layout, own.work, own.gpu)
    along = 2 ** rng.randrange(9)
    recipe = Recipe(
        lead=rng.randrange(len(search.leads)),
        vector=rng.choice((1, 2, 4, 8, 8)),
        cross=rng.choice((1, 2, 4)),
        along=along,
        across=2 ** rng.randrange((256 // along).bit_length()),
        depth=rng.choice((1, 2, 4)),
        rows=rng.choice((1, 1, 2)),
        beside=rng.choice((1, 1, 4)),
        parts=rng.choice((1, 1, 2, 4)),
        lanes=rng.randrange(3),
        **{flag: rng.random() < 0.5 for flag in ("snug", "cluster", "rounds")},
    )
    able = (i for i, stream in enumerate(own.layout.streams) if can_stage(stream))
    staged = tuple(i for i in able if rng.random() < 0.4)
    tile = replace(search.tile(recipe), staged=staged, stays=rng.random() < 0.2)
    return Plan(own.layout, own.work, tile, own.gpu)


def drawn_plans(matrix, architecture, seed):
    """A plan for each fixed instance, with the mechanisms that are rarest among those before it."""
    rng, counts, plans = random.Random(seed), dict.fromkeys(MECHANISMS, 0), {}
    for instance in library_of(matrix).instances:
        if not instance.fixing:
            continue
        own = plan_for(instance, architecture)
        drawn = (random_plan(own, rng) for _ in range(_DRAWS))
        valid = [plan for plan in drawn if not plan.flaw() and plan.d.elements <= 32]
        plans[instance] = plan = max(
            valid or [own],
            key=lambda p: sum(uses(p) / 3 ** counts[name] for name, uses in MECHANISMS.items()),
        )
        counts = {name: counts[name] + uses(plan) for name, uses in MECHANISMS.items()}
    return plans


def tuning_file(tiles, architecture):
    """`tiles` has one for each of some fixed instances."""

    def winner(instance, tile):
        problem, variant = instance.fixing.problem, instance.variant
        tensors = (Tensor(t.name, t.dtype, t.shape, t.strides, t.offset) for t in problem.tensors)
        contest = Contest(
            architecture, variant.op.name, (*tensors,), problem.axes, variant.ignore_nan, True
        )
        return Winner(contest, instance.name, None, fixed_tile=tile)

    return as_yaml(map(winner, tiles, tiles.values()))
