"""Runs an op that has a gradient, and later its derived ops, for PyTorch or for JAX."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from . import _named, _shapes
from ._arrays import Shape, repacked
from ._calls import OPS, Framework, Options, Run, each, one_or_all, split
from ._derivations import Derivation, Step, Tensor
from ._derived import DERIVED, SHAPES
from ._dtypes import PACKED
from ._summing import summing_step


def call_with_gradient(framework: Framework, arguments: Sequence[Any], run: Run) -> "Call | None":
    """None if the call's variant has no gradient. `arguments` are those of a Run."""
    number, options, operands = split(arguments)
    op = OPS[number]
    if (made := DERIVED.get(op.name)) is None:
        return None
    inputs, count = operands[: len(op.inputs)], len(op.outputs)
    scalars = dict(zip(dict(made.op.scalars), operands[len(inputs) :], strict=True))
    try:
        found = _shapes.describe(framework, number, inputs, options, scalars)
    except (TypeError, ValueError):
        return None  # the call itself says what is wrong, with its true shapes
    if (found.dtypes, found.ignores_nan) not in made.variants:
        return None

    dtypes = each(options.dtype, count)
    if not isinstance(options.dtype, (tuple, list)) and not all(y.fixed_type for y in op.outputs):
        dtypes = [None if y.fixed_type else options.dtype for y in op.outputs]
    kind = _NamedCall if op.name in SHAPES else Call
    return kind(framework, made, options._replace(out=None, dtype=dtypes), scalars, found, run)


def _unpicked(tensor: Tensor, shape: Shape) -> Shape:
    return shape[:-1] if tensor.picks_last else shape[tensor.subscripts :]


