"""Which problems a fixed tile cannot run, or would not speed up."""

from itertools import chain
from math import gcd, prod

from codegen.fixed.layout import Layout
from codegen.fixed.work import work_of
from codegen.language import primitives as p
from codegen.language.lowering import Lowered
from codegen.language.operands import DRAWS, Extent, Role
from codegen.matrix.spec import Problem

# The kernel counts a row's elements in 32 bits.
_LONGEST_ROW = 2**31 - 1
# Misaligned rows stay with `auto` if they are longer than this and at least this many. Otherwise a
# fixed tile saves more on each row than its narrow accesses cost.
_LONGEST_ODD_ROW, _MANY_ROWS = 16384, 64
# A reduction down columns this long, of a matrix this large, is bound by memory alone.
_LONG_COLUMN, _STREAMED_BYTES = 8192, 48 * 2**20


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
    if any(prod(tensor.shape) == 0 for tensor in problem.tensors):
        return "it has no elements"
    if layout.count > _LONGEST_ROW:
        return "its rows have 2^31 elements or more"
    if any(stride < 0 for stream in layout.streams for stride in stream.strides):
        return "it has a negative stride"
    if any(node.kind is p.RANK for node in form.nodes):
        return "ranking takes longer than moving its bytes"
    if form.scans and layout.reduced != 1:
        return "its running sum is not along one axis"
    subscripts = [*chain(*form.targets), *(i for g in form.gathers for i in form.nodes[g].args)]
    if form.scans_for(subscripts):
        return "a subscript follows from its running sum"
    if any(port.dtype == DRAWS for port in lowered.ports):
        return "making its random numbers takes longer than moving its bytes"
    if not form.stages and Extent.FULL not in form.extents:
        return "it makes no pass over its rows"
    if sums_rows(lowered):
        return "it adds all its rows into one, which `summed_registers` does in registers"
    if _has_long_odd_rows(layout):
        return "its long rows start at odd addresses, which the `auto` kernels align row by row"
    if _streams_long_columns(lowered, layout):
        return "it only streams a large matrix down its columns, as fast as `columns` does"
    return None


def _streams_long_columns(lowered: Lowered, layout: Layout) -> bool:
    """Whether it is a cheap reduction across long rows, where no instruction saved would show."""
    lead = max(layout.streams, key=lambda stream: stream.bytes)
    if not lowered.form.is_reduction or layout.rank != 2 or lead.strides[1:] != (1,):
        return False
    is_cheap = work_of(lowered.form).stages[0].instructions <= lead.bits / 8
    return is_cheap and layout.count >= _LONG_COLUMN and lead.bytes >= _STREAMED_BYTES


def _has_long_odd_rows(layout: Layout) -> bool:
    """Whether it has many long rows that a fixed tile would move in accesses of under 4 bytes."""
    lead = max(layout.streams, key=lambda stream: stream.bytes * (not stream.is_output))
    aligned = gcd(lead.alignment, *lead.strides[1:]) * lead.bits >= 32
    is_long = layout.reduced == 1 and lead.strides[0] == 1 and layout.count > _LONGEST_ODD_ROW
    return is_long and not aligned and layout.rows >= _MANY_ROWS
