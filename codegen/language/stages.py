"""An op's form: its reducers ordered into stages, and nothing that is only a name.

Ops that compute the same thing have equal forms, and so share their functor and their kernels.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain
from operator import or_

from codegen.dtypes import DType
from codegen.language import primitives as p
from codegen.language.nodes import Node, compact, grouped, needed_by
from codegen.language.operands import Extent, Port
from codegen.language.primitives import Level

# A carried value takes a register for each element, so it must save this many instructions.
_WORTH_CARRYING = 8
_MOST_CARRIED = 2


@dataclass(frozen=True)
class Form:
    """What a functor computes. A load's `slot` counts among the ports of its kind."""

    inputs: tuple[Port, ...]  # widened, as the functor gets them; it reads the keys for itself
    nodes: tuple[Node, ...]
    results: tuple[int, ...]  # the node of each output
    extents: tuple[Extent, ...]  # and its extent
    targets: tuple[tuple[int, ...], ...]  # and its subscripts
    elementwise: bool
    blends: bool

    def input_types(self, extent: Extent) -> list[DType]:
        return [port.dtype for port in self.inputs if port.extent is extent]

    def outputs(self, extent: Extent) -> list[int]:
        return [r for r, own in zip(self.results, self.extents, strict=True) if own is extent]

    @cached_property
    def stages(self) -> tuple[tuple[int, ...], ...]:
        """The reducers of each pass: each runs as soon as all that it depends on is known.

        A scan has a stage of its own.
        """
        stages: list[tuple[int, ...]] = []
        for depth in range(1, 1 + max(node.depth for node in self.nodes)):
            places = [place for place, node in enumerate(self.nodes) if node.depth == depth]
            stages += ((place,) for place in places if self.nodes[place].scans)
            stages.append(tuple(place for place in places if self.nodes[place].reduces))
        return tuple(filter(None, stages))

    def passes_of(self, stage: Sequence[int]) -> int:
        """How often a stage is run. Only the search for a threshold repeats it."""
        return max(self.nodes[place].reducer.passes for place in stage)

    @cached_property
    def searches(self) -> list[int]:
        """The node that gives each threshold."""
        return [place for place, node in enumerate(self.nodes) if node.kind is p.NARROW]

    @cached_property
    def scans(self) -> list[int]:
        return [stage[0] for stage in self.stages if self.nodes[stage[0]].scans]

    def scans_for(self, roots: Sequence[int]) -> list[int]:
        """Those that a pass works out on its way to `roots`, for their subscripts too."""
        found = set(roots)
        for place in reversed(range(max(found, default=0) + 1) if self.scans else ()):
            if place in found and self.nodes[place].level is Level.ELEMENT:
                found.update(self.nodes[place].args)
        return [place for place in self.scans if place in found]

    @property
    def passes(self) -> list[list[int]]:
        """What each pass over a row works out for each element: the stages', then the outputs."""
        last = [*self.outputs(Extent.FULL), *self.scans_for([*chain(*self.targets)])]
        return [*map(self.taken, self.stages), last]

    @property
    def is_reduction(self) -> bool:
        """One pass, and a result for each row."""
        return len(self.stages) == 1 and Extent.FULL not in self.extents

    @cached_property
    def holds_inputs(self) -> bool:
        """Whether more than one pass reads some input that has no subscripts."""
        gathered = {self.nodes[place].slot for place in self.gathers}
        reads = [self.reads(roots) - gathered for roots in self.passes]
        return sum(map(len, reads)) > len(set().union(*reads))

    @cached_property
    def gathers(self) -> list[int]:
        return [place for place, node in enumerate(self.nodes) if node.kind is p.GATHER]

    def taken(self, stage: Sequence[int]) -> list[int]:
        """The nodes that a stage reduces."""
        return [self.nodes[place].args[0] for place in stage if self.nodes[place].args]

    def per_element(self, roots: Sequence[int], known: Sequence[int] = ()) -> list[int]:
        """The nodes that a pass works out for each element, in order, to get `roots`.

        It needs nothing for those that are `known`, nor for a gather, which the kernel loads.
        """
        found = set(roots)
        for place in reversed(range(max(found, default=0) + 1)):
            node = self.nodes[place]
            if place in found and place not in known and node.level is Level.ELEMENT:
                found.update(() if node.kind is p.GATHER else node.args)
        return sorted(place for place in found if self.nodes[place].level is Level.ELEMENT)

    def reads(self, roots: Sequence[int]) -> set[int]:
        """The inputs that such a pass loads."""
        nodes = (self.nodes[n] for n in self.per_element([*roots, *self.scans_for(roots)]))
        return {node.slot for node in nodes if node.kind in p.LOADS}

    @cached_property
    def carried(self) -> list[int]:
        """The costly values that several passes need, and that follow from the inputs alone.

        In an op with scans it is those instead, which the kernel works out.
        """
        if self.scans:
            return self.scans
        users = Counter(place for roots in self.passes for place in self.per_element(roots))
        shared = [place for place in sorted(users) if users[place] > 1]
        # Sets of nodes are the bits of an integer, which keeps a long chain quick.
        by_cost, unfit = Counter[int](), 0
        for place, node in ((place, self.nodes[place]) for place in shared):
            by_cost[node.cost] |= 1 << place
            unfit |= (node.depth > 0 or node.kind in (p.INDEX, p.PAIR, p.BUCKET)) << place

        def cost_of(places: int) -> int:
            return sum(cost * (places & own).bit_count() for cost, own in by_cost.items())

        def joined(place: int, found: dict[int, int]) -> int:
            args = () if self.nodes[place].kind is p.GATHER else self.nodes[place].args
            return reduce(or_, (found.get(arg, 0) for arg in args), 1 << place)

        parts: dict[int, int] = {}
        for place in shared:
            parts[place] = joined(place, parts)
        fit = {place for place in shared if not parts[place] & unfit}
        # Only those that a pass uses in something else than another such value.
        used = {arg for place in users if place not in fit for arg in self.nodes[place].args}
        used.update(*self.passes)
        costly, further = list[int](), dict[int, int]()  # what each needs beside the costly ones
        for place in sorted(fit):
            further[place] = joined(place, further)
            if place in used and cost_of(further[place]) >= _WORTH_CARRYING:
                costly.append(place)
                further[place] = 0
        return sorted(costly, key=lambda place: -cost_of(parts[place]))[:_MOST_CARRIED]

    @cached_property
    def ending(self) -> "Form":
        """What is left of a reduction once its elements are taken: a split one's second pass."""
        nodes = [node._replace(args=()) if node.reduces else node for node in self.nodes]
        roots = [*self.results, *chain(*self.targets)]
        kept, places = compact(nodes, roots)
        order = [place for place in needed_by(nodes, roots) if nodes[place].reduces]
        assert order == list(self.stages[0]), "both passes must lay out their states alike"
        inputs = tuple(port for port in self.inputs if port.extent is Extent.ROW)
        results, *targets = grouped(places, map(len, (self.results, *self.targets)))
        return replace(self, inputs=inputs, nodes=kept, results=results, targets=tuple(targets))
