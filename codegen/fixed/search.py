"""Chooses a tile: a pure function of the layout, the op's work and the kind of GPU.

A recipe is a few budgets, each a power of two, that are dealt out to the axes in memory order. The
search starts from some typical recipes, and halves or doubles budgets while the estimate falls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import inf
from typing import NamedTuple

from codegen.fixed.access import staging_of
from codegen.fixed.cost import Weights, cycles, demand_of, traffic_of
from codegen.fixed.gpus import Gpu
from codegen.fixed.layout import ALIGNMENT, Layout, Stream
from codegen.fixed.plan import MAX_THREADS, Plan, can_stage
from codegen.fixed.tile import Distribution, Tile, ceil_div
from codegen.fixed.work import Work

# The number of best starting recipes from which the search descends.
_DESCENTS = 3
# A block works in rounds if that leaves each thread at most this many widened elements.
_MOST_IN_ROUNDS = 64
# A tile stages operands only if that is estimated to be faster by at least this factor.
_DOUBT = 1.015
_WEIGHTS = Weights()


class Recipe(NamedTuple):
    """Budgets from which `Search.tile` makes a tile.

    The lead is the large operand whose memory order the tile follows. If a second large operand has
    a different fastest axis, it is called the other. In an elementwise op, a "row" means the first
    few axes in the lead's order.
    """

    lead: int  # an index into `Search.leads`
    vector: int  # the elements that a thread has next to each other in the lead
    cross: int  # and in the other
    along: int  # threads along a row
    across: int  # and across rows
    depth: int  # repeats along a row
    rows: int  # and across rows
    parts: int
    beside: int = 1  # further threads, which go to the other's fastest axes first
    # Which axes neighbouring threads step along first. With 0 they follow the lead's memory order,
    # with 1 the reduced axes come first, and with 2 the kept axes.
    lanes: int = 0
    snug: bool = False  # thread counts fit the lengths, and need not be powers of two
    cluster: bool = True  # whether to form a cluster, if a row has few enough parts
    rounds: bool = True  # whether to reduce in rounds, if a block or a cluster holds whole rows


_BUDGETS = ("vector", "cross", "along", "across", "depth", "rows", "parts", "beside")
# Pairs of budgets that the search trades against each other: it doubles one and halves the other.
_TRADES = (
    *(("along", "depth"), ("along", "across"), ("vector", "depth"), ("vector", "along")),
    *(("vector", "across"), ("vector", "rows"), ("across", "rows"), ("depth", "parts")),
    *(("along", "parts"), ("cross", "depth"), ("cross", "rows"), ("depth", "rows")),
    *(("cross", "along"), ("cross", "across"), ("beside", "along"), ("beside", "across")),
)


@lru_cache(maxsize=1024)
def ranked_tiles(layout: Layout, work: Work, gpu: Gpu) -> tuple[Tile, ...]:
    """Every valid tile that the search met, by estimated time, fastest first. It may be empty."""
    search = Search(layout, work, gpu)
    starts = sorted(search.starts(), key=search.estimate)
    # A descent seldom gets from split rows to whole ones or back. So the best start for each number
    # of parts is followed too.
    kinds = {recipe.parts: recipe for recipe in reversed(starts)}
    for recipe in (*starts[:_DESCENTS], *kinds.values()):
        search.descend(recipe)
    found = sorted(search.estimates.items(), key=lambda pair: pair[1][0])
    return tuple(tile for _, (estimate, tile) in found if estimate < inf)


class Search:
    def __init__(self, layout: Layout, work: Work, gpu: Gpu) -> None:
        self.layout, self.work, self.gpu = layout, work, gpu
        self.leads = _leads(layout)
        # The large inputs that several passes read.
        self.reread = {
            i
            for i, stream in enumerate(layout.streams)
            if can_stage(stream) and stream.passes[1:] and layout.is_large(stream)
        }
        self.tiles: dict[Recipe, Tile] = {}
        # Maps a tile that stages nothing to its best estimate, and to the variant of it, staged or
        # not, that has this estimate.
        self.estimates: dict[Tile, tuple[float, Tile]] = {}

    def starts(self) -> Iterator[Recipe]:
        layout = self.layout
        splits = (1, 16, 512) if layout.count > 1024 else (1,)
        shapes = ((1, 128), (4, 32), (8, 32), (32, 8), (64, 2), (256, 1), (1024, 1))
        for lead, (along, across), parts in product(range(len(self.leads)), shapes, splits):
            stream, order = self.leads[lead]
            widest = ALIGNMENT * 8 // stream.bits
            cross = 1 if self.leads[1:] == [] else 2
            budgets = [(widest, 8), (widest, 4), (widest, 1), (2, 16), (1, 64)]
            # Overlapping windows share loads only within a thread, so also try tiles in which a
            # thread owns several neighbouring windows.
            budgets += [(widest, 16), (4 * widest, 16)] * bool(layout.slides and layout.reduced)
            for vector, depth in budgets:
                snug = layout.lengths[order[0]] < 32
                recipe = Recipe(lead, vector, cross, along, across, depth, 1, parts, snug=snug)
                yield recipe
                if self.leads[1:] and not layout.elementwise and along * across == 256:
                    fewer = recipe._replace(along=max(along // 4, 1), across=max(across // 4, 1))
                    yield fewer._replace(cross=1, beside=16, snug=True)

    def descend(self, recipe: Recipe) -> None:
        while self.estimate(best := min(self.neighbours(recipe), key=self.estimate)) < (
            self.estimate(recipe)
        ):
            recipe = best

    def neighbours(self, recipe: Recipe) -> Iterator[Recipe]:
        def scaled(**factors: float) -> Recipe:
            return recipe._replace(
                **{n: max(int(getattr(recipe, n) * f), 1) for n, f in factors.items()}  # type: ignore[arg-type]
            )

        for name, factor in product(_BUDGETS, (2, 0.5, 4, 0.25)):
            yield scaled(**{name: factor})
        for (first, second), factor in product(_TRADES, (2, 0.5)):
            yield scaled(**{first: factor, second: 1 / factor})
        yield from (recipe._replace(lanes=lanes) for lanes in range(3))
        yield from (recipe._replace(lead=lead) for lead in range(len(self.leads)))
        yield recipe._replace(snug=not recipe.snug)
        yield recipe._replace(cluster=not recipe.cluster)
        yield recipe._replace(rounds=not recipe.rounds)

    def estimate(self, recipe: Recipe) -> float:
        if recipe.along * recipe.across > MAX_THREADS:
            return inf
        if recipe not in self.tiles:
            tile = self.tiles[recipe] = self.tile(recipe)
            if tile not in self.estimates:
                self.estimates[tile] = self.judged(tile)
        return self.estimates[self.tiles[recipe]][0]

    def judged(self, tile: Tile) -> tuple[float, Tile]:
        """The lowest estimate of the tile and its staged variants, and the variant that has it."""
        plan = Plan(self.layout, self.work, tile, self.gpu)
        if plan.flaw():
            return inf, tile
        staged = {i for i in range(len(self.layout.streams)) if _gains(plan, i)}
        variants = [replace(tile, staged=tuple(sorted(staged)))] * bool(staged)
        if plan.rereads and self.reread:
            variants.append(replace(tile, staged=tuple(sorted(staged | self.reread)), stays=True))
        plans = (Plan(self.layout, self.work, variant, self.gpu) for variant in variants)
        valid = (plan, *(plan for plan in plans if not plan.flaw()))
        found = (
            (cycles(demand_of(plan), self.gpu) * _DOUBT ** bool(plan.tile.staged), plan.tile)
            for plan in valid
        )
        return min(found, key=lambda pair: pair[0])

    def tile(self, recipe: Recipe) -> Tile:
        layout, (lead, order) = self.layout, self.leads[recipe.lead]
        other, other_order = self.leads[(recipe.lead + 1) % len(self.leads)]
        vector, threads, repeats = ([1] * layout.rank for _ in range(3))
        _lay_vector(layout, lead, order, recipe.vector, vector)
        if other is lead:
            # Prefer the axes along which most is broadcast, so that a thread reuses what it loads.
            other_order = sorted(order, key=lambda a: -_shared_bytes(layout, a))
        else:
            _lay_vector(layout, other, other_order, recipe.cross, vector)

        def deal(axes: Sequence[int], thread_budget: int, repeat_budget: int) -> None:
            for axis in axes:
                cells = ceil_div(layout.lengths[axis], vector[axis] * threads[axis] * repeats[axis])
                t, r = _split(cells, thread_budget, repeat_budget, recipe.snug)
                threads[axis] *= t
                repeats[axis] *= r
                thread_budget //= t
                repeat_budget //= r

        if layout.elementwise:
            deal(order, recipe.along, recipe.depth)
            deal(order if other is lead else other_order, recipe.across, 1)
            deal(other_order, 1, recipe.rows)
        else:
            deal(other_order, recipe.beside if other is not lead else 1, 1)
            deal([a for a in order if a < layout.reduced], recipe.along, recipe.depth)
            kept = [a for a in order if a >= layout.reduced]
            crosses = other is not lead and order[0] < layout.reduced
            other_kept = [a for a in other_order if a >= layout.reduced]
            deal(other_kept if crosses else kept, recipe.across, 1)
            deal(other_kept, 1, recipe.rows)

        if self.work.scans and order[0] != 0:
            # The running sum goes across memory. Each thread takes consecutive steps of it, which
            # it can add up alone, while neighbouring threads still read whole cache lines.
            vector[0], repeats[0] = vector[0] * repeats[0], 1
        for axis in range(layout.rank):
            merged = vector[axis] * repeats[axis]
            if threads[axis] == 1 and (
                axis == layout.rank - 1 or layout.lengths[axis] % merged == 0
            ):
                vector[axis], repeats[axis] = merged, 1
        lanes = [axis for axis in order if threads[axis] > 1]
        if recipe.lanes:
            lanes.sort(key=lambda axis: (axis < layout.reduced) == (recipe.lanes == 2))
        tile = Tile(tuple(vector), tuple(threads), tuple(repeats), tuple(lanes))
        d, merges = Distribution(layout, tile), bool(self.work.stages)
        parts = ceil_div(d.row_tiles, ceil_div(d.row_tiles, recipe.parts))
        cluster = recipe.cluster and merges and 1 < parts <= self.gpu.cluster
        holds = d.row_tiles == (parts if cluster else 1)
        rounds = recipe.rounds and merges and holds and d.elements <= _MOST_IN_ROUNDS
        return replace(tile, parts=parts, cluster=cluster, rounds=rounds)


def _leads(layout: Layout) -> list[tuple[Stream, list[int]]]:
    """Up to two large operands with different fastest axes, each with its axes in memory order."""
    streams = [
        stream
        for stream in layout.streams
        if not stream.port.is_key and (not stream.is_row or layout.is_large(stream))
    ]
    streams.sort(key=lambda stream: (stream.is_row, -stream.bytes))
    found: dict[int, tuple[Stream, list[int]]] = {}
    for stream in streams:
        far = [s == 0 or picked for s, picked in zip(stream.strides, stream.picked, strict=True)]
        order = sorted(range(layout.rank), key=lambda a: (far[a], stream.strides[a]))
        if any(stream.picked):
            # Subscripts hide the operand's memory order. So the slower axes keep the layout's
            # order, since neighbouring results are the likeliest to read the same elements.
            order[1:] = sorted(order[1:])
        if not found:
            found[order[0]] = stream, order
        elif not far[order[0]]:
            # An operand that is only broadcast along the lead's fastest axes is not transposed.
            first, (_, lead_order) = next(iter(found.items()))
            follows = order[0] == next(a for a in lead_order if stream.varies[a])
            if stream.varies[first] or (stream.is_row and not follows):
                found.setdefault(order[0], (stream, order))
    return list(found.values())[:2]


def _shared_bytes(layout: Layout, axis: int) -> float:
    """The total size of the inputs that are broadcast along this axis."""
    return sum(
        stream.bytes
        for stream in layout.streams
        if not stream.is_output and not stream.varies[axis]
    )


def _lay_vector(
    layout: Layout, stream: Stream, order: Sequence[int], elements: int, vector: list[int]
) -> None:
    """Grows `vector` to about `elements` neighbouring elements, taking short axes whole."""
    for axis in order:
        length = layout.lengths[axis]
        if axis == layout.rank - 1:
            own = elements
        else:
            own = length if length <= elements else min(length & -length, elements)
        vector[axis] = max(vector[axis], own)
        if own != length or axis == layout.rank - 1:
            return
        elements //= min(length & -length, elements)


def _split(cells: int, threads: int, repeats: int, snug: bool) -> tuple[int, int]:
    """The threads and repeats for an axis of `cells` vectors, within those two budgets."""
    if snug:
        cells = ceil_div(cells, ceil_div(cells, threads * repeats))
    repeats = min(ceil_div(cells, threads), repeats)
    needed = min(ceil_div(cells, repeats), threads)
    if not snug:
        whole = ceil_div(needed, 32) * 32 if needed > 32 else 1 << (needed - 1).bit_length()
        needed = min(whole, threads)
    return needed, repeats


def _gains(plan: Plan, i: int) -> bool:
    """Whether operand i is worth staging through shared memory."""
    stream, d, w = plan.layout.streams[i], plan.d, _WEIGHTS
    if not can_stage(stream):
        return False

    def price(staged: bool) -> float:
        staging = staging_of(d, stream, access.width) if staged else None
        t = traffic_of(d, stream, access, staging)
        return t.l1 * w.l1 + t.moving(w) + t.instructions * d.threads * w.issue / plan.gpu.issue / 2

    access = plan.accesses[i]
    direct = traffic_of(d, stream, access, None)
    is_narrow = access.width * stream.bits < 32
    wasteful = direct.l1 > 2.5 * access.slots * d.threads * stream.bits / 8 / 128
    return (is_narrow or wasteful) and price(True) < price(False) * (1.5 if is_narrow else 1)
