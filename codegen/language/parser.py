"""Joins an op's expressions into one list of nodes: resolves names and shares equal parts."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from codegen.diagnostics import Location
from codegen.dtypes import BY_NAME
from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList, compact
from codegen.language.op import Op, family_of, output_of
from codegen.language.operands import Extent, Operand, Role
from codegen.language.primitives import PRIMITIVES, Level, Primitive
from codegen.language.syntax import OPERATORS, Expression, Source, read_expression
from codegen.language.vocabulary import ARITY, CONSTANTS, CONTEXT, MAX_NODES, MAX_REDUCERS
from codegen.mistakes import Mistakes, quoted, suggestion


@dataclass(frozen=True)
class Definition:
    """An op whose names are known and whose expressions are still text."""

    name: str
    inputs: tuple[str, ...]
    per_row: frozenset[str]
    scalars: tuple[tuple[str, float], ...]
    lets: Mapping[str, Source]
    outputs: Mapping[str, Source]
    axis: tuple[int, ...] | None
    where: Location


def parse_op(definition: Definition, builtins: Mapping[str, Op], mistakes: Mistakes) -> Op | None:
    """The op, or None if it added to `mistakes`. `builtins` serve only to word a cure."""
    before = mistakes.count
    lets = _read_all(definition.lets, definition, builtins, mistakes)
    outputs = _read_all(definition.outputs, definition, builtins, mistakes)
    _lets_in_order(lets, lets, mistakes)  # an unused let may hold no cycle either
    if mistakes.count > before:
        return None
    used = (name.id for output in outputs.values() for name in output.names)
    needed = _lets_in_order(lets, used, mistakes)

    inputs = [
        Operand(name, Role.INPUT, Extent.ROW if name in definition.per_row else Extent.FULL)
        for name in definition.inputs
    ]
    builder = _Builder(inputs, dict(definition.scalars))
    for name in needed:
        builder.meanings[name] = builder.build(lets[name].tree)
    roots = [builder.build(output.tree) for output in outputs.values()]
    nodes, results = compact(builder.graph.nodes, roots)

    reducers = sum(node.reduces for node in nodes)
    for what, size, limit in ("reducers", reducers, MAX_REDUCERS), ("nodes", len(nodes), MAX_NODES):
        if size > limit:
            problem = f"op '{definition.name}' has {size} {what} and the limit is {limit}"
            mistakes.add(definition.where, f"{problem}; split it into several ops")
            return None
    written = [*((name, lets[name]) for name in needed), *outputs.items()]
    family = family_of(nodes, results, inputs)
    named = zip(outputs, results, strict=True)
    return Op(
        name=definition.name,
        family=family,
        operands=(*inputs, *(output_of(name, nodes[result], family) for name, result in named)),
        scalars=definition.scalars,
        nodes=nodes,
        results=results,
        axis=definition.axis,
        formulas=tuple(f"{name} = {ast.unparse(expression.tree)}" for name, expression in written),
        where=definition.where,
    )


def _read_all(
    sources: Mapping[str, Source],
    definition: Definition,
    builtins: Mapping[str, Op],
    mistakes: Mistakes,
) -> dict[str, Expression]:
    known = dict.fromkeys(
        (*definition.inputs, *dict(definition.scalars), *definition.lets, *CONSTANTS, *CONTEXT)
    )
    expressions = {}
    for name, source in sources.items():
        with mistakes.gathering():
            expression = expressions[name] = read_expression(source, builtins, mistakes)
            for use in expression.names:
                if use.id not in known:
                    cure = _cure_for_name(use.id, list(known), definition)
                    where = expression.locate(use.col_offset)
                    mistakes.add(where, f"unknown name {quoted(use.id)}; {cure}")
            _check_likes(expression, definition.inputs, mistakes)
    return expressions


def _cure_for_name(name: str, known: list[str], definition: Definition) -> str:
    if name in definition.outputs:
        return "an expression cannot use an output, so name the value under `let`"
    if name in ARITY:
        return f"it is a function, so call it, as in {name}(x)"
    return suggestion(name, known, "add it to the op's `inputs`, `scalars` or `let`")


def _check_likes(expression: Expression, inputs: tuple[str, ...], mistakes: Mistakes) -> None:
    for node in ast.walk(expression.tree):
        match node:
            case ast.Call(func=ast.Name(id="like"), args=[_, model]):
                if not (isinstance(model, ast.Name) and model.id in inputs):
                    mistakes.add(
                        expression.locate(model.col_offset),
                        "like(v, x) casts to the type of an input; give an input's name as x",
                    )


def _lets_in_order(
    lets: Mapping[str, Expression], roots: Iterable[str], mistakes: Mistakes
) -> list[str]:
    """The lets that `roots` need, each after those that it uses. Notes every cycle."""
    done: dict[str, None] = {}
    for root in roots:
        # A stack of lets, each with the names in it that are still to visit.
        path = {root: iter(lets[root].names)} if root in lets and root not in done else {}
        while path:
            user = next(reversed(path))
            use = next(path[user], None)
            if use is None:
                done[path.popitem()[0]] = None
            elif use.id in path:
                names = list(path)
                cycle = " -> ".join([*names[names.index(use.id) :], use.id])
                problem = f"let '{use.id}' refers to itself ({cycle})"
                where = lets[user].locate(use.col_offset)
                mistakes.add(where, f"{problem}; define it from inputs and other lets")
            elif use.id in lets and use.id not in done:
                path[use.id] = iter(lets[use.id].names)
    return list(done)


class _Builder:
    """Turns checked trees into nodes."""

    def __init__(self, inputs: list[Operand], scalars: Iterable[str]) -> None:
        self.graph = NodeList()
        self.meanings = {name: self.number(number) for name, number in CONSTANTS.items()}
        self.meanings |= {name: self.add(PRIMITIVES[name]) for name in CONTEXT}
        for slot, operand in enumerate(inputs):
            level = Level.ROW if operand.extent is Extent.ROW else Level.ELEMENT
            self.meanings[operand.name] = self.graph.add(Node(p.INPUT, slot=slot, level=level))
        for slot, name in enumerate(scalars):
            self.meanings[name] = self.graph.add(Node(p.SCALAR, slot=slot))

    def build(self, tree: ast.expr) -> int:
        match tree:
            case ast.Name(id=name):
                return self.meanings[name]
            case ast.Constant(value=int() | float() as number):
                return self.number(number)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
                return self.number(-number)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.build(tree.operand)
            case ast.UnaryOp():
                return self.unary(OPERATORS[type(tree.op)], self.build(tree.operand))
            case ast.BinOp():
                kind = OPERATORS[type(tree.op)]
                return self.add(kind, self.build(tree.left), self.build(tree.right))
            case ast.BoolOp():
                return self.chain(OPERATORS[type(tree.op)], [*map(self.build, tree.values)])
            case ast.Compare():
                pairs = pairwise([*map(self.build, [tree.left, *tree.comparators])])
                links = zip(tree.ops, pairs, strict=True)
                return self.chain(p.AND, [self.add(OPERATORS[type(op)], *ab) for op, ab in links])
            case ast.Call(func=ast.Name(id="like"), args=[value, model]):
                slot = self.graph[self.build(model)].slot
                return self.graph.add(Node(p.LIKE, (self.build(value),), slot=slot))
            case ast.Call(func=ast.Name(id=name), args=[value]) if name in BY_NAME:
                return self.graph.add(Node(p.CAST, (self.build(value),), target=BY_NAME[name]))
            case ast.Call(func=ast.Name(id=name)):
                return self.add(PRIMITIVES[name], *map(self.build, tree.args))
        raise AssertionError(f"read_expression let {type(tree).__name__} through")

    def unary(self, kind: Primitive, operand: int) -> int:
        if kind is p.NEG and self.graph[operand].kind is p.NUMBER:
            return self.number(-self.graph[operand].constant.value)
        return self.add(kind, operand)

    def number(self, number: int | float) -> int:
        return self.graph.number(number if number < 2**63 else float(number))

    def chain(self, kind: Primitive, operands: list[int]) -> int:
        return reduce(lambda left, right: self.add(kind, left, right), operands)

    def add(self, kind: Primitive, *args: int) -> int:
        return self.graph.add(Node(kind, args))
