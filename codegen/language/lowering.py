"""Lowers a typed op to its form, and to the operands that its kernels take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from codegen.dtypes import F32, I64, DType, raw, widened
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList, compact, grouped, needed_by
from codegen.language.op import Family, Op
from codegen.language.operands import DRAWS, POSITIONS, Extent, Port, Role
from codegen.language.primitives import Level
from codegen.language.reducers import Fuser
from codegen.language.stages import Form
from codegen.language.types import TypedOp
from codegen.language.views import View, as_plain


@dataclass(frozen=True)
class Lowered:
    form: Form
    ports: tuple[Port, ...]  # the kernels' operands, with the types that they have in memory
    # For each port, its number among the op's operands. The number after the last operand stands
    # for `position`, and the numbers after that for the entries of `views`.
    slots: tuple[int, ...]
    views: tuple[View, ...] = ()


class _Use(NamedTuple):
    """What makes a port. They sort in the kernels' order."""

    extent: Extent
    is_key: bool
    role: Role
    slot: int
    subscripted: bool
    gather: int = -1  # each is loaded in runs of its own


def lower(op: Op, typed: TypedOp, ignore_nan: bool) -> Lowered:
    if not op.named:
        return _lower(op, typed, ignore_nan)
    plain = as_plain(op, typed)
    lowered = _lower(plain.op, plain.typed, ignore_nan)
    # Map the plain op's slots back to this op's. In both, `position` follows the last operand.
    views = [(*plain.views, View(len(op.operands)))[slot] for slot in lowered.slots]
    made = tuple(dict.fromkeys(view for view in views if not view.is_whole))
    slots = (v.source if v.is_whole else len(op.operands) + 1 + made.index(v) for v in views)
    return replace(lowered, slots=tuple(slots), views=made)


def _lower(op: Op, typed: TypedOp, ignore_nan: bool) -> Lowered:
    elementwise, first = op.family is Family.ELEMENTWISE, len(op.inputs)
    order = sorted(range(len(op.outputs)), key=lambda y: op.operands[first + y].extent)
    extents = tuple(op.operands[first + y].extent for y in order)
    values = [
        _stored(typed, y) if extent is Extent.FULL else typed.results[y]
        for y, extent in zip(order, extents, strict=True)
    ]
    moves = elementwise and _only_moves(op, typed, values)

    targets = [typed.targets[y] for y in order]
    empty_rows = Extent.ROW in extents and not op.needs_elements
    fuser = Fuser(typed, ignore_nan, empty_rows)
    fused = fuser.copy([*values, *chain(*targets)])
    nodes, roots = _with_reads(op, fuser.graph.nodes, fused[: len(values)], fused[len(values) :])

    loads = {at: _use_of(node, at) for at, node in enumerate(nodes) if node.kind in p.LOADS}
    uses = {*loads.values()}
    uses |= {
        _Use(o.extent, False, o.role, s, not o.whole)
        for s, o in enumerate(op.operands)
        if s >= first
    }
    tensors = [slot for slot in range(first) if not op.operands[slot].is_place]
    if not any(use[:3] == (Extent.FULL, False, Role.INPUT) and use.slot in tensors for use in uses):
        # A kernel follows the layout of an input, even if it reads none.
        slot = min(tensors, key=lambda slot: op.operands[slot].extent)
        uses.add(_Use(Extent.FULL, False, Role.INPUT, slot, not op.operands[slot].whole))
    ports = {use: _port(op, typed, use, moves) for use in sorted(uses)}

    def renumbered(place: int) -> Node:
        use = loads[place]
        slot = [peer for peer in ports if peer[:3] == use[:3]].index(use)
        return nodes[place]._replace(slot=slot, dtype=_as_value(ports[use].dtype), last=False)

    form = Form(
        inputs=tuple(
            port._replace(dtype=_as_value(port.dtype))
            for port in ports.values()
            if port.role is Role.INPUT and not port.is_key
        ),
        nodes=tuple(renumbered(at) if at in loads else node for at, node in enumerate(nodes)),
        results=roots[: len(values)],
        extents=extents,
        targets=grouped(roots[len(values) :], map(len, targets)),
        elementwise=elementwise,
        blends=op.blends,
    )
    return Lowered(form, tuple(ports.values()), tuple(use.slot for use in ports))


