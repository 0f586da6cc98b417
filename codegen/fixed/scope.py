"""Which problems a fixed tile cannot run, or would not speed up."""

from itertools import chain
from math import gcd

from codegen.fixed.layout import ALIGNMENT, Layout, Stream, tensors_of
from codegen.fixed.work import state_bytes, work_of
from codegen.language import primitives as p
from codegen.language.lowering import Lowered
from codegen.language.operands import DRAWS, Extent, Role
from codegen.matrix.spec import Problem

# The kernel counts a row's elements in 32 bits.
_LONGEST_ROW = 2**31 - 1
# A call whose largest input has at least this size is bound by memory. A fixed tile then gains
# little from the instructions that it saves, and loses wherever its accesses must be narrower than
# those of the `auto` kernels.
_LARGE_BYTES = 48 * 2**20
# Such a call stays with `auto` from these lengths on: for misaligned rows along memory, for
# misaligned columns, and for aligned columns.
_LONG_ODD_ROW, _LONG_ODD_COLUMN, _LONG_COLUMN = 8000, 128, 8192
# So does a misaligned transpose, if the fastest axes of its input and output are this long.
_LONG_LINE = 16
# The largest state of a scan, in bytes, that the fixed pipeline has shared memory for.
_WIDEST_SCAN = 8
# The longest scan that gets a fixed instance. The key says whether it runs along memory.
_LONGEST_SCAN = {True: 8192, False: 256}


def sums_rows(lowered: Lowered) -> bool:
    """Whether it has subscripted full-shape outputs, and all are like `y[0] +=`."""
    form, outputs = lowered.form, [port for port in lowered.ports if port.role is Role.OUTPUT]
    scattered = [
        port.accumulates and all(form.nodes[place].kind is p.NUMBER for place in target)
        for port, target in zip(outputs, form.targets, strict=True)
        if port.subscripted and port.extent is Extent.FULL
    ]
    return bool(scattered) and all(scattered)


def obstacle(problem: Problem, lowered: Lowered, layout: Layout) -> str | None:
    """Why the problem gets no fixed instance, or None if it can have one."""
    form = lowered.form
    if 0 in problem.shape or any(0 in tensor.shape for tensor in problem.tensors):
        return "it has no elements"
    if layout.count > _LONGEST_ROW:
        return "its rows have 2^31 elements or more"
    if any(stride < 0 for stream in layout.streams for stride in stream.strides):
        return "it has a negative stride"
    for slide in (tensors_of(problem, lowered)[key] for key in layout.slides):
        assert slide
        reach = sum(step * (n - 1) for step, n in zip(slide.steps, problem.shape, strict=True))
        if abs(slide.offset) + reach >= _LONGEST_ROW:
            return "a subscript does not fit 32 bits"
    if any(node.kind is p.RANK for node in form.nodes):
        return "ranking takes longer than moving its bytes"
    if form.searches:
        return "searching for its threshold takes longer than moving its bytes"
    if form.scans and layout.reduced != 1:
        return "its scan is not along one axis"
    if any(state_bytes(form, [place]) > _WIDEST_SCAN for place in form.scans):
        return "its recurrence is in 64 bits"
    subscripts = [*chain(*form.targets), *(i for g in form.gathers for i in form.nodes[g].args)]
    if form.scans_for(subscripts):
        return "a subscript follows from its scan"
    if any(port.dtype == DRAWS for port in lowered.ports):
        return "making its random numbers takes longer than moving its bytes"
    if not form.stages and Extent.FULL not in form.extents:
        return "it makes no pass over its rows"
    if sums_rows(lowered):
        return "it adds all its rows into one, which `summed_registers` does in registers"
    lead = max(layout.streams, key=lambda stream: stream.bytes * (not stream.is_output))
    if form.scans and layout.count > _LONGEST_SCAN[lead.strides[0] == 1]:
        return "a block would need most of a compute unit to hold its long scans"
    return _large_obstacle(lowered, layout, lead) if lead.bytes >= _LARGE_BYTES else None


def _large_obstacle(lowered: Lowered, layout: Layout, lead: Stream) -> str | None:
    form, count = lowered.form, layout.count
    along = layout.reduced == 1 and lead.strides[0] == 1
    if along and count >= _LONG_ODD_ROW and _is_odd(lead, 8):
        return "its long rows start at odd addresses, which the `auto` kernels align row by row"
    if form.is_reduction and layout.rank == 2 and lead.strides[1] == 1:
        is_cheap = work_of(form).stages[0].instructions <= lead.bits / 8
        if is_cheap and count >= (_LONG_ODD_COLUMN if _is_odd(lead, 8) else _LONG_COLUMN):
            return "it only streams a large matrix down its columns, as fast as `columns` does"
    if form.elementwise and len(layout.streams) == 2 and all(s.is_plain for s in layout.streams):
        fastest = {stream.strides.index(1) for stream in layout.streams if 1 in stream.strides}
        is_long = len(fastest) == 2 and min(layout.lengths[a] for a in fastest) >= _LONG_LINE
        if is_long and any(_is_odd(stream, ALIGNMENT) for stream in layout.streams):
            return "it transposes lines that start at odd addresses, which `permute` aligns"
    return None


def _is_odd(stream: Stream, size: int) -> bool:
    """Whether any of the stream's contiguous stretches is not aligned to `size` bytes."""
    return gcd(stream.alignment, *(s for s in stream.strides if s != 1)) * stream.bits < 8 * size
