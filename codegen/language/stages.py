"""Lowers a typed op to its form: reducers ordered into stages, and nothing that is only a name.

Ops that compute the same thing have equal forms, and so share their functor and their kernels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from codegen.dtypes import DType, raw, widened
from codegen.language.op import Family, Level, Op
from codegen.language.precision import fast_nodes
from codegen.language.reducers import Reducer, rewrite
from codegen.language.typed import Node, NodeList, TypedOp, compact, needed_by


@dataclass(frozen=True)
class Form:
    """What a functor computes. Its nodes are those of `Node`, and those that `rewrite` makes."""

    inputs: tuple[DType, ...]  # as the functor gets them
    row_inputs: tuple[DType, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]  # the node of each full-shape output
    row_outputs: tuple[int, ...]
    elementwise: bool
    blends: bool

    @cached_property
    def levels(self) -> Sequence[Level]:
        levels: list[Level] = []
        for node in self.nodes:
            if node.kind in ("input", "index"):
                levels.append(Level.ELEMENT)
            elif node.kind in ("row_input", "reduce"):
                levels.append(Level.ROW)
            else:
                levels.append(max((levels[arg] for arg in node.args), default=Level.CALL))
        return levels

    @cached_property
    def depths(self) -> Sequence[int]:
        """For each node, how many stages must have ended before it has a value."""
        depths: list[int] = []
        for node in self.nodes:
            depths.append(max((depths[a] for a in node.args), default=0) + (node.kind == "reduce"))
        return depths

    @cached_property
    def stages(self) -> tuple[tuple[int, ...], ...]:
        """The reducers of each pass: each runs as soon as all that it depends on is known."""
        reducers = [place for place, node in enumerate(self.nodes) if node.kind == "reduce"]
        return tuple(
            tuple(place for place in reducers if self.depths[place] == depth + 1)
            for depth in range(max(self.depths))
        )

    @property
    def is_reduction(self) -> bool:
        """One pass, and a result for each row."""
        return len(self.stages) == 1 and not self.outputs

    @cached_property
    def holds_inputs(self) -> bool:
        """Whether more than one pass reads some input."""
        passes = [self.reads(roots) for roots in (*map(self.taken, self.stages), self.outputs)]
        return sum(map(len, passes)) > len(set().union(*passes))

    def reducer(self, place: int) -> Reducer:
        return Reducer.of(self.nodes[place])

    def taken(self, stage: Sequence[int]) -> list[int]:
        """The nodes that a stage reduces."""
        return [arg for place in stage for arg in self.nodes[place].args]

    def per_element(self, roots: Sequence[int]) -> list[int]:
        """The nodes that a pass works out for each element, in order, to get `roots`."""
        found = {root for root in roots if self.levels[root] is Level.ELEMENT}
        for place in reversed(range(max(found, default=0) + 1)):
            if place in found:
                found.update(a for a in self.nodes[place].args if self.levels[a] is Level.ELEMENT)
        return sorted(found)

    def reads(self, roots: Sequence[int]) -> set[int]:
        """The inputs that such a pass loads."""
        nodes = (self.nodes[place] for place in self.per_element(roots))
        return {int(node.value or 0) for node in nodes if node.kind == "input"}

    @cached_property
    def ending(self) -> "Form":
        """What is left of a reduction once its elements are taken: a split one's second pass."""
        nodes = [n._replace(args=()) if n.kind == "reduce" else n for n in self.nodes]
        kept, results = compact(nodes, self.row_outputs)
        order = [p for p in needed_by(nodes, self.row_outputs) if nodes[p].kind == "reduce"]
        assert order == list(self.stages[0]), "both passes must lay out their states alike"
        return replace(self, inputs=(), nodes=kept, row_outputs=results)


@dataclass(frozen=True)
class Lowered:
    """A form with the types that its operands have in memory, in the order of `slots`."""

    form: Form
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]
    row_inputs: tuple[DType, ...]
    row_outputs: tuple[DType, ...]
    slots: tuple[int, ...]  # each operand's place among the op's inputs, then its outputs


def lower(op: Op, typed: TypedOp, ignore_nan: bool) -> Lowered:
    elementwise = op.family is Family.ELEMENTWISE
    used = {node.value for node in typed.nodes if node.kind == "input"}
    full = [i for i, name in enumerate(op.inputs) if name not in op.per_row]
    # A kernel follows the layout of an input, so it has one even if it reads none.
    inputs = [i for i in full if i in used] or full[:1]
    row_inputs = [i for i in range(len(op.inputs)) if i not in full and i in used]
    outputs = [i for i, per_row in enumerate(op.row_outputs) if not per_row]
    row_outputs = [i for i, per_row in enumerate(op.row_outputs) if per_row]

    results = [_stored(typed, i) for i in outputs] + [typed.results[i] for i in row_outputs]
    types = [*typed.inputs, *typed.outputs]
    nodes = list(typed.nodes)
    if elementwise and _only_moves(typed, results):
        types = [raw(dtype) for dtype in types]
        nodes = [
            n._replace(dtype=types[int(n.value or 0)]) if n.kind == "input" else n for n in nodes
        ]

    graph = NodeList()
    operands = {i: ("input", n) for n, i in enumerate(inputs)}
    operands |= {i: ("row_input", n) for n, i in enumerate(row_inputs)}
    places = rewrite(nodes, graph, operands, fast_nodes(typed), ignore_nan)
    kept, roots = compact(graph.nodes, [places[result] for result in results])

    first_output = len(op.inputs)
    groups = [inputs, [first_output + i for i in outputs]]
    groups += [row_inputs, [first_output + i for i in row_outputs]]
    stored = [tuple(types[slot] for slot in group) for group in groups]
    form = Form(
        inputs=tuple(map(widened, stored[0])),
        row_inputs=tuple(map(widened, stored[2])),
        nodes=kept,
        outputs=roots[: len(outputs)],
        row_outputs=roots[len(outputs) :],
        elementwise=elementwise,
        blends=op.blends,
    )
    slots = tuple(slot for group in groups for slot in group)
    return Lowered(form, stored[0], stored[1], stored[2], stored[3], slots)


def _stored(typed: TypedOp, output: int) -> int:
    """An output's node, less the conversions that storing it makes anyway."""
    place = typed.results[output]
    while typed.nodes[place].args:
        node = typed.nodes[place]
        source = typed.nodes[node.args[0]].dtype
        widens = source.is_float == node.dtype.is_float and source.size < node.dtype.size
        repeats = node.kind == "round_to" and node.value == typed.outputs[output].name
        if not (repeats or (node.kind == "convert" and widens)):
            break
        place = node.args[0]
        if repeats:
            break
    return place


def _only_moves(typed: TypedOp, results: Sequence[int]) -> bool:
    """Whether each output is an input of its own type, whose bits are then kept."""
    nodes = (typed.nodes[result] for result in results)
    return all(
        node.kind == "input" and typed.inputs[int(node.value or 0)] == dtype
        for node, dtype in zip(nodes, typed.outputs, strict=True)
    )
