"""Times an op on a GPU beside the user's function, torch.compile of that, and the floor."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from codegen.comparison.trial import Trial
from codegen.matrix.shapes import distinct_elements
from codegen.matrix.spec import Problem
from codegen.timing.floor import Floor
from codegen.timing.graphs import microseconds, set_count
from codegen.timing.peers import compiled


def moved_bytes(problem: Problem) -> tuple[int, int]:
    """Those that it reads, and that it writes. Of a table, at most what its subscripts can pick."""
    op, sizes = problem.variant.op, []
    for slot, tensor in enumerate(problem.tensors):
        elements = distinct_elements(tensor.shape, tensor.strides)
        if not op.operands[slot].whole:
            elements = min(elements, math.prod(problem.shape) * len(op.subscripts_of(slot)))
        sizes.append(elements * tensor.dtype.bits // 8)
    added = sum(size for size, y in zip(sizes, op.operands, strict=True) if y.accumulates)
    return sum(sizes[: len(op.inputs)]) + added, sum(sizes[len(op.inputs) :])


def timed(new_trial: Callable[[], Trial], module: Any, floor: Floor) -> str:
    """One line. Each trial is one set of buffers."""
    first = new_trial()
    read, written = moved_bytes(first.problem)
    count = set_count(max(read + written, 1))
    sets = [first.tensors, *(new_trial().tensors for _ in range(count - 1))]

    def time(run: Callable[[Any], object]) -> float:
        return microseconds(lambda number: run(sets[number]), count)

    ours = time(partial(first.run_op, module))
    words = [f"{ours:.1f} us, {floor.microseconds(read, written, count) / ours:.2f} of the floor"]
    eager = first.function.function
    for name, function in ("the function", eager), ("compiled", compiled(eager)):
        run = partial(first.function.run, function, scalars=first.scalars)
        try:
            with torch.device("cuda"):
                words.append(f"{name} {time(run):.1f} us")
        except Exception as error:  # as when it waits for the GPU, which a graph cannot hold
            words.append(f"{name} cannot be timed in a graph ({type(error).__name__})")
    return "; ".join(words)
