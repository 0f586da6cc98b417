"""Keeps an integer exact where it is only chosen among floats on its way to an integer.

`clamp(x, lo, hi)` of an i64 compares in f64, which has too few bits for it. Conversion to an
integer keeps order, so the choice can as well be made after it, among integers.
"""

import math
from collections.abc import Sequence

from codegen.dtypes import BOOL, F32, I32, I64, DType
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList, compact
from codegen.language.op import Op

_CHOICES = (p.MAXIMUM, p.MINIMUM, p.RELU, p.WHERE)
_F32_BITS, _F64_BITS = 24, 53


def keep_integers_whole(
    op: Op,
    inputs: Sequence[DType],
    outputs: Sequence[DType],
    nodes: Sequence[Node],
    results: Sequence[int],
) -> tuple[tuple[Node, ...], tuple[int, ...]]:
    chooser = _Chooser(inputs)
    places: list[int] = []
    for node in nodes:
        if node.kind in (p.CONVERT, p.ROUND_TO) and _keeps_order(node.dtype, node.target):
            source = chooser.as_integer(places[node.args[0]])
            same = node.kind is p.CONVERT and chooser.graph[source].dtype == node.dtype
            places.append(source if same else chooser.add(node._replace(args=(source,))))
        else:
            places.append(chooser.add(node._replace(args=tuple(places[a] for a in node.args))))
    roots = [places[result] for result in results]
    for output, (root, dtype) in enumerate(zip(roots, outputs, strict=True)):
        # `alpha` scales a result before it is rounded.
        if _keeps_order(dtype) and (not op.blends or root in chooser.whole):
            roots[output] = chooser.as_integer(root)
    return compact(chooser.graph.nodes, roots)


def _keeps_order(*integers: DType) -> bool:
    return not any(dtype.is_float or dtype == BOOL for dtype in integers)


class _Chooser:
    def __init__(self, inputs: Sequence[DType]) -> None:
        self.inputs, self.graph = inputs, NodeList()
        self.whole: set[int] = set()  # the floats that are integers or infinite, and never NaN
        self.twins: dict[int, int] = {}  # of a float that may be a rounded integer: that as an i64

    def add(self, node: Node) -> int:
        place = self.graph.add(node)
        if not node.dtype.is_float:
            return place
        chosen = node.args[node.kind is p.WHERE :]
        all_whole = all(arg in self.whole for arg in chosen)
        if node.kind is p.NUMBER:
            value = node.constant.value
            if math.isinf(value) or float(value).is_integer():
                self.whole.add(place)
        elif node.kind is p.CONVERT and not self.graph[node.args[0]].dtype.is_float:
            self.whole.add(place)
            if self.bits(node.args[0]) > (_F32_BITS if node.dtype == F32 else _F64_BITS):
                self.twins[place] = self.converted(node.args[0])
        elif node.kind in _CHOICES or (node.kind in (p.MAX, p.MIN) and all_whole):
            if all_whole:
                self.whole.add(place)
            if any(arg in self.twins for arg in chosen):
                args = (*node.args[: -len(chosen)], *map(self.converted, chosen))
                self.twins[place] = self.graph.add(Node(node.kind, args, I64))
        return place

    def as_integer(self, place: int) -> int:
        """What to convert to an integer instead of this value. NaN still gives 0."""
        if place not in self.twins or place in self.whole:
            return self.twins.get(place, place)
        is_nan = self.graph.add(Node(p.NE, (place, place), I32))
        choices = (self.graph.number(0, I64), self.twins[place])
        return self.graph.add(Node(p.WHERE, (is_nan, *choices), I64))

    def converted(self, place: int) -> int:
        if place in self.twins or self.graph[place].dtype == I64:
            return self.twins.get(place, place)
        return self.graph.add(Node(p.CONVERT, (place,), I64))

    def bits(self, place: int) -> int:
        """That an integer may need."""
        node = self.graph[place]
        if node.kind is p.CONVERT and not self.graph[node.args[0]].dtype.is_float:
            return min(self.bits(node.args[0]), 8 * node.dtype.size)
        return 8 * (self.inputs[node.slot] if node.kind in p.LOADS else node.dtype).size
