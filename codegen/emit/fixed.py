"""Writes a fixed instance: a short file of the constants of kernel/fixed/constants.hpp."""

from dataclasses import dataclass

from codegen.emit.render import braced, render
from codegen.fixed.layout import Layout
from codegen.fixed.plan import Plan
from codegen.instances.parts import FixedPolicy, Kernel
from codegen.language.operands import POSITIONS


@dataclass(frozen=True)
class _Tile:
    splits: tuple[str, ...]
    accesses: tuple[str, ...]
    constants: tuple[str, ...]


def fixed_source(kernel: Kernel, policy: FixedPolicy) -> str:
    layout = policy.layout
    plans = {"WithClusters": policy.with_clusters, "WithoutClusters": policy.without_clusters}
    tiles = {name: _tile(plan) for name, plan in plans.items() if plan}
    names = [name if name in tiles else "void" for name in plans]
    if len(tiles) > len(set(tiles.values())):
        tiles, names = {"Tile": tiles[names[0]]}, ["Tile", "Tile"]
    lengths = [*layout.lengths[:-1], "kRunTime"]
    axes = [
        braced((length, layout.index_strides[a], braced(s.strides[a] for s in layout.streams)))
        for a, length in enumerate(lengths)
    ]
    return render(
        "fixed.cpp.j2", kernel=kernel, axes=axes, layout=_layout(layout), tiles=tiles, names=names
    )


def _layout(layout: Layout) -> list[str]:
    streams = layout.streams
    misalignment = [stream.misalignment * stream.bits // 8 for stream in streams]
    uniform = sum(
        1 << i
        for i, s in enumerate(streams)
        if not (s.is_output or s.port.subscripted or any(s.strides) or s.port.dtype == POSITIONS)
    )
    return _stated(
        ("int kReduced", layout.reduced),
        ("bool kElementwise", layout.elementwise),
        ("int kMisalignment[]", any(misalignment) and braced(misalignment)),
        ("u32 kUniform", uniform and bin(uniform)),
        ("bool kF64Numbers", bool(uniform) and layout.f64_numbers),
        ("u32 kSlides", layout.slides and bin(sum(1 << key for key in layout.slides))),
    )


def _tile(plan: Plan) -> _Tile:
    tile, d = plan.tile, plan.d
    accesses = []
    for i, access in enumerate(plan.accesses):
        early = i in plan.early and plan.layout.streams[i].passes == (len(plan.work.stages),)
        fields = [access.width, braced(access.slot_strides)]
        if staging := plan.stagings.get(i):
            span_axes = bin(sum(1 << axis for axis in staging.span_axes))
            fields += ["false", plan.shared_offsets[i], span_axes, braced(staging.strides)]
        elif access.bundled:
            fields += [str(early).lower(), -1, 0, "{}", f"/*bundles=*/{braced(access.bundles)}"]
        elif early:
            fields.append("/*early=*/true")
        accesses.append(braced(fields))
    later_exp = tile.rounds and plan.work.later_exp != "None" and plan.work.later_exp
    constants = _stated(
        ("int kParts", tile.parts > 1 and tile.parts),
        ("bool kCluster", tile.cluster),
        ("bool kInRounds", tile.rounds),
        ("LaterExp kLaterExp", later_exp and f"LaterExp::k{later_exp}"),
        ("int kMinBlocks", plan.min_blocks),
        ("int kStagedBytes", plan.staged_bytes),
        ("int kStayingBytes", plan.staying_bytes),
    )
    splits = zip(tile.vector, tile.threads, tile.repeats, d.thread_strides, strict=True)
    return _Tile(tuple(map(braced, splits)), tuple(accesses), tuple(constants))


def _stated(*constants: tuple[str, object]) -> list[str]:
    """A value that is false leaves the constant at its default."""
    return [f"{name} = {'true' if value is True else value}" for name, value in constants if value]
