"""Writes the verifier's cases for the fixed instances: each problem at several run-time lengths."""

from collections.abc import Iterator, Sequence

from codegen.emit.render import render
from codegen.instances.parts import FixedPolicy, Fixing, Instance
from codegen.matrix.spec import Problem, ProblemTensor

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
        words = ["x".join(map(str, shape)) or "scalar"]
        words.append("axes=" + "".join(f"{axis:x}" for axis in problem.axes))
        words += (_tensor(problem, slot, t, shape) for slot, t in enumerate(problem.tensors))
        yield " ".join(words)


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

    lengths = ",".join(str(length(own)) for own in range(len(tensor.shape)))
    start = tensor.offset % (128 // tensor.dtype.bits)
    return f"tensor={tensor.name}:{lengths}:{','.join(map(str, tensor.strides))}:{start}"
