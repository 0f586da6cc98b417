"""Lowers a typed op to its form: reducers ordered into stages, and nothing that is only a name.

Ops that compute the same thing have equal forms, and so share their functor and their kernels.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from codegen.dtypes import DType, raw, widened
from codegen.language import primitives as p
from codegen.language.nodes import Node, compact, needed_by
from codegen.language.op import Family, Op
from codegen.language.operands import Extent, Port, Role
from codegen.language.primitives import Level
from codegen.language.reducers import Fuser
from codegen.language.types import TypedOp

# A carried value takes a register for each element, so it must save this many instructions.
_WORTH_CARRYING = 8
_MOST_CARRIED = 2


@dataclass(frozen=True)
class Form:
    """What a functor computes. An input's `slot` counts among those of its extent."""

    inputs: tuple[Port, ...]  # widened, as the functor gets them
    nodes: tuple[Node, ...]
    results: tuple[int, ...]  # the node of each output
    extents: tuple[Extent, ...]  # and its extent
    elementwise: bool
    blends: bool

    def input_types(self, extent: Extent) -> list[DType]:
        return [port.dtype for port in self.inputs if port.extent is extent]

    def outputs(self, extent: Extent) -> list[int]:
        return [r for r, own in zip(self.results, self.extents, strict=True) if own is extent]

    @cached_property
    def stages(self) -> tuple[tuple[int, ...], ...]:
        """The reducers of each pass: each runs as soon as all that it depends on is known."""
        reducers = [place for place, node in enumerate(self.nodes) if node.reduces]
        return tuple(
            tuple(place for place in reducers if self.nodes[place].depth == depth + 1)
            for depth in range(max(node.depth for node in self.nodes))
        )

    @property
    def passes(self) -> list[list[int]]:
        """What each pass over a row works out for each element: the stages', then the outputs."""
        return [*map(self.taken, self.stages), self.outputs(Extent.FULL)]

    @property
    def is_reduction(self) -> bool:
        """One pass, and a result for each row."""
        return len(self.stages) == 1 and Extent.FULL not in self.extents

    @cached_property
    def holds_inputs(self) -> bool:
        """Whether more than one pass reads some input."""
        reads = [self.reads(roots) for roots in self.passes]
        return sum(map(len, reads)) > len(set().union(*reads))

    def taken(self, stage: Sequence[int]) -> list[int]:
        """The nodes that a stage reduces."""
        return [arg for place in stage for arg in self.nodes[place].args]

    def per_element(self, roots: Sequence[int], known: Sequence[int] = ()) -> list[int]:
        """The nodes that a pass works out for each element, in order, to get `roots`.

        It needs nothing for those that are `known`.
        """
        found = set(roots)
        for place in reversed(range(max(found, default=0) + 1)):
            if place in found and place not in known and self.nodes[place].level is Level.ELEMENT:
                found.update(self.nodes[place].args)
        return sorted(place for place in found if self.nodes[place].level is Level.ELEMENT)

    def reads(self, roots: Sequence[int]) -> set[int]:
        """The inputs that such a pass loads."""
        nodes = (self.nodes[place] for place in self.per_element(roots))
        return {node.slot for node in nodes if node.kind is p.INPUT}

    @cached_property
    def carried(self) -> list[int]:
        """The costly values that several passes need, and that follow from the inputs alone."""
        passes = [self.per_element(roots) for roots in self.passes]
        users = Counter(place for places in passes for place in places)
        costs = {}
        for place, count in users.items():
            parts = [self.nodes[part] for part in self.per_element([place])] * (count > 1)
            if parts and all(n.depth == 0 and n.kind not in (p.INDEX, p.PAIR) for n in parts):
                costs[place] = sum(part.cost for part in parts)
        # Only those that a pass uses in something else than another such value.
        used = {arg for place in users if place not in costs for arg in self.nodes[place].args}
        used.update(*self.passes)
        costly = [
            place for place in sorted(costs) if place in used and costs[place] >= _WORTH_CARRYING
        ]
        return sorted(costly, key=lambda place: -costs[place])[:_MOST_CARRIED]

    @cached_property
    def ending(self) -> "Form":
        """What is left of a reduction once its elements are taken: a split one's second pass."""
        nodes = [node._replace(args=()) if node.reduces else node for node in self.nodes]
        kept, results = compact(nodes, self.results)
        order = [place for place in needed_by(nodes, self.results) if nodes[place].reduces]
        assert order == list(self.stages[0]), "both passes must lay out their states alike"
        inputs = tuple(port for port in self.inputs if port.extent is Extent.ROW)
        return replace(self, inputs=inputs, nodes=kept, results=results)


