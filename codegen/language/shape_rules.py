"""Gives an op that has `shapes` its named axes, and checks its lengths and stores against them."""

from collections.abc import Sequence
from dataclasses import replace

from codegen.diagnostics import InputError, Location
from codegen.language import primitives as p
from codegen.language.arranging import arranged
from codegen.language.definition import Definition, Shaping
from codegen.language.named import NamedAxes, dependences
from codegen.language.op import Op
from codegen.language.operands import Extent, Operand
from codegen.language.patterns import axes_in, brackets_of, parts_of
from codegen.language.primitives import Level
from codegen.language.vocabulary import MAX_NAMES, MAX_RANK, MAX_SCALARS
from codegen.python._axes import DOTS, Formula, Pattern, spelt


def with_shapes(op: Op, definition: Definition, lengths: dict[str, tuple[Formula, str]]) -> Op:
    """`lengths` has each formula with its text."""
    shaping = definition.shaping
    assert shaping
    operands = tuple(replace(o, pattern=shaping.patterns[o.name]) for o in op.operands)
    formulas = tuple((name, formula) for name, (formula, _) in lengths.items())
    texts = tuple(f"len({name}) = {text}" for name, (_, text) in lengths.items())
    op = replace(op, operands=operands)
    op = replace(op, named=NamedAxes(_call_axes(op, shaping), shaping.reduced, formulas, texts))
    _check_reduced(op, definition)
    _check_names(op, shaping)
    op = arranged(op)
    for slot, operand in enumerate(op.operands):
        if operand.subscripts and not op.subscripts_of(slot):
            problem = f"'{operand.name}' has brackets in its shape, and no subscript"
            raise InputError.at(shaping.places[operand.name], f"{problem}; remove them, or use it")
    _check_stores(op, definition)
    return op


def _call_axes(op: Op, shaping: Shaping) -> tuple[str, ...]:
    """The call's axes in the first output's order, but the reduced ones in the order of `axis`."""
    tensors = (*op.operands[len(op.inputs) :], *op.operands)
    placed = [node.field for node in op.nodes if node.kind is p.PLACE]
    names = [name for tensor in tensors for name in axes_in(tensor.pattern)]
    reduced = iter(shaping.reduced)
    return tuple(
        next(reduced) if name in shaping.reduced else name
        for name in dict.fromkeys((*names, *shaping.reduced, *placed))
    )


def _check_reduced(op: Op, definition: Definition) -> None:
    assert op.named
    has_rows = any(node.follows_rows for node in op.nodes)
    if has_rows and not op.named.reduced:
        problem = f"op '{op.name}' works along rows, and names no reduced axis"
        example = f"axis: [{[*filter(DOTS.__ne__, op.named.axes), 'D'][-2:][0]}]"
        raise InputError.at(definition.axis_where, f"{problem}; give it one, as in `{example}`")
    if op.named.reduced and not has_rows:
        problem = f"op '{op.name}' is elementwise, so it has no axis to reduce"
        raise InputError.at(definition.axis_where, f"{problem}; remove `axis`, or add a reducer")


def known_names(patterns: Sequence[Pattern], named: NamedAxes) -> set[str]:
    """The names whose lengths follow from tensors of these shapes, and from `lengths`."""
    facts = [{part.name for part in axis if part.name} for pattern in patterns for axis in pattern]
    known: set[str] = set()
    while True:
        found = {name for names in facts if len(names - known) == 1 for name in names}
        found |= {name for name, formula in named.lengths if _measured(formula) <= known}
        if found <= known:
            return known
        known |= found


def _measured(formula: Formula) -> set[str]:
    return {name for kind, name in formula if kind == "length"}


def _check_names(op: Op, shaping: Shaping) -> None:
    named = op.named
    assert named
    patterns = [operand.pattern for operand in op.operands]
    used = {*named.axes, *op.measured, *(q.name for each in patterns for q in parts_of(each))}
    used = used.union(*(_measured(formula) for _, formula in named.lengths)) - {""}
    for name in sorted(dict(named.lengths).keys() - used):
        problem = f"the axis '{name}' is in no shape and no expression"
        raise InputError.at(shaping.places[name], f"{problem}; use it, or remove its length")

    # An output that the caller passes may give the lengths in its brackets, but no others.
    from_inputs = known_names(patterns[: len(op.inputs)], named)
    needed = {*named.axes, *dict(named.lengths)}
    lacking = (needed - from_inputs) | (used - known_names(patterns, named))
    for name in sorted(lacking, key=lambda name: (name in dict(named.lengths), name)):
        problem = f"no input of op '{op.name}' gives the length of '{name}'"
        cure = f"give it under `lengths`, as in {{{name}: 4}}, or put it in an input's shape"
        if name == DOTS or name in dict(named.lengths):
            cure = "put it in an input's shape" if name == DOTS else "write it in other lengths"
        raise InputError.at(shaping.places[name], f"{problem}; {cure}")

    for what, size, limit in (
        ("axes", len(named.axes), MAX_RANK),
        ("names of axes", len(used), MAX_NAMES),
        ("scalars and uses of len", len(op.scalars) + len(op.measured), MAX_SCALARS),
    ):
        if size > limit:
            problem = f"op '{op.name}' has {size} {what} and the limit is {limit}"
            raise InputError.at(op.where, f"{problem}; split it into several ops")


def _check_stores(op: Op, definition: Definition) -> None:
    """Refuses a store that would write one element again for each step along some axis.

    So each axis that a store runs over must be in its output's shape, or one of its subscripts must
    depend on that axis. A store with += is exempt, but may not mix adding once a row with adding
    for each element.
    """
    named = op.named
    assert named
    follows = dependences(op.nodes, [operand.pattern for operand in op.operands], named)
    stored = zip(op.stores, op.results, op.targets, strict=True)
    for store, (y, result, target) in zip(definition.stores, stored, strict=True):
        output, where = op.operands[len(op.inputs) + y], store.where
        has = {*axes_in(output.pattern)}.union(*(follows[at] for at in target))
        each_element = output.extent is Extent.FULL
        if output.accumulates:
            own = any(op.nodes[at].level is Level.ELEMENT for at in (result, *target))
            if named.reduced and each_element and not (own or has & {*named.reduced}):
                problem = (
                    f"this adds to '{output.name}' once a row, and another store for each element"
                )
                raise InputError.at(where, f"{problem}; give each an output of its own")
            continue
        for name in named.axes if each_element else named.kept:
            if name not in has:
                raise _lacking(output, name, name in named.reduced, where)


def _lacking(output: Operand, name: str, is_reduced: bool, where: Location) -> InputError:
    problem = f"output '{output.name}' of shape \"{spelt(output.pattern)}\" lacks the"
    if is_reduced:
        problem += f" reduced axis '{name}', and has a value for each element"
        return InputError.at(where, f"{problem}; add the axis to its shape, or reduce the value")
    cure = "add it to that shape, or list it under `axis` and reduce it"
    if brackets_of(output.pattern):
        cure = "add it to that shape, let a subscript follow it, or write +="
    return InputError.at(where, f"{problem} kept axis '{name}'; {cure}")
