"""The calls of derived ops that a problem's gradient makes, as the Python package makes them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from codegen.gradients.derivation import Derivation
from codegen.language.op import Family, Op
from codegen.language.operands import Extent
from codegen.matrix.backward import can_have_gradient, typed_steps
from codegen.matrix.named_problems import complete
from codegen.matrix.shapes import Shape, Stated, shown_axes
from codegen.matrix.spec import Identity, Problem, Variant


def gradient_problems(
    problems: Sequence[Problem], variants: Sequence[Variant], derivations: Sequence[Derivation]
) -> list[Problem]:
    by_op = {derivation.op.name: derivation for derivation in derivations}
    known = {variant.identity: variant for variant in variants}
    asking = (p for p in problems if p.variant.backward and can_have_gradient(p.variant))
    return [
        made
        for p in asking
        for made in (_named_calls if p.variant.op.named else _calls)(
            p, by_op[p.variant.op.name], known
        )
    ]


def _named_calls(
    problem: Problem, derivation: Derivation, variants: dict[Identity, Variant]
) -> Iterator[Problem]:
    """As `_calls`, for an op that has shapes."""
    op, tensors = problem.variant.op, {tensor.name: tensor for tensor in problem.tensors}
    kept = tuple(n for axis, n in enumerate(problem.shape) if axis not in problem.axes)
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    shapes |= {name: shapes[tensor] for name, tensor in derivation.gradient_of.items()}
    shapes |= dict.fromkeys(derivation.saved, kept)
    strides = {name: tensors[name].strides for name in op.inputs}
    offsets = {name: tensors[name].offset for name in op.inputs}
    wanted = {x for x in derivation.gradient_of.values() if x in op.inputs and shapes[x]}
    steps = [derivation.saving, *(step for x, step in derivation.sums.items() if x in wanted)]
    if wanted := wanted - derivation.sums.keys():
        gives = ((s, {derivation.gradient_of[y] for y in s.outputs}) for s in derivation.passes)
        steps.append(next(step for step, names in gives if wanted <= names))
    for variant in typed_steps(derivation, problem.variant):
        if variant.op in steps:
            own = {name: shapes[name] for name in (*variant.op.inputs, *op.outputs)}
            stated = Stated(
                own, strides, offsets, scalars=dict(problem.scalars), deterministic=False
            )
            yield complete(variants[variant.identity], stated, problem.where)


def _calls(
    problem: Problem, derivation: Derivation, variants: dict[Identity, Variant]
) -> Iterator[Problem]:
    """For a call in which every input of rank 1 or more requires grad, with packed gradients."""
    op, tensors = problem.variant.op, {tensor.name: tensor for tensor in problem.tensors}
    operands = {operand.name: operand for operand in op.operands}
    derived = {v.op.name: variants[v.identity] for v in typed_steps(derivation, problem.variant)}
    kept = tuple(n for axis, n in enumerate(problem.shape) if axis not in problem.axes)
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    shapes |= dict.fromkeys(derivation.saved, kept) | {derivation.shape: problem.shape}
    shapes |= {name: shapes[tensor] for name, tensor in derivation.gradient_of.items()}
    strides = {name: tensors[name].strides for name in op.inputs}
    strides[derivation.shape] = (0,) * len(problem.shape)
    offsets = {name: tensors[name].offset for name in op.inputs}
    stated = Stated(shapes, strides, offsets, scalars=dict(problem.scalars), deterministic=False)

    def call(step: Op, axes: Sequence[int], stated: Stated = stated) -> Problem:
        own = None if step.family is Family.ELEMENTWISE else axes
        return complete(derived[step.name], replace(stated, axes=own), problem.where)

    if derivation.saving:
        yield call(derivation.saving, problem.axes)

    wanted = {
        name for name in derivation.gradient_of.values() if name in op.inputs and shapes[name]
    }
    ones = tuple(1 if axis in problem.axes else n for axis, n in enumerate(problem.shape))
    per_row = [x.name for x in derivation.passes[-1].operands if x.extent is Extent.ROW and x.whole]
    spread = Stated(
        shapes | dict.fromkeys(per_row, ones),
        {name: own for name, own in strides.items() if name not in per_row},
        offsets,
    )
    for name in sorted(wanted & derivation.sums.keys()):
        if axes := _broadcast_axes(shapes[name], problem.shape):
            wanted.remove(name)
            yield call(derivation.sums[name], axes, spread)

    for step in derivation.passes if wanted else ():
        if wanted <= {derivation.gradient_of[name] for name in step.outputs}:
            tables = {}
            for y in step.operands[len(step.inputs) :]:
                # A table's gradient cannot be broadcast, so it has the call's lengths.
                shape = list(shapes[y.name])
                around = kept if y.extent is Extent.ROW or y.picks_last else problem.shape
                own = shown_axes(operands[derivation.gradient_of[y.name]], len(shape))
                for axis, length in zip(reversed(own), reversed(around), strict=False):
                    shape[axis] = length
                tables[y.name] = tuple(shape)
            yield call(step, problem.axes, replace(stated, shapes=shapes | tables))
            break


def _broadcast_axes(own: Shape, whole: Shape) -> list[int]:
    padded = (1,) * (len(whole) - len(own)) + own
    return [axis for axis, length in enumerate(padded) if length == 1 and whole[axis] != 1]
