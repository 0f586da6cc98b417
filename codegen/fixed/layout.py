"""A problem as a fixed kernel sees it: few axes, and a stride on each for every operand."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations, zip_longest
from math import gcd, prod
from typing import NamedTuple

from codegen.dtypes import F64
from codegen.language import primitives as p
from codegen.language.lowering import Lowered
from codegen.language.nodes import needed_by
from codegen.language.operands import POSITIONS, Extent, Port, Role
from codegen.language.primitives import Level
from codegen.language.views import SLIDE
from codegen.matrix.named_problems import viewed
from codegen.matrix.shapes import packed_strides
from codegen.matrix.spec import Problem, ProblemTensor

ALIGNMENT = 16  # the bytes of the widest access


@dataclass(frozen=True)
class Stream:
    """One operand of the kernel."""

    port: Port
    strides: tuple[int, ...]  # in elements
    picked: tuple[bool, ...]  # for each axis, whether its subscripts may change along it
    misalignment: int  # in elements
    # The largest power of two, up to one access, that divides the stride of each subscripted axis
    # that is not folded into `strides`.
    table_alignment: int
    passes: tuple[int, ...]  # the numbers of the passes that read or write it
    # Its size in memory at the problem's stated shape. Overlapping windows count once.
    bytes: float = field(compare=False, repr=False)
    # The numbers of the operands that give the values of its slides (see language/views.py).
    # `picked` ignores those subscripts, since they are folded into `strides`.
    slides: tuple[int, ...] = field(default=(), repr=False)
    # For each axis, whether any of its slides changes along it.
    sliding: tuple[bool, ...] = field(default=(), repr=False)
    # Whether all the keys of its subscripts, slides apart, are coordinates, as in resizing.
    # Neighbouring elements are then likely to pick neighbours.
    resamples: bool = field(default=False, repr=False)

    @cached_property
    def alignment(self) -> int:
        """A power of two that divides its address in elements, wherever its subscripts point."""
        return gcd(self.table_alignment, self.misalignment)

    @cached_property
    def bits(self) -> int:
        return self.port.dtype.bits

    @cached_property
    def is_output(self) -> bool:
        return self.port.role is Role.OUTPUT

    @cached_property
    def is_row(self) -> bool:
        return self.port.extent is Extent.ROW

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is a full-shape tensor in memory that is neither subscripted nor a key."""
        port = self.port
        return not (self.is_row or port.is_key or port.subscripted or port.dtype == POSITIONS)

    @cached_property
    def varies(self) -> tuple[bool, ...]:
        each = zip_longest(self.strides, self.picked, self.sliding)
        return tuple(bool(stride or picked or slides) for stride, picked, slides in each)


@dataclass(frozen=True)
class Layout:
    """The reduced axes come first. The last axis is the one whose length each call gives."""

    lengths: tuple[int, ...]  # the last is the length that the problem states
    reduced: int
    index_strides: tuple[int, ...]
    streams: tuple[Stream, ...]
    elementwise: bool
    f64_numbers: bool
    # The axes of the problem's shape that were merged into the last, fastest first.
    run_time_axes: tuple[int, ...]

    @cached_property
    def rank(self) -> int:
        return len(self.lengths)

    @cached_property
    def count(self) -> int:
        return prod(self.lengths[: self.reduced])

    @cached_property
    def rows(self) -> int:
        return prod(self.lengths[self.reduced :])

    @cached_property
    def writes_rows(self) -> bool:
        """Whether it has a full-shape output."""
        return any(stream.is_output and not stream.is_row for stream in self.streams)

    @cached_property
    def largest_bytes(self) -> float:
        return max(stream.bytes for stream in self.streams)

    @cached_property
    def slides(self) -> set[int]:
        return {key for stream in self.streams for key in stream.slides}

    @cached_property
    def counting(self) -> list[int]:
        """The axes along which some operand with no memory changes."""
        counters = [s.strides for s in self.streams if s.port.dtype == POSITIONS]
        return [axis for axis in range(self.rank) if any(strides[axis] for strides in counters)]

    def is_large(self, stream: Stream) -> bool:
        """Whether an operand is a fair share of what the call moves.

        One with a value a row cannot be staged, so a poor order costs it more.
        """
        return (32 if stream.is_row else 8) * stream.bytes >= self.largest_bytes

    @property
    def for_any_length(self) -> "Layout":
        """The layout without its run-time length. Problems that agree in it can share a kernel."""
        return replace(self, lengths=(*self.lengths[:-1], 0), run_time_axes=())


