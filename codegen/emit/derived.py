"""Writes the table from which the Python package runs the ops of a gradient, or a batch."""

from collections.abc import Sequence

from codegen.dtypes import DTYPES, DType
from codegen.emit.render import render
from codegen.gradients.derivation import Derivation
from codegen.language import vocabulary
from codegen.language.op import Family, Op
from codegen.language.operands import Extent, Operand, Role
from codegen.language.patterns import axes_in
from codegen.language.primitives import LOADS, POSITION
from codegen.matrix.spec import Spec
from codegen.python import _derivations as table
from codegen.python._axes import DOTS


def derived_module(spec: Spec) -> str:
    names = list(dict.fromkeys(variant.op.name for variant in spec.variants))

    def step(op: Op) -> table.Step:
        tensors, first = tuple(map(_tensor, op.operands)), len(op.inputs)
        number = names.index(op.name)
        return table.Step(number, op.name, tensors[:first], tensors[first:], op.call_scalars)

    def record(made: Derivation) -> table.Derivation:
        own = (v for v in spec.variants if v.op.name == made.op.name and v.backward)
        return table.Derivation(
            op=step(made.op),
            saving=step(made.saving) if made.saving else None,
            passes=tuple(map(step, made.passes)),
            sums={name: step(op) for name, op in made.sums.items()},
            summing=tuple(map(step, made.summing)),
            gradient_of=dict(made.gradient_of),
            shape=made.shape,
            row_length=made.row_length,
            blends=made.op.blends,
            kept=tuple(_kept(made)),
            elementwise=made.op.family is Family.ELEMENTWISE,
            variants=tuple((_codes(v.typed.inputs + v.typed.outputs), v.ignore_nan) for v in own),
        )

    records = {made.op.name: record(made) for made in spec.derivations}
    shapes = {v.op.name: v.op.shapes for v in spec.variants if v.op.named}
    batched = sorted({variant.op.name for variant in spec.variants if _can_batch(variant.op)})
    tables = {"records": records, "shapes": shapes, "batched": batched}
    return render("derived.py.j2", **tables, limits=vocabulary)


def _can_batch(op: Op) -> bool:
    """Whether vmap can run a batch as one call with a further kept axis."""
    outputs = op.operands[len(op.inputs) :]
    if op.uses(POSITION) or not all(y.is_allocated for y in outputs):
        return False
    if op.named:
        return DOTS in op.named.kept and all(DOTS in axes_in(y.pattern) for y in outputs)
    return not any(x.subscripts for x in op.operands[: len(op.inputs)])


def _kept(made: Derivation) -> list[str]:
    """The tensors to save for the backward call. With a `saving` op that includes every input."""
    names = {*(made.saving.inputs if made.saving else ())}
    for op in (*made.passes[-1:], *made.sums.values()):
        loaded = (op.inputs[node.slot] for node in op.nodes if node.kind in LOADS)
        names.update(loaded if op.named else op.inputs)
    return sorted(names)


def _tensor(operand: Operand) -> table.Tensor:
    picked = 0 if operand.whole else operand.subscripts
    return table.Tensor(
        operand.name,
        operand.extent is Extent.ROW,
        picked,
        operand.picks_last and not operand.whole,
        operand.accumulates,
        operand.role is Role.INPUT or operand.is_allocated,
        operand.literals,
    )


def _codes(dtypes: Sequence[DType]) -> tuple[int, ...]:
    return tuple(DTYPES.index(dtype) + 1 for dtype in dtypes)
