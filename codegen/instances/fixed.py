"""Gives each problem its fixed instance, or says why it stays with the other kernels."""

from collections.abc import Sequence
from dataclasses import replace

from codegen.diagnostics import InputError
from codegen.fixed.gpus import WITH_CLUSTERS, WITHOUT_CLUSTERS, gpu_of
from codegen.fixed.layout import Layout, layout_of
from codegen.fixed.plan import Plan
from codegen.fixed.scope import obstacle
from codegen.fixed.search import ranked_tiles
from codegen.fixed.tile import Tile
from codegen.fixed.work import work_of
from codegen.instances.naming import fingerprint
from codegen.instances.parts import FixedPolicy, Fixing, Instance, Kernel, Problem
from codegen.language.lowering import Lowered
from codegen.matrix.spec import Problem as Call
from codegen.python._axes import ShapeError

# Of the digest in an instance's name, which only has to differ within one op and dtype.
_NAME_DIGITS = 6


class FixedKernels:
    """Makes each kernel once, however many problems give it."""

    def __init__(self) -> None:
        self._made: dict[str, Kernel] = {}

    def get(self, problem: Problem, layout: Layout, *plans: Plan | None) -> Kernel:
        """`plans` are for GPUs with clusters, and for all others."""
        tiles = [plan and plan.tile for plan in plans]
        name = f"fixed_{fingerprint(problem.name, layout.for_any_length, tiles)}"
        if name not in self._made:
            policy = FixedPolicy(
                name, layout=layout, with_clusters=plans[0], without_clusters=plans[1]
            )
            self._made[name] = Kernel(f"{problem.name}_{name}", problem, policy, "")
        return self._made[name]


def fixed_instances(
    calls: Sequence[Call],
    lowered: Lowered,
    problem: Problem,
    around: tuple[str, str],
    kernels: FixedKernels,
) -> tuple[list[Instance], list[tuple[Call, str]]]:
    """The instances, and the calls that get none. `around` starts and ends their names."""
    instances, unfixed = dict[str, Instance](), []
    for call in calls:
        try:
            layout = layout_of(call, lowered)
        except ShapeError as error:
            raise InputError.at(call.where, str(error)) from None
        if reason := obstacle(call, lowered, layout):
            unfixed.append((call, reason))
            continue
        work, gpus = work_of(lowered.form), (WITH_CLUSTERS, WITHOUT_CLUSTERS)
        plans = [
            Plan(layout, work, t, gpu) for gpu in gpus for t in ranked_tiles(layout, work, gpu)[:1]
        ]
        if len(plans) < len(gpus):
            unfixed.append((call, "no tile fits a block"))
            continue
        lengths = "x".join(map(str, reversed(layout.lengths)))
        digest = fingerprint(_addresses(layout))[:_NAME_DIGITS]
        name = f"{around[0]}.fixed.{lengths}_{digest}{around[1]}"
        kernel = kernels.get(problem, layout, *plans)
        instance = Instance(name, call.variant, None, kernel, fixing=Fixing(call, layout, lowered))
        instances.setdefault(name, instance)
    return [instances[name] for name in sorted(instances)], unfixed


def plan_for(instance: Instance, architecture: str, tile: Tile | None = None) -> Plan:
    """That of a fixed instance on this architecture, or what another tile would give there."""
    policy = instance.kernel.policy
    assert instance.fixing and isinstance(policy, FixedPolicy)
    gpu = gpu_of(architecture)
    own = policy.with_clusters if gpu is WITH_CLUSTERS else policy.without_clusters
    assert own
    return Plan(instance.fixing.layout, own.work, tile or own.tile, gpu)


def with_tile(instance: Instance, plan: Plan, label: str, architecture: str) -> Instance:
    """A fixed instance's twin with another tile, whose name ends in `label`."""
    assert instance.fixing
    plans = (plan, None) if plan.gpu is WITH_CLUSTERS else (None, plan)
    kernel = FixedKernels().get(instance.kernel.problem, plan.layout, *plans)
    # Twins of different problems, or for different architectures, may have the same tile.
    kernel = replace(
        kernel, name=f"{kernel.name}_{fingerprint(instance.name, label)[:_NAME_DIGITS]}"
    )
    fixing = replace(instance.fixing, architecture=architecture)
    return replace(instance, name=f"{instance.name}.{label}", kernel=kernel, fixing=fixing)


def _addresses(layout: Layout) -> tuple[object, ...]:
    """All that tells two layouts of one variant apart, beside their lengths."""
    streams = ((s.strides, s.misalignment, s.table_alignment) for s in layout.streams)
    return layout.reduced, layout.index_strides, *streams
