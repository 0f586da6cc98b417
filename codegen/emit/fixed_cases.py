"""Writes the verifier's cases for the fixed instances: each problem at the lengths it serves."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from math import prod

from codegen.diagnostics import InputError
from codegen.emit.render import render
from codegen.fixed.layout import layout_of
from codegen.instances.parts import FixedPolicy, Fixing, Instance
from codegen.language.operands import Role
from codegen.matrix.named_problems import complete, names_of_axes
from codegen.matrix.shapes import Stated
from codegen.matrix.spec import Problem, ProblemTensor
from codegen.python._axes import DOTS, Part, lined_up, shape_of

# Longer run-time lengths than 1 are tried as far as a case stays within this many elements.
_MOST_ELEMENTS = 2**19
# A subscripted axis keeps its stride, and at most this length.
_LONGEST_TABLE = 67


def fixed_cases_source(instances: Sequence[Instance]) -> str:
    cases = [(i.name, text) for i in instances if i.fixing for text in _cases(i, i.fixing)]
    return render("fixed_cases.hpp.j2", cases=cases)


def _cases(instance: Instance, fixing: Fixing) -> Iterator[str]:
    policy = instance.kernel.policy
    assert isinstance(policy, FixedPolicy)
    layout, problem = fixing.layout, fixing.problem
    plans = filter(None, (policy.with_clusters, policy.without_clusters))
    extents = {plan.d.extent[-1] for plan in plans}
    stated, each = layout.lengths[-1], layout.count * layout.rows // layout.lengths[-1]
    # Within a tile, a whole one, and past the second.
    wanted = {2, stated, *(n for extent in extents for n in (extent - 1, extent, 2 * extent + 3))}
    if problem.variant.op.named:
        yield from _named_cases(fixing, {1, *(n for n in wanted if 0 < n * each <= _MOST_ELEMENTS)})
        return
    if _keeps_length(fixing):
        yield _case(problem, problem.shape)
        return
    longest = _MOST_ELEMENTS // each if _can_grow(fixing) else min(_MOST_ELEMENTS // each, stated)
    lengths = {1, *(n for n in wanted if 0 < n <= longest)}
    if len(lengths) == 1 and (stated > 1 or _can_grow(fixing)):
        lengths.add(2)
    # A 4-bit tensor's last axis has an even length.
    step = 1 + any(s.bits < 8 and s.strides[-1] == 1 for s in layout.streams)
    for length in sorted({n + n % step for n in lengths}):
        shape = list(problem.shape)
        for axis in layout.run_time_axes:
            shape[axis] = length if axis == layout.run_time_axes[0] else 1
        yield _case(problem, shape)


def _case(problem: Problem, shape: Sequence[int]) -> str:
    words = ["x".join(map(str, shape)) or "scalar"]
    words.append("axes=" + "".join(f"{axis:x}" for axis in problem.axes))
    words += (_tensor(problem, slot, t, shape) for slot, t in enumerate(problem.tensors))
    return " ".join(words)


def _keeps_length(fixing: Fixing) -> bool:
    """Whether another run-time length would be another layout.

    `position` is row-major, so its stride along an earlier axis is a multiple of that length.
    """
    layout = fixing.layout
    earlier = fixing.problem.shape[: min(layout.run_time_axes, default=0)]
    return bool(layout.counting) and prod(earlier) > 1


def _named_cases(fixing: Fixing, lengths: Collection[int]) -> Iterator[str]:
    """A case for each length that keeps the problem's layout, or else the problem itself."""
    found = (_resized(fixing, length) for length in sorted({2, *lengths}))
    problems = list(dict.fromkeys(filter(None, found)))
    for problem in problems or [fixing.problem]:
        words = ["none", *(f"scalar={name}:{value}" for name, value in problem.integers)]
        yield " ".join([*words, *(_exactly(tensor, tensor.shape) for tensor in problem.tensors)])