class _Axis(NamedTuple):
    length: int
    reduced: bool
    strides: tuple[int, ...]  # of `index`, and then of each operand
    sources: tuple[int, ...]  # among the problem's axes


def layout_of(problem: Problem, lowered: Lowered) -> Layout:
    form, tensors = lowered.form, tensors_of(problem, lowered)
    axes = _merged(_axes(problem, lowered, tensors))
    lead = 1 + _lead(lowered, axes)
    reduced = sorted(
        (axis for axis in axes if axis.reduced),
        key=lambda axis: (axis.strides[0], axis.strides[lead] == 0, axis.strides[lead]),
    )
    kept = sorted(
        (axis for axis in axes if not axis.reduced),
        key=lambda axis: (axis.strides[lead] == 0, axis.strides[lead], -axis.sources[0]),
    )
    axes = reduced + (kept or [_Axis(1, False, (0,) * (1 + len(lowered.ports)), ())])
    index_strides, *strides = zip(*(axis.strides for axis in axes), strict=True)
    lengths = tuple(axis.length for axis in axes)
    reads = [form.reads(roots) for roots in form.passes]
    streams = []
    for place, (port, tensor) in enumerate(zip(lowered.ports, tensors, strict=True)):
        per_access = ALIGNMENT * 8 // port.dtype.bits
        misalignment, alignment = 0, per_access
        if tensor and port.dtype != POSITIONS:
            misalignment = tensor.offset % per_access
            alignment = gcd(per_access, *tensor.table_strides * port.subscripted)
        is_input = port.extent is Extent.FULL and port.role is Role.INPUT and not port.is_key
        passes = [n for n, read in enumerate(reads) if place in read or not is_input]
        picked, slides, resamples = _picked_axes(lowered, place, strides, len(reduced))
        passes = passes[-1:] if port.role is Role.OUTPUT else passes
        elements = _elements(lengths, strides[place], picked)
        if tensor and resamples:
            elements = min(elements, prod(tensor.shape))
        size = elements * port.dtype.bits / 8 * (port.dtype != POSITIONS)
        sliding = tuple(any(own) for own in zip(*(strides[key] for key in slides), strict=True))
        stream = Stream(port, strides[place], picked, misalignment, alignment, (*passes,), size)
        streams.append(replace(stream, slides=slides, sliding=sliding, resamples=resamples))
    return Layout(
        lengths=lengths,
        reduced=len(reduced),
        index_strides=index_strides,
        streams=tuple(streams),
        elementwise=form.elementwise,
        f64_numbers=problem.variant.typed.acc == F64,
        run_time_axes=axes[-1].sources,
    )


def tensors_of(problem: Problem, lowered: Lowered) -> list[ProblemTensor | None]:
    """The tensor or view of each port, or None for `position`."""
    every = (*problem.tensors, None, *(viewed(problem, view) for view in lowered.views))
    return [every[slot] for slot in lowered.slots]


def _elements(lengths: Sequence[int], strides: Sequence[int], picked: Sequence[bool]) -> int:
    axes = list(zip(lengths, strides, picked, strict=True))
    places = prod(length for length, stride, follows in axes if stride or follows)
    return places if any(picked) else min(places, 1 + sum((n - 1) * s for n, s, _ in axes))


