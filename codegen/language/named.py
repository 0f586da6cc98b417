"""An op's named axes, and the levels, dependences and linear formulas that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from codegen.dtypes import I64
from codegen.language import primitives as p
from codegen.language.nodes import UNTYPED, Node
from codegen.language.patterns import axes_in
from codegen.language.primitives import Level
from codegen.language.vocabulary import LONGEST_FORMULA
from codegen.python._axes import OPERATORS, Formula, Pattern


@dataclass(frozen=True)
class NamedAxes:
    """The axes of an op that has shapes. Each tensor's shape is in its Operand, as `pattern`."""

    axes: tuple[str, ...]  # the call's, in order; DOTS stands for any number of them
    reduced: tuple[str, ...]  # in the same order
    lengths: tuple[tuple[str, Formula], ...]
    texts: tuple[str, ...]  # "len(name) = expression" for each of `lengths`

    @property
    def kept(self) -> list[str]:
        return [name for name in self.axes if name not in self.reduced]


def level_along(names: Iterable[str], reduced: Sequence[str]) -> Level:
    """The level of a value that changes along these axes. With no reduced axis it is ELEMENT."""
    return Level.ROW if reduced and {*reduced}.isdisjoint(names) else Level.ELEMENT


def dependences(
    nodes: Sequence[Node], patterns: Sequence[Pattern], named: NamedAxes
) -> list[set[str]]:
    """For each node, the axes along which its value may change."""
    found: list[set[str]] = []
    for node in nodes:
        axes = set[str]().union(*(found[arg] for arg in node.args))
        if node.kind in p.LOADS:
            axes.update(axes_in(patterns[node.slot]))
        elif node.kind in (p.PLACE, p.POSITION):
            axes.update([node.field] if node.kind is p.PLACE else named.axes)
        elif node.scans or node.kind is p.INDEX:
            axes.update(named.reduced)
        found.append(axes - {*named.reduced} if node.reduces else axes)
    return found


def linear_formulas(nodes: Sequence[Node], scalars: Sequence[str]) -> dict[int, Formula]:
    """By node, the formula of each integer that the host can work out.

    Such a node is made of literals, integer scalars, lengths and coordinates (PLACE), and is linear
    in the coordinates.
    """
    found: dict[int, Formula] = {}
    for place, node in enumerate(nodes):
        kind, args = node.kind, [found.get(arg, ()) for arg in node.args]
        moving = sum(map(has_places, args))
        formula: Formula = ()
        if node.dtype not in (I64, UNTYPED) or not all(args):
            continue
        if kind is p.NUMBER and isinstance(node.constant.value, int):
            formula = (("number", node.constant.value),)
        elif kind is p.SCALAR and node.target == I64:
            formula = (("scalar", scalars[node.slot]),)
        elif kind in (p.PLACE, p.LENGTH):
            formula = ((kind.name, node.field),)
        elif kind is p.NEG:
            formula = (("number", 0), *args[0], ("sub", 0))
        elif kind.name in OPERATORS and moving <= {p.ADD: 2, p.SUB: 2, p.MUL: 1}.get(kind, 0):
            formula = (*args[0], *args[1], (kind.name, 0))
        if 0 < len(formula) <= LONGEST_FORMULA:
            found[place] = formula
    return found


def has_places(formula: Formula) -> bool:
    return any(kind == "place" for kind, _ in formula)
