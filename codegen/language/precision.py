"""Finds the operations whose last bits no output can show, and which may use fast hardware."""

from codegen.dtypes import F32
from codegen.language.typed import TypedOp

# These have a fast f32 form, within 2**-16 of the true value, relatively.
HAS_FAST_FORM = frozenset(("exp", "exp2", "sigmoid", "silu", "gelu_tanh", "div"))

# A relative error passes through these no larger than it came.
_KEEPS_RELATIVE_ERROR = frozenset(("mul", "div", "neg", "abs", "sqrt", "rsqrt"))


def fast_nodes(typed: TypedOp) -> frozenset[int]:
    """The nodes to compute in their fast form.

    Each reaches only 16-bit float outputs, and only through products, quotients and sums of
    exponentials: never through a difference, a comparison or a cast, which could magnify its error.
    """
    nodes = typed.nodes
    shows = {
        result
        for result, dtype in zip(typed.results, typed.outputs, strict=True)
        if not (dtype.is_float and dtype.size == 2)
    }
    for place in reversed(range(len(nodes))):
        node = nodes[place]
        sums_positives = node.kind == "sum" and nodes[node.args[0]].kind in ("exp", "exp2")
        if place in shows or not (node.kind in _KEEPS_RELATIVE_ERROR or sums_positives):
            shows.update(node.args)
    return frozenset(
        place
        for place, node in enumerate(nodes)
        if node.kind in HAS_FAST_FORM and node.dtype == F32 and place not in shows
    )
