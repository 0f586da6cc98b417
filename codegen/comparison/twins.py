"""The twin of a variant is the same op with f64 for each float of 16 or 32 bits, casts included.

Rounding to bf16 would hide a small mistake in a formula, such as a missing eps. In the twin nothing
hides it.
"""

from dataclasses import replace

from codegen.dtypes import F64, DType
from codegen.language import primitives as p
from codegen.language.nodes import NodeList
from codegen.language.op import Op
from codegen.language.types import assign_types
from codegen.matrix.spec import Choice, Problem, Tile, TileShape, Variant

# One small tile takes every layout, and compiles in a fraction of the time of the `auto` kernels.
_SHAPE = TileShape((1, 1), (1, 64), (1, 64), (1, 2))


def is_wide(dtype: DType) -> bool:
    return dtype.is_float and dtype.size > 1


def twin_of(variant: Variant) -> Variant | None:
    """None where nothing would differ, or where the op's values depend on a narrow type."""
    op, typed = variant.op, variant.typed
    limits = [typed.outputs[node.slot] for node in op.nodes if node.kind is p.OUT_MAX]
    if not any(is_wide(x) and x != F64 for x in typed.inputs) or any(map(is_wide, limits)):
        return None
    op, acc = _without_roundings(op), F64 if typed.acc.is_float else typed.acc
    inputs, outputs = [*map(_widened, typed.inputs)], [*map(_widened, typed.outputs)]
    tile = Tile("twin", "twin", _SHAPE, m_fastest=False, streaming=False, where=variant.where)
    typed = assign_types(op, inputs, acc, outputs, variant.where)
    return replace(variant, op=op, typed=typed, choices=(Choice(tile, atomic=False),))


def on_twin(problem: Problem, twin: Variant) -> Problem:
    tensors = tuple(replace(x, dtype=_widened(x.dtype)) for x in problem.tensors)
    return replace(problem, variant=twin, tensors=tensors)


def _widened(dtype: DType) -> DType:
    return F64 if is_wide(dtype) else dtype


def _without_roundings(op: Op) -> Op:
    graph, places = NodeList(), list[int]()
    for node in op.nodes:
        node = node._replace(args=tuple(places[arg] for arg in node.args))
        places.append(
            graph.add(node._replace(target=_widened(node.target)) if node.kind is p.CAST else node)
        )
    return replace(
        op,
        nodes=tuple(graph.nodes),
        results=tuple(places[at] for at in op.results),
        targets=tuple(tuple(places[at] for at in target) for target in op.targets),
        integers={places[at]: use for at, use in op.integers.items()},
    )
