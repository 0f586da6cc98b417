"""Makes a call differentiable: runs the op under autograd, and later its derived ops."""

# mypy: allow-untyped-calls, allow-subclassing-any

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from . import _native
from ._arrays import CODES, Shape, array_code
from ._derivations import Derivation, Step, Tensor
from ._derived import DERIVED
from ._summing import sums_in_registers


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


def differentiate(op: str, arguments: Sequence[Any]) -> Any:
    """The call's results, or None if it needs no gradient or has none.

    `arguments` are those of _native.run after the op's number.
    """
    made = DERIVED[op]
    options, rest = Options(*arguments[: len(Options._fields)]), arguments[len(Options._fields) :]
    inputs, count = list(rest[: len(made.op.inputs)]), len(made.op.outputs)
    scalars = dict(zip(dict(made.op.scalars), rest[len(inputs) :], strict=True))
    outs, dtypes = _each(options.out, count), _each(options.dtype, count)
    tensors = [x for x in (*inputs, *outs) if isinstance(x, torch.Tensor)]
    if not torch.is_grad_enabled() or not any(x.requires_grad for x in tensors):
        return None
    if len(outs) != count or len(dtypes) != count or not _are_plain(inputs, outs):
        return None
    dtypes = [dtype if y is None else y.dtype for dtype, y in zip(dtypes, outs, strict=True)]
    if not _has_gradient(made, inputs, dtypes, options.nan):
        return None

    alpha, beta = (scalars["alpha"], scalars["beta"]) if made.blends else (1, 0)
    if beta != 0 and outs[0] is None:
        return None  # for the library to refuse
    scalars |= {"alpha": 1.0, "beta": 0.0} if made.blends else {}
    # An input that is also written must outlive the write.
    inputs = [x.clone() if any(x is y for y in outs if y is not None) else x for x in inputs]
    bases = [None if y.allocated else out for y, out in zip(made.op.outputs, outs, strict=True)]
    call = _Call(op, made, options._replace(out=None, dtype=_one_or_all(dtypes)), scalars)
    results = list(_Differentiated.apply(call, *inputs, *bases))
    if alpha != 1 or beta != 0:
        results[0] = alpha * results[0] + beta * outs[0] if beta != 0 else alpha * results[0]
    for o, (output, out) in enumerate(zip(made.op.outputs, outs, strict=True)):
        if out is not None and out.shape != results[o].shape:
            shapes = f"{tuple(out.shape)}, and must have {tuple(results[o].shape)}"
            raise ValueError(f"{op}: output '{output.name}' has the shape {shapes}")
        results[o] = results[o] if out is None else out.copy_(results[o])
    return _one_or_all(results)


def _each(value: Any, count: int) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value] * count


