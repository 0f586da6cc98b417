"""Turns a batch of calls into one call with a further axis, for vmap in PyTorch and in JAX."""

from collections.abc import Sequence
from typing import Any

from ._axes import DOTS, Part, Pattern
from ._calls import Blanks, Framework, Run, axes_of, each
from ._derived import BATCHED, MAX_RANK, SHAPES


def in_one_call(
    framework: Framework, call: Blanks, arrays: Sequence[Any], batched: Sequence[bool], run: Run
) -> list[Any] | None:
    """The results, or None if each member of the batch needs a call of its own.

    The results, and the arrays that `batched` marks, have the batch as their first axis.
    """
    op = call.op
    has_out = call.slots[-1] >= len(op.inputs)
    if op.name not in BATCHED or has_out or call.options.instance is not None:
        return None
    if max(x.ndim for x in arrays) >= MAX_RANK:
        return None
    if op.name in SHAPES:
        return _among_dots(framework, call, arrays, batched, run)

    ranks = [x.ndim - is_batched for x, is_batched in zip(arrays, batched, strict=True)]
    full = [at for at, slot in enumerate(call.slots) if not op.inputs[slot].hidden_axes]
    if not any(batched[at] for at in full):
        return None
    rank = max(ranks[at] for at in full)
    axes = axes_of(call.options.axis, rank)
    if not all(-rank <= axis < rank for axis in axes):
        return None

    def lined_up(at: int, x: Any) -> Any:
        # An input with one value a row has the kept axes, or else all, with 1 for the reduced ones.
        has_all_axes = at in full or ranks[at] == rank
        if batched[at]:
            return _padded(x, 1, (rank if has_all_axes else rank - len(axes)) - ranks[at])
        return x[None] if at not in full and has_all_axes else x

    inputs = [lined_up(at, x) for at, x in enumerate(arrays)]
    return each(run(*call.filled(inputs, axis=tuple(axis % rank + 1 for axis in axes))), 1)


def _among_dots(
    framework: Framework, call: Blanks, arrays: Sequence[Any], batched: Sequence[bool], run: Run
) -> list[Any] | None:
    """For an op with shapes, the batch becomes the first of the axes that "..." stands for."""
    patterns, moveaxis = list(SHAPES[call.op.name].patterns.values()), framework.xp.moveaxis
    own = [patterns[slot] for slot in call.slots]
    # How many axes "..." stands for in each array; less than 0 if it has none.
    counts = [
        x.ndim - is_batched - (len(pattern) - 1) if (Part(DOTS),) in pattern else -1
        for x, is_batched, pattern in zip(arrays, batched, own, strict=True)
    ]
    if any(is_batched and count < 0 for is_batched, count in zip(batched, counts, strict=True)):
        return None
    inputs = [
        _padded(moveaxis(x, 0, _dots(pattern)), _dots(pattern) + 1, max(counts) - count)
        if is_batched
        else x
        for x, is_batched, pattern, count in zip(arrays, batched, own, counts, strict=True)
    ]
    results = zip(each(run(*call.filled(inputs)), 1), patterns[len(call.op.inputs) :], strict=True)
    return [moveaxis(y, _dots(pattern), 0) for y, pattern in results]


def _dots(pattern: Pattern) -> int:
    return pattern.index((Part(DOTS),))


def _padded(x: Any, place: int, count: int) -> Any:
    return x.reshape((*x.shape[:place], *[1] * count, *x.shape[place:]))
