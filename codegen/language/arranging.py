"""Works out what follows from an op's named axes: its levels, its extents and its family."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from codegen.language import primitives as p
from codegen.language.named import level_along, linear_formulas
from codegen.language.nodes import Node, NodeList
from codegen.language.op import Family, Op
from codegen.language.operands import Extent, Operand
from codegen.language.patterns import axes_in, brackets_of
from codegen.language.primitives import Level
from codegen.python._axes import Part


def arranged(op: Op) -> Op:
    """The op with its levels, extents and family filled in.

    Only the nodes, the stores, the named axes and the operands' patterns of `op` need be set.
    """
    assert op.named
    reduced, first, graph = op.named.reduced, len(op.inputs), NodeList()
    levels = [level_along(axes_in(operand.pattern), reduced) for operand in op.operands]
    for node in op.nodes:
        if node.kind in p.LOADS:
            node = node._replace(level=levels[node.slot])
        elif node.kind is p.PLACE:
            node = node._replace(level=level_along([node.field], reduced))
        graph.add(node)
    nodes = tuple(graph.nodes)
    assert len(nodes) == len(op.nodes), "no two nodes differ in their level alone"

    for node in nodes:
        if node.kind is p.GATHER:
            levels[node.slot] = max(levels[node.slot], node.level)
    for y, result, target in zip(op.stores, op.results, op.targets, strict=True):
        levels[first + y] = max(levels[first + y], *(nodes[at].level for at in (result, *target)))

    def finished(slot: int, operand: Operand) -> Operand:
        brackets, uses = brackets_of(operand.pattern), op.subscripts_of(slot)
        literals = [tuple(_literal(nodes[at]) for at in use) for use in uses]
        viewed = not operand.accumulates and not any(-1 in use for use in literals)
        return replace(
            operand,
            extent=Extent.FULL if levels[slot] is Level.ELEMENT else Extent.ROW,
            subscripts=len(brackets),
            whole=not brackets,
            literals=tuple(sorted({*literals})) if brackets and viewed else (),
            covered=bool(brackets) and slot >= first and _is_covered(op, operand, uses),
        )

    operands = tuple(finished(slot, operand) for slot, operand in enumerate(op.operands))
    by_rows = all(output.extent is Extent.ROW for output in operands[first:])
    family = Family.REDUCE if by_rows and max(n.depth for n in nodes) <= 1 else Family.ROWWISE
    return replace(
        op, nodes=nodes, operands=operands, family=family if reduced else Family.ELEMENTWISE
    )


def is_view(node: Node, bracket: Part) -> bool:
    """Whether a subscript needs no bounds test in the kernel.

    That holds for a literal, and for the name of the bracket itself, as in `x[T]` for "[T]".
    """
    return node.kind is p.NUMBER or (node.kind is p.PLACE and node.field == bracket.name)


def _literal(node: Node) -> int:
    return int(node.constant.value) if node.kind is p.NUMBER else -1


def _is_covered(op: Op, output: Operand, uses: Sequence[Sequence[int]]) -> bool:
    """Whether an output's stores write every element of it, whatever the call's lengths are."""
    assert op.named
    brackets, lengths = brackets_of(output.pattern), dict(op.named.lengths)
    formulas = linear_formulas(op.nodes, [*dict(op.scalars)])
    if output.length:
        return lengths.get(brackets[0].name, (("number", brackets[0].length),)) == formulas.get(
            op.nodes[uses[0][0]].args[1]
        )

    def fits(place: int, bracket: Part) -> bool:
        node = op.nodes[place]
        return is_view(node, bracket) and (node.kind is p.NUMBER) == (not bracket.name)

    names = [*axes_in(output.pattern), *(bracket.name for bracket in brackets if bracket.name)]
    if output.accumulates or len({*names}) < len(names):
        return False
    whole = {tuple(use) for use in uses if all(map(fits, use, brackets))}
    return len(whole) == prod(b.length or 1 for b in brackets)