def _resized(fixing: Fixing, length: int) -> Problem | None:
    """The problem with that length for a name on which the run-time axis depends."""
    problem, names = fixing.problem, names_of_axes(fixing.problem)
    op, lengths = problem.variant.op, dict(problem.lengths)
    patterns, formulas = op.shapes
    measured = {name: [n for kind, n in own if kind == "length"] for name, own in formulas.items()}
    counted = {*names, *op.measured, *formulas, *chain(*measured.values())}
    lengths |= {
        name: min(lengths[name], _LONGEST_TABLE) for name in lengths.keys() - {DOTS, *counted}
    }
    free = [axis for axis in fixing.layout.run_time_axes if names[axis] not in formulas]
    dots = list(lengths[DOTS])
    for axis in free:
        if names[axis] == DOTS:
            dots[axis - names.index(DOTS)] = length if axis == free[0] else 1
        else:
            lengths[names[axis]] = length if axis == free[0] else 1
    sources = (n for axis in fixing.layout.run_time_axes for n in measured.get(names[axis], ()))
    lengths |= {DOTS: tuple(dots)} | dict.fromkeys([] if free else [*sources][-1:], length)

    def shape(tensor: ProblemTensor) -> tuple[int, ...]:
        """An axis that was broadcast, or left out, stays so."""
        pattern = patterns[tensor.name]
        own = dict(lined_up(pattern, tensor.shape)).get((Part(DOTS),), ()) if tensor.shape else ()
        pairs = zip(own[::-1], problem.lengths[DOTS][::-1], dots[::-1], strict=False)
        kept = [new if had == old else 1 for had, old, new in pairs][::-1]
        return tensor.shape and shape_of(pattern, lengths | {DOTS: kept})

    given = (
        t
        for t, o in zip(problem.tensors, op.operands, strict=True)
        if o.role is Role.INPUT or not o.is_allocated
    )
    stated = Stated(
        {tensor.name: shape(tensor) for tensor in given},
        {tensor.name: tensor.strides for tensor in problem.tensors},
        {tensor.name: tensor.offset for tensor in problem.tensors},
        scalars=dict(problem.scalars),
    )
    try:
        made = complete(problem.variant, stated, problem.where)
    except InputError:
        return None
    if 0 in made.shape or not all(map(_is_distinct, made.tensors[len(op.inputs) :])):
        return None
    alike = layout_of(made, fixing.lowered).for_any_length == fixing.layout.for_any_length
    return made if alike else None


def _is_distinct(tensor: ProblemTensor) -> bool:
    """Whether no two of its elements share an address."""
    reach = 0
    for stride, length in sorted(zip(tensor.strides, tensor.shape, strict=True)):
        if length > 1 and stride <= reach:
            return False
        reach += stride * (length - 1)
    return True


def _can_grow(fixing: Fixing) -> bool:
    """Whether the run-time axis is the slowest of every output, so that they never overlap."""
    layout = fixing.layout
    tables = (t for t in fixing.problem.tensors[len(fixing.problem.variant.op.inputs) :])
    return (
        bool(layout.run_time_axes)
        and all(
            stream.strides[-1]
            > sum((n - 1) * s for n, s in zip(layout.lengths[:-1], stream.strides, strict=False))
            for stream in layout.streams
            if stream.is_output and not stream.port.subscripted
        )
        and not any(t.table_strides and t.steps[layout.run_time_axes[0]] for t in tables)
    )


def _tensor(problem: Problem, slot: int, tensor: ProblemTensor, shape: Sequence[int]) -> str:
    def length(own: int) -> int:
        if own not in tensor.axes:
            return min(tensor.shape[own], _LONGEST_TABLE + tensor.dtype.packed)
        axis = tensor.axes[own]
        return shape[axis] if tensor.shape[own] == problem.shape[axis] else 1

    return _exactly(tensor, [length(own) for own in range(len(tensor.shape))])


def _exactly(tensor: ProblemTensor, shape: Sequence[int]) -> str:
    lengths, start = ",".join(map(str, shape)), tensor.offset % (128 // tensor.dtype.bits)
    return f"tensor={tensor.name}:{lengths}:{','.join(map(str, tensor.strides))}:{start}"
