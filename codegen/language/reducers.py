"""Maps the language's reducers onto the C++ operators, fusing the patterns that share a state."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from codegen.dtypes import I32, I64
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList, Reducer, exponent_shift, shift_of
from codegen.language.primitives import Level
from codegen.language.sizes import SMALL, significant_bits, sizes_of
from codegen.language.types import TypedOp

ADD, MUL, MAX, MIN = map(Reducer, ("Add", "Mul", "Max", "Min"))
PICK = Reducer("Pick", cost=0)
MEAN_VARIANCE = Reducer("MeanVariance", "moments", values=4, cost=6)
EXP_SUM = Reducer("ExpSum", "exp_sum", values=2, cost=6)
WEIGHTED_EXP_SUM = Reducer("WeightedExpSum", "exp_sum", values=3, cost=8)
GAP_EXP_SUM = Reducer("GapExpSum", "exp_sum", values=3, cost=8)
AFFINE = Reducer("Affine", "affine", values=2, cost=6)
# A pass of the search for a threshold finds this many of its bits, as in core/threshold.hpp.
_DIGIT_BITS = 3
BUCKET_SUMS = Reducer("BucketSums", "threshold", values=2**_DIGIT_BITS - 1, cost=14)

_SCANNED = {
    p.CUMSUM: ADD,
    p.CUMPROD: MUL,
    p.CUMMAX: MAX,
    p.CUMMIN: MIN,
    p.SCAN: AFFINE,
    p.RANK: MAX,
}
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

    def __init__(self, typed: TypedOp, ignore_nan: bool, empty_rows: bool) -> None:
        self.nodes = nodes = typed.nodes
        self.inputs, self.ignore_nan, self.empty_rows = typed.inputs, ignore_nan, empty_rows
        self.graph, self.sizes = NodeList(), sizes_of(nodes, typed.inputs)
        self.indexed = {
            (_OPERATORS[n.kind][0], n.args) for n in nodes if n.reduces and n.kind in p.INDICES
        }
        # The max of each sum(exp(v - max(v))).
        self.shifts = {at: m for at in range(len(nodes)) if (m := shift_of(nodes, at)) is not None}
        # The max and the w of each sum(exp(v - max(v)) * w) that can share that pass.
        found = ((place, self.weighting(place)) for place in range(len(nodes)))
        self.weighted = {place: pair for place, pair in found if pair and not ignore_nan}
        self.places: dict[int, int] = {}

    def copy(self, roots: Sequence[int]) -> list[int]:
        """The roots' places in `graph`."""
        # By depth, so that all that a state takes is there before any node wants the state.
        for place in sorted(range(len(self.nodes)), key=lambda place: self.nodes[place].depth):
            node = self.nodes[place]
            args = tuple(self.places[arg] for arg in node.args)
            if node.scans:
                node = node._replace(reducer=self.heeding_nan(_SCANNED[node.kind], node))
            if node.kind is p.SCAN:
                args = (self.graph.add(Node(p.PAIR, args, node.dtype)),)
            self.places[place] = (
                self.fuse(place) if node.reduces else self.graph.add(node._replace(args=args))
            )
        return [self.places[root] for root in roots]

    def heeding_nan(self, reducer: Reducer, node: Node) -> Reducer:
        may_skip = node.kind in p.ORDERING and self.nodes[node.args[0]].dtype.is_float
        return replace(reducer, skips_nan=self.ignore_nan and may_skip)

    def fuse(self, place: int) -> int:
        node = self.nodes[place]
        if node.kind is p.THRESHOLD:
            return self.search(node)
        if place in self.weighted:
            return self.exponentials(*self.weighted[place], "weighted", 0)
        if place in self.shifts:
            return self.exponentials(
                self.shifts[place], self.first_weight(self.shifts[place]), "sum", 0
            )
        if place in self.shifts.values() or self.first_weight(place) is not None:
            return self.exponentials(place, self.first_weight(place), "max", -math.inf)
        if picked := self.picking(node):
            return self.result(PICK, picked, node, "")
        reducer, field = _OPERATORS[node.kind]
        if node.kind in p.EXTREMES:
            indexed = (reducer, node.args) in self.indexed
            reducer = replace(self.heeding_nan(reducer, node), indexed=indexed)
            field *= indexed
        elif node.kind is p.SUM and node.dtype == I64:
            reducer = replace(reducer, small=self.sizes[node.args[0]] <= SMALL)
        return self.result(reducer, node.args, node, field)

    def search(self, threshold: Node) -> int:
        add, (value, weight, total) = self.graph.add, (self.places[arg] for arg in threshold.args)
        # The search needs the first and the last element in rank order. NaN ranks at one end, so
        # the extreme at the other end must skip it.
        top = self.heeding_nan(MAX, threshold)
        bottom = replace(MIN, skips_nan=threshold.dtype.is_float and not top.skips_nan)
        ends = [self.result(end, threshold.args[:1], threshold, "") for end in (bottom, top)]
        # Integer weights of at most 1 add up within an i32, since a row has under 2^31 elements.
        if self.sizes[threshold.args[1]] <= 1:
            weight = add(Node(p.CONVERT, (weight,), I32))
        bits = significant_bits(self.nodes, threshold.args[0], self.inputs)
        reducer = replace(BUCKET_SUMS, passes=math.ceil(bits / _DIGIT_BITS))
        slot = sum(node.kind is p.NARROW for node in self.graph.nodes)
        summed = self.graph[weight].dtype
        bucket = add(Node(p.BUCKET, (value, weight), summed, slot))
        # NARROW runs after every pass, and needs `total` and the extremes. Making them arguments of
        # the reduction too puts its stage after the stages that compute them.
        sums = add(Node(p.REDUCE, (bucket, total, *ends), summed, reducer=reducer))
        return add(Node(p.NARROW, (sums, total, *ends), threshold.dtype, slot, reducer=top))

    def weighting(self, place: int) -> tuple[int, int] | None:
        """w must be known when v is, or be v - max(v) itself."""
        nodes = self.nodes
        if (
            nodes[place].kind is not p.SUM
            or (term := nodes[nodes[place].args[0]]).kind is not p.MUL
        ):
            return None
        for factor, weight in permutations(term.args):
            shift = exponent_shift(nodes, factor)
            if shift is not None and (
                nodes[weight].depth < nodes[shift].depth or (weight,) == nodes[factor].args
            ):
                return shift, weight
        return None

    def first_weight(self, shift: int) -> int | None:
        """The state of that weighted sum holds the max and the plain sum too."""
        return next((weight for own, weight in self.weighted.values() if own == shift), None)

    def exponentials(self, shift: int, weight: int | None, field: str, of_nothing: float) -> int:
        node, add = self.nodes[shift], self.graph.add
        if weight is None:
            found = self.result(replace(EXP_SUM, skips_nan=self.ignore_nan), node.args, node, field)
        elif self.nodes[weight].depth == node.depth:
            found = self.result(GAP_EXP_SUM, node.args, node, field)
        else:
            found = self.result(WEIGHTED_EXP_SUM, (*node.args, weight), node, field)
        if not self.empty_rows:
            return found
        empty = add(Node(p.EQ, (add(Node(p.COUNT, (), I64)), self.graph.number(0, I64)), I32))
        return add(
            Node(p.WHERE, (empty, self.graph.number(of_nothing, node.dtype), found), node.dtype)
        )

    def picking(self, node: Node) -> tuple[int, int] | None:
        """v and i, if the node is sum(where(index == i, v, 0)) with one i for the row."""
        nodes = self.nodes
        if node.kind is not p.SUM or (term := nodes[node.args[0]]).kind is not p.WHERE:
            return None
        test, other = nodes[term.args[0]], nodes[term.args[2]]
        if test.kind is p.EQ and other.kind is p.NUMBER and other.constant.value == 0:
            for index, wanted in permutations(test.args):
                if nodes[index].kind is p.INDEX and nodes[wanted].level < Level.ELEMENT:
                    return term.args[1], wanted
        return None

    def result(self, reducer: Reducer, taken: Sequence[int], node: Node, field: str) -> int:
        add, dtype = self.graph.add, self.nodes[taken[0]].dtype
        places = tuple(self.places[place] for place in taken)
        value = add(Node(p.PAIR, places, dtype)) if places[1:] else places[0]
        state = add(Node(p.REDUCE, (value,), dtype, reducer=reducer))
        return add(Node(p.FIELD, (state,), node.dtype, field=field)) if field else state
