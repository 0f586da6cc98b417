"""Calls the user's function as the op is called, and checks the form of its results."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from codegen.comparison.arrays import Arrays
from codegen.comparison.twins import is_wide
from codegen.dtypes import F64, DType, find_dtype
from codegen.language.literals import Number
from codegen.language.op import Family
from codegen.language.updates import updated_by
from codegen.matrix.spec import Problem


class Unfit(Exception):
    """The function cannot be compared on this problem. The message says why."""


class Function:
    def __init__(self, arrays: Arrays, problem: Problem, function: Callable[..., Any]) -> None:
        """`problem` has the matrix's dtypes, also where the function is compared with a twin."""
        self.arrays, self.problem, self.function = arrays, problem, function
        self.op, self.count = problem.variant.op, len(problem.variant.op.inputs)
        self.usual = next(filter(is_wide, problem.variant.typed.inputs), F64)
        self.parameters: Mapping[str, inspect.Parameter] = {}
        with suppress(ValueError):  # a built-in function has no signature
            self.parameters = inspect.signature(function).parameters
        # By slot, the outputs that it has no parameter for and that may be an input, with its slot.
        self.updates = {
            slot: inputs[0]
            for slot, y in enumerate(self.op.operands)
            if not y.is_allocated and y.name not in self.parameters
            if (inputs := updated_by(self.op, slot))
        }
        self.result_types: list[DType | None] = []  # of its latest call, which NumPy may round

    def run(
        self, function: Callable[..., Any], tensors: Sequence[Any], scalars: Mapping[str, Number]
    ) -> Any:
        """`function` may be a compiled form of it. Scalars that are not given have defaults."""
        op, axes, inputs = self.op, self.problem.axes, list(tensors[: self.count])
        optional = [name for name, x in self.parameters.items() if x.default is not x.empty]
        while inputs[-1] is None and {*[*self.parameters][len(inputs) - 1 :][:1]} <= {*optional}:
            inputs.pop()
        inputs = [
            x.default if own is None else own for x, own in zip(op.operands, inputs, strict=False)
        ]
        named: dict[str, Any] = {name: x for name, x in op.scalars if name not in optional}
        if op.family is not Family.ELEMENTWISE and not op.named:
            named["axis"] = named["dim"] = axes[0] if len(axes) == 1 else axes
        written = {
            y.name: tensors[self.updates.get(slot, slot)]
            for slot, y in enumerate(op.operands)
            if slot >= self.count and not y.is_allocated
        }
        taken, named = [*self.parameters][len(inputs) :], {**named, **scalars, **written}
        results = function(*inputs, **{name: x for name, x in named.items() if name in taken})
        return (
            tuple(written.values())
            if results is None and len(written) == len(op.outputs)
            else results
        )

    def exact_results(self, values: Sequence[Any], scalars: Mapping[str, Number]) -> list[Any]:
        """Its results in f64, with the outputs' shapes. The last may be missing."""
        arrays, outputs = self.arrays, self.problem.tensors[self.count :]
        copies = [x if x is None else arrays.cast(x, x.dtype) for x in values]  # it may write them
        try:
            with arrays.in_f64(self.usual):
                results = self.run(self.function, copies, scalars)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            file = getattr(getattr(self.function, "__code__", None), "co_filename", None)
            place = [f" at line {frame.lineno}" for frame in frames if frame.filename == file][-1:]
            raise Unfit(f"the function raised {error!r}{''.join(place)}") from None
        results = list(results) if isinstance(results, (tuple, list)) else [results]
        are_arrays = all(hasattr(y, "shape") or isinstance(y, (int, float)) for y in results)
        if not (are_arrays and 0 < len(results) <= len(outputs)):
            kinds = ", ".join(type(y).__name__ for y in results)
            raise Unfit(f"the function gives ({kinds}); return {', '.join(self.op.outputs)}")
        self.result_types = [find_dtype(str(getattr(y, "dtype", ""))) for y in results]
        results = [arrays.cast(y, arrays.xp.float64) for y in results]
        for y, output in zip(results, outputs, strict=False):
            if [n for n in y.shape if n != 1] != [n for n in output.shape if n != 1]:
                shapes = f"{list(output.shape)}, and the function's {list(y.shape)}"
                raise Unfit(f"'{output.name}' has the shape {shapes}; check the axes")
        return [y.reshape(output.shape) for y, output in zip(results, outputs, strict=False)]
