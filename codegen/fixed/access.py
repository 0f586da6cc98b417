"""How a thread reaches one operand: how wide its accesses are, and its place in shared memory."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from codegen.fixed.layout import ALIGNMENT, Stream
from codegen.fixed.tile import Distribution, ceil_div

_BANKS, _BANK_BYTES = 32, 4
# A gap of up to this many bytes between an input's elements is copied with them.
_WIDEST_GAP = 16


class Bundles(NamedTuple):
    """As in kernel/fixed/constants.hpp."""

    stretch: int = 1
    first: int = 0
    each: int = 0  # the bundles of one stretch
    width: int = 1


@dataclass(frozen=True)
class Access:
    width: int  # elements
    slot_strides: tuple[int, ...]  # as in OperandAccess
    slots: int  # the values that a thread keeps
    bundles: Bundles

    @property
    def bundled(self) -> int:
        """How many bundles a thread loads."""
        return self.slots // self.bundles.stretch * self.bundles.each

    @property
    def runs(self) -> int:
        """A thread's other loads or stores."""
        return (self.slots - self.bundled * self.bundles.width) // self.width


@dataclass(frozen=True)
class Staging:
    """How a tile of one operand lies in shared memory, for kernel/fixed/staging.hpp to copy."""

    span_axes: tuple[int, ...]
    strides: tuple[int, ...]  # in shared memory, in elements
    spans: int
    span_bytes: int
    bytes: int
    aligned: bool  # whether every span starts and ends at a multiple of 16 bytes
    cycles: int  # for one access by 32 threads, counting bank conflicts
    edges: int  # the single elements that may lie at the ends of its spans

    @property
    def chunks(self) -> int:
        return self.spans * (self.span_bytes // ALIGNMENT)

    @property
    def pieces(self) -> int:
        return self.chunks + self.edges


def access_of(d: Distribution, stream: Stream) -> Access:
    """The widest access that is aligned in every thread, and holds no other thread's elements."""
    layout, tile, strides = d.layout, d.tile, stream.strides
    axes = [axis for axis in range(layout.rank) if stream.varies[axis]]
    # The axes along which a thread's elements follow each other in memory.
    chain, run = list[int](), 1
    for axis in sorted(axes, key=strides.__getitem__):
        whole = axis == layout.rank - 1 or layout.lengths[axis] % tile.vector[axis] == 0
        if strides[axis] == run and whole and not stream.picked[axis]:
            chain.append(axis)
            run *= tile.vector[axis]
            is_whole = tile.vector[axis] == d.extent[axis] == layout.lengths[axis]
            # The kernel tests a slide's bounds only at the two ends of a run. That needs the slide
            # to be monotonic along the run, so the run may not continue into another axis.
            if not is_whole or axis == layout.rank - 1 or stream.slides:
                break
    width = gcd(run, stream.alignment, *(strides[axis] for axis in axes if axis not in chain))
    slot_strides, slots, bundles = [0] * layout.rank, 1, Bundles()
    chain = [] if width == 1 and stream.slides else chain
    others = [axis for axis in axes if axis not in chain]
    for axis in chain + others:
        if slot_strides[axis]:
            continue
        slot_strides[axis], places = slots, d.own[axis]
        for kept in others if stream.slides and not stream.is_output and axis in others else ():
            if not slot_strides[kept] and (step := _overlap(d, stream, axis, kept)):
                slot_strides[kept], places = step * slots, places + step * (d.own[kept] - 1)
                if slots == 1 == strides[axis]:
                    bundles = _bundles(d, stream, axis, kept, places)
                break
        slots *= places
    return Access(width, tuple(slot_strides), slots, bundles)


def _bundles(d: Distribution, stream: Stream, window: int, kept: int, stretch: int) -> Bundles:
    """The widest bundles that are aligned in every thread. The windows overlap along `kept`."""
    others = (stride for axis, stride in enumerate(stream.strides) if axis not in (window, kept))
    width = gcd(stream.table_alignment, stream.strides[kept] * d.own[kept], *others)
    while (first := -stream.misalignment % width) + width > stretch:
        width //= 2
    return Bundles(stretch, first, (stretch - first) // width, width) if width > 1 else Bundles()


def _overlap(d: Distribution, stream: Stream, window: int, kept: int) -> int:
    """By how many elements a step along the axis `kept` moves a window along the axis `window`.

    It is 0 unless a thread's windows overlap. For that the thread must own the whole window, and
    several consecutive elements along `kept`.
    """
    layout, vector = d.layout, d.tile.vector
    is_pair = window < layout.reduced <= kept and not (stream.picked[window] or stream.picked[kept])
    is_own = vector[window] == layout.lengths[window] and 1 < vector[kept] == d.own[kept]
    if not (is_pair and is_own and stream.strides[window] and d.extent[window] == vector[window]):
        return 0
    step = stream.strides[kept] // stream.strides[window]
    moved = (stream, *(layout.streams[key] for key in stream.slides))
    alike = all(each.strides[kept] == step * each.strides[window] for each in moved)
    return step if alike and step < vector[window] else 0


def staging_of(d: Distribution, stream: Stream, width: int) -> Staging:
    """Finds the tile's contiguous spans, and the padding between them with the fewest conflicts."""
    size, strides = stream.bits // 8, stream.strides
    axes = sorted((a for a in range(d.layout.rank) if strides[a]), key=strides.__getitem__)
    inside, span = list[int](), 1
    for axis in axes:
        gap = (strides[axis] - span) * size
        if gap > (0 if stream.is_output else _WIDEST_GAP):
            break
        inside.append(axis)
        span += (d.most[axis] - 1) * strides[axis]
        if d.tiles[axis] > 1 or axis == d.layout.rank - 1:
            break  # a tile may cover only part of this axis, so a span cannot go on past it
    outside = [axis for axis in axes if axis not in inside]
    chunk = ALIGNMENT // size

    def padded(chunks: int) -> tuple[int, int, list[int]]:
        """The bank cycles, size and strides with this many 16-byte chunks between spans."""
        shared, reach = [strides[a] * (a in inside) for a in range(d.layout.rank)], span
        for axis in outside:
            shared[axis] = reach + (strides[axis] - reach) % chunk + chunks * chunk
            reach += (d.most[axis] - 1) * shared[axis]
            chunks *= d.most[axis] == 1
        steps = ((shared[a] * d.tile.vector[a] * size, d.tile.threads[a]) for a in d.tile.order)
        return _bank_cycles(tuple(steps), width * size), reach, shared

    spans = 1
    for axis in outside:
        spans *= d.most[axis]
    cycles, reach, shared = min(map(padded, range(8 if spans > 1 else 1)))
    moves = [d.extent[a] * strides[a] for a in inside[-1:]] + [strides[a] for a in outside]
    aligned = gcd(chunk, stream.misalignment, span, *moves) == chunk
    # Threads also read the places that lie past the end of an axis.
    reach += sum((e - most) * s for e, most, s in zip(d.extent, d.most, shared, strict=True))
    room = (ceil_div(reach * size, ALIGNMENT) + (not aligned)) * ALIGNMENT
    edges = 0 if aligned else 2 * chunk * spans
    return Staging(tuple(inside), tuple(shared), spans, span * size, room, aligned, cycles, edges)


@lru_cache(maxsize=4096)
def _bank_cycles(steps: tuple[tuple[int, int], ...], width: int) -> int:
    """The cycles that shared memory takes when 32 threads each access `width` bytes.

    For each axis, from the one that neighbouring threads step along, `steps` has the bytes between
    two threads and the number of threads.
    """
    words = max(width // _BANK_BYTES, 1)
    lanes, addresses = _BANKS // words, [0]  # wide accesses are served a few lanes at a time
    for step, threads in steps:
        if len(addresses) < lanes:
            addresses = [a + step * t for t in range(min(threads, lanes)) for a in addresses]
    firsts = {address // _BANK_BYTES for address in addresses[:lanes]}
    return words * max(Counter(word % _BANKS for word in firsts).values())
