"""Says whether the kernel `summed_registers` would take a gradient's pass, and is worth it.

A tracer has no pointers with which to ask the library. Any other kernel is right too, but slow.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ._arrays import Shape
from ._calls import Framework
from ._derivations import Derivation, Step
from ._derived import SUMMED_ROW_BYTES, SUMMED_RUN

# A second pass finds a smaller tensor in the cache.
_LEAST_ELEMENTS = 2**23


def summing_step(
    framework: Framework,
    made: Derivation,
    shape: Shape,
    axes: Sequence[int],
    shapes: Mapping[str, Shape],
    dtypes: Mapping[str, Any],
    values: Mapping[str, Any],
    wanted: Sequence[str],
) -> Step | None:
    """The one that gives the weights' gradients with the others, if it is the fastest way.

    `shape` and `axes` are the call's, and `shapes` and `dtypes` those of its tensor inputs.
    """
    last = len(shape) - 1
    if last < 1 or not (made.elementwise or axes == [last]):
        return None
    weights = {n for n, own in shapes.items() if own[-1:] == shape[-1:] == (math.prod(own),)}
    for step in made.summing:
        summed = {made.gradient_of[y.name] for y in step.outputs if y.accumulates}
        whole = {made.gradient_of[y.name] for y in step.outputs if not y.per_row} - summed
        if (
            summed & {*shapes} <= weights
            and all(shapes.get(name) == shape for name in whole)
            and summed & {*wanted}
            and whole & {*wanted}
        ):
            inputs = [values[x.name] for x in step.inputs if not x.per_row]
            sizes = [dtypes[name].itemsize for name in whole]
            return step if sums_in_registers(framework, shape, inputs, sizes) else None
    return None


def sums_in_registers(
    framework: Framework, shape: Shape, inputs: Sequence[Any], sizes: Sequence[int]
) -> bool:
    """`inputs` are the full-shape ones; `sizes`, the bytes of the unsummed outputs' elements."""
    if math.prod(shape) < _LEAST_ELEMENTS or framework.forbids_atomics():
        return False
    if not all(isinstance(x, framework.array) and x.shape[-1:] == shape[-1:] for x in inputs):
        return False
    if shape[-1] % SUMMED_RUN or not all(framework.has_aligned_rows(x, SUMMED_RUN) for x in inputs):
        return False
    widest: int = max(2, *sizes, *(x.dtype.itemsize for x in inputs))
    return shape[-1] * widest <= SUMMED_ROW_BYTES
