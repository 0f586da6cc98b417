"""Runs an op that has a gradient under autograd, and later its derived ops."""

# mypy: allow-untyped-calls, allow-subclassing-any

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from . import _named, _native, _shapes
from ._arrays import Shape, named_code, repacked, unpacked
from ._derivations import Derivation, Output, Step, Tensor
from ._derived import SHAPES
from ._dtypes import PACKED
from ._summing import summing_step

# _native.run, or what does the same through PyTorch's dispatcher.
Run = Callable[..., Any]

_OUTPUTS = {name: [Output(*y) for y in outputs] for name, _, outputs in _native.ops()}


class Options(NamedTuple):
    """In the order in which _native.run takes them."""

    out: Any = None
    dtype: Any = None
    axis: Any = ()
    keepdims: bool = False
    nan: str = "propagate"
    instance: str | None = None
    deterministic: bool = True
    batch_invariant: bool = False


def axes_of(axis: Any, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    return [operator.index(a) for a in (axis if isinstance(axis, (tuple, list)) else [axis])]


def each(value: Any, count: int) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value] * count


def one_or_all(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def apart(out: Any, is_read: bool) -> Any:
    """What a call writes in place of `out`, so that autograd sees the write as a copy."""
    tensor = unpacked(out)
    if not isinstance(tensor, torch.Tensor):
        return out
    return repacked(tensor.clone() if is_read else torch.empty_like(tensor), named_code(out))


def describe(
    op: int, inputs: Sequence[Any], options: Options, scalars: Mapping[str, Any]
) -> _shapes.Description:
    """A scalar may be a symbol, and all that counts here is whether beta is 0.

    Any other is given as 1, which the k of a rank may be.
    """
    values = tuple(1 if name != "beta" or x != 0 else 0 for name, x in scalars.items())
    others = options.dtype, options.axis, options.keepdims, options.nan, None, True, False
    return _shapes.describe(op, inputs, options.out, others, values)


def with_gradient(
    op: str, made: Derivation, options: Options, operands: Sequence[Any], run: Run
) -> Sequence[Any] | None:
    """The results, made apart from `out`, or None if the call's variant has no gradient."""
    inputs, count = operands[: len(made.op.inputs)], len(made.op.outputs)
    scalars = dict(zip(dict(made.op.scalars), operands[len(inputs) :], strict=True))
    try:
        found = describe(made.op.number, inputs, options, scalars)
    except (TypeError, ValueError):
        return None  # the call itself says what is wrong, with its true shapes
    if (found.dtypes, found.ignores_nan) not in made.variants:
        return None

    outs, dtypes = each(options.out, count), each(options.dtype, count)
    if not isinstance(options.dtype, (tuple, list)) and not all(y.fixed_type for y in _OUTPUTS[op]):
        dtypes = [None if y.fixed_type else options.dtype for y in _OUTPUTS[op]]
    kind = _NamedCall if op in SHAPES else _Call
    call = kind(op, made, options._replace(out=outs, dtype=dtypes), scalars, found, run)
    written = [unpacked(y) for y in outs if y is not None]
    # An input that is also written must outlive the write.
    inputs = [x.clone() if any(x is y for y in written) else x for x in map(unpacked, inputs)]
    pairs = zip(made.op.outputs, outs, strict=True)
    held = [None if y.allocated and call.beta == 0 else unpacked(out) for y, out in pairs]
    return tuple(_Differentiated.apply(call, *inputs, *held))


def _unpicked(tensor: Tensor, shape: Shape) -> Shape:
    return shape[:-1] if tensor.picks_last else shape[tensor.subscripts :]


class _Call:
    """All that a gradient needs to know of a call, apart from its tensors' values."""

    def __init__(
        self,
        name: str,
        made: Derivation,
        options: Options,  # with a list for `out`, and one for `dtype`
        scalars: dict[str, Any],
        description: _shapes.Description,
        run: Run,
    ) -> None:
        self.name, self.made, self.options, self.scalars = name, made, options, scalars
        self.description, self.runner = description, run
        codes = zip(made.op.inputs, description.dtypes, strict=False)
        self.packed = {x.name: code for x, code in codes if code in PACKED}
        self.alpha = scalars["alpha"] if made.blends else 1
        self.beta = scalars["beta"] if made.blends else 0

    def run(self, step: Step, values: Mapping[str, Any], **changed: Any) -> list[Any]:
        inputs = [repacked(values[x.name], self.packed.get(x.name, 0)) for x in step.inputs]
        scalars = [self.scalars.get(name, default) for name, default in step.scalars]
        options = self.options._replace(**changed)
        return each(self.runner(step.number, *options, *inputs, *scalars), 1)

    def forward(self, values: dict[str, Any]) -> list[Any]:
        """Adds what is saved to `values`."""
        made, count = self.made, len(self.options.out)
        reads = [(y.subscripts != 0 and not y.allocated) or self.beta != 0 for y in made.op.outputs]

        def results_of(step: Step, instance: str | None) -> list[Any]:
            more = [None] * (len(step.outputs) - count)
            outs = [*map(apart, self.options.out, reads), *more]
            return self.run(
                step, values, instance=instance, **_asking(outs, self.options.dtype + more)
            )

        # Only the op itself takes alpha and beta, and has the instance that the call names.
        is_special = self.options.instance is not None or self.alpha != 1 or self.beta != 0
        if made.saving is None or is_special:
            results = results_of(made.op, self.options.instance)
        if made.saving is not None:
            with_saved = results_of(made.saving, None)
            saved = (y.name for y in made.saving.outputs[count:])
            values.update(zip(saved, with_saved[count:], strict=True))
            results = results if is_special else with_saved[:count]
        self.scalars |= {"alpha": 1.0, "beta": 0.0} if made.blends else {}
        return results

    def measure(self, values: Mapping[str, Any]) -> None:
        tensors = {name: x for name, x in values.items() if isinstance(x, torch.Tensor)}
        names = [x.name for x in self.made.op.inputs]
        self.dtypes = {name: tensors[name].dtype for name in names if name in tensors}
        self.shapes = {
            name: _shapes.element_shape(tensors[name], self.packed.get(name, 0))
            for name in self.dtypes
        }
        # The others are for the op itself.
        self.options = Options(nan=self.options.nan, batch_invariant=self.options.batch_invariant)
        self.find_axes([values[name] for name in names])

    def find_axes(self, inputs: Sequence[Any]) -> None:
        self.shape = _shapes.call_shape(self.description, inputs)
        self.axes = [axis for axis, is_reduced in enumerate(self.description.reduces) if is_reduced]
        self.kept = tuple(n for axis, n in enumerate(self.shape) if axis not in self.axes)

    def as_rows(self, tensor: Any) -> Any:
        """A tensor with one value a row, without the axes that `keepdims` left."""
        return tensor.reshape(self.kept)

    def unwritten(self, output: Tensor, gradient: Any) -> Any:
        """The gradient of what an output held before the call."""
        return _scaled(gradient, self.beta if self.made.blends else 1)

    def backward(self, values: dict[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
        made, found = self.made, dict[str, Any]()
        like = next(values[name] for name in made.gradient_of if name in values)
        values[made.shape] = like.new_empty(()).expand(self.shape)
        if not self.options.batch_invariant and (
            step := summing_step(
                made, self.shape, self.axes, self.shapes, self.dtypes, values, wanted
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
                part = part.sum_to_size(self.shapes[name]).to(self.dtypes[name])
                found[name] = found[name] + part if name in found else part
        return found

    def pass_for(self, inputs: set[str]) -> Step:
        """The first that gives their gradients."""
        gives = ((s, {self.made.gradient_of[y.name] for y in s.outputs}) for s in self.made.passes)
        return next(step for step, names in gives if inputs <= names)

    def in_one_pass(self, step: Step, values: Mapping[str, Any], like: Any) -> dict[str, Any]:
        names = [self.made.gradient_of[y.name] for y in step.outputs]
        dtypes = [self.dtypes.get(name) for name in names]
        outs = [
            like.new_zeros((1, self.shape[-1]), dtype=_summed_in(dtype)) if y.accumulates else None
            for y, dtype in zip(step.outputs, dtypes, strict=True)
        ]
        asked = [dtype if out is None else None for out, dtype in zip(outs, dtypes, strict=True)]
        parts = self.run(step, values, axis=-1, deterministic=False, **_asking(outs, asked))
        return {
            name: (
                part.view(self.shapes[name])
                if out is not None
                else part.sum_to_size(self.shapes[name])
            ).to(dtype)
            for name, part, out, dtype in zip(names, parts, outs, dtypes, strict=True)
            if dtype is not None
        }

    def broadcast_axes(self, shape: Shape) -> list[int]:
        padded = (1,) * (len(self.shape) - len(shape)) + shape
        return [a for a, length in enumerate(padded) if length == 1 and self.shape[a] != 1]

    def summed(self, name: str, values: Mapping[str, Any], axes: Sequence[int]) -> Any:
        made, spread = self.made, dict(values)
        step = made.sums[name]
        ones = [1 if axis in self.axes else length for axis, length in enumerate(self.shape)]
        for x in made.passes[-1].inputs:
            if x.per_row and not x.subscripts and isinstance(values[x.name], torch.Tensor):
                spread[x.name] = values[x.name].expand(self.kept).reshape(ones)
        self.scalars[made.row_length] = math.prod(self.shape[axis] for axis in self.axes)
        options = {"axis": axes, "dtype": self.dtypes[name], "batch_invariant": False}
        return self.run(step, spread, **options)[0].reshape(self.shapes[name])

    def parts(self, step: Step, values: Mapping[str, Any], like: Any) -> list[tuple[str, Any]]:
        """What a pass gives, with the input that each is for."""
        names = [self.made.gradient_of[y.name] for y in step.outputs]
        outs, dtypes = [], []
        for name, y in zip(names, step.outputs, strict=True):
            dtype = self.dtypes.get(name)
            dtype = _summed_in(dtype) if y.subscripts else dtype
            outs.append(like.new_zeros(self.table(name, y), dtype=dtype) if y.subscripts else None)
            dtypes.append(dtype)
        deterministic = torch.are_deterministic_algorithms_enabled() or not any(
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


class _NamedCall(_Call):
    """For an op that has shapes. Its derived ops know their own axes."""

    def find_axes(self, inputs: Sequence[Any]) -> None:
        self.lengths = _named.lengths_of(self.name, inputs, self.description.dtypes, self.scalars)

    def as_rows(self, tensor: Any) -> Any:
        return tensor

    def unwritten(self, output: Tensor, gradient: Any) -> Any:
        if not output.literals:
            return super().unwritten(output, gradient)
        pattern = SHAPES[self.name].patterns[output.name]
        return _named.outside(gradient, pattern, output.literals, self.lengths)

    def backward(self, values: dict[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
        made, found = self.made, dict[str, Any]()
        like = next(values[name] for name in made.gradient_of if name in values)
        # Of an input that was not kept, only the shape counts.
        for name in [name for name in self.shapes if name not in values]:
            values[name] = like.new_empty((), dtype=self.dtypes[name]).expand(self.shapes[name])
        steps = [made.sums[name] for name in wanted if name in made.sums]
        others = {*wanted} - {*made.sums}
        for step in [*steps, self.pass_for(others)] if others else steps:
            for name, part in self.parts(step, values, like):
                if name in wanted:
                    pattern, shape = SHAPES[self.name].patterns[name], self.shapes[name]
                    part = _named.summed_to(part, pattern, shape, self.lengths).to(
                        self.dtypes[name]
                    )
                    found[name] = found[name] + part if name in found else part
        return found

    def parts(self, step: Step, values: Mapping[str, Any], like: Any) -> list[tuple[str, Any]]:
        names = [self.made.gradient_of[y.name] for y in step.outputs]
        outs, dtypes = [], []
        for place, (name, y) in enumerate(zip(names, step.outputs, strict=True), len(step.inputs)):
            dtype = _summed_in(self.dtypes.get(name)) if y.accumulates else self.dtypes.get(name)
            shape = _named.output_shape(step.name, place, self.lengths)
            outs.append(None if y.allocated else like.new_zeros(shape, dtype=dtype))
            dtypes.append(dtype)
        adds = any(y.accumulates for y in step.outputs)
        options = _asking(outs, dtypes)
        options |= {"deterministic": torch.are_deterministic_algorithms_enabled() or not adds}
        options |= {"batch_invariant": False} if step in self.made.sums.values() else {}
        return list(zip(names, self.run(step, values, **options), strict=True))


def _summed_in(dtype: Any) -> Any:
    return torch.float64 if dtype == torch.float64 else torch.float32


def _scaled(gradient: Any, factor: Any) -> Any:
    if factor == 1:
        return gradient
    return (gradient.to(_summed_in(gradient.dtype)) * factor).to(gradient.dtype)


def _asking(outs: Sequence[Any], dtypes: Sequence[Any]) -> dict[str, Any]:
    """The options for these outputs, in the forms that a tracer takes best."""
    return {
        option: one_or_all(values) if any(value is not None for value in values) else None
        for option, values in (("out", outs), ("dtype", dtypes))
    }


class _Differentiated(torch.autograd.Function):
    """Takes the op's inputs, and then for each output what it held before, if that counts."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *arguments: Any) -> Any:
        made = call.made
        first = len(made.op.inputs)
        values = dict(zip((x.name for x in made.op.inputs), arguments[:first], strict=True))
        for y, needed in zip(made.op.outputs, ctx.needs_input_grad[1 + first :], strict=True):
            if needed and y.subscripts and not (y.accumulates or y.literals):
                raise RuntimeError(
                    f"{call.name}: what '{y.name}' holds requires grad, and of a subscripted "
                    "output only one with += or with literals passes that on; detach() it"
                )
        results = call.forward(values)
        call.measure(values)
        for y in made.saving.outputs[len(results) :] if made.saving else ():
            values[y.name] = call.as_rows(values[y.name])

        # A derived op of an op with shapes takes every input. A stand-in serves for one that it
        # does not read, unless that is a number or has 4 bits.
        plain = {name for name in call.dtypes if name not in call.packed}
        needed = {name for name in values if name in made.kept or name not in plain}
        tensors = {n: x for n, x in values.items() if n in needed and isinstance(x, torch.Tensor)}
        ctx.call, ctx.names = call, list(tensors)
        ctx.numbers = {name: values[name] for name in needed - {*tensors}}
        ctx.save_for_backward(*tensors.values())
        pairs = zip(made.op.outputs, results, strict=True)
        passing = {*made.gradient_of.values()}
        ctx.mark_non_differentiable(*(y for output, y in pairs if output.name not in passing))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> Any:
        call, saved = ctx.call, ctx.saved_tensors
        made = call.made
        values = ctx.numbers | dict(zip(ctx.names, saved, strict=True))
        names = {tensor: name for name, tensor in made.gradient_of.items()}
        needs = ctx.needs_input_grad[1:]
        pairs = zip(made.op.inputs, needs, strict=False)
        wanted = [x.name for x, needed in pairs if needed and x.name in names]
        with torch.no_grad():
            for y, gradient in zip(made.op.outputs, given, strict=True):
                if y.name in names:
                    is_row = y.per_row and not y.subscripts
                    gradient = _scaled(gradient, call.alpha)
                    values[names[y.name]] = call.as_rows(gradient) if is_row else gradient
            found = call.backward(values, wanted)
        if torch.is_grad_enabled():
            sources = (*saved, *given)
            found = {n: _FirstOrder.apply(call.name, x, *sources) for n, x in found.items()}
        bases = zip(made.op.outputs, given, needs[len(made.op.inputs) :], strict=True)
        return (
            None,
            *(found.get(x.name) for x in made.op.inputs),
            *(call.unwritten(y, gradient) if needed else None for y, gradient, needed in bases),
        )


class _FirstOrder(torch.autograd.Function):
    """Ties a gradient to what it follows from, so that its own is refused and not taken for 0."""

    @staticmethod
    def forward(ctx: Any, op: str, gradient: Any, *_: Any) -> Any:
        ctx.op = op
        return gradient.clone()

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise RuntimeError(f"{ctx.op}: there is no second derivative")
