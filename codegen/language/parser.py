"""Makes ops of their definitions: one list of nodes for each, its operands, and its family."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import starmap

from codegen.diagnostics import InputError, Location
from codegen.language import primitives as p
from codegen.language.builder import Builder
from codegen.language.definition import Body, Definition, Store, in_order, read_body, uses_of
from codegen.language.named import has_places, linear_formulas
from codegen.language.nodes import Node, NodeList, compact, grouped, literal_value, needed_by
from codegen.language.op import Family, Op
from codegen.language.operands import Extent, Operand, Role
from codegen.language.patterns import brackets_of
from codegen.language.primitives import Level
from codegen.language.shadowing import refuse_ambiguous_calls, winning_ops
from codegen.language.shape_rules import with_shapes
from codegen.language.showing import Shown, with_lets_shown
from codegen.language.updates import with_unique
from codegen.language.vocabulary import (
    LONGEST_FORMULA,
    MAX_NODES,
    MAX_RANKED,
    MAX_RANKS,
    MAX_REDUCERS,
    is_function,
)
from codegen.mistakes import Mistakes
from codegen.python._axes import Formula


def parse_ops(
    definitions: Mapping[str, Definition | None],
    builtins: Mapping[str, Op],
    mistakes: Mistakes,
    show: Shown,
) -> dict[str, Op | None]:
    """An op that has a mistake, or that calls one that has, is None."""
    names = dict.fromkeys(name for name in (*builtins, *definitions) if not is_function(name))
    hiding = winning_ops(definitions)

    def callable_from(caller: str) -> dict[str, None]:
        """An op that has the name of a function may still use that function itself."""
        return names | dict.fromkeys(n for n in hiding if n != caller) if hiding else names

    read = ((n, d and read_body(d, callable_from(n), mistakes)) for n, d in definitions.items())
    bodies = {name: body for name, body in read if body}
    if builtins:
        refuse_ambiguous_calls(bodies, definitions, mistakes)
    calls = {
        name: [use for each in body.expressions for use in uses_of(each, each.calls)]
        for name, body in bodies.items()
    }
    ops = {name: op for name, op in builtins.items() if name not in definitions}
    problem = "op '{}' calls itself ({}); move what they share into another op"
    for name in in_order(calls, calls, problem, mistakes):
        if all(called in ops for called, _ in calls[name]):
            with mistakes.gathering():
                ops[name] = _parse(bodies[name], ops)

    def parse(definition: Definition) -> Op:
        body = read_body(definition, callable_from(definition.name), mistakes)
        assert body  # its expressions have all been read before
        return _parse(body, ops)

    # The shown lets are added last, so an op that calls one of these sees only its own outputs.
    shown, is_sound = {}, not mistakes.count
    for name in filter(bodies.__contains__, show) if is_sound else ():
        with mistakes.gathering():
            shown[name] = with_lets_shown(ops[name], bodies[name].definition, show[name], parse)
    return {name: shown.get(name, ops.get(name)) for name in definitions}


def _parse(body: Body, ops: Mapping[str, Op]) -> Op:
    definition, builder = body.definition, Builder(body.definition, ops)
    for name, let in body.lets.items():
        builder.meanings[name] = builder.value(let)
    values = [builder.value(value) for value in body.values.values()]
    picks = [
        builder.target(store.output, body.targets[n]) if store.target else ([], False)
        for n, store in enumerate(definition.stores)
    ]
    subscripts = [own for own, _ in picks]
    stores = tuple(definition.outputs.index(store.output) for store in definition.stores)
    roots = [*values, *(place for own in subscripts for place in own)]
    old = needed_by(builder.graph.nodes, roots)
    nodes, places = compact(builder.graph.nodes, roots)
    nodes = tuple(
        builder.callees.settled(node, builder.graph.nodes, values, stores)
        if node.kind is p.OUT_MAX
        else node
        for node in nodes
    )
    _check_size(definition, nodes)
    results, targets = places[: len(values)], grouped(places[len(values) :], map(len, subscripts))

    integers = {at: builder.integers[n] for at, n in enumerate(old) if n in builder.integers}
    limits = {
        at: _limit(definition, nodes[node.args[1]], integers[node.args[1]][1])
        for at, node in enumerate(nodes)
        if node.kind is p.RANK
    }
    gathers = {at: builder.gathers[was] for at, was in enumerate(old) if was in builder.gathers}
    inputs = _inputs(builder, nodes, results, gathers)
    outputs = []
    for y, name in enumerate(definition.outputs):
        own = [n for n, output in enumerate(stores) if output == y]
        casts = {nodes[results[n]]._replace(args=(), level=Level.CALL, depth=0) for n in own}
        is_fixed = len(casts) == 1 and casts.pop().kind in (p.CAST, p.LIKE, *p.INDICES)
        output = Operand(name, Role.OUTPUT, Extent.FULL, fixed_type=is_fixed)
        if target := targets[own[0]]:
            adds, last = definition.stores[own[0]].accumulates, picks[own[0]][1]
            output = replace(output, subscripts=len(target), picks_last=last, whole=False)
            by_rank = not adds and (last or (definition.shaping and len(own) == len(target) == 1))
            output = replace(
                output, accumulates=adds, length=(by_rank and limits.get(target[0], 0)) or 0
            )
        outputs.append(output)
    op = Op(
        name=definition.name,
        family=Family.ELEMENTWISE,
        operands=(*inputs, *outputs),
        scalars=definition.scalars,
        nodes=nodes,
        results=results,
        targets=targets,
        stores=stores,
        axis=definition.axis,
        formulas=_formulas(body),
        where=definition.where,
        limits=tuple(limits.values()),
        integers=integers,
        per_row=definition.per_row,
    )
    if definition.shaping:
        op = with_shapes(op, definition, _lengths(body, builder))
    else:
        op = _without_shapes(op, definition)
    builder.callees.check_axes(op)
    return with_unique(op, definition)


def _without_shapes(op: Op, definition: Definition) -> Op:
    """Finds the extents and the family of an op whose tensors broadcast by position."""
    nodes, inputs = op.nodes, list(op.operands[: len(op.inputs)])
    picks_last = any(operand.picks_last for operand in op.operands)
    has_rows = (
        any(node.follows_rows for node in nodes)
        or any(o.name in definition.per_row or (o.picks_last and o.whole) for o in inputs)
        or (picks_last and definition.axis is not None)
    )
    if has_rows:
        inputs = _with_a_shape(inputs, definition)
    elif definition.axis is not None:
        problem = f"op '{definition.name}' is elementwise, so it has no axis to reduce"
        raise InputError.at(definition.axis_where, f"{problem}; remove `axis`")
    else:
        nodes, inputs = _without_rows(nodes), [replace(o, extent=Extent.FULL) for o in inputs]

    outputs = []
    for output, result, target in zip(
        op.operands[len(inputs) :], op.results, op.targets, strict=True
    ):
        full = not has_rows or any(nodes[n].level is Level.ELEMENT for n in (result, *target))
        outputs.append(replace(output, extent=Extent.FULL if full else Extent.ROW))
    reduces = all(o.extent is Extent.ROW for o in outputs) and max(n.depth for n in nodes) <= 1
    return replace(
        op,
        family=Family.ELEMENTWISE if not has_rows else Family.REDUCE if reduces else Family.ROWWISE,
        operands=(*inputs, *outputs),
        nodes=nodes,
        axis=(-1,) if has_rows and picks_last and definition.axis is None else definition.axis,
    )


def _lengths(body: Body, builder: Builder) -> dict[str, tuple[Formula, str]]:
    places = {name: builder.value(length) for name, length in body.lengths.items()}
    formulas = linear_formulas(builder.graph.nodes, [*dict(body.definition.scalars)])
    for name, place in places.items():
        where, value = body.lengths[name].locate(0), literal_value(builder.graph.nodes, place)
        if place not in formulas or has_places(formulas[place]):
            cure = "write it in whole numbers, len(N), and scalars such as {k: i64(3)}, with "
            cure += f"+ - * // % maximum and minimum, in up to {LONGEST_FORMULA} terms"
            raise InputError.at(where, f"the length of '{name}' is no integer formula; {cure}")
        if value is not None and value < 0:
            raise InputError.at(where, f"the length of '{name}' is {value}; make it 0 or more")
    return {
        name: (formulas[at], ast.unparse(body.lengths[name].tree)) for name, at in places.items()
    }


def _limit(definition: Definition, k: Node, where: Location) -> int | str:
    """The k of a rank, or the name of the scalar that gives it."""
    name, value = definition.scalars[k.slot] if k.kind is p.SCALAR else ("", k.constant.value)
    if k.kind in (p.SCALAR, p.NUMBER) and isinstance(value, int) and 1 <= value <= MAX_RANKED:
        return name or value
    problem = f"the k of a rank is a whole number from 1 to {MAX_RANKED}"
    raise InputError.at(where, f"{problem}; write one, or name a scalar such as {{k: i64(8)}}")


def _check_size(definition: Definition, nodes: Sequence[Node]) -> None:
    for what, size, limit in (
        ("reducers", sum(node.stages for node in nodes), MAX_REDUCERS),
        ("ranks", sum(node.kind is p.RANK for node in nodes), MAX_RANKS),
        ("nodes", len(nodes), MAX_NODES),
    ):
        if size > limit:
            problem = f"op '{definition.name}' has {size} {what} and the limit is {limit}"
            raise InputError.at(definition.where, f"{problem}; split it into several ops")


def _formulas(body: Body) -> tuple[str, ...]:
    def spelt(number: int, store: Store) -> str:
        head = ast.unparse(body.targets[number].tree) if store.target else store.output
        return f"{head} {'+' * store.accumulates}= {ast.unparse(body.values[number].tree)}"

    lets = (f"{name} = {ast.unparse(let.tree)}" for name, let in body.lets.items())
    return (*lets, *starmap(spelt, enumerate(body.definition.stores)))


def _inputs(
    builder: Builder, nodes: Sequence[Node], results: Sequence[int], gathers: Mapping[int, Location]
) -> list[Operand]:
    definition, inputs = builder.definition, []
    stated = {name: fill for name, (fill, _) in definition.fills.items()}
    fills = builder.callees.agreed_fills(stated, builder.subscripted)
    loaded = {node.slot for node in nodes if node.kind in p.LOADS}
    used_whole = {node.slot for node in nodes if node.kind is p.INPUT}
    bare = [n._replace(args=()) if n.kind in (p.GATHER, p.RANDOM) else n for n in nodes]
    as_values = {nodes[at].slot for at in needed_by(bare, results) if nodes[at].kind in p.LOADS}
    for slot, name in enumerate(definition.inputs):
        operand = Operand(
            name,
            Role.INPUT,
            Extent.ROW if name in definition.per_row else Extent.FULL,
            only_subscript=slot in loaded - as_values,
            fill=fills.get(name),
            default=definition.defaults[name][0] if name in definition.defaults else None,
        )
        shaping = definition.shaping
        if shaping and slot in used_whole and brackets_of(shaping.patterns[name]):
            problem = f"'{name}' has brackets in its shape, and is used with no subscript"
            cure = "remove the brackets, or give it a subscript for each"
            raise InputError.at(shaping.places[name], f"{problem}; {cure}")
        for place, where in gathers.items():
            if nodes[place].slot == slot:
                operand = _subscripted(operand, nodes[place], slot in used_whole, where)
        if name in definition.fills and not operand.subscripts:
            problem = f"'{name}' has a fill, but no subscript that could be out of range"
            raise InputError.at(definition.fills[name][1], f"{problem}; remove it from `fill`")
        if name in definition.defaults and operand.subscripts:
            problem = f"'{name}' is subscripted, so a number cannot stand for it"
            raise InputError.at(definition.defaults[name][1], f"{problem}; remove its default")
        inputs.append(operand)
    return inputs


def _subscripted(operand: Operand, gather: Node, whole: bool, where: Location) -> Operand:
    def spelt(count: int, last: bool) -> str:
        return f"{operand.name}[{'..., ' * last}{', '.join('ijkl'[:count])}]"

    form, earlier = (len(gather.args), gather.last), (operand.subscripts, operand.picks_last)
    other = spelt(*earlier) if operand.subscripts and earlier != form else ""
    if whole and (not gather.last or operand.extent is Extent.ROW):
        other = f"{operand.name} alone"
    if other:
        problem = f"'{operand.name}' is used as {spelt(*form)} here, and elsewhere as {other}"
        cure = "subscript it alike everywhere, or pass the tensor twice under two names"
        raise InputError.at(where, f"{problem}; {cure}")
    extent = Extent.ROW if gather.last and not whole else operand.extent
    return replace(operand, extent=extent, subscripts=form[0], picks_last=form[1], whole=whole)


def _with_a_shape(inputs: list[Operand], definition: Definition) -> list[Operand]:
    """Where no other input has rows, those that are picked from give the call its shape."""
    if any(operand.extent is Extent.FULL for operand in inputs):
        return inputs
    return [
        o if o.name in definition.per_row else replace(o, extent=Extent.FULL, whole=True)
        for o in inputs
    ]


def _without_rows(nodes: Sequence[Node]) -> tuple[Node, ...]:
    """An elementwise op keeps every axis, so what t[..., i] picks changes with each element."""
    graph = NodeList()
    for node in nodes:
        graph.add(node._replace(level=Level.ELEMENT) if node.kind is p.GATHER else node)
    return tuple(graph.nodes)