def _axes(
    problem: Problem, lowered: Lowered, tensors: Sequence[ProblemTensor | None]
) -> list[_Axis]:
    """The problem's axes that are longer than 1.

    If no kept axis is, the first kept one is included too, to serve as the run-time axis.
    """
    op, shape = problem.variant.op, problem.shape
    counted = packed_strides([n if a in problem.axes else 1 for a, n in enumerate(shape)])

    def stride(axis: int, port: Port, slot: int, tensor: ProblemTensor | None) -> int:
        if tensor is None:
            return packed_strides(shape)[axis]
        # Of a tensor that is also used whole, the subscript takes the place of the reduced axis.
        is_whole = port.subscripted and not op.named and op.operands[slot].whole
        return 0 if is_whole and axis in problem.axes else tensor.steps[axis]

    def made(axis: int) -> _Axis:
        reduced = axis in problem.axes
        strides = (
            stride(axis, *each) for each in zip(lowered.ports, lowered.slots, tensors, strict=True)
        )
        index = counted[axis] * (reduced and op.uses_index)
        return _Axis(shape[axis], reduced, (index, *strides), (axis,))

    kept = [axis for axis in range(len(shape)) if axis not in problem.axes]
    spare = kept[:1] if all(shape[axis] == 1 for axis in kept) else []
    return [made(axis) for axis, length in enumerate(shape) if length > 1 or axis in spare]


def _merged(axes: list[_Axis]) -> list[_Axis]:
    """Merges two axes, again and again, wherever every operand steps along them as along one."""
    for inner, outer in permutations(reversed(axes), 2):
        continued = tuple(stride * inner.length for stride in inner.strides)
        if inner.reduced == outer.reduced and outer.strides == continued:
            length, sources = inner.length * outer.length, inner.sources + outer.sources
            others = [axis for axis in axes if axis is not inner and axis is not outer]
            return _merged([*others, inner._replace(length=length, sources=sources)])
    return axes


def _lead(lowered: Lowered, axes: Sequence[_Axis]) -> int:
    """The operand whose strides order the axes: an elementwise output, or the largest input."""
    ports = lowered.ports
    inputs = [i for i, port in enumerate(ports) if port[:3] == (Extent.FULL, False, Role.INPUT)]
    if lowered.form.elementwise:
        return len(inputs)

    def elements(i: int) -> int:
        keys = [k for k, port in enumerate(ports) if port.is_key and ports[i].subscripted]
        moving = (axis.length for axis in axes if any(axis.strides[1 + k] for k in (i, *keys)))
        return prod(moving) * (ports[i].dtype != POSITIONS)

    return max(inputs, key=elements)


def _picked_axes(
    lowered: Lowered, place: int, strides: Sequence[Sequence[int]], reduced: int
) -> tuple[tuple[bool, ...], tuple[int, ...], bool]:
    """Stream.picked, slides and resamples, for the operand with the number `place`."""
    form, ports, port = lowered.form, lowered.ports, lowered.ports[place]
    axes = range(len(strides[place]))
    if not port.subscripted:
        return (False,) * len(axes), (), False
    if port.role is Role.OUTPUT:
        outputs = [i for i, other in enumerate(ports) if other.role is Role.OUTPUT]
        subscripts = form.targets[outputs.index(place)]
    else:
        gathers = (form.nodes[g] for g in form.gathers if form.nodes[g].slot == place)
        subscripts = next((node.args for node in gathers), ())
    slides = [form.nodes[n] for n in subscripts if form.nodes[n].field == SLIDE]
    others = [n for n in subscripts if form.nodes[n].field != SLIDE]
    needed = [form.nodes[n] for n in needed_by(form.nodes, others)]
    first_key = next((i for i, other in enumerate(ports) if other.is_key), 0)
    keys = [first_key + n.slot for n in needed if n.kind is p.READ and n.level is Level.ELEMENT]
    by_index = any(node.kind is p.INDEX or node.scans for node in needed)
    by_row = any(node.level is Level.ROW or node.scans for node in needed)

    def is_picked(axis: int) -> bool:
        if axis < reduced and port.extent is Extent.ROW:
            return False
        # An output with stride 0 is not a broadcast: each element must still be stored or added.
        collides = port.role is Role.OUTPUT and strides[place][axis] == 0
        follows = by_index if axis < reduced else by_row
        return collides or follows or any(strides[key][axis] for key in keys)

    resamples = {ports[key].dtype for key in keys} == {POSITIONS}
    return tuple(map(is_picked, axes)), tuple(first_key + node.slot for node in slides), resamples
