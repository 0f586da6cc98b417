"""An op as its file gives it, and the same with its expressions read and its names checked."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from codegen.diagnostics import Location
from codegen.language.literals import Number
from codegen.language.syntax import Expression, Source, read_expression
from codegen.language.vocabulary import ARITY, CONSTANTS, CONTEXT
from codegen.mistakes import Mistakes, quoted, suggestion


@dataclass(frozen=True)
class Target:
    """The key of an output that has subscripts."""

    source: Source  # without its +=
    accumulates: bool


@dataclass(frozen=True)
class Definition:
    """An op whose names are known and whose expressions are still text."""

    name: str
    inputs: tuple[str, ...]
    per_row: frozenset[str]
    defaults: Mapping[str, tuple[Number, Location]]
    fills: Mapping[str, tuple[Number, Location]]
    scalars: tuple[tuple[str, Number], ...]
    lets: Mapping[str, Source]
    outputs: Mapping[str, Source]
    targets: Mapping[str, Target]
    axis: tuple[int, ...] | None
    axis_where: Location
    where: Location


@dataclass(frozen=True)
class Body:
    definition: Definition
    lets: Mapping[str, Expression]  # those that are needed, each after those that it uses
    outputs: Mapping[str, Expression]
    targets: Mapping[str, Expression]  # each an ast.Subscript

    @property
    def expressions(self) -> list[Expression]:
        return [*self.lets.values(), *self.outputs.values(), *self.targets.values()]


Use = tuple[str, Callable[[], Location]]  # a name, and how to find where it stands


def read_body(definition: Definition, ops: Collection[str], mistakes: Mistakes) -> Body | None:
    """None if it added to `mistakes`. `ops` are those that it may call."""
    before = mistakes.count
    lets = _read_all(definition.lets, definition, ops, mistakes)
    outputs = _read_all(definition.outputs, definition, ops, mistakes)
    sources = {name: target.source for name, target in definition.targets.items()}
    targets = _read_all(sources, definition, ops, mistakes, are_targets=True)

    def lets_in_order(roots: Iterable[str]) -> list[str]:
        uses = {name: uses_of(let, let.names) for name, let in lets.items()}
        problem = "let '{}' refers to itself ({}); define it from inputs and other lets"
        return in_order(uses, roots, problem, mistakes)

    lets_in_order(lets)  # an unused let may hold no cycle either
    if mistakes.count > before:
        return None
    used = [name.id for output in outputs.values() for name in output.names]
    used += [name.id for target in targets.values() for name in target.names[1:]]
    return Body(definition, {name: lets[name] for name in lets_in_order(used)}, outputs, targets)


def uses_of(expression: Expression, names: Iterable[ast.Name]) -> list[Use]:
    return [(name.id, partial(expression.locate, name.col_offset)) for name in names]


def in_order(
    uses: Mapping[str, Iterable[Use]], roots: Iterable[str], problem: str, mistakes: Mistakes
) -> list[str]:
    """What `roots` need, each after what it uses. A cycle is a `problem` of its name and path."""
    done: dict[str, None] = {}
    for root in roots:
        # A stack of names, each with its uses that are still to visit.
        path = {root: iter(uses[root])} if root in uses and root not in done else {}
        while path:
            use = next(path[next(reversed(path))], None)
            if use is None:
                done[path.popitem()[0]] = None
            elif (name := use[0]) in path:
                names = list(path)
                cycle = " -> ".join([*names[names.index(name) :], name])
                mistakes.add(use[1](), problem.format(name, cycle))
            elif name in uses and name not in done:
                path[name] = iter(uses[name])
    return list(done)


def _read_all(
    sources: Mapping[str, Source],
    definition: Definition,
    ops: Collection[str],
    mistakes: Mistakes,
    are_targets: bool = False,
) -> dict[str, Expression]:
    known = dict.fromkeys(
        (*definition.inputs, *dict(definition.scalars), *definition.lets, *CONSTANTS, *CONTEXT)
    )
    expressions = {}
    for name, source in sources.items():
        with mistakes.gathering():
            expression = expressions[name] = read_expression(source, ops, mistakes)
            for use in expression.names[are_targets:]:
                if use.id not in known:
                    cure = _cure_for_name(use.id, list(known), definition)
                    where = expression.locate(use.col_offset)
                    mistakes.add(where, f"unknown name {quoted(use.id)}; {cure}")
            if are_targets and not isinstance(expression.tree, ast.Subscript):
                problem = (
                    f"{quoted(source.text)} is no output; write a name, {name}[i] or {name}[i] +="
                )
                mistakes.add(expression.locate(0), problem)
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
