"""Typed expressions: a flat list of nodes in which equal subexpressions stand once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from codegen.dtypes import DType
from codegen.language.op import Expr


class Node(NamedTuple):
    """One operation in one of the four arithmetic types. `args` are places of earlier nodes.

    The kinds are those of `Expr`, with these differences. `mean`, `clamp`, `like`, `cast` and
    `out_max` are spelt out. A `number` holds its value as text. `convert` changes the arithmetic
    type, and `round_to` rounds to the dtype named by `value`. Arguments have the node's own type,
    except for `convert`, `round_to`, `argmax`, `argmin`, comparisons (which give an i32), and the
    condition of `where`; conditions and the arguments of `and`, `or` and `not` are 0 or 1.
    """

    kind: str
    dtype: DType
    args: tuple[int, ...] = ()
    value: int | str | None = None


@dataclass(frozen=True)
class TypedOp:
    """An op's expressions for one choice of dtypes."""

    inputs: tuple[DType, ...]
    acc: DType
    outputs: tuple[DType, ...]
    nodes: tuple[Node, ...]
    results: tuple[int, ...]  # the node of each output, before its conversion to the output's type
    default_outputs: bool  # whether the outputs have the types that they have with no `out`


class NodeList:
    """A growing list of nodes that gives an equal node its earlier place."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._places: dict[Node, int] = {}

    def add(self, node: Node) -> int:
        place = self._places.setdefault(node, len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place


def needed_by(nodes: Sequence[Node | Expr], roots: Iterable[int]) -> list[int]:
    """The places that `roots` need, each after its arguments.

    The order follows from the expressions alone, not from how they were written down.
    """
    done: dict[int, None] = {}
    stack = list(roots)[::-1]
    while stack:
        missing = [arg for arg in nodes[stack[-1]].args if arg not in done]
        if missing:
            stack += missing[::-1]
        else:
            done[stack.pop()] = None
    return list(done)


def compact(
    nodes: Sequence[Node], roots: Sequence[int]
) -> tuple[tuple[Node, ...], tuple[int, ...]]:
    """What `roots` need, renumbered in canonical order, and the roots' new places."""
    places = {old: new for new, old in enumerate(needed_by(nodes, roots))}
    kept = (nodes[old] for old in places)
    return (
        tuple(Node(n.kind, n.dtype, tuple(places[a] for a in n.args), n.value) for n in kept),
        tuple(places[root] for root in roots),
    )
