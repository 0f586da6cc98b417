"""Names for the generated parts. A name follows from the part's content and from nothing else."""

import hashlib
from collections.abc import Sequence
from functools import cache

from codegen.dtypes import F32, I64, DType
from codegen.language import primitives as p
from codegen.language.lowering import lower
from codegen.language.stages import Form
from codegen.language.types import assign_types
from codegen.matrix import builtin_ops

_DIGITS = 16  # hexadecimal: a million parts collide once in 30 million libraries
_CONVERSIONS = (p.CONVERT, p.ROUND_TO)
_MUTE = (p.INPUT, p.READ, p.NUMBER, p.SCALAR, p.COUNT, p.FIELD, *_CONVERSIONS)
_MOST_WORDS = 3


def fingerprint(*content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:_DIGITS]


def type_names(dtypes: Sequence[DType]) -> str:
    return "_".join(dtype.name for dtype in (dtypes[:1] if len(set(dtypes)) == 1 else dtypes))


def title(form: Form) -> str:
    """A few words for a reader: the built-in op that has this outline, else its last operations."""
    scatters = ["scatter"] * any(form.targets)
    if not scatters and (known := _builtin_outlines().get(_outline(form))):
        return known
    words = [
        n.reducer.name.lower() if n.reduces else n.kind.name
        for n in form.nodes
        if n.kind not in _MUTE
    ]
    return "op_" + "_".join(list(dict.fromkeys(words + scatters))[-_MOST_WORDS:] or ["move"])


def _outline(form: Form) -> tuple[int, ...]:
    """The form's structure, without its types and numbers."""
    keys: list[int] = []
    for node in form.nodes:
        args = tuple(keys[arg] for arg in node.args)
        if node.kind in _CONVERSIONS:
            keys.append(args[0])
        else:
            keys.append(
                hash((node.kind, args, node.reducer.name, node.field, node.slot, node.level))
            )
    return tuple(keys[root] for root in form.results)


@cache
def _builtin_outlines() -> dict[tuple[int, ...], str]:
    outlines: dict[tuple[int, ...], str] = {}
    for op in builtin_ops().values():
        inputs = [I64 if o.only_subscript else F32 for o in op.operands[: len(op.inputs)]]
        typed = assign_types(op, inputs, None, [F32] * len(op.outputs))
        form = lower(op, typed, False).form
        outlines.setdefault(_outline(form), op.name)
        if form.is_reduction:
            outlines.setdefault(_outline(form.ending), f"{op.name}_finish")
    return outlines
