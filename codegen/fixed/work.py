"""What an op computes, in the terms that choosing a tile needs: instructions and registers."""

from collections.abc import Sequence
from dataclasses import dataclass

from codegen.language import primitives as p
from codegen.language import reducers
from codegen.language.nodes import Node, has_shared_divisor
from codegen.language.primitives import Level
from codegen.language.stages import Form
from codegen.language.views import PLACE

# For each operator of kernel/fixed/rounds.hpp that is not a single instruction and a single round:
# its instructions for an element, and how often a row's threads merge.
_ROUNDS = {
    reducers.MEAN_VARIANCE.name: (4, 3),
    reducers.EXP_SUM.name: (6, 2),
    reducers.WEIGHTED_EXP_SUM.name: (7, 3),
    reducers.GAP_EXP_SUM.name: (7, 3),
    reducers.PICK.name: (2, 1),
}
# The same for argmax and argmin.
_INDEXED = (4, 2)
_INDEX_BYTES = 8
# The instructions to divide by a value that many elements share: in the fast form, and exactly.
_SHARED_DIVISION = {True: 2, False: 6}
# Coordinates are 64-bit integers, whose arithmetic and conversions take several instructions.
_PLACE_WEIGHT = 3


@dataclass(frozen=True)
class Stage:
    instructions: int  # for each element
    rounds: int
    state_bytes: int


@dataclass(frozen=True)
class Work:
    stages: tuple[Stage, ...]
    last_instructions: int  # for each element of the pass that writes; 0 if there is none
    row_instructions: int
    scans: int  # how many values the states of all its scans hold together
    later_exp: str  # as LaterExp in kernel/fixed/constants.hpp
    # The instructions for the values that depend only on coordinates. The counts above leave those
    # out, since a thread computes each once for all its elements that share those coordinates.
    place_instructions: int

    @property
    def rounds(self) -> int:
        return max((stage.rounds for stage in self.stages), default=0)


def work_of(form: Form) -> Work:
    nodes, of_places = form.nodes, set[int]()
    for place, node in enumerate(nodes):
        args = [arg for arg in node.args if nodes[arg].level is Level.ELEMENT]
        computed = args and node.kind not in p.LOADS and not (node.scans or node.reduces)
        if (node.field == PLACE and node.level is Level.ELEMENT) or (
            computed and of_places >= {*args}
        ):
            of_places.add(place)

    def instructions(roots: Sequence[int]) -> int:
        places = form.per_element(roots, form.scans)
        return sum(_cost(nodes, nodes[place]) for place in places if place not in of_places)

    def stage(places: Sequence[int]) -> Stage:
        operators = [nodes[place].reducer for place in places]
        costs = [_INDEXED if o.indexed else _ROUNDS.get(o.name, (1, 1)) for o in operators]
        taking, rounds = map(sum, zip(*costs, strict=True))
        return Stage(instructions(form.taken(places)) + taking, rounds, state_bytes(form, places))

    return Work(
        stages=tuple(map(stage, form.stages)),
        last_instructions=instructions(form.passes[-1]),
        row_instructions=sum(node.cost for node in nodes if node.level is Level.ROW),
        scans=sum(nodes[place].reducer.values for place in form.scans),
        later_exp=next(filter(None, (_exp_form(nodes, node) for node in nodes)), "None"),
        place_instructions=sum(_PLACE_WEIGHT * _cost(nodes, nodes[place]) for place in of_places),
    )


def state_bytes(form: Form, stage: Sequence[int]) -> int:
    size, widest = 0, 1
    for node in (form.nodes[place] for place in stage):
        alignment = _INDEX_BYTES if node.reducer.indexed else node.dtype.size
        size += -size % alignment + (node.reducer.values + node.reducer.indexed) * alignment
        widest = max(widest, alignment)
    return size + -size % widest


def _cost(nodes: Sequence[Node], node: Node) -> int:
    if has_shared_divisor(nodes, node):
        return _SHARED_DIVISION[node.fast]
    return node.cost


def _exp_form(nodes: Sequence[Node], node: Node) -> str | None:
    """ "Fast" or "Exact" if the node is exp(a - b) for each element, after the first pass."""
    if node.kind is not p.EXP or node.level is not Level.ELEMENT or node.depth == 0:
        return None
    return ("Fast" if node.fast else "Exact") if nodes[node.args[0]].kind is p.SUB else None
