"""Finds the roots that are norms. At 0 such a root has no derivative, and its gradient is 0."""

from collections.abc import Sequence

from codegen.language import primitives as p
from codegen.language.nodes import Node, literal_value

_SUMS = (p.ADD, p.SUM, p.MEAN, p.CUMSUM, p.CAST, p.LIKE)


def norms_among(nodes: Sequence[Node]) -> set[int]:
    """The places of the roots of sums of squares, or of higher powers of sizes."""
    flat: set[int] = set()  # sums of squares, which may have weights
    norms = set()
    for place, node in enumerate(nodes):
        kind, inner = node.kind, [arg in flat for arg in node.args]
        is_flat = kind is p.VAR or (kind in _SUMS and all(inner))
        power = 0.5 if kind is p.SQRT else None
        if kind is p.MUL:
            is_flat = node.args[0] == node.args[1] or any(inner) or _repeats(nodes, *node.args)
        elif kind is p.DIV:
            is_flat = inner[0]
        elif kind is p.POW and (power := literal_value(nodes, node.args[1])) is not None:
            is_flat = power > 1 and (power % 2 == 0 or nodes[node.args[0]].kind is p.ABS)
        if is_flat:
            flat.add(place)
        elif power is not None and 0 < power < 1 and inner[0]:
            norms.add(place)
    return norms


def _repeats(nodes: Sequence[Node], product: int, factor: int) -> bool:
    """Whether they are `w * x` and `x`."""
    return nodes[product].kind is p.MUL and factor in nodes[product].args
