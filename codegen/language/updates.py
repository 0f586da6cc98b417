"""Decides which subscripted outputs a call may write over an input.

That is safe if one thread makes all loads and stores of an element, since a thread loads before it
stores. So all loads and stores of the tensor must have the same subscripts, apart from literals,
and no two elements of the call may pick the same entry. Only the caller can know the latter, and
`unique` is that promise.
"""

from dataclasses import replace

from codegen.diagnostics import InputError
from codegen.language import primitives as p
from codegen.language.arranging import is_view
from codegen.language.definition import Definition
from codegen.language.nodes import needed_by
from codegen.language.op import Op
from codegen.language.patterns import brackets_of


def with_unique(op: Op, definition: Definition) -> Op:
    keys = _keys(op)
    for name, where in definition.unique.items():
        if op.inputs.index(name) not in keys:
            problem = f"'{name}' is `unique`, but no subscript reads it"
            raise InputError.at(where, f"{problem}; list the inputs that stand in brackets")
    return replace(op, unique=frozenset(definition.unique))


def updated_by(op: Op, output: int) -> list[int]:
    """The slots of the subscripted inputs that the output in this slot may overwrite in place."""
    stored = op.operands[output]
    if output < len(op.inputs) or not stored.subscripts:
        return []
    # An input that subscripts read is never overwritten: it is read again for each store, and an
    # earlier store could have changed it by then.
    slots = sorted({*range(len(op.inputs))} - _keys(op))
    return [slot for slot in slots if _are_alike(op, slot, output)]


def _keys(op: Op) -> set[int]:
    roots = [at for slot in range(len(op.operands)) for use in op.subscripts_of(slot) for at in use]
    return {op.nodes[at].slot for at in needed_by(op.nodes, roots) if op.nodes[at].kind in p.LOADS}


def _are_alike(op: Op, source: int, output: int) -> bool:
    loaded, stored = op.operands[source], op.operands[output]
    if loaded.whole or (loaded.subscripts, loaded.picks_last) != (
        stored.subscripts,
        stored.picks_last,
    ):
        return False
    uses = [*op.subscripts_of(source), *op.subscripts_of(output)]
    moving = []
    for number, places in enumerate(zip(*uses, strict=True)):
        if all(op.nodes[at].kind is p.NUMBER for at in places):
            continue
        if len({*places}) > 1:
            return False
        if not (op.named and is_view(op.nodes[places[0]], brackets_of(stored.pattern)[number])):
            moving.append(places[0])
    if not moving:
        # All subscripts are views. With shapes and no +=, _check_stores of shape_rules.py has made
        # sure that no two elements of the call store to the same entry. Otherwise they may.
        return bool(op.named) and not stored.accumulates
    nodes = [op.nodes[at] for at in needed_by(op.nodes, moving)]
    read = {op.inputs[node.slot] for node in nodes if node.kind in p.LOADS}
    # A load whose subscript needs a reducer's result may come after the row's last barrier, and so
    # after another thread's store.
    return bool(read) and read <= op.unique and not any(node.depth for node in nodes)
