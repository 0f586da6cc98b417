"""Estimates the time of a plan, from what it asks of each part of the GPU."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import gcd, log2, prod

from codegen.fixed.access import Access, Staging
from codegen.fixed.gpus import Gpu
from codegen.fixed.layout import Layout, Stream
from codegen.fixed.plan import Plan
from codegen.fixed.tile import Distribution, ceil_div
from codegen.language.operands import POSITIONS

_SECTOR, _LINE, _WARP = 32, 128, 32
_MERGING_THREADS = 256  # as in kernel/fixed/partials.hpp
# Where subscripts change along an axis, its stride is unknown. It is taken as large and aligned.
_FAR = 2**20
# Instruction counts. _PICK turns a load's or a store's subscripts into an address. _BOUNDS tests
# whether they are in range, and fills the run if they are not.
_PICK, _BOUNDS = 14, 3
# A cluster must lie within one group of compute units, and most groups have _GROUP_UNITS. Clusters
# can hardly use the extra units of a larger group, which leaves _USABLE_SHARE of the device.
_GROUP_UNITS, _USABLE_SHARE = 16, 124 / 132


@dataclass(frozen=True)
class Weights:
    """Costs in cycles, unless noted. They were fitted to measured times: see docs/fixed.md."""

    launch: float = 1670  # of each kernel
    latency: float = 168  # from a load to its data
    step: float = 197  # added to that latency in a loop over tiles
    barrier: float = 64
    cluster_barrier: float = 280
    dependent: float = 1.03  # between two instructions of one thread
    issue: float = 0.6  # multiplies the time to issue instructions at the unit's peak rate
    l1: float = 0.52  # for each line that an access touches, and each cycle of shared memory
    loaded_sector: float = 0.28  # between the L2 cache and a unit
    loaded_line: float = 0.65
    stored_sector: float = 0.42
    stored_line: float = 2.5
    block: float = 270  # between the starts of two blocks on one unit
    # Each contiguous span that a block reads or writes costs as much as this many more bytes.
    loaded_span: float = 8.2
    stored_span: float = 9
    merged_state: float = 0.013  # for each partial state in the workspace
    merge_step: float = 120  # for each step that a thread takes through a row's partial states
    # The rest are ratios.
    reread: float = 0.71  # the share of a second reading that the cache does not serve
    cluster: float = 0.01  # the share of resident blocks lost, for each block of a cluster
    # The share of time added for each block of a cluster, since all wait for the slowest.
    uneven: float = 0.002
    tail: float = 0.28  # the share of one block's time that is lost while the last ones finish
    # The share of time added for each element of a thread, since its unrolled code grows.
    element: float = 0.00012
    lone: float = 0.05  # the share added if a unit has one block, which loads and then computes
    # The share of time added for direct accesses of one byte. Two bytes add half of it, and so on.
    narrow: float = 0.036
    # The share of time added at 128 registers a thread. It grows with the square of their number.
    registers: float = 0.011
    # The times of the GPU's parts are combined as a p-norm with this p. With 1 they would add up,
    # and with infinity only the slowest would count.
    overlap: float = 2.1


@dataclass
class Traffic:
    """The instructions and memory traffic of one block, for one tile of an operand or in total."""

    instructions: float = 0  # of one thread
    l1: float = 0
    loaded_sectors: float = 0
    loaded_lines: float = 0
    stored_sectors: float = 0
    stored_lines: float = 0
    loaded_spans: float = 0
    stored_spans: float = 0

    def add(self, other: "Traffic", times: float) -> None:
        for name, amount in vars(other).items():
            vars(self)[name] += amount * times

    def moving(self, w: Weights) -> float:
        loading = self.loaded_sectors * w.loaded_sector + self.loaded_lines * w.loaded_line
        return loading + self.stored_sectors * w.stored_sector + self.stored_lines * w.stored_line


@dataclass
class Demand:
    """What a plan asks of the GPU."""

    traffic: Traffic  # of a block
    waits: int  # how often a block waits for its loads
    loops: bool
    streams: bool  # whether its loads are spread over its passes
    barriers: float
    cluster_barriers: float
    cluster: int  # the blocks of a cluster; 0 if there is none
    threads: int
    elements: int  # of a thread
    blocks: int
    resident: int
    launches: int
    bytes: float  # that must be moved once
    reread_bytes: float
    narrowness: float  # 1 / the bytes of a large operand's narrowest access; 0 if any is staged
    registers: int
    merged_states: int  # that go through the workspace
    merge_steps: int


def cycles(demand: Demand, gpu: Gpu, w: Weights = Weights()) -> float:
    t, units = demand.traffic, float(gpu.units)
    if demand.cluster > 2:
        places = _GROUP_UNITS * demand.resident
        units *= _USABLE_SHARE * (places - places % demand.cluster) / places
    turns = ceil_div(demand.blocks, round(units))  # the blocks of the busiest unit
    spans = demand.blocks * (t.loaded_spans * w.loaded_span + t.stored_spans * w.stored_span)
    memory = (demand.bytes + demand.reread_bytes * w.reread + spans) / gpu.bandwidth
    issue = t.instructions * demand.threads * w.issue / gpu.issue

    def joined(*limits: float) -> float:
        return float(sum(x**w.overlap for x in limits) ** (1 / w.overlap))

    # `alone` is the time of a block that has its unit to itself. Blocks that are resident together
    # overlap those waits, but each needs a `turn` at memory, the issue slots and the caches.
    alone = demand.waits * (w.latency + w.step * demand.loops) + t.instructions * w.dependent
    alone += issue + demand.barriers * w.barrier + demand.cluster_barriers * w.cluster_barrier
    turn = (joined(memory / turns, issue, t.l1 * w.l1, t.moving(w)) ** 8 + w.block**8) ** (1 / 8)
    together = min(turns, demand.resident / (1 + w.cluster * demand.cluster))
    time = turns / together * joined(alone, together * turn) + w.tail * alone
    added = w.element * demand.elements + w.uneven * demand.cluster + w.narrow * demand.narrowness
    added += w.lone * (demand.resident == 1 < turns and not demand.streams)
    time *= 1 + added + w.registers * (demand.registers / 128) ** 2
    time += demand.merged_states * w.merged_state + demand.merge_steps * w.merge_step
    return float(demand.launches * w.launch + time)


def demand_of(plan: Plan) -> Demand:
    """Counts the instructions, memory traffic and waits of kernel/fixed/pipeline.hpp for a plan."""
    d, layout, work, tile = plan.d, plan.layout, plan.work, plan.tile
    stages, passes = work.stages, len(work.stages) + layout.writes_rows
    total, moved, reread = Traffic(), 0.0, 0.0
    steps = d.row_tiles / tile.parts
    for i, (stream, access) in enumerate(zip(layout.streams, plan.accesses, strict=True)):
        used = sum(n < passes for n in stream.passes)
        if stream.port.dtype == POSITIONS or not (used or stream.is_row):
            continue
        times = 1 if d.holds or stream.is_row else used
        if tile.stays and i in plan.stagings and not stream.is_output:
            total.add(_shared_traffic(d, access, plan.stagings[i]), (times - 1) * steps)
            times = 1
        total.add(
            traffic_of(d, stream, access, plan.stagings.get(i)),
            times * steps ** (not stream.is_row),
        )
        conversions = access.slots * (stream.bits < 32) / (1 + stream.is_output)
        total.instructions += conversions * (1 if tile.rounds or stream.is_row else used * steps)
        moved += stream.bytes
        reread += stream.bytes * (times - 1)

    each = work.last_instructions + sum(stage.instructions for stage in stages)
    # In rounds, the sum and the later pass share each exponential.
    each -= 4 * (tile.rounds and work.later_exp != "None")
    ragged = sum(
        n % e != 0 for n, e in zip(layout.lengths[: layout.reduced], d.extent, strict=False)
    )
    # Where the last tile is short, the blocks of a cluster that holds its rows test each element.
    tests = (ragged and d.holds and d.row_tiles > 1) * sum(stage.rounds for stage in stages)
    total.instructions += d.elements * steps * (each + tests)
    total.instructions += work.place_instructions * steps * prod(d.own[a] for a in layout.counting)
    sweeps = 1 if d.holds else passes
    total.instructions += (20 + 6 * layout.rank) * (passes if d.uses_workspace else 1)
    total.instructions += 4 * layout.reduced * steps * sweeps * (d.steps > 1)
    total.instructions += d.rows * work.row_instructions * (not layout.elementwise)

    staged = {layout.streams[i].is_output for i in tile.staged}
    barriers = 2.0 * d.steps * ((True in staged) + (False in staged) * sweeps * (not tile.stays))
    cluster_barriers = float(tile.cluster)
    lanes = d.row_lanes(plan.gpu.lanes)
    groups = d.row_threads // lanes
    for stage in stages:
        words = stage.state_bytes / 4
        merges: float = stage.rounds if tile.rounds else 1
        merges *= 1.5 * tile.repeats[0] if work.scans else 1
        merging = 2 if tile.rounds else 2.5 * words  # the instructions of one exchange
        exchanges = log2(lanes) + (groups > 1) * (2 + min(groups, log2(groups) + 3))
        exchanges += tile.cluster * (2 + min(tile.parts, log2(tile.parts) + 3))
        total.instructions += d.rows * merges * exchanges * merging
        total.l1 += d.rows * merges * exchanges * merging / 2.5 * d.threads / _WARP
        pieces = 0 if tile.rounds else steps * ceil_div(d.elements // d.rows, 16)
        total.instructions += d.rows * pieces * (1 if stage.rounds == 1 else 4 * words)
        barriers += merges * (2 * (groups > 1) + tile.cluster)
        cluster_barriers += merges * tile.cluster
        # Each block of a cluster reads the states of all.
        offered = tile.cluster * merges * tile.parts * d.block_rows * (1 if tile.rounds else words)
        total.loaded_sectors += offered * 4 / _SECTOR
        total.instructions += offered * 4 / d.threads
    late = d.holds and any(s.is_plain and not s.is_output and i not in plan.early
                           for i, s in enumerate(layout.streams))  # fmt: skip
    keyed = any(stream.port.subscripted and not stream.is_output for stream in layout.streams)
    waits = sweeps * d.steps * (1 + keyed) + late
    if tile.stays:
        streams = enumerate(layout.streams)
        direct = (s for i, s in streams if not (i in tile.staged or s.is_row or s.is_output))
        waits = 1 + d.steps * len({n for stream in direct for n in stream.passes if n < passes})
        waits += d.steps * any(not staging.aligned for staging in plan.stagings.values())
    pairs = zip(layout.streams, plan.accesses, strict=True)
    widths = [
        a.width * a.bundles.width * s.bits / 8
        for s, a in pairs
        if layout.is_large(s) and not s.is_row
    ]
    second_passes = len(stages) * d.uses_workspace
    return Demand(
        total,
        waits=waits,
        loops=d.steps > 1,
        streams=d.steps > 1 and not tile.stays,
        barriers=barriers,
        cluster_barriers=cluster_barriers,
        cluster=tile.cluster * tile.parts,
        elements=d.elements,
        threads=ceil_div(d.threads, plan.gpu.lanes) * plan.gpu.lanes,
        blocks=d.blocks,
        # If only one or two blocks fit, a small error in the register estimate could lose one of
        # them. So the estimate counts only the blocks that the launch bounds guarantee.
        resident=plan.resident_blocks if plan.resident_blocks > 2 else plan.min_blocks,
        launches=passes + len(stages) if d.uses_workspace else 1,
        bytes=moved,
        reread_bytes=reread,
        narrowness=0 if tile.staged else 1 / min(widths, default=16),
        registers=plan.registers,
        merged_states=second_passes * tile.parts * layout.rows,
        merge_steps=second_passes * ceil_div(tile.parts, _MERGING_THREADS),
    )


def _shared_traffic(d: Distribution, access: Access, staging: Staging) -> Traffic:
    """The cost of reading a tile again from shared memory, where it has stayed."""
    return Traffic(
        instructions=access.runs + 1, l1=access.runs * d.threads / _WARP * staging.cycles
    )


def traffic_of(d: Distribution, stream: Stream, access: Access, staging: Staging | None) -> Traffic:
    size, vector = stream.bits / 8, d.tile.vector
    steps = _steps(d.layout, stream)
    # A tile has this many places on average, since the last may be short.
    filled = [n / tiles for n, tiles in zip(d.layout.lengths, d.tiles, strict=True)]
    accesses = access.runs + access.bundled
    active = prod(n / extent for n, extent in zip(filled, d.extent, strict=True))
    requests = accesses * d.threads / _WARP * active
    if stream.is_row and stream.is_output:
        requests /= max(d.row_threads / _WARP, 1)
    moves = [
        step * extent for step, extent, n in zip(steps, d.extent, d.tiles, strict=True) if n > 1
    ]
    start = _alignment(stream.misalignment * size, *moves)
    spans, sectors, lines = _footprint(zip(steps, filled, strict=True), size, start)

    t = Traffic(instructions=accesses * 1.3 + _picking(d, stream, accesses) + 3)
    if staging:
        edges = staging.edges
        turns = ceil_div(staging.chunks, d.threads) + ceil_div(edges, d.threads) * 1.5
        t.instructions += turns * (5 if staging.spans == 1 else 10 if staging.aligned else 18)
        t.l1 = requests * staging.cycles + 2 * lines + edges / _WARP * 2
        if stream.is_output:
            t.stored_sectors = sectors + (edges > 0) * staging.spans * 2
            t.stored_lines = lines + (edges > 0) * staging.spans * 2
    else:
        wave = [(steps[axis] * vector[axis], n) for axis, n in d.wave_shape(_WARP)]
        spread = {axis for axis, _ in d.wave_shape(_WARP)}
        others = [
            s for axis, s in enumerate(steps) if axis not in spread and s >= access.width * size
        ]
        aligned = min(start, _alignment(*others)) if others else start
        _, wave_sectors, wave_lines = _footprint(wave, access.width * size, aligned)
        t.l1 = requests * max(wave_lines, wave_sectors / 4, access.width * size / 8)
        if stream.is_output:
            t.stored_sectors, t.stored_lines = requests * wave_sectors, requests * wave_lines
    # An operand that is far smaller than the call stays in the caches.
    share = min(8 * stream.bytes / size / (d.layout.rows * d.layout.count), 1)
    if stream.is_output:
        t.stored_spans = spans * share
    else:
        cached = stream.bytes < 32768
        t.loaded_sectors, t.loaded_lines = (0, 0) if cached else (sectors, lines)
        t.loaded_spans = spans * share
    return t


def _steps(layout: Layout, stream: Stream) -> list[float]:
    """The bytes from one element to the next along each axis. For a picked axis it is a guess."""
    size, output = stream.bits / 8, next(s for s in layout.streams if s.is_output)
    guesses = (max(s, 1) * size if stream.resamples else _FAR for s in output.strides)
    each = zip(stream.strides, stream.picked, guesses, strict=True)
    return [guess if picked else stride * size for stride, picked, guess in each]


def _picking(d: Distribution, stream: Stream, accesses: int) -> float:
    """The instructions that a thread spends on an operand's subscripts."""
    if not (stream.port.subscripted and d.layout.counting):
        return accesses * _PICK * stream.port.subscripted
    distinct = prod(own for own, picked in zip(d.own, stream.picked, strict=True) if picked)
    return accesses * _BOUNDS + min(distinct, accesses) * _PICK * any(stream.picked)


def _alignment(*amounts: float) -> int:
    return gcd(_LINE, *(int(amount) for amount in amounts))


def _footprint(
    steps: Iterable[tuple[float, float]], span: float, aligned: int
) -> tuple[float, float, float]:
    """The contiguous stretches, sectors and lines that a box touches, on average.

    `steps` has a pair for each axis: the stride in bytes, and the box's length. `span` is the size
    in bytes of one item of the box, and the box starts at a multiple of `aligned` bytes.
    """
    spans, pitch = 1.0, 0.0
    for step, places in sorted(steps):
        if spans == 1 and step < span + _SECTOR:
            span += step * (places - 1)
        elif places > 1:
            spans *= places
            aligned = gcd(aligned, int(step))
            pitch = pitch or step
    sectors = (max(span, min(aligned, _SECTOR)) + _SECTOR - min(aligned, _SECTOR)) / _SECTOR
    lines = (max(span, aligned) + _LINE - aligned) / _LINE
    if spans > 1:
        lines = min(lines, pitch / _LINE + 1 / spans)  # near stretches share lines
    return spans, spans * sectors, spans * lines
