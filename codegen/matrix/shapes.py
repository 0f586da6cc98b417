"""Completes a problem's tensors, by the rules with which the library broadcasts a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

from codegen.diagnostics import InputError, Location
from codegen.dtypes import DType
from codegen.language.literals import Number
from codegen.language.operands import Extent, Operand, Role
from codegen.matrix.spec import Problem, ProblemTensor, Variant

Shape = tuple[int, ...]

# Of a shape or a span, in elements.
MAX_ELEMENTS = 2**48


@dataclass(frozen=True)
class Stated:
    """What a problem says. In the first three, the name "" stands for every full-shape input."""

    shapes: Mapping[str, Shape]
    strides: Mapping[str, Shape] = field(default_factory=dict)
    offsets: Mapping[str, int] = field(default_factory=dict)
    axes: Sequence[int] | None = None  # None: the op's own
    all_axes: bool = False
    scalars: Mapping[str, Number] = field(default_factory=dict)
    deterministic: bool = True
    # Where each key of the problem stands, and as "key.name" each of its tensors.
    places: Mapping[str, Location] = field(default_factory=dict)


def packed_strides(shape: Sequence[int]) -> Shape:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def distinct_elements(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements of its buffer a view shows. One that it shows twice counts once."""
    runs: list[tuple[int, int]] = []  # the step and the length of axes that do not overlap
    for step, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if step == 0:
            continue
        inner_step, inner_length = runs[-1] if runs else (1, 0)
        if step % inner_step == 0 and step <= inner_step * inner_length:
            runs[-1] = inner_step, inner_length + (length - 1) * step // inner_step
        else:
            runs.append((step, length))
    return prod(length for _, length in runs)


def shown_axes(operand: Operand, rank: int) -> range:
    """The axes of a tensor that have a place in the call's shape: all that are not only picked."""
    picked = 0 if operand.whole else operand.subscripts
    return range(rank - picked) if operand.picks_last else range(picked, rank)