def _one_or_all(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def _are_plain(inputs: Sequence[Any], outs: Sequence[Any]) -> bool:
    """Autograd can keep no other framework's array."""
    arrays = [x for x in inputs if hasattr(x, "__dlpack__")]
    return all(isinstance(x, torch.Tensor) for x in (*arrays, *outs) if x is not None)


def _has_gradient(made: Derivation, inputs: Sequence[Any], dtypes: Sequence[Any], nan: str) -> bool:
    given = [array_code(x.dtype) if isinstance(x, torch.Tensor) else None for x in inputs]
    given += [None if dtype is None else CODES[dtype] for dtype in dtypes]
    fitting = [
        types
        for types in made.variants
        if all(b == 0 or a in (None, b) for a, b in zip(given, types[0] + types[1], strict=True))
    ]
    fitting.sort(key=lambda types: (types.ignores_nan != (nan == "ignore"), not types.is_default))
    return bool(fitting) and fitting[0].has_gradient


def _broadcast(*shapes: Sequence[int]) -> Shape:
    """The library has checked that they fit."""
    whole = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis in range(-len(shape), 0):
            whole[axis] = shape[axis] if whole[axis] == 1 else whole[axis]
    return tuple(whole)


def _unpicked(tensor: Tensor, shape: Shape) -> Shape:
    return shape[:-1] if tensor.picks_last else shape[tensor.subscripts :]


class _Call:
    """All that a gradient needs to know of a call, apart from its tensors' values."""

    def __init__(
        self, name: str, made: Derivation, options: Options, scalars: dict[str, Any]
    ) -> None:
        self.name, self.made, self.options, self.scalars = name, made, options, scalars

    def run(self, step: Step, values: Mapping[str, Any], **changed: Any) -> list[Any]:
        inputs = [values[x.name] for x in step.inputs]
        scalars = [self.scalars.get(name, default) for name, default in step.scalars]
        options = self.options._replace(**changed)
        return _each(_native.run(step.number, *options, *inputs, *scalars), 1)

    def forward(self, values: dict[str, Any], bases: Sequence[Any]) -> list[Any]:
        """Adds what is saved to `values`."""
        made, count = self.made, len(bases)

        def results_of(step: Step, instance: str | None) -> list[Any]:
            more = [None] * (len(step.outputs) - count)
            outs = [None if base is None else base.clone() for base in bases] + more
            dtypes = _each(self.options.dtype, count) + more
            return self.run(step, values, instance=instance, **_asking(outs, dtypes))

        if made.saving is None:
            return results_of(made.op, self.options.instance)
        results = results_of(made.saving, None)
        saved = (y.name for y in made.saving.outputs[count:])
        values.update(zip(saved, results[count:], strict=True))
        if self.options.instance is not None:  # it names an instance of the op itself
            return results_of(made.op, self.options.instance)
        return results[:count]

    def measure(self, values: Mapping[str, Any]) -> None:
        tensors = [x for x in self.made.op.inputs if isinstance(values[x.name], torch.Tensor)]
        self.shapes = {x.name: tuple(values[x.name].shape) for x in tensors}
        self.dtypes = {x.name: values[x.name].dtype for x in tensors}
        shown = [(x.per_row, _unpicked(x, self.shapes[x.name])) for x in tensors]
        shape = list(_broadcast(*(own for per_row, own in shown if not per_row)))
        rank = len(shape)
        self.axes = sorted(axis % rank for axis in axes_of(self.options.axis, rank) if rank)
        kept = [axis for axis in range(rank) if axis not in self.axes]
        self.kept = _broadcast(
            [shape[a] for a in kept], *(own for per_row, own in shown if per_row)
        )
        for axis, length in zip(kept, self.kept, strict=True):
            shape[axis] = length
        self.shape = tuple(shape)
        # The others are for the op itself.
        self.options = Options(nan=self.options.nan, batch_invariant=self.options.batch_invariant)

    def backward(self, values: dict[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
        made, found = self.made, dict[str, Any]()
        like = next(values[name] for name in made.gradient_of if name in values)
        values[made.shape] = like.new_empty(()).expand(self.shape)
        if step := self.summing_step(values, wanted):
            return self.in_one_pass(step, values, like)
        for name in wanted:
            if name in made.sums and (axes := self.broadcast_axes(self.shapes[name])):
                found[name] = self.summed(name, values, axes)

        missing = {*wanted} - {*found}
        gives = ((s, {made.gradient_of[y.name] for y in s.outputs}) for s in made.passes)
        step = next(step for step, names in gives if missing <= names)
        for name, part in self.parts(step, values, like) if missing else ():
            if name in missing:
                part = part.sum_to_size(self.shapes[name]).to(self.dtypes[name])
                found[name] = found[name] + part if name in found else part
        return found

    def summing_step(self, values: Mapping[str, Any], wanted: Sequence[str]) -> Step | None:
        """The one that gives the weights' gradients with the others, if it is the fastest way."""
        made, last = self.made, len(self.shape) - 1
        if (
            self.options.batch_invariant
            or last < 1
            or not (made.elementwise or self.axes == [last])
        ):
            return None
        row = self.shape[last]
        weights = {n for n, own in self.shapes.items() if own[-1:] == (row,) == (math.prod(own),)}
        for step in made.summing:
            summed = {made.gradient_of[y.name] for y in step.outputs if y.accumulates}
            whole = {made.gradient_of[y.name] for y in step.outputs if not y.per_row} - summed
            if (
                summed & {*self.shapes} <= weights
                and all(self.shapes.get(name) == self.shape for name in whole)
                and summed & {*wanted}
                and whole & {*wanted}
            ):
                inputs = [values[x.name] for x in step.inputs if not x.per_row]
                sizes = [self.dtypes[name].itemsize for name in whole]
                return step if sums_in_registers(self.shape, inputs, sizes) else None
        return None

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


def _summed_in(dtype: Any) -> Any:
    return torch.float64 if dtype == torch.float64 else torch.float32


def _asking(outs: Sequence[Any], dtypes: Sequence[Any]) -> dict[str, Any]:
    """The options for these outputs, in the forms that a tracer takes best."""
    return {
        option: _one_or_all(values) if any(value is not None for value in values) else None
        for option, values in (("out", outs), ("dtype", dtypes))
    }


class _Differentiated(torch.autograd.Function):
    """Takes the op's inputs, and then for each output what a subscripted one held before."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *arguments: Any) -> Any:
        made = call.made
        values = dict(zip((x.name for x in made.op.inputs), arguments, strict=False))
        first = len(values)
        for y, needed in zip(made.op.outputs, ctx.needs_input_grad[1 + first :], strict=True):
            if needed and not y.accumulates:
                raise RuntimeError(
                    f"{call.name}: what '{y.name}' holds requires grad, and of a subscripted "
                    "output only one with += passes that on; detach() it"
                )
        results = call.forward(values, arguments[first:])
        call.measure(values)
        for y in made.saving.outputs[len(results) :] if made.saving else ():
            values[y.name] = values[y.name].reshape(call.kept)

        # What is saved follows from the inputs, which _FirstOrder must then know.
        needed = {x.name for x in (made.saving or made.passes[-1]).inputs}
        needed = (needed | {x.name for x in made.passes[-1].inputs}) & {*values}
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
                    values[names[y.name]] = gradient.reshape(call.kept) if is_row else gradient
            found = call.backward(values, wanted)
        if torch.is_grad_enabled():
            sources = (*saved, *given)
            found = {n: _FirstOrder.apply(call.name, x, *sources) for n, x in found.items()}
        bases = zip(given, needs[len(made.op.inputs) :], strict=True)
        return (
            None,
            *(found.get(x.name) for x in made.op.inputs),
            *(gradient if needed else None for gradient, needed in bases),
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
