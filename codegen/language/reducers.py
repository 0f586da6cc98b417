"""Maps the language's reducers onto the C++ operators, fusing the patterns that share a state."""

import math
from collections.abc import Sequence
from dataclasses import replace

from codegen.dtypes import I32, I64
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList, Reducer, shift_of

ADD, MUL, MAX, MIN = map(Reducer, ("Add", "Mul", "Max", "Min"))
MEAN_VARIANCE = Reducer("MeanVariance", "moments", values=4)
EXP_SUM = Reducer("ExpSum", "exp_sum", values=2)

# Each reducer's operator, and the field of the result that it wants if there are several.
_OPERATORS = {
    p.SUM: (ADD, ""),
    p.PROD: (MUL, ""),
    p.MAX: (MAX, "value"),
    p.MIN: (MIN, "value"),
    p.ARGMAX: (MAX, "index"),
    p.ARGMIN: (MIN, "index"),
    p.VAR: (MEAN_VARIANCE, "variance"),
    p.CENTRE: (MEAN_VARIANCE, "mean"),
}


class Fuser:
    """Copies typed nodes to `graph`, each reducer as a `reduce` node and perhaps a `field` of it.

    With `empty_rows`, the results must be right for a row of no elements too.
    """

    def __init__(self, nodes: Sequence[Node], ignore_nan: bool, empty_rows: bool) -> None:
        self.nodes, self.ignore_nan, self.empty_rows = nodes, ignore_nan, empty_rows
        self.graph = NodeList()
        self.indexed = {
            (_OPERATORS[n.kind][0], n.args) for n in nodes if n.reduces and n.kind in p.INDICES
        }
        # The max of each sum(exp(v - max(v))).
        self.shifts = {at: m for at in range(len(nodes)) if (m := shift_of(nodes, at)) is not None}
        self.places: list[int] = []
        for place, node in enumerate(nodes):
            fused = self.fuse(place) if node.reduces else self.graph.copy(node, self.places)
            self.places.append(fused)

    def fuse(self, place: int) -> int:
        node = self.nodes[place]
        if place in self.shifts:
            return self.exponentials(self.shifts[place], "sum", 0)
        if place in self.shifts.values():
            return self.exponentials(place, "max", -math.inf)
        reducer, field = _OPERATORS[node.kind]
        if node.kind in p.EXTREMES:
            indexed = (reducer, node.args) in self.indexed
            skips_nan = self.ignore_nan and self.nodes[node.args[0]].dtype.is_float
            reducer, field = replace(reducer, indexed=indexed, skips_nan=skips_nan), field * indexed
        return self.result(reducer, node, field)

    def exponentials(self, shift: int, field: str, of_nothing: float) -> int:
        fast = all(
            self.nodes[self.nodes[s].args[0]].fast for s, m in self.shifts.items() if m == shift
        )
        node, add = self.nodes[shift], self.graph.add
        found = self.result(replace(EXP_SUM, skips_nan=self.ignore_nan, fast=fast), node, field)
        if not self.empty_rows:
            return found
        empty = add(Node(p.EQ, (add(Node(p.COUNT, (), I64)), self.graph.number(0, I64)), I32))
        return add(
            Node(p.WHERE, (empty, self.graph.number(of_nothing, node.dtype), found), node.dtype)
        )

    def result(self, reducer: Reducer, node: Node, field: str) -> int:
        taken = self.places[node.args[0]]
        state = self.graph.add(Node(p.REDUCE, (taken,), self.graph[taken].dtype, reducer=reducer))
        return self.graph.add(Node(p.FIELD, (state,), node.dtype, field=field)) if field else state
