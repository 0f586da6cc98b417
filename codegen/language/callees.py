"""Sees to it that an op which is pasted into another means there what it means alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import InputError, Location
from codegen.language import primitives as p
from codegen.language.definition import Definition
from codegen.language.literals import Number
from codegen.language.nodes import Constant, Node
from codegen.language.op import Op


class Call(NamedTuple):
    op: Op
    where: Location


def check_shapes(call: Call, needed: Sequence[Node], caller: Definition) -> None:
    """Checks that the caller has each named axis that the called op uses."""
    op, shaping = call.op, caller.shaping
    if op.named and not shaping:
        problem = f"{op.name} has shapes, and op '{caller.name}' has none"
        raise InputError.at(call.where, f"{problem}; give it `shapes` with the same names")
    if shaping and any(node.last for node in needed):
        problem = f"{op.name} picks along the last axis, and op '{caller.name}' names its axes"
        raise InputError.at(call.where, f"{problem}; write its formula here, with brackets")
    for name in (node.field for node in needed if node.kind in (p.PLACE, p.LENGTH)):
        if name not in caller.axis_names:
            problem = f"{op.name} uses the axis '{name}', which op '{caller.name}' lacks"
            raise InputError.at(call.where, f"{problem}; give the axis the same name in both")


class Callees:
    """What the ops that one op calls ask of it. The builder notes that as it pastes them in."""

    def __init__(self) -> None:
        self.fills: list[tuple[str, Number | None, Call]] = []  # by the caller's input
        self.over_rows: list[Call] = []  # those whose value depends on which axes are reduced
        # Each `out_max` of theirs has a negative slot for now. By that slot: the value of the
        # output whose type it means, and that output's name.
        self.maxima: dict[int, tuple[int, str, Call]] = {}

    def agreed_fills(
        self, stated: Mapping[str, Number], subscripted: Collection[str]
    ) -> dict[str, Number | None]:
        """An input has one fill. `subscripted` names those that the caller subscripts itself."""
        fills: dict[str, Number | None] = {**dict.fromkeys(subscripted), **stated}
        for name, fill, call in self.fills:
            if _spelt(fills.setdefault(name, fill)) != _spelt(fill):
                problem = f"{call.op.name} loads '{name}' with {_spelt(fill)}"
                problem += f", and elsewhere this op has {_spelt(fills[name])} for it"
                cure = "state the same `fill` in each, or pass the tensor twice under two names"
                raise InputError.at(call.where, f"{problem}; {cure}")
        return fills

    def check_axes(self, caller: Op) -> None:
        for op, where in self.over_rows:
            axes = caller.default_axes
            if caller.named:
                own = caller.named.reduced
                theirs = op.named.reduced if op.named else op.axis
                if theirs not in (None, own) and not (theirs == (-1,) and len(own) == 1):
                    problem = (
                        f"{op.name} reduces {list(theirs or ())}, and op '{caller.name}' {[*own]}"
                    )
                    raise InputError.at(where, f"{problem}; give both the same `axis`, by name")
            elif op.axis is not None and (axes is None or {*axes} != {*op.axis}):
                problem = f"{op.name} reduces the axes {[*op.axis]}, and op '{caller.name}' others"
                raise InputError.at(where, f"{problem}; give this op `axis: {[*op.axis]}` too")

    def settled(
        self, out_max: Node, nodes: Sequence[Node], results: Sequence[int], stores: Sequence[int]
    ) -> Node:
        """An `out_max` with the slot of the caller's output whose type it means."""
        if out_max.slot >= 0:
            return out_max
        value, name, (op, where) = self.maxima[out_max.slot]
        if nodes[value].kind is p.CAST:
            return Node(p.NUMBER, constant=Constant(nodes[value].target.largest))
        for number, result in zip(stores, results, strict=True):
            is_cast = nodes[result].kind in (p.CAST, p.LIKE)
            if result == value or (is_cast and nodes[result].args == (value,)):
                return out_max._replace(slot=number)
        problem = f"{op.name} uses out_max, which follows the type of its output '{name}'"
        raise InputError.at(where, f"{problem}; store that as an output of this op, as it is")


def _spelt(fill: Number | None) -> str:
    if fill is None:
        return "no fill"
    return f"the fill {int(fill) if float(fill).is_integer() else fill}"
