"""Runs an op and the user's function on one problem's tensors, and finds how they differ."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from codegen.comparison.arrays import Arrays
from codegen.comparison.data import Data, random_tensor, values_of
from codegen.comparison.errors import Worst, rounding_of, worst_error
from codegen.comparison.function import Function, Unfit
from codegen.comparison.twins import is_wide
from codegen.dtypes import F32, F64, DType
from codegen.language import primitives as p
from codegen.language.literals import Number
from codegen.language.op import Family
from codegen.matrix.backward import differentiable_tensors
from codegen.matrix.spec import Problem

# The function runs again with its inputs moved, in this many random directions and their opposites.
_DIRECTIONS = 4
# What a kernel's arithmetic may lose, in roundings of f32. An op in f64 is allowed two, since a
# constant such as 0.7978846 may be written with only that many digits.
_F32_ROUNDINGS, _F64_ROUNDINGS = 16, 2


def _as_leaves(tensors: Sequence[Any], slots: Sequence[int]) -> list[Any]:
    return [x.detach().requires_grad_() if at in slots else x for at, x in enumerate(tensors)]


class Trial:
    def __init__(self, arrays: Arrays, problem: Problem, function: Function, data: Data) -> None:
        self.arrays, self.problem, self.function = arrays, problem, function
        self.op = op = problem.variant.op
        self.count = len(op.inputs)
        # None stands for an input that has its default.
        self.tensors: list[Any] = [
            None
            if x.default is not None and not tensor.shape
            else random_tensor(arrays, problem, slot, data)
            for slot, (x, tensor) in enumerate(zip(op.operands, problem.tensors, strict=True))
        ]
        # An output that the function is not given holds zeros, or the input that it updates.
        for slot in range(self.count, len(op.operands)):
            y, source = self.tensors[slot], function.updates.get(slot)
            if op.operands[slot].name not in function.parameters:
                is_update = source is not None and self.tensors[source].shape == y.shape
                y[...] = self.tensors[source or 0] if is_update else 0
        self.scalars: dict[str, Number] = dict(problem.scalars)
        if data is Data.POSITIVE:  # a default such as 1 or 0 would hide how a scalar is used
            floats = (name for name, x in op.scalars if isinstance(x, float))
            usual = dict(op.scalars) | self.scalars
            self.scalars |= {n: 0.75 * usual[n] or 0.25 for n in floats if n in function.parameters}

    def run_op(self, module: Any, tensors: Sequence[Any]) -> list[Any]:
        """`tensors` has the inputs, and then the outputs, which it writes."""
        op, problem = self.op, self.problem
        pairs = zip(tensors, problem.tensors, strict=True)
        given = [module.packed(x, t.dtype.name) if t.dtype.packed else x for x, t in pairs]
        options: dict[str, Any] = dict(self.scalars, out=tuple(given[self.count :]))
        options["nan"] = "ignore" if problem.variant.ignore_nan else "propagate"
        options["deterministic"] = not any(y.accumulates for y in op.operands)
        if op.family is not Family.ELEMENTWISE and not op.named:
            options["axis"] = problem.axes
        results = getattr(module, op.name)(*given[: self.count], **options)
        return list(results) if isinstance(results, tuple) else [results]

    def exact_results(self, values: Sequence[Any]) -> list[Any]:
        return self.function.exact_results(values, self.scalars)

    def values(self) -> list[Any]:
        """What the function is given. An output of 8 bits keeps its type, as in a model."""
        pairs = enumerate(zip(self.tensors, self.problem.tensors, strict=True))
        return [
            x
            if x is None or (slot >= self.count and t.dtype.bits == 8)
            else values_of(self.arrays, x, t.dtype)
            for slot, (x, t) in pairs
        ]

    def errors(self, module: Any) -> dict[str, Worst | None]:
        """By the name of each output, and of each input's gradient as d_NAME."""
        arrays, values = self.arrays, self.values()
        outputs = self.problem.tensors[self.count :][: len(self.exact_results(values))]
        slots = self.differentiable(range(self.count))
        passing = self.differentiable(range(self.count, self.count + len(outputs)))
        leaves = _as_leaves(self.tensors, slots if passing else ())
        results = self.run_op(module, leaves)

        found = [
            values_of(arrays, y.detach() if passing else y, tensor.dtype)
            for y, tensor in zip(results, outputs, strict=False)
        ]
        pairs = zip(outputs, self.function.result_types, strict=True)
        named = {
            y.name: own if y.dtype == F64 and own and is_wide(own) else y.dtype for y, own in pairs
        }
        errors = self.judged(self.exact_results, values, found, named, self.precision())
        if slots and passing:
            outputs_with_gradient = [slot - self.count for slot in passing]
            errors |= self.gradient_errors(values, leaves, results, slots, outputs_with_gradient)
        return errors

    def differentiable(self, slots: Iterable[int]) -> list[int]:
        variant = self.problem.variant
        if not (variant.backward and self.arrays.has_gradients):
            return []
        names, operands = differentiable_tensors(variant), self.op.operands
        return [at for at in slots if operands[at].name in names and self.tensors[at] is not None]

    def gradient_errors(
        self,
        values: Sequence[Any],
        leaves: Sequence[Any],
        results: Sequence[Any],
        slots: Sequence[int],
        outputs: Sequence[int],
    ) -> dict[str, Worst | None]:
        """For the inputs in `slots`, from random gradients of the outputs of these numbers."""
        arrays, tensors = self.arrays, self.problem.tensors
        given = {
            at: (arrays.uniform(results[at].shape) - 0.5).to(results[at].dtype) for at in outputs
        }

        def gradients(results: Sequence[Any], leaves: Sequence[Any]) -> list[Any]:
            passing = [at for at in given if results[at].requires_grad]
            parts = [results[at] for at in passing], [leaves[at] for at in slots]
            seeds = [given[at].to(results[at].dtype) for at in passing]
            found = arrays.xp.autograd.grad(*parts, seeds, materialize_grads=True)
            return [gradient.double() for gradient in found]

        def exact_gradients(values: Sequence[Any]) -> list[Any]:
            leaves = _as_leaves(values, slots)
            try:
                return gradients(self.exact_results(leaves), leaves)
            except RuntimeError as error:
                raise Unfit(f"PyTorch cannot differentiate the function: {error}") from None

        named = {f"d_{tensors[at].name}": tensors[at].dtype for at in slots}
        # Parts of a gradient may be rounded to their tensor's type before they are added up.
        precision = max(self.precision(), *map(rounding_of, named.values()))
        found = gradients(results, leaves)
        return self.judged(exact_gradients, values, found, named, precision)

    def precision(self) -> float:
        """The relative error that the op's arithmetic may have made by any point."""
        typed, nodes = self.problem.variant.typed, self.op.nodes
        inner = [nodes[at] for node in nodes for at in node.args]
        casts = [node.target for node in inner if node.kind is p.CAST]
        casts += [typed.inputs[node.slot] for node in inner if node.kind is p.LIKE]
        is_rounded = any(own and own != F64 and is_wide(own) for own in self.function.result_types)
        is_exact = typed.acc == F64 and F32 not in casts and not is_rounded
        own = rounding_of(F32) * (_F64_ROUNDINGS if is_exact else _F32_ROUNDINGS)
        return max([own, *(rounding_of(dtype) for dtype in casts if is_wide(dtype))])

    def judged(
        self,
        function: Callable[[Sequence[Any]], list[Any]],
        values: Sequence[Any],
        found: Sequence[Any],
        named: dict[str, DType],
        precision: float,
    ) -> dict[str, Worst | None]:
        arrays, xp, wanted = self.arrays, self.arrays.xp, function(values)
        is_float = [
            x is not None and t.dtype.is_float and x.dtype == xp.float64
            for x, t in zip(values, self.problem.tensors, strict=True)
        ]
        moved = [xp.zeros_like(y) for y in wanted]
        for _ in range(_DIRECTIONS):
            steps = [
                x * precision * (2 * arrays.uniform(x.shape) - 1) if moves else None
                for x, moves in zip(values, is_float, strict=True)
            ]
            for sign in 1, -1:
                near = [
                    x if step is None else x + sign * step
                    for x, step in zip(values, steps, strict=True)
                ]
                for at, (y, exact) in enumerate(zip(function(near), wanted, strict=True)):
                    change = xp.where(y == exact, 0, abs(y - exact))
                    moved[at] = xp.maximum(moved[at], xp.where(xp.isnan(change), math.inf, change))
        rows = zip(named.items(), found, wanted, moved, strict=True)
        return {
            name: worst_error(arrays, ours, exact, change, dtype, precision)
            for (name, dtype), ours, exact, change in rows
        }
