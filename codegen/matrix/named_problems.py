"""Completes a problem of an op that has shapes, by the rules that the library applies to a call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

from codegen.diagnostics import Location
from codegen.dtypes import I64, DType
from codegen.language.operands import Operand, Role
from codegen.language.patterns import brackets_of, parts_of
from codegen.language.views import NO_TENSOR, View
from codegen.language.vocabulary import MAX_RANK
from codegen.matrix.shapes import MAX_ELEMENTS, Completer, Shape, Stated, packed_strides
from codegen.matrix.spec import Problem, ProblemTensor, Variant
from codegen.python._axes import (
    DOTS,
    Lengths,
    Part,
    Pattern,
    ShapeError,
    evaluate,
    lined_up,
    shape_of,
    solve,
    spelt,
)


def complete(variant: Variant, stated: Stated, where: Location) -> Problem:
    """Completes a problem of any op, with shapes or without."""
    return (_NamedCompleter if variant.op.named else Completer)(variant, stated, where).problem()


def names_of_axes(problem: Problem) -> list[str]:
    """The name of each of the call's axes. DOTS appears once for each axis that it stands for."""
    assert problem.variant.op.named
    return _names_of_axes(problem.variant.op.named.axes, problem.lengths)


def _names_of_axes(names: Sequence[str], lengths: Mapping[str, Shape]) -> list[str]:
    return [name for name in names for _ in (lengths[DOTS] if name == DOTS else [name])]


def _split(
    pattern: Pattern, shape: Shape, strides: Shape, lengths: Lengths
) -> list[tuple[Part, int]]:
    """Each part with its stride, which is 0 for a length of 1. DOTS stands once for each axis."""
    if not shape and not brackets_of(pattern):
        return []
    parts = []
    for axis, own in lined_up(pattern, [*zip(shape, strides, strict=True)]):
        if axis[0].name == DOTS:
            steps = [0] * (len(lengths[DOTS]) - len(own)) + [s * (n > 1) for n, s in own]
            parts += [(axis[0], step) for step in steps]
            continue
        sizes = [lengths[part.name] if part.name else part.length for part in axis]
        steps = [
            own[1] * inner * (n > 1) for n, inner in zip(sizes, packed_strides(sizes), strict=True)
        ]
        parts += zip(axis, steps, strict=True)
    return parts


class _NamedCompleter(Completer):
    def problem(self) -> Problem:
        op, stated = self.op, self.stated
        assert op.named
        if stated.axes or stated.all_axes:
            raise self.error("axes", "", f"op '{op.name}' names its reduced axes; remove `axes`")
        scalars = dict(op.scalars) | {
            name: int(x) if x % 1 == 0 else x for name, x in stated.scalars.items()
        }
        for name, default in op.scalars:
            if isinstance(default, int) and not isinstance(scalars[name], int):
                raise self.error("scalars", "", f"scalar '{name}' is an i64; give a whole number")
        self.shapes = {o.name: self.stated_shape(o) for o in self.inputs}
        try:
            self.lengths = solve(op.shapes, self.shapes, scalars)
            self.check_known(op.named.axes)
            for output in op.operands[len(self.inputs) :]:
                self.shapes[output.name] = self.output_shape(output)
            self.lengths = solve(op.shapes, self.shapes, scalars)
        except ShapeError as error:
            raise self.error("shape", error.args[1], str(error)) from None
        self.check_known([part.name for o in op.operands for part in parts_of(o.pattern)])

        self.names = _names_of_axes(op.named.axes, self.lengths)
        self.shape = list(shape_of(tuple((Part(name),) for name in op.named.axes), self.lengths))
        if prod(self.shape) > MAX_ELEMENTS or len(self.shape) > MAX_RANK:
            raise self.error(
                "shape", "", "the call has too many elements or axes; check the lengths"
            )
        self.axes = tuple(a for a, name in enumerate(self.names) if name in op.named.reduced)
        return replace(self.made(), lengths=self.lengths)

    def check_known(self, names: Sequence[str]) -> None:
        for name in filter(None, names):
            if name not in self.lengths:
                problem = f"nothing gives the length of {name}"
                raise self.error("shape", "", f"{problem}; give the shape of a tensor that has it")

    def stated_shape(self, operand: Operand) -> Shape:
        """A shape that names no tensor applies to each input with the first input's pattern."""
        shapes, name = self.stated.shapes, operand.name
        if name in shapes:
            return shapes[name]
        if (
            "" in shapes
            and operand.role is Role.INPUT
            and operand.pattern == self.inputs[0].pattern
        ):
            return shapes[""]
        if operand.default is not None or not operand.pattern:
            return ()
        cure = f"give each shape by name, as in shape: {{{name}: [...], ...}}"
        problem = f"'{name}' of op '{self.op.name}' needs a shape for \"{spelt(operand.pattern)}\""
        raise self.error("shape", "", f"{problem}; {cure}")

    def output_shape(self, output: Operand) -> Shape:
        is_known = all(part.name in ("", *self.lengths) for part in parts_of(output.pattern))
        if output.name not in self.stated.shapes and is_known:
            return shape_of(output.pattern, self.lengths)
        shape = self.stated_shape(output)
        own = solve(self.op.shapes._replace(lengths={}), {output.name: shape}, {})[DOTS]
        if (Part(DOTS),) in output.pattern and own != self.lengths[DOTS]:
            problem = f"output '{output.name}' must have {list(self.lengths[DOTS])} for ..."
            raise self.error("shape", output.name, f"{problem}; an output is not broadcast")
        return shape

    def is_full(self, operand: Operand) -> bool:
        first = self.inputs[0]
        return operand.role is Role.INPUT and self.shapes[operand.name] == self.shapes[first.name]

    def placed(self, operand: Operand, dtype: DType, strides: Shape, offset: int) -> ProblemTensor:
        shape = self.shapes[operand.name]
        parts = _split(operand.pattern, shape, strides, self.lengths)
        steps, dots = [0] * len(self.shape), 0
        for part, stride in parts:
            if part.name and not part.picked:
                steps[self.names.index(part.name) + dots * (part.name == DOTS)] = stride
                dots += part.name == DOTS
        tables = tuple(stride for part, stride in parts if part.picked)
        return ProblemTensor(operand.name, dtype, shape, strides, offset, tuple(steps), tables, {})


def viewed(problem: Problem, view: View) -> ProblemTensor:
    """The tensor that a kernel sees for a view, with its subscripts folded into the strides."""
    names = names_of_axes(problem)
    values = dict(problem.variant.op.scalars) | dict(problem.scalars) | dict(problem.lengths)
    tensor = ProblemTensor("", I64, (), (), 0, (0,) * len(names), (1,), {})
    if view.source != NO_TENSOR:
        tensor = problem.tensors[view.source]
    steps, offset = list(tensor.steps), tensor.offset
    for formula, stride in zip(view.folded, tensor.table_strides, strict=True):
        first = int(evaluate(formula, values, {})) if formula else 0
        offset += first * stride
        for axis, name in enumerate(names):
            if ("place", name) in formula and problem.shape[axis] > 1:
                steps[axis] += (int(evaluate(formula, values, {name: 1})) - first) * stride
    left = tuple(
        s for s, formula in zip(tensor.table_strides, view.folded, strict=True) if not formula
    )
    return replace(tensor, steps=tuple(steps), offset=offset, table_strides=left)
