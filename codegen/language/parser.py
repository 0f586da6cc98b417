"""Joins an op's expressions into one list of nodes: resolves names and shares equal parts."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from codegen.diagnostics import Location
from codegen.dtypes import BY_NAME
from codegen.language.op import Expr, Op
from codegen.language.syntax import OPERATORS, Expression, Source, read_expression
from codegen.language.typed import needed_by
from codegen.language.vocabulary import (
    ARITY,
    CONSTANTS,
    CONTEXT,
    MAX_NODES,
    MAX_REDUCERS,
    REDUCERS,
)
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

    builder = _Builder(definition)
    for name in needed:
        builder.meanings[name] = builder.build(lets[name].tree)
    roots = [builder.build(output.tree) for output in outputs.values()]
    places = {old: new for new, old in enumerate(needed_by(builder.nodes, roots))}
    kept = (builder.nodes[old] for old in places)
    nodes = tuple(node._replace(args=tuple(places[arg] for arg in node.args)) for node in kept)

    reducers = sum(node.kind in REDUCERS for node in nodes)
    for what, size, limit in ("reducers", reducers, MAX_REDUCERS), ("nodes", len(nodes), MAX_NODES):
        if size > limit:
            problem = f"op '{definition.name}' has {size} {what} and the limit is {limit}"
            mistakes.add(definition.where, f"{problem}; split it into several ops")
            return None
    written = [*((name, lets[name]) for name in needed), *outputs.items()]
    return Op(
        name=definition.name,
        inputs=definition.inputs,
        per_row=definition.per_row,
        scalars=definition.scalars,
        outputs=tuple(outputs),
        nodes=nodes,
        results=tuple(places[root] for root in roots),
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
    """Turns checked trees into nodes, and gives an equal node its earlier place."""

    def __init__(self, definition: Definition) -> None:
        self.inputs = definition.inputs
        self.nodes: list[Expr] = []
        self._places: dict[tuple[object, ...], int] = {}
        self.meanings = {
            **{name: self.add("number", value=number) for name, number in CONSTANTS.items()},
            **{name: self.add(name) for name in CONTEXT},
            **{name: self.add("input", value=n) for n, name in enumerate(definition.inputs)},
            **{name: self.add("scalar", value=n) for n, (name, _) in enumerate(definition.scalars)},
        }

    def build(self, tree: ast.expr) -> int:
        match tree:
            case ast.Name(id=name):
                return self.meanings[name]
            case ast.Constant(value=int() | float() as number):
                return self.number(number)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
                return self.number(-number)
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
                return self.chain("and", [self.add(OPERATORS[type(op)], *ab) for op, ab in links])
            case ast.Call(func=ast.Name(id="like"), args=[value, ast.Name(id=model)]):
                return self.add("like", self.build(value), value=self.inputs.index(model))
            case ast.Call(func=ast.Name(id=name)) if name in BY_NAME:
                return self.add("cast", self.build(tree.args[0]), value=name)
            case ast.Call(func=ast.Name(id=name)):
                return self.add(name, *map(self.build, tree.args))
        raise AssertionError(f"read_expression let {type(tree).__name__} through")

    def unary(self, kind: str, operand: int) -> int:
        node = self.nodes[operand]
        if kind == "neg" and node.kind == "number":
            assert isinstance(node.value, int | float)
            return self.number(-node.value)
        return operand if kind == "pos" else self.add(kind, operand)

    def number(self, number: int | float) -> int:
        return self.add("number", value=number if number < 2**63 else float(number))

    def chain(self, kind: str, operands: list[int]) -> int:
        return reduce(lambda left, right: self.add(kind, left, right), operands)

    def add(self, kind: str, *args: int, value: int | float | str | None = None) -> int:
        key = (kind, args, repr(value))  # as text, 1 is not 1.0 and 0.0 is not -0.0
        if key not in self._places:
            self._places[key] = len(self.nodes)
            self.nodes.append(Expr(kind, args, value))
        return self._places[key]
