"""Maps the language's reducers onto the C++ operators, fusing the patterns that share a state."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from codegen.dtypes import DType
from codegen.language.typed import Node, NodeList
from codegen.language.vocabulary import REDUCERS


@dataclass(frozen=True)
class Reducer:
    """An operator of core/reducers.hpp, core/moments.hpp or core/exp_sum.hpp."""

    name: str  # Add, Mul, Max, Min, MeanVariance or ExpSum
    dtype: DType
    indexed: bool = False
    skips_nan: bool = False
    fast: bool = False

    @staticmethod
    @cache
    def of(node: Node) -> "Reducer":
        name, *flags = str(node.value).split()
        return Reducer(name, node.dtype, *(flag in flags for flag in _FLAGS))

    def node(self, taken: int) -> Node:
        words = [self.name, *(flag for flag in _FLAGS if getattr(self, flag))]
        return Node("reduce", self.dtype, (taken,), " ".join(words))

    @property
    def state_bytes(self) -> int:
        values = {"MeanVariance": 4, "ExpSum": 2}.get(self.name, 1)
        return 16 if self.indexed else values * self.dtype.size


_FLAGS = ("indexed", "skips_nan", "fast")


def rewrite(
    nodes: Sequence[Node],
    graph: NodeList,
    operands: Mapping[int, tuple[str, int]],
    fast: Collection[int],
    ignore_nan: bool,
) -> list[int]:
    """Adds `nodes` to `graph` in a functor's terms, and returns the new place of each.

    An input becomes the kind and number that `operands` gives it. A node in `fast` gets the value
    "fast". A reducer becomes a `reduce` node, and a `field` of it where its result has several.
    """
    indexed = {(n.kind[3:], n.args[0]) for n in nodes if n.kind in ("argmax", "argmin")}
    shifted = {p: v for p in range(len(nodes)) if (v := _shifted_by_max(nodes, p)) is not None}
    # One state serves all sums of the same exponentials, so it is fast only if they all are.
    exact = {value for place, value in shifted.items() if nodes[place].args[0] not in fast}

    def operator(place: int) -> tuple[Reducer, int, str | None]:
        kind, (taken,) = nodes[place].kind, nodes[place].args
        dtype = nodes[taken].dtype
        skips_nan = ignore_nan and dtype.is_float
        if place in shifted or (kind == "max" and taken in shifted.values()):
            taken = shifted.get(place, taken)
            return Reducer("ExpSum", dtype, False, skips_nan, taken not in exact), taken, kind
        if kind == "var":
            return Reducer("MeanVariance", dtype), taken, "variance"
        if kind in ("sum", "prod"):
            return Reducer("Add" if kind == "sum" else "Mul", dtype), taken, None
        extreme = kind[-3:]
        reducer = Reducer(extreme.title(), dtype, (extreme, taken) in indexed, skips_nan)
        return reducer, taken, "index" if kind != extreme else "value" if reducer.indexed else None

    places: list[int] = []
    for place, node in enumerate(nodes):
        if node.kind in REDUCERS:
            reducer, taken, field = operator(place)
            state = graph.add(reducer.node(places[taken]))
            places.append(graph.add(Node("field", node.dtype, (state,), field)) if field else state)
        elif node.kind == "input":
            kind, number = operands[int(node.value or 0)]
            places.append(graph.add(Node(kind, node.dtype, (), number)))
        else:
            value = "fast" if place in fast else node.value
            args = tuple(places[arg] for arg in node.args)
            places.append(graph.add(Node(node.kind, node.dtype, args, value)))
    return places


def _shifted_by_max(nodes: Sequence[Node], place: int) -> int | None:
    """The place of v, if this node is sum(exp(v - max(v)))."""
    for kind in ("sum", "exp"):
        if nodes[place].kind != kind:
            return None
        place = nodes[place].args[0]
    if nodes[place].kind != "sub":
        return None
    value, shift = nodes[place].args
    return value if (nodes[shift].kind, nodes[shift].args) == ("max", (value,)) else None
