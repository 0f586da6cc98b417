"""Matches the winners to a library's instances, and leaves out those that won nothing."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from codegen.diagnostics import Mistake
from codegen.instances.choosing import choose_instances
from codegen.instances.contests import Tuned
from codegen.instances.fixed import plan_for, with_tile
from codegen.instances.library import Library
from codegen.instances.parts import Instance, Offering
from codegen.matrix.spec import Identity, Spec
from codegen.mistakes import quoted
from codegen.tuning.winners import Winner, read_winners


def tuned_library(spec: Spec, tuning: Path, winners_only: bool = False) -> Library:
    """Warns of each entry of the tuning file that no longer fits the matrix."""
    offerings = choose_instances(spec)
    tuned, stale = match_winners(read_winners(tuning), offerings)
    for warning in stale:
        print(warning, file=sys.stderr)
    offerings = with_tuned_tiles(offerings, tuned)
    return Library(spec, without_losers(offerings, tuned) if winners_only else offerings, tuned)


def tile_of(instance: Instance) -> str | None:
    """A named tile's numbers, as the tuning file records them."""
    return instance.kernel.policy.name.removeprefix("tile_") if instance.tile else None


def match_winners(
    winners: Sequence[Winner], offerings: Sequence[Offering]
) -> tuple[list[Tuned], list[Mistake]]:
    """The entries that still hold, and a warning for each of the others."""
    instances = {i.name: i for offering in offerings for i in offering.instances} if winners else {}
    tuned, stale = [], []
    for winner in winners:
        instance = instances.get(winner.instance)
        flaw = _flaw(winner, instance) if instance else "is not in the matrix"
        if instance and not flaw:
            tuned.append(_tuned(winner, instance))
        else:
            cure = "so this entry is passed over; tune again, or remove it"
            stale.append(
                Mistake(winner.where, f"warning: {quoted(winner.instance)} {flaw}, {cure}")
            )
    return tuned, stale


def _tuned(winner: Winner, instance: Instance) -> Tuned:
    if not winner.fixed_tile:
        return Tuned(winner.contest, instance)
    architecture = winner.contest.architecture
    if winner.fixed_tile != plan_for(instance, architecture).tile:
        plan = plan_for(instance, architecture, winner.fixed_tile)
        instance = with_tile(instance, plan, architecture, architecture)
    return Tuned(winner.contest, instance, steers=False)


def with_tuned_tiles(offerings: Iterable[Offering], tuned: Iterable[Tuned]) -> tuple[Offering, ...]:
    """Adds the fixed instances whose tiles `tune` has found."""
    added: dict[Identity, dict[str, Instance]] = defaultdict(dict)
    for instance in (row.instance for row in tuned):
        if instance.fixing and instance.fixing.architecture:
            added[instance.variant.identity][instance.name] = instance
    return tuple(
        replace(o, instances=(*o.instances, *added[o.variant.identity].values())) for o in offerings
    )


def _flaw(winner: Winner, instance: Instance) -> str | None:
    contest, variant = winner.contest, instance.variant
    op, typed = variant.op, variant.typed
    tensors = list(zip((*op.inputs, *op.outputs), (*typed.inputs, *typed.outputs), strict=True))
    timed = (contest.op, [(t.name, t.dtype) for t in contest.tensors], contest.ignore_nan)
    if timed != (op.name, tensors, variant.ignore_nan):
        return "is for another op, other tensors or another NaN policy than were timed"
    if not {*dict(contest.integers)} <= {*dict(op.scalars)}:
        return "has other scalars than were timed"
    if winner.tile != tile_of(instance):
        return "has another tile than the one that was timed"
    if instance.atomic and contest.deterministic:
        return "is atomic, and the problem is deterministic"
    if winner.fixed_tile and not instance.fixing:
        return "is not a fixed instance, and the entry has a `fixed_tile`"
    flaw = winner.fixed_tile and plan_for(instance, contest.architecture, winner.fixed_tile).flaw()
    return f"cannot have this `fixed_tile`: {flaw}" if flaw else None


def without_losers(offerings: Iterable[Offering], tuned: Iterable[Tuned]) -> tuple[Offering, ...]:
    """A variant that was never timed stays whole."""
    won = {row.instance for row in tuned}
    return tuple(
        offering if won.isdisjoint(offering.instances) else _only_winners(offering, won)
        for offering in offerings
    )


def _only_winners(offering: Offering, won: set[Instance]) -> Offering:
    """One that runs every valid call stays too, as do atomic twins and the fixed instances."""

    def pair(instance: Instance) -> str:
        return instance.name.removesuffix(".atomic")

    kept = {pair(instance) for instance in offering.instances if instance in won or instance.fixing}
    general = [pair(i) for i in offering.instances if i.kernel.policy.general]
    if kept.isdisjoint(general):
        kept.update(general[:1])
    return replace(offering, instances=tuple(i for i in offering.instances if pair(i) in kept))