class Completer:
    def __init__(self, variant: Variant, stated: Stated, where: Location) -> None:
        self.variant, self.op, self.stated, self.where = variant, variant.op, stated, where
        self.inputs = self.op.operands[: len(self.op.inputs)]

    def problem(self) -> Problem:
        full = [o for o in self.inputs if o.extent is Extent.FULL]
        self.shapes = {o.name: self.stated_shape(o) for o in full}
        rank = max(len(shown_axes(o, len(self.shapes[o.name]))) for o in full)
        self.shape, self.axes = [1] * rank, self.reduced_axes(rank)
        self.kept = [axis for axis in range(rank) if axis not in self.axes]
        for operand in sorted(self.inputs, key=lambda operand: operand.extent):
            if operand.extent is Extent.ROW:
                self.shapes[operand.name] = self.stated_shape(operand)
            self.broadcast(operand)
        if prod(self.shape) > MAX_ELEMENTS:
            raise self.error("shape", "", "no device has that much memory; check the lengths")
        for output in self.op.operands[len(self.inputs) :]:
            self.shapes[output.name] = self.output_shape(output)
        for table in self.op.operands:
            self.check_keys(table)
        return self.made()

    def made(self) -> Problem:
        types = (*self.variant.typed.inputs, *self.variant.typed.outputs)
        tensors = tuple(map(self.tensor, self.op.operands, types))
        scalars, deterministic = tuple(self.stated.scalars.items()), self.stated.deterministic
        shape = tuple(self.shape)
        return Problem(self.variant, shape, self.axes, tensors, scalars, deterministic, self.where)

    def error(self, key: str, name: str, message: str) -> InputError:
        places = self.stated.places
        where = places.get(f"{key}.{name}") or places.get(key) or self.where
        return InputError.at(where, message)

    def stated_shape(self, operand: Operand) -> Shape:
        shapes, name = self.stated.shapes, operand.name
        if name in shapes:
            shape = shapes[name]
        elif "" in shapes and operand.whole and operand.extent is Extent.FULL:
            shape = shapes[""]
        elif operand.default is not None:
            shape = ()
        elif operand.whole and operand.extent is Extent.ROW:
            shape = tuple(self.shape[axis] for axis in self.kept)
        else:
            why = "has no default" if operand.whole else "is subscripted"
            cure = f"give each shape by name, as in shape: {{{name}: [1000, 64], ...}}"
            raise self.error("shape", "", f"'{name}' of op '{self.op.name}' {why}; {cure}")
        if len(shape) < operand.subscripts:
            problem = f"'{name}' is subscripted along {operand.subscripts} axes"
            raise self.error("shape", name, f"{problem}; give it at least that many")
        return shape

    def reduced_axes(self, rank: int) -> Shape:
        stated, usual = self.stated.axes, self.op.default_axes
        if self.stated.all_axes or (stated is None and (usual is None or rank == 0)):
            return tuple(range(rank))
        axes = (usual or ()) if stated is None else stated
        if outside := [axis for axis in axes if not -rank <= axis < rank]:
            problem = f"a shape of rank {rank} has no axis {outside[0]}"
            raise self.error("axes", "", f"{problem}; give `axes` from {-rank} to {rank - 1}")
        counted = tuple(sorted({axis % rank for axis in axes}))
        if len(counted) < len(axes):
            raise self.error("axes", "", "an axis is named twice; name each once")
        both = [o.name for o in self.inputs if o.subscripts and o.whole]
        if both and counted != (rank - 1,):
            problem = f"op '{self.op.name}' uses '{both[0]}' whole and subscripted"
            raise self.error(
                "axes", "", f"{problem}, so it reduces the last axis; leave `axes` out"
            )
        return counted

    def matched_axes(self, operand: Operand) -> dict[int, int]:
        """The call's axis for each of a tensor's own that is shown, matched from the last."""
        shape = self.shapes[operand.name]
        own = shown_axes(operand, len(shape))
        is_output = operand.role is Role.OUTPUT
        by_rows = operand.extent is Extent.ROW or (is_output and operand.picks_last)

        def fits(length: int, axis: int) -> bool:
            if axis in self.axes and (by_rows or (is_output and length == 1)):
                return length == 1
            return length == self.shape[axis] or (not is_output and 1 in (length, self.shape[axis]))

        every = list(range(len(self.shape)))
        options = [self.kept if by_rows and len(own) != len(every) else every]
        for axes in [every, *options] if is_output and operand.subscripts else options:
            pairs = dict(zip(reversed(own), reversed(axes), strict=False))
            if len(pairs) == len(own) and all(fits(shape[a], axis) for a, axis in pairs.items()):
                return pairs
        against = [self.shape[axis] for axis in self.kept] if by_rows else self.shape
        problem = f"'{operand.name}' of shape {list(shape)} does not broadcast against {against}"
        raise self.error("shape", operand.name, f"{problem}; check its lengths")

    def broadcast(self, operand: Operand) -> None:
        for own, axis in self.matched_axes(operand).items():
            if (length := self.shapes[operand.name][own]) != 1:
                self.shape[axis] = length

    def check_keys(self, table: Operand) -> None:
        left = self.shapes[table.name][table.subscripts :]
        for key in (self.inputs[slot] for slot in sorted(self.op.keys_of(table))):
            shape = self.shapes[key.name]
            lies_along = key.extent is table.extent and len(shape) <= len(left)
            if lies_along and not table.picks_last and prod(shape) > 1 < prod(left):
                problem = f"'{key.name}' subscripts '{table.name}' and so would give a diagonal"
                cure = f"add axes of length 1 at its end, as in {[*shape, *(1 for _ in left)]}"
                raise self.error("shape", key.name, f"{problem}; {cure}")

    def output_shape(self, output: Operand) -> Shape:
        kept = tuple(self.shape[axis] for axis in self.kept)
        if output.length and output.name not in self.stated.shapes:
            scalars = dict(self.op.scalars) | dict(self.stated.scalars)
            return (*kept, int(scalars.get(str(output.length), output.length)))
        if output.subscripts:
            return self.stated_shape(output)
        return kept if output.extent is Extent.ROW else tuple(self.shape)

    def is_full(self, operand: Operand) -> bool:
        """Whether `strides` and `offset` apply to it when they name no tensor."""
        is_whole_input = operand.role is Role.INPUT and operand.whole
        return is_whole_input and list(self.shapes[operand.name]) == self.shape

    def tensor(self, operand: Operand, dtype: DType) -> ProblemTensor:
        name, shape, stated = operand.name, self.shapes[operand.name], self.stated
        is_full = self.is_full(operand)
        named = name if name in stated.strides or not is_full else ""
        strides = stated.strides.get(named, packed_strides(shape))
        offset = stated.offsets.get(name, stated.offsets.get("", 0) * is_full)
        if len(strides) != len(shape):
            problem = f"'{name}' has the shape {list(shape)} and {len(strides)} strides"
            raise self.error("strides", name, f"{problem}; give one for each axis")
        moving = [stride for stride, length in zip(strides, shape, strict=True) if length > 1]
        if any(abs(s) * n > MAX_ELEMENTS for s, n in zip(strides, shape, strict=True)):
            raise self.error("strides", name, "no device has that much memory; check the strides")
        if operand.role is Role.OUTPUT and 0 in moving and 0 not in shape:
            problem = f"output '{name}' has a stride of 0, so its elements would overlap"
            raise self.error("strides", name, f"{problem}; only an input can be broadcast")
        if dtype.packed and shape and not _lies_in_pairs(shape, strides, offset):
            cure = "its last axis must be contiguous, and that length, its other strides and its "
            raise self.error("shape", name, f"'{name}' is {dtype}; {cure}offset even")
        return self.placed(operand, dtype, strides, offset)

    def placed(self, operand: Operand, dtype: DType, strides: Shape, offset: int) -> ProblemTensor:
        name, shape = operand.name, self.shapes[operand.name]
        steps, pairs = [0] * len(self.shape), self.matched_axes(operand)
        for own, axis in pairs.items():
            steps[axis] = strides[own] if shape[own] == self.shape[axis] else 0
        picked = range(len(shape))[-1:] if operand.picks_last else range(operand.subscripts)
        tables = tuple(strides[own] for own in picked if shape[own] > 1)
        return ProblemTensor(name, dtype, shape, strides, offset, tuple(steps), tables, pairs)


def _lies_in_pairs(shape: Shape, strides: Shape, offset: int) -> bool:
    others = (stride for stride, length in zip(strides, shape[:-1], strict=False) if length > 1)
    return strides[-1] == 1 and not any(n % 2 for n in (shape[-1], offset, *others))
