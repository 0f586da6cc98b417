"""Proves that a value cancels, as the maximum does in a softmax, and so needs no gradient."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.language import primitives as p
from codegen.language.nodes import Node


class _Trend(NamedTuple):
    """How a node follows a value m: as c + slope * m, or as c * exp(rate * m)."""

    slope: int = 0
    rate: int = 0


_STEADY = _Trend()


def cancels(nodes: Sequence[Node], shift: int, results: Sequence[int]) -> bool:
    trends: list[_Trend | None] = []
    for place, node in enumerate(nodes):
        args = [trends[arg] for arg in node.value_args]
        known = [arg for arg in args if arg is not None]
        if place == shift:
            trends.append(_Trend(slope=1))
        elif not node.kind.derivative or all(arg == _STEADY for arg in args):
            trends.append(_STEADY)
        else:
            trends.append(_trend(node, *known[:2]) if known == args else None)
    return all(trends[result] == _STEADY for result in results)


def _trend(node: Node, a: _Trend, b: _Trend = _STEADY) -> _Trend | None:
    kind, sign = node.kind, -1 if node.kind in (p.SUB, p.DIV) else 1
    if kind in (p.CAST, p.LIKE, p.MEAN, p.MAX, p.MIN) or (kind is p.WHERE and a == b):
        return a
    if kind is p.NEG:
        return _Trend(-a.slope, a.rate)
    if a.rate == b.rate == 0:
        if kind in (p.ADD, p.SUB):
            return _Trend(slope=a.slope + sign * b.slope)
        if kind is p.EXP:
            return _Trend(rate=a.slope)
    if a.slope == b.slope == 0:
        if kind in (p.MUL, p.DIV):
            return _Trend(rate=a.rate + sign * b.rate)
        if kind is p.LOG:
            return _Trend(slope=a.rate)
        if kind in (p.SUM, p.CUMSUM) or (kind in (p.ADD, p.SUB) and a == b):
            return a
    return None
