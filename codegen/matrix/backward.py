"""Gives the ops of a gradient the dtypes, tiles and NaN policies of the op's own variants."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from codegen.diagnostics import InputError
from codegen.dtypes import BY_NAME, F32, F64, DType
from codegen.gradients.derivation import Derivation, Deriver
from codegen.gradients.named import NamedDeriver
from codegen.language.types import assign_types
from codegen.matrix.spec import Choice, Variant
from codegen.mistakes import Mistakes


def with_gradients(
    variants: Sequence[Variant], mistakes: Mistakes
) -> tuple[tuple[Variant, ...], tuple[Derivation, ...]]:
    """These variants and those that they ask for, in the order of a Spec."""
    found = {variant.identity: variant for variant in variants}
    taken, derivations = {variant.op.name for variant in variants}, []
    for _, asking in groupby((v for v in variants if v.backward), lambda v: v.op.name):
        with mistakes.gathering():
            derivation, derived = _derive_variants(list(asking), taken)
            derivations.append(derivation)
            taken.update(op.name for op in derivation.ops)
            for variant in derived:
                found.setdefault(variant.identity, variant)
    return tuple(found[identity] for identity in sorted(found)), tuple(derivations)


def _derive_variants(
    variants: Sequence[Variant], taken: Collection[str]
) -> tuple[Derivation, list[Variant]]:
    """For those of one op that ask for a gradient. `taken` holds the names of all other ops."""
    op = variants[0].op
    able = [variant for variant in variants if can_have_gradient(variant)] or variants[:1]
    floats = differentiable_tensors(able[0])
    where = op.where if op.where.file == able[0].where.file else able[0].where
    derivation = (NamedDeriver if op.named else Deriver)(op, floats, where).derivation()
    for variant in able:
        if odd := sorted(differentiable_tensors(variant) ^ floats):
            problem = f"'{odd[0]}' of op '{op.name}' has a gradient in only some of these dtypes"
            raise InputError.at(variant.where, f"{problem}; give the others an op of their own")
    for derived in derivation.ops:
        if derived.name in taken:
            problem = f"the gradient of '{op.name}' needs the name of op '{derived.name}'"
            raise InputError.at(able[0].where, f"{problem}; rename that one")
    return derivation, [made for variant in able for made in typed_steps(derivation, variant)]


def _is_differentiable(dtype: DType) -> bool:
    """A gradient has its tensor's dtype, which needs a sign and a byte of its own."""
    return dtype.is_float and not dtype.packed and dtype != BY_NAME["e8m0"]


def can_have_gradient(variant: Variant) -> bool:
    floats, op = differentiable_tensors(variant), variant.op
    return not floats.isdisjoint(op.inputs) and not floats.isdisjoint(op.outputs)


def _types(variant: Variant) -> dict[str, DType]:
    op, typed = variant.op, variant.typed
    return dict(zip((*op.inputs, *op.outputs), (*typed.inputs, *typed.outputs), strict=True))


def differentiable_tensors(variant: Variant) -> set[str]:
    return {name for name, dtype in _types(variant).items() if _is_differentiable(dtype)}


def typed_steps(derivation: Derivation, variant: Variant) -> Iterator[Variant]:
    types, acc = _types(variant), variant.typed.acc
    types |= {name: types[tensor] for name, tensor in derivation.gradient_of.items()}
    types |= dict.fromkeys(derivation.saved, acc)
    types[derivation.shape] = types[derivation.first_gradient]
    for op in derivation.ops:
        outputs = [types[name] for name in op.outputs]
        for at, output in enumerate(op.operands[len(op.inputs) :]):
            if output.accumulates and outputs[at].is_float and outputs[at] != F64:
                outputs[at] = F32
        typed = assign_types(op, [types[name] for name in op.inputs], acc, outputs, variant.where)
        if op is derivation.saving:
            typed = replace(typed, default_outputs=variant.typed.default_outputs)
        # No named tile sums rows in registers. And no list of problems covers every backward call:
        # a weight's gradient reduces the batch, whose size may be any.
        needs_auto = op in derivation.summing or not (variant.choices or op is derivation.saving)
        choices = (Choice(None, atomic=False),) if needs_auto else variant.choices
        yield replace(variant, op=op, typed=typed, choices=choices, backward=False)
