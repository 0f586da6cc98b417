"""Runs an op and the user's function on one problem's tensors, and finds how they differ."""

import inspect
import math
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from codegen.comparison.arrays import Arrays
from codegen.comparison.data import Data, random_tensor, values_of
from codegen.comparison.errors import Worst, rounding_of, worst_error
from codegen.comparison.twins import is_wide
from codegen.dtypes import F32, F64, DType
from codegen.language import primitives as p
from codegen.language.op import Family
from codegen.matrix.backward import differentiable_tensors
from codegen.matrix.spec import Problem

# The function runs again with its inputs moved, in this many random directions and their opposites.
_DIRECTIONS = 4
# What a kernel's arithmetic may lose, in roundings of f32. An op in f64 is allowed two, since a
# constant such as 0.7978846 may be written with only that many digits.
_F32_ROUNDINGS, _F64_ROUNDINGS = 16, 2


class Unfit(Exception):
    """The function cannot be compared on this problem. The message says why."""


class Trial:
    def __init__(
        self, arrays: Arrays, problem: Problem, function: Callable[..., Any], data: Data
    ) -> None:
        self.arrays, self.problem, self.function = arrays, problem, function
        self.op = op = problem.variant.op
        self.parameters = inspect.signature(function).parameters
        self.count = len(op.inputs)
        # None stands for an input that has its default.
        self.tensors: list[Any] = [
            None
            if x.default is not None and not tensor.shape
            else random_tensor(arrays, problem, slot, data)
            for slot, (x, tensor) in enumerate(zip(op.operands, problem.tensors, strict=True))
        ]
        for slot, output in enumerate(op.operands):
            if (
                slot >= self.count
                and not output.is_allocated
                and output.name not in self.parameters
            ):
                self.tensors[slot][...] = 0  # the function cannot know what it held

    def run_op(self, module: Any, tensors: Sequence[Any]) -> list[Any]:
        """`tensors` has the inputs, and then the outputs, which it writes."""
        op, problem = self.op, self.problem
        pairs = zip(tensors, problem.tensors, strict=True)
        given = [module.packed(x, t.dtype.name) if t.dtype.packed else x for x, t in pairs]
        options: dict[str, Any] = dict(problem.scalars, out=tuple(given[self.count :]))
        options["nan"] = "ignore" if problem.variant.ignore_nan else "propagate"
        options["deterministic"] = not any(y.accumulates for y in op.operands)
        if op.family is not Family.ELEMENTWISE and not op.named:
            options["axis"] = problem.axes
        results = getattr(module, op.name)(*given[: self.count], **options)
        return list(results) if isinstance(results, tuple) else [results]

    def run_function(self, function: Callable[..., Any], tensors: Sequence[Any]) -> Any:
        """It gets by name what it has parameters for: scalars, `axis` or `dim`, and outputs."""
        op, problem = self.op, self.problem
        inputs, outputs = list(tensors[: self.count]), op.operands[self.count :]
        optional = [x.default is not x.empty for x in self.parameters.values()]
        while inputs[-1] is None and all(optional[len(inputs) - 1 : len(inputs)]):
            inputs.pop()
        inputs = [
            x.default if own is None else own for x, own in zip(op.operands, inputs, strict=False)
        ]
        named: dict[str, Any] = dict(op.scalars) | dict(problem.scalars)
        if op.family is not Family.ELEMENTWISE and not op.named:
            named["axis"] = named["dim"] = (
                problem.axes[0] if len(problem.axes) == 1 else problem.axes
            )
        written = {
            y.name: x
            for y, x in zip(outputs, tensors[self.count :], strict=True)
            if not y.is_allocated
        }
        taken = [*self.parameters][len(inputs) :]
        results = function(*inputs, **{n: x for n, x in (named | written).items() if n in taken})
        return tuple(written.values()) if results is None else results

    def exact_results(self, values: Sequence[Any]) -> list[Any]:
        """The function's, with the outputs' shapes. It may give only the first few."""
        arrays, outputs = self.arrays, self.problem.tensors[self.count :]
        copies = [x if x is None else arrays.cast(x, x.dtype) for x in values]  # it may write them
        try:
            with arrays.in_f64():
                results = self.run_function(self.function, copies)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            file = getattr(getattr(self.function, "__code__", None), "co_filename", None)
            place = [f" at line {frame.lineno}" for frame in frames if frame.filename == file][-1:]
            raise Unfit(f"the function raised {error!r}{''.join(place)}") from None
        results = list(results) if isinstance(results, (tuple, list)) else [results]
        if not 0 < len(results) <= len(outputs):
            raise Unfit(f"the function gives {len(results)} results, and the op {len(outputs)}")
        self.is_rounded = any("float32" in str(getattr(y, "dtype", "")) for y in results)
        results = [arrays.cast(y, arrays.xp.float64) for y in results]
        for y, output in zip(results, outputs, strict=False):
            if [n for n in y.shape if n != 1] != [n for n in output.shape if n != 1]:
                shapes = f"{list(output.shape)}, and the function's {list(y.shape)}"
                raise Unfit(f"'{output.name}' has the shape {shapes}; check the axes")
        return [y.reshape(output.shape) for y, output in zip(results, outputs, strict=False)]

    def values(self) -> list[Any]:
        pairs = zip(self.tensors, self.problem.tensors, strict=True)
        return [x if x is None else values_of(self.arrays, x, t.dtype) for x, t in pairs]

    def errors(self, module: Any) -> dict[str, Worst | None]:
        """By the name of each output, and of each input's gradient as d_NAME."""
        arrays, tensors, values = self.arrays, self.problem.tensors, self.values()
        wanted = self.exact_results(values)
        outputs = tensors[self.count :][: len(wanted)]
        floats = (
            differentiable_tensors(self.problem.variant) if self.problem.variant.backward else ()
        )
        slots = [
            at
            for at, x in enumerate(tensors[: self.count])
            if x.name in floats and values[at] is not None
        ]
        slots = slots if arrays.has_gradients and any(y.name in floats for y in outputs) else []
        leaves = [
            x.detach().requires_grad_() if at in slots else x for at, x in enumerate(self.tensors)
        ]
        results = self.run_op(module, leaves)

        found = [
            values_of(arrays, y.detach() if slots else y, t.dtype)
            for y, t in zip(results, outputs, strict=False)
        ]
        named = {y.name: y.dtype for y in outputs}
        errors = self.judged(self.exact_results, values, found, named, self.precision())
        if not slots:
            return errors

        given = {
            at: (arrays.uniform(y.shape) - 0.5).to(results[at].dtype)
            for at, y in enumerate(outputs)
            if y.name in floats
        }

        def gradients(results: Sequence[Any], leaves: Sequence[Any]) -> list[Any]:
            passing = [at for at in given if results[at].requires_grad]
            parts = [results[at] for at in passing], [leaves[at] for at in slots]
            seeds = [given[at].to(results[at].dtype) for at in passing]
            found = arrays.xp.autograd.grad(*parts, seeds, materialize_grads=True)
            return [gradient.double() for gradient in found]

        def exact_gradients(values: Sequence[Any]) -> list[Any]:
            leaves = [
                x.detach().requires_grad_() if at in slots else x for at, x in enumerate(values)
            ]
            try:
                return gradients(self.exact_results(leaves), leaves)
            except RuntimeError as error:
                raise Unfit(f"PyTorch cannot differentiate the function: {error}") from None

        named = {f"d_{tensors[at].name}": tensors[at].dtype for at in slots}
        # Parts of a gradient may be rounded to their tensor's type before they are added up.
        precision = max(self.precision(), *map(rounding_of, named.values()))
        found = gradients(results, leaves)
        return errors | self.judged(exact_gradients, values, found, named, precision)

    def precision(self) -> float:
        """The relative error that the op's arithmetic may have made by any point."""
        typed, nodes = self.problem.variant.typed, self.op.nodes
        inner = [nodes[at] for node in nodes for at in node.args]
        casts = [node.target for node in inner if node.kind is p.CAST]
        casts += [typed.inputs[node.slot] for node in inner if node.kind is p.LIKE]
        is_exact = typed.acc == F64 and F32 not in casts and not self.is_rounded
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
            x is not None and t.dtype.is_float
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