@dataclass(frozen=True)
class Lowered:
    form: Form
    ports: tuple[Port, ...]  # the kernels' operands, with the types that they have in memory
    slots: tuple[int, ...]  # the place of each among the op's


def lower(op: Op, typed: TypedOp, ignore_nan: bool) -> Lowered:
    elementwise = op.family is Family.ELEMENTWISE
    slots = _kernel_slots(op, typed)
    operands = [op.operands[slot] for slot in slots]
    inputs = [slot for slot in slots if op.operands[slot].role is Role.INPUT]
    outputs = [(s - len(op.inputs), op.operands[s].extent) for s in slots if s not in inputs]
    results = [_stored(typed, i) if e is Extent.FULL else typed.results[i] for i, e in outputs]

    types = [*typed.inputs, *typed.outputs]
    if elementwise and _only_moves(typed, results):
        types = [raw(dtype) for dtype in types]
    ports = tuple(Port(o.extent, o.role, types[s]) for o, s in zip(operands, slots, strict=True))

    def renumbered(node: Node) -> Node:
        peers = [
            slot for slot in inputs if op.operands[slot].extent is op.operands[node.slot].extent
        ]
        return node._replace(slot=peers.index(node.slot), dtype=widened(types[node.slot]))

    extents = tuple(extent for _, extent in outputs)
    nodes = [renumbered(node) if node.kind is p.INPUT else node for node in typed.nodes]
    fuser = Fuser(nodes, ignore_nan, empty_rows=Extent.ROW in extents and not op.needs_elements)
    kept, roots = compact(fuser.graph.nodes, fuser.copy(results))
    given = tuple(q._replace(dtype=widened(q.dtype)) for q in ports if q.role is Role.INPUT)
    return Lowered(Form(given, kept, roots, extents, elementwise, op.blends), ports, slots)


def _kernel_slots(op: Op, typed: TypedOp) -> tuple[int, ...]:
    """The operands that the kernels take, in their order."""
    read = {node.slot for node in typed.nodes if node.kind is p.INPUT}
    full = [slot for slot in range(len(op.inputs)) if op.operands[slot].extent is Extent.FULL]
    if read.isdisjoint(full):  # a kernel follows the layout of an input, even if it reads none
        read.add(full[0])
    slots = (*sorted(read), *range(len(op.inputs), len(op.operands)))
    return tuple(sorted(slots, key=lambda slot: op.operands[slot].extent))


def _stored(typed: TypedOp, output: int) -> int:
    """An output's node, less the conversions that storing it makes anyway."""
    place = typed.results[output]
    while typed.nodes[place].args:
        node = typed.nodes[place]
        source = typed.nodes[node.args[0]].dtype
        widens = source.is_float == node.dtype.is_float and source.size < node.dtype.size
        repeats = node.kind is p.ROUND_TO and node.target == typed.outputs[output]
        if not (repeats or (node.kind is p.CONVERT and widens)):
            break
        place = node.args[0]
        if repeats:
            break
    return place


def _only_moves(typed: TypedOp, results: Sequence[int]) -> bool:
    """Whether each output is an input of its own type, whose bits are then kept."""
    nodes = (typed.nodes[result] for result in results)
    return all(
        node.kind is p.INPUT and typed.inputs[node.slot] == dtype
        for node, dtype in zip(nodes, typed.outputs, strict=True)
    )