def _with_reads(
    op: Op, nodes: Sequence[Node], results: Sequence[int], subscripts: Sequence[int]
) -> tuple[tuple[Node, ...], tuple[int, ...]]:
    """Gives subscripts nodes of their own, in which each load is a `read`.

    They are then worked out apart from the values, and once for a whole run where that is enough.
    `position` becomes a load of an input that follows the op's operands. Random numbers that count
    along it are gathered as from a table, since four neighbours share their work.
    """
    graph, values, addresses = NodeList(), list[int](), list[int]()
    positions = len(op.operands)
    for node in nodes:
        each_element = node.level is Level.ELEMENT
        if node.kind is p.POSITION:
            node = node._replace(kind=p.INPUT, slot=positions)
        read = node._replace(kind=p.READ if node.kind in p.LOADS else node.kind)
        read = read._replace(args=tuple(addresses[arg] for arg in node.args))
        if node.kind is p.GATHER:
            values.append(graph.add(read._replace(kind=p.GATHER) if each_element else read))
        elif node.kind is p.RANDOM and _counts_along_positions(op, nodes, *node.args):
            values.append(graph.add(read._replace(kind=p.GATHER, slot=positions)))
        else:
            values.append(graph.add(node._replace(args=tuple(values[arg] for arg in node.args))))
        addresses.append(graph.add(read) if each_element and not node.scans else values[-1])
    return compact(
        graph.nodes, [*(values[y] for y in results), *(addresses[i] for i in subscripts)]
    )


def _counts_along_positions(op: Op, nodes: Sequence[Node], seed: int, counter: int) -> bool:
    """Whether the counter is `position` plus other terms.

    Neither those terms nor the seed may depend on `position` or on a coordinate.
    """

    def counts(node: Node) -> bool:
        return node.kind is p.POSITION or (node.kind is p.INPUT and op.operands[node.slot].is_place)

    def is_free(place: int) -> bool:
        return not any(counts(nodes[n]) for n in needed_by(nodes, [place]))

    while nodes[counter].kind is p.ADD:
        first, second = nodes[counter].args
        if is_free(first) == is_free(second):
            return False
        counter = second if is_free(first) else first
    return nodes[counter].kind is p.POSITION and is_free(seed)


def _as_value(dtype: DType) -> DType:
    return {POSITIONS: I64, DRAWS: F32}.get(dtype) or widened(dtype)


def _use_of(node: Node, place: int) -> _Use:
    extent = Extent.FULL if node.level is Level.ELEMENT else Extent.ROW
    is_key = node.kind is p.READ and extent is Extent.FULL
    gather = place if node.kind is p.GATHER else -1
    return _Use(extent, is_key, Role.INPUT, node.slot, bool(node.args), gather)


def _port(op: Op, typed: TypedOp, use: _Use, moves: bool) -> Port:
    if use.slot == len(op.operands) or op.operands[use.slot].is_place:
        return Port(*use[:3], DRAWS if use.subscripted else POSITIONS, use.subscripted)
    dtype = (*typed.inputs, *typed.outputs)[use.slot]
    dtype = raw(dtype) if moves and not use.is_key else dtype
    return Port(*use[:3], dtype, use.subscripted, op.operands[use.slot].accumulates)


def _stored(typed: TypedOp, output: int) -> int:
    """An output's node, less the conversions that storing it makes anyway."""
    place = typed.results[output]
    while typed.nodes[place].args:
        node = typed.nodes[place]
        source = typed.nodes[node.args[0]].dtype
        widens = source.is_float == node.dtype.is_float and source.size < node.dtype.size
        repeats = node.kind is p.ROUND_TO and node.target == typed.outputs[output]
        if not (repeats or (node.kind is p.CONVERT and widens)):
            break
        place = node.args[0]
        if repeats:
            break
    return place


def _only_moves(op: Op, typed: TypedOp, results: Sequence[int]) -> bool:
    """Whether each output is an input of its own type, whose bits are then kept."""
    nodes = (typed.nodes[result] for result in results)
    return not any(operand.accumulates for operand in op.operands) and all(
        node.kind in p.LOADS
        and typed.inputs[node.slot] == dtype
        and not (dtype.packed or op.operands[node.slot].is_place)
        for node, dtype in zip(nodes, typed.outputs, strict=True)
    )
