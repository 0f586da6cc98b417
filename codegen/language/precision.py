"""Finds the operations whose last bits no output can show, and which may use fast hardware."""

from collections.abc import Sequence

from codegen.dtypes import F32, DType
from codegen.language import primitives as p
from codegen.language.nodes import Node


def mark_fast(
    nodes: Sequence[Node], results: Sequence[int], outputs: Sequence[DType]
) -> tuple[Node, ...]:
    """Marks the nodes to compute in their fast form.

    Each reaches only 16-bit float outputs, and only through products, quotients, choices and sums
    of exponentials: never through a difference, a comparison or a cast, which could magnify
    its error.
    """
    shows = {
        result
        for result, dtype in zip(results, outputs, strict=True)
        if not (dtype.is_float and dtype.size == 2)
    }
    for place in reversed(range(len(nodes))):
        node = nodes[place]
        sums_positives = node.kind is p.SUM and nodes[node.args[0]].kind in (p.EXP, p.EXP2)
        if place in shows or not (node.kind.keeps_error or sums_positives):
            shows.update(node.args)
    return tuple(
        node._replace(fast=True)
        if node.kind.fast_cost and node.dtype == F32 and place not in shows
        else node
        for place, node in enumerate(nodes)
    )
