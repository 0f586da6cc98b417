"""Expressions as a flat list of nodes, in which equal subexpressions stand once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from codegen.dtypes import F32, F64, DType
from codegen.language import primitives as p
from codegen.language.literals import Number, fold
from codegen.language.primitives import Level, Primitive, Typing

# The type of a node that has only been parsed.
UNTYPED = DType("untyped", 0, False, 0, ())
# An f64 operation costs as much as this many f32 ones.
_F64_WEIGHT = 3


@dataclass(frozen=True)
class Constant:
    """A number that equals only itself: 1 is not 1.0, and 0.0 is not -0.0."""

    value: Number = field(compare=False)
    _text: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_text", repr(self.value))


@dataclass(frozen=True)
class Reducer:
    """One of the C++ reduce operators of core/."""

    name: str
    header: str = "reducers"
    values: int = 1  # in its state
    cost: int = 1  # of taking an element, as in Primitive
    indexed: bool = False
    skips_nan: bool = False
    small: bool = False  # a sum of integers so small that a run of them fits 32 bits
    passes: int = 1  # how many passes it makes over the row


class Node(NamedTuple):
    """One operation. `args` are the places of earlier nodes.

    Once typed, the arguments have the node's own type, except for conversions, `argmax`, `argmin`,
    comparisons (which give an i32), the condition of `where`, and a threshold's weight and total.
    """

    kind: Primitive
    args: tuple[int, ...] = ()
    dtype: DType = UNTYPED
    slot: int = 0  # the place of an input or a scalar, or of the tensor whose type it takes
    constant: Constant = Constant(0)  # of a number
    target: DType = UNTYPED  # of `cast` and `round_to`, and of a scalar that is an integer
    last: bool = False  # a `gather` picks along the last axis
    reverse: bool = False  # a scan starts from the row's far end
    exclusive: bool = False  # its value at an element leaves that element out
    reducer: Reducer = Reducer("")  # of `reduce`, and of a scan
    field: str = ""  # of `field`; of `place` and `length`, the name of the axis
    fast: bool = False  # it is computed in its fast form
    # NodeList works these two out, except for the level of a load.
    level: Level = Level.CALL
    depth: int = 0  # how many passes over the row must have ended before it has a value

    @property
    def reduces(self) -> bool:
        return self.kind.typing is Typing.REDUCER

    @property
    def scans(self) -> bool:
        return self.kind.typing is Typing.SCAN

    @property
    def stages(self) -> int:
        """How many stages it needs. A threshold has one for the extremes, and one to search."""
        return 2 if self.kind is p.THRESHOLD else int(self.reduces or self.scans)

    @property
    def follows_rows(self) -> bool:
        """Whether its value depends on which axes are reduced."""
        return self.reduces or self.scans or self.kind in (p.INDEX, p.COUNT)

    @property
    def value_args(self) -> tuple[int, ...]:
        """Its arguments, less those that only decide which value it picks."""
        return {p.WHERE: self.args[1:], p.THRESHOLD: self.args[:1]}.get(self.kind, self.args)

    @property
    def cost(self) -> int:
        own = self.kind.fast_cost if self.fast and self.kind.fast_cost else self.kind.cost
        return own * (_F64_WEIGHT if self.dtype == F64 else 1)


class NodeList:
    """A growing list of nodes that gives an equal node its earlier place."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._places: dict[Node, int] = {}

    def __getitem__(self, place: int) -> Node:
        return self.nodes[place]

    def add(self, node: Node) -> int:
        args = [self.nodes[arg] for arg in node.args]
        level = node.kind.level
        if level is None:
            own = node.level if node.kind in p.LOADS or not args else Level.CALL
            level = max((own, *(arg.level for arg in args)))
        depth = max((arg.depth for arg in args), default=0) + node.stages
        node = node._replace(level=level, depth=depth)
        place = self._places.setdefault(node, len(self.nodes))
        if place == len(self.nodes):
            self.nodes.append(node)
        return place

    def number(self, value: Number, dtype: DType = UNTYPED) -> int:
        if dtype is not UNTYPED:
            value = float(value) if dtype.is_float else int(value)
        return self.add(Node(p.NUMBER, (), dtype, constant=Constant(value)))


def needed_by(nodes: Sequence[Node], roots: Iterable[int]) -> list[int]:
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


def literal_value(nodes: Sequence[Node], place: int) -> Number | None:
    """The value of an untyped node that is made of literals alone."""
    values: dict[int, Number] = {}
    for at in needed_by(nodes, [place]) if nodes[place].level is Level.CALL else ():
        node, value = nodes[at], None
        if node.kind is p.NUMBER:
            value = node.constant.value
        elif node.kind.fold:
            value = fold(node.kind.fold, [values[arg] for arg in node.args])
        elif node.kind is p.CAST and node.target.holds(values[node.args[0]]):
            value = values[node.args[0]]
        if value is None:
            return None
        values[at] = value
    return values.get(place)


def compact(
    nodes: Sequence[Node], roots: Sequence[int]
) -> tuple[tuple[Node, ...], tuple[int, ...]]:
    """What `roots` need, renumbered in canonical order, and the roots' new places."""
    places = {old: new for new, old in enumerate(needed_by(nodes, roots))}
    kept = (nodes[old] for old in places)
    return (
        tuple(node._replace(args=tuple(places[arg] for arg in node.args)) for node in kept),
        tuple(places[root] for root in roots),
    )


def grouped(places: Iterable[int], counts: Iterable[int]) -> tuple[tuple[int, ...], ...]:
    """The places in groups of these sizes."""
    rest = iter(places)
    return tuple(tuple(islice(rest, count)) for count in counts)


def shift_of(nodes: Sequence[Node], place: int) -> int | None:
    """The place of max(v), if this node is sum(exp(v - max(v)))."""
    return exponent_shift(nodes, nodes[place].args[0]) if nodes[place].kind is p.SUM else None


def exponent_shift(nodes: Sequence[Node], place: int) -> int | None:
    """The place of max(v), if this node is exp(v - max(v))."""
    if nodes[place].kind is not p.EXP or (gap := nodes[nodes[place].args[0]]).kind is not p.SUB:
        return None
    value, shift = gap.args
    return shift if (nodes[shift].kind, nodes[shift].args) == (p.MAX, (value,)) else None


def has_shared_divisor(nodes: Sequence[Node], node: Node) -> bool:
    """Whether it divides in f32 by a value that many elements share, which is far cheaper."""
    return node.kind is p.DIV and node.dtype == F32 and nodes[node.args[1]].level < Level.ELEMENT