class Call:
    """All that a gradient needs to know of a call, apart from its tensors' values.

    Its `arguments` are the op's inputs and then the entries of `out`, without packed(). A framework
    calls `forward`, `keep` and `gradients`, in that order.
    """

    def __init__(
        self,
        framework: Framework,
        made: Derivation,
        options: Options,  # with a list for `dtype`
        scalars: dict[str, Any],
        description: _shapes.Description,
        run: Run,
    ) -> None:
        self.framework, self.name, self.made = framework, made.op.name, made
        self.options, self.scalars = options, scalars
        self.description, self.runner = description, run
        codes = zip((*made.op.inputs, *made.op.outputs), description.dtypes, strict=True)
        self.packed = {x.name: code for x, code in codes if code in PACKED}
        self.alpha = scalars["alpha"] if made.blends else 1
        self.beta = scalars["beta"] if made.blends else 0
        # For each output, whether what it held before the call still counts.
        self.reads = [not y.allocated or self.beta != 0 for y in made.op.outputs]
        self.saved = [y.name for y in made.saving.outputs[len(self.reads) :]] if made.saving else []
        passing = {*made.gradient_of.values()}
        self.has_gradient = [y.name in passing for y in made.op.outputs]

    def run(self, step: Step, values: Mapping[str, Any], **changed: Any) -> list[Any]:
        inputs = [repacked(values[x.name], self.packed.get(x.name, 0)) for x in step.inputs]
        scalars = [self.scalars.get(name, default) for name, default in step.scalars]
        options = self.options._replace(**changed)
        return each(self.runner(step.number, *options, *inputs, *scalars), 1)

    def forward(self, arguments: Sequence[Any]) -> list[Any]:
        """The results, in new arrays and not in `out`, and then the reducers' saved values."""
        made, count = self.made, len(self.made.op.outputs)
        values = dict(zip((x.name for x in made.op.inputs), arguments, strict=False))

        def results_of(step: Step, instance: str | None) -> list[Any]:
            outs = [
                None if out is None else repacked(self.framework.apart(out, is_read), code)
                for out, is_read, code in zip(arguments[-count:], self.reads, codes, strict=True)
            ]
            more = [None] * (len(step.outputs) - count)
            asked = _asking(outs + more, self.options.dtype + more)
            return self.run(step, values, instance=instance, **asked)

        codes = [self.packed.get(y.name, 0) for y in made.op.outputs]
        # Only the op itself takes alpha and beta, and has the instance that the call names.
        is_special = self.options.instance is not None or self.alpha != 1 or self.beta != 0
        if made.saving is None or is_special:
            results = results_of(made.op, self.options.instance)
        if made.saving is not None:
            with_saved = results_of(made.saving, None)
            results = results + with_saved[count:] if is_special else with_saved
        self.scalars |= {"alpha": 1.0, "beta": 0.0} if made.blends else {}
        self.measure(values)
        return results

    def keep(self, arguments: Sequence[Any], found: Sequence[Any]) -> dict[str, Any]:
        """The arrays that `gradients` needs, given what `forward` took and returned."""
        made, count = self.made, len(self.made.op.outputs)
        values = dict(zip((x.name for x in made.op.inputs), arguments, strict=False))
        values.update(zip(self.saved, found[count:], strict=True))
        # A derived op of an op with shapes takes every input. A stand-in serves for one that it
        # does not read, unless that is a number or has 4 bits.
        plain = {name for name in self.dtypes if name not in self.packed}
        needed = {name: x for name, x in values.items() if name in made.kept or name not in plain}
        arrays = {name: x for name, x in needed.items() if isinstance(x, self.framework.array)}
        self.numbers = {name: x for name, x in needed.items() if name not in arrays}
        return arrays

    def check_needs(self, needs: Sequence[bool]) -> None:
        """`needs` says which of the arguments need a gradient."""
        for y, needed in zip(self.made.op.outputs, needs[len(self.made.op.inputs) :], strict=True):
            if needed and not (y.allocated or y.accumulates or y.literals):
                raise RuntimeError(
                    f"{self.name}: what '{y.name}' holds requires grad, and of a subscripted "
                    "output only one with += or with literals passes that on; detach() it, or in "
                    "JAX use stop_gradient"
                )

    def gradients(
        self, kept: Mapping[str, Any], given: Sequence[Any], needs: Sequence[bool]
    ) -> list[Any]:
        """The gradient of each argument, or None. `given` has the outputs' gradients."""
        made, values = self.made, {**self.numbers, **kept}
        values.update({name: self.as_rows(values[name]) for name in self.saved})
        names = {tensor: name for name, tensor in made.gradient_of.items()}
        pairs = zip(made.op.inputs, needs, strict=False)
        wanted = [x.name for x, needed in pairs if needed and x.name in names]
        for y, gradient in zip(made.op.outputs, given, strict=True):
            if y.name in names:
                is_row, gradient = y.per_row and not y.subscripts, self.scaled(gradient, self.alpha)
                values[names[y.name]] = self.as_rows(gradient) if is_row else gradient
        found = self.backward(values, wanted)
        held = zip(made.op.outputs, given, needs[len(made.op.inputs) :], self.reads, strict=True)
        return [
            *(found.get(x.name) for x in made.op.inputs),
            *(self.unwritten(y, g) if needed and read else None for y, g, needed, read in held),
        ]

    def measure(self, values: Mapping[str, Any]) -> None:
        tensors = {name: x for name, x in values.items() if isinstance(x, self.framework.array)}
        self.dtypes = {name: x.dtype for name, x in tensors.items()}
        self.shapes = {
            name: _shapes.element_shape(x, self.packed.get(name, 0)) for name, x in tensors.items()
        }
        # The others are for the op itself.
        self.options = Options(nan=self.options.nan, batch_invariant=self.options.batch_invariant)
        self.find_axes([*values.values()])

    def summed_in(self, dtype: Any) -> Any:
        xp = self.framework.xp
        return xp.float64 if dtype is not None and dtype == xp.float64 else xp.float32

    def scaled(self, gradient: Any, factor: Any) -> Any:
        if factor == 1:
            return gradient
        cast = self.framework.cast
        return cast(cast(gradient, self.summed_in(gradient.dtype)) * factor, gradient.dtype)

    def find_axes(self, inputs: Sequence[Any]) -> None:
        self.shape = _shapes.call_shape(self.framework, self.description, inputs)
        self.axes = [axis for axis, is_reduced in enumerate(self.description.reduces) if is_reduced]
        self.with_ones = tuple(1 if axis in self.axes else n for axis, n in enumerate(self.shape))
        self.kept = tuple(n for axis, n in enumerate(self.shape) if axis not in self.axes)

    def as_rows(self, tensor: Any) -> Any:
        """A tensor with one value a row, without the axes that `keepdims` left."""
        return tensor.reshape(self.kept)

    def unwritten(self, output: Tensor, gradient: Any) -> Any:
        """The gradient of what an output held before the call."""
        return self.scaled(gradient, self.beta if self.made.blends else 1)

    def backward(self, values: dict[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
        made, found = self.made, dict[str, Any]()
        like = next(values[name] for name in made.gradient_of if name in values)
        values[made.shape] = self.framework.stand_in(like, self.shape, like.dtype)
        if not self.options.batch_invariant and (
            step := summing_step(
                self.framework,
                made,
                self.shape,
                self.axes,
                self.shapes,
                self.dtypes,
                values,
                wanted,
            )
        ):
            return self.in_one_pass(step, values, like)
        # A 4-bit input with one value a row has no view with the axes that a sum needs.
        can_sum = not any(x.per_row and x.name in self.packed for x in made.op.inputs)
        for name in wanted if can_sum else ():
            if name in made.sums and (axes := self.broadcast_axes(self.shapes[name])):
                found[name] = self.summed(name, values, axes)

        missing = {*wanted} - {*found}
        for name, part in self.parts(self.pass_for(missing), values, like) if missing else ():
            if name in missing:
                part = self.as_input(name, part)
                found[name] = found[name] + part if name in found else part
        return found

    def has_ones(self, name: str) -> bool:
        """Whether it is an input with one value a row that was given 1 for each reduced axis."""
        by_rows = any(
            x.name == name and x.per_row and not x.subscripts for x in self.made.op.inputs
        )
        return by_rows and len(self.shapes[name]) == len(self.shape)

    def as_input(self, name: str, gradient: Any) -> Any:
        """With the shape and the dtype of that input."""
        if self.has_ones(name):
            gradient = gradient.reshape(self.with_ones)
        total = self.framework.sum_to(gradient, self.shapes[name])
        return self.framework.cast(total, self.dtypes[name])

    def pass_for(self, inputs: set[str]) -> Step:
        """The first that gives their gradients."""
        gives = ((s, {self.made.gradient_of[y.name] for y in s.outputs}) for s in self.made.passes)
        return next(step for step, names in gives if inputs <= names)

    def in_one_pass(self, step: Step, values: Mapping[str, Any], like: Any) -> dict[str, Any]:
        names = [self.made.gradient_of[y.name] for y in step.outputs]
        dtypes = [self.dtypes.get(name) for name in names]
        outs = [
            self.framework.zeros(like, (1, self.shape[-1]), self.summed_in(dtype))
            if y.accumulates
            else None
            for y, dtype in zip(step.outputs, dtypes, strict=True)
        ]
        asked = [dtype if out is None else None for out, dtype in zip(outs, dtypes, strict=True)]
        parts = self.run(step, values, axis=-1, deterministic=False, **_asking(outs, asked))
        return {
            name: self.as_input(name, part if out is None else part.reshape(self.shapes[name]))
            for name, part, out, dtype in zip(names, parts, outs, dtypes, strict=True)
            if dtype is not None
        }

    def broadcast_axes(self, shape: Shape) -> list[int]:
        padded = (1,) * (len(self.shape) - len(shape)) + shape
        return [a for a, length in enumerate(padded) if length == 1 and self.shape[a] != 1]

    def summed(self, name: str, values: Mapping[str, Any], axes: Sequence[int]) -> Any:
        made, spread = self.made, dict(values)
        step = made.sums[name]
        for x in made.passes[-1].inputs:
            if x.per_row and not x.subscripts and isinstance(values[x.name], self.framework.array):
                shape = self.with_ones if self.has_ones(x.name) else self.kept
                by_rows = self.framework.xp.broadcast_to(values[x.name], shape)
                spread[x.name] = by_rows.reshape(self.with_ones)
        self.scalars[made.row_length] = math.prod(self.shape[axis] for axis in self.axes)
        options = {"axis": axes, "dtype": self.dtypes[name], "batch_invariant": False}
        return self.run(step, spread, **options)[0].reshape(self.shapes[name])

    def parts(self, step: Step, values: Mapping[str, Any], like: Any) -> list[tuple[str, Any]]:
        """What a pass gives, with the input that each is for."""
        names = [self.made.gradient_of[y.name] for y in step.outputs]
        outs, dtypes = [], []
        for name, y in zip(names, step.outputs, strict=True):
            dtype = self.dtypes.get(name)
            dtype = self.summed_in(dtype) if y.subscripts else dtype
            outs.append(
                self.framework.zeros(like, self.table(name, y), dtype) if y.subscripts else None
            )
            dtypes.append(dtype)
        deterministic = self.framework.forbids_atomics() or not any(
            y.subscripts for y in step.outputs
        )
        options = _asking(outs, dtypes) | {"axis": self.axes, "deterministic": deterministic}
        return list(zip(names, self.run(step, values, **options), strict=True))

    def table(self, name: str, y: Tensor) -> Shape:
        """The shape that a table's gradient is added into: an output cannot be broadcast."""
        shape, has_rows = self.shapes[name], y.per_row or y.picks_last
        around = self.kept if has_rows else self.shape
        left = around[len(around) - len(_unpicked(y, shape)) :]
        return left + shape[-1:] if y.picks_last else shape[: y.subscripts] + left


class _NamedCall(Call):
    """For an op that has shapes. Its derived ops know their own axes."""

    def find_axes(self, inputs: Sequence[Any]) -> None:
        self.lengths = _named.lengths_of(
            self.framework, self.name, inputs, self.description.dtypes, self.scalars
        )

    def as_rows(self, tensor: Any) -> Any:
        return tensor

    def unwritten(self, output: Tensor, gradient: Any) -> Any:
        if not output.literals:
            return super().unwritten(output, gradient)
        pattern = SHAPES[self.name].patterns[output.name]
        return _named.outside(self.framework, gradient, pattern, output.literals, self.lengths)

    def backward(self, values: dict[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
        made, found = self.made, dict[str, Any]()
        like = next(values[name] for name in made.gradient_of if name in values)
        # Of an input that was not kept, only the shape counts.
        for name in [name for name in self.shapes if name not in values]:
            values[name] = self.framework.stand_in(like, self.shapes[name], self.dtypes[name])
        steps = [made.sums[name] for name in wanted if name in made.sums]
        others = {*wanted} - {*made.sums}
        for step in [*steps, self.pass_for(others)] if others else steps:
            for name, part in self.parts(step, values, like):
                if name in wanted:
                    pattern, shape = SHAPES[self.name].patterns[name], self.shapes[name]
                    part = _named.summed_to(self.framework, part, pattern, shape, self.lengths)
                    part = self.framework.cast(part, self.dtypes[name])
                    found[name] = found[name] + part if name in found else part
        return found

    def parts(self, step: Step, values: Mapping[str, Any], like: Any) -> list[tuple[str, Any]]:
        names = [self.made.gradient_of[y.name] for y in step.outputs]
        outs, dtypes = [], []
        for place, (name, y) in enumerate(zip(names, step.outputs, strict=True), len(step.inputs)):
            dtype = (
                self.summed_in(self.dtypes.get(name)) if y.accumulates else self.dtypes.get(name)
            )
            shape = _named.output_shape(step.name, place, self.lengths)
            outs.append(None if y.allocated else self.framework.zeros(like, shape, dtype))
            dtypes.append(dtype)
        adds = any(y.accumulates for y in step.outputs)
        options = _asking(outs, dtypes)
        options |= {"deterministic": self.framework.forbids_atomics() or not adds}
        options |= {"batch_invariant": False} if step in self.made.sums.values() else {}
        return list(zip(names, self.run(step, values, **options), strict=True))


def _asking(outs: Sequence[Any], dtypes: Sequence[Any]) -> dict[str, Any]:
    """The options for these outputs, in the forms that a tracer takes best."""
    return {
        option: one_or_all(values) if any(value is not None for value in values) else None
        for option, values in (("out", outs), ("dtype", dtypes))
    }
