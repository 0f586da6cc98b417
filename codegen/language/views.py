"""Turns an op that has shapes into a plain one, whose operands are views of the caller's tensors.

A subscript that is linear in the coordinates is folded into the strides and the offset of its
operand. Unless it is a literal or the bracket's own name, it may be out of range, so the kernel
still gets its value and tests its bounds. Such a subscript is called a slide. The value of a slide,
and a coordinate (PLACE), each come from an operand that has strides and no memory.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from codegen.dtypes import I64
from codegen.language import primitives as p
from codegen.language.arranging import is_view
from codegen.language.named import has_places, linear_formulas
from codegen.language.nodes import Node, NodeList, compact, grouped, needed_by
from codegen.language.op import Op
from codegen.language.operands import Extent, Operand, Role
from codegen.language.patterns import brackets_of
from codegen.language.primitives import Level
from codegen.language.types import TypedOp
from codegen.python._axes import Formula

# The values of a load's `field`: it gives a slide, it gives a coordinate, or its input has a
# `fill`.
SLIDE, PLACE, FILLED = "slide", "place", "filled"
# The `source` of a view that has no memory.
NO_TENSOR = -1


class View(NamedTuple):
    source: int  # the number of its tensor among the op's operands, or NO_TENSOR
    # For each bracket, the subscript that becomes strides and an offset, or (). With no tensor, the
    # one formula is the view's value.
    folded: tuple[Formula, ...] = ()
    passed: tuple[bool, ...] = ()  # for each bracket, whether the kernel gets its subscript

    @property
    def is_whole(self) -> bool:
        """Whether it is the tensor as the caller gives it."""
        return not any(self.folded)


class Plain(NamedTuple):
    op: Op
    typed: TypedOp
    views: tuple[View, ...]  # for each of its operands


def as_plain(op: Op, typed: TypedOp) -> Plain:
    return _Viewer(op, typed).plain()


class _Viewer:
    def __init__(self, op: Op, typed: TypedOp) -> None:
        self.op, self.typed, self.types = op, typed, (*typed.inputs, *typed.outputs)
        self.formulas = linear_formulas(typed.nodes, [*dict(op.scalars)])
        self.graph, self.places = NodeList(), list[int]()
        self.loaded: dict[View, int] = {}  # each view's provisional slot, until `plain` sorts them

    def plain(self) -> Plain:
        op, typed, first = self.op, self.typed, len(self.op.inputs)
        for node in typed.nodes:
            self.places.append(self.copy(node))
        stores = [
            self.access(first + y, target, op.operands[first + y].extent is Extent.FULL)
            for y, target in zip(op.stores, typed.targets, strict=True)
        ]
        results = [self.places[result] for result in typed.results]
        subscripts = [place for _, target in stores for place in target]
        nodes, roots = compact(self.graph.nodes, [*results, *subscripts])

        slots = {node.slot for node in nodes if node.kind in p.LOADS}
        inputs = [view for view, slot in self.loaded.items() if slot in slots]
        # A kernel follows the layout of some input that has memory, even if it reads none.
        inputs += [View(0, *self.unfolded(0))] * all(v.source == NO_TENSOR for v in inputs)
        inputs.sort(key=lambda view: (view.source == NO_TENSOR, view.source))
        renumbered = {self.loaded.get(view): slot for slot, view in enumerate(inputs)}
        nodes = tuple(
            n._replace(slot=renumbered[n.slot]) if n.kind in p.LOADS else n for n in nodes
        )
        views = (*inputs, *(view for view, _ in stores))
        types = tuple(I64 if v.source == NO_TENSOR else self.types[v.source] for v in views)
        return Plain(
            replace(op, operands=tuple(map(self.operand, views)), stores=(*range(len(stores)),)),
            replace(
                typed,
                inputs=types[: len(inputs)],
                outputs=types[len(inputs) :],
                nodes=nodes,
                results=roots[: len(results)],
                targets=grouped(roots[len(results) :], (len(target) for _, target in stores)),
            ),
            views,
        )

    def unfolded(self, slot: int) -> tuple[tuple[Formula, ...], tuple[bool, ...]]:
        count = self.op.operands[slot].subscripts
        return ((),) * count, (True,) * count

    def operand(self, view: View) -> Operand:
        if view.source == NO_TENSOR:
            return Operand("", Role.INPUT, Extent.FULL, is_place=True)
        count = sum(view.passed)
        return replace(self.op.operands[view.source], subscripts=count, whole=not count)

    def copy(self, node: Node) -> int:
        assert self.op.named
        if node.kind in p.LOADS:
            view, args = self.access(node.slot, node.args, node.level is Level.ELEMENT)
            field = FILLED * bool(args and self.op.operands[node.slot].fill is not None)
            kind = p.GATHER if args else p.INPUT
            return self.load(view, node._replace(kind=kind, args=args, field=field))
        if node.kind is p.LENGTH:
            slot = len(self.op.scalars) + self.op.measured.index(node.field)
            return self.graph.add(Node(p.SCALAR, (), I64, slot, target=I64))
        if node.kind is p.PLACE and self.op.named.reduced == (node.field,):
            return self.graph.add(Node(p.INDEX, (), I64))
        if node.kind is p.PLACE:
            return self.counting((("place", node.field),), node.level, PLACE)
        return self.graph.add(node._replace(args=tuple(self.places[arg] for arg in node.args)))

    def load(self, view: View, node: Node) -> int:
        return self.graph.add(node._replace(slot=self.loaded.setdefault(view, len(self.loaded))))

    def counting(self, formula: Formula, level: Level, field: str) -> int:
        node = Node(p.INPUT, (), I64, field=field, level=level)
        return self.load(View(NO_TENSOR, (formula,)), node)

    def access(
        self, slot: int, subscripts: Sequence[int], each_element: bool
    ) -> tuple[View, tuple[int, ...]]:
        """The view that an access makes, and the nodes of the subscripts that the kernel gets."""
        nodes, operand = self.typed.nodes, self.op.operands[slot]
        brackets = brackets_of(operand.pattern)
        views = [is_view(nodes[at], b) for at, b in zip(subscripts, brackets, strict=True)]
        if operand.accumulates and all(views):
            views[0] = False  # only a subscripted store is atomic
        others = [at for at, is_one in zip(subscripts, views, strict=True) if not is_one]
        sliding = [at for at in others if has_places(self.formulas.get(at, ()))]
        rest = (nodes[at].kind for at in needed_by(nodes, {*others} - {*sliding}))
        # Slides are only for loads and stores that are made for each element. A 4-bit tensor has
        # none, since a window could start in the middle of a byte. And the kernel treats an
        # access's keys with no memory either all as slides or none, so there are no slides if
        # another subscript needs a coordinate or `position`.
        if not each_element or self.types[slot].packed or {*rest} & {p.PLACE, p.POSITION}:
            sliding = []
        folded = (
            self.formulas[at] if is_one or at in sliding else ()
            for at, is_one in zip(subscripts, views, strict=True)
        )
        passed = (
            self.counting(self.formulas[at], Level.ELEMENT, SLIDE)
            if at in sliding
            else self.places[at]
            for at in others
        )
        return View(slot, tuple(folded), tuple(not is_one for is_one in views)), tuple(passed)
