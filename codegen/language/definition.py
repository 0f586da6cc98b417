"""An op as its file gives it, and the same with its expressions read and its names checked."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from codegen.diagnostics import Location
from codegen.language.literals import Number
from codegen.language.syntax import Expression, Source, read_expression
from codegen.language.vocabulary import ARITY, CONSTANTS, CONTEXT
from codegen.mistakes import Mistakes, quoted, suggestion
from codegen.python._axes import Pattern

Key = TypeVar("Key")


@dataclass(frozen=True)
class Store:
    """One entry of `outputs`."""

    output: str
    value: Source
    target: Source | None  # the entry's key without +=, or None if it has no subscripts
    accumulates: bool
    where: Location


@dataclass(frozen=True)
class Shaping:
    """An op's `shapes`, `lengths` and `axis`."""

    patterns: Mapping[str, Pattern]  # by tensor
    lengths: Mapping[str, Source]
    reduced: tuple[str, ...]
    axes: tuple[str, ...]  # every name but DOTS
    places: Mapping[str, Location]  # where each tensor's shape and each axis's name is written


@dataclass(frozen=True)
class Definition:
    """An op whose names are known and whose expressions are still text."""

    name: str
    inputs: tuple[str, ...]
    per_row: frozenset[str]
    unique: Mapping[str, Location]
    defaults: Mapping[str, tuple[Number, Location]]
    fills: Mapping[str, tuple[Number, Location]]
    scalars: tuple[tuple[str, Number], ...]
    lets: Mapping[str, Source]
    stores: tuple[Store, ...]
    shaping: Shaping | None
    axis: tuple[int, ...] | None
    axis_where: Location
    where: Location

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys(store.output for store in self.stores))

    @property
    def axis_names(self) -> tuple[str, ...]:
        return self.shaping.axes if self.shaping else ()


@dataclass(frozen=True)
class Body:
    definition: Definition
    lets: Mapping[str, Expression]  # those that are needed, each after those that it uses
    values: Mapping[int, Expression]  # by the number of the store
    targets: Mapping[int, Expression]  # likewise; each an ast.Subscript
    lengths: Mapping[str, Expression]

    @property
    def expressions(self) -> list[Expression]:
        return [*self.lets.values(), *self.values.values(), *self.targets.values()]


Use = tuple[str, Callable[[], Location]]  # a name, and how to find where it stands


def read_body(definition: Definition, ops: Collection[str], mistakes: Mistakes) -> Body | None:
    """None if it added to `mistakes`. `ops` are those that it may call."""
    before = mistakes.count
    lets = _read_all(definition.lets, definition, ops, mistakes)
    stores = dict(enumerate(definition.stores))
    values = _read_all({n: store.value for n, store in stores.items()}, definition, ops, mistakes)
    sources = {n: store.target for n, store in stores.items() if store.target}
    targets = _read_all(sources, definition, ops, mistakes, are_targets=True)
    formulas = definition.shaping.lengths if definition.shaping else {}
    lengths = _read_all(formulas, definition, (), mistakes)

    def lets_in_order(roots: Iterable[str]) -> list[str]:
        uses = {name: uses_of(let, let.names) for name, let in lets.items()}
        problem = "let '{}' refers to itself ({}); define it from inputs and other lets"
        return in_order(uses, roots, problem, mistakes)

    lets_in_order(lets)  # an unused let may hold no cycle either
    if mistakes.count > before:
        return None
    used = [name.id for each in (*values.values(), *lengths.values()) for name in each.names]
    used += [name.id for target in targets.values() for name in target.names[1:]]
    needed = {name: lets[name] for name in lets_in_order(used)}
    return Body(definition, needed, values, targets, lengths)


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
    sources: Mapping[Key, Source],
    definition: Definition,
    ops: Collection[str],
    mistakes: Mistakes,
    are_targets: bool = False,
) -> dict[Key, Expression]:
    own = (*definition.inputs, *dict(definition.scalars), *definition.lets, *definition.axis_names)
    known, expressions = dict.fromkeys((*own, *CONSTANTS, *CONTEXT)), {}
    for key, source in sources.items():
        with mistakes.gathering():
            has_shapes = definition.shaping is not None
            expression = expressions[key] = read_expression(source, ops, has_shapes, mistakes)
            for use in expression.measured:
                if use.id not in definition.axis_names:
                    cure = suggestion(use.id, definition.axis_names, "take a name from `shapes`")
                    where = expression.locate(use.col_offset)
                    mistakes.add(where, f"unknown axis {quoted(use.id)}; {cure}")
            for use in expression.names[are_targets:]:
                if use.id not in known:
                    cure = _cure_for_name(use.id, list(known), definition)
                    where = expression.locate(use.col_offset)
                    mistakes.add(where, f"unknown name {quoted(use.id)}; {cure}")
            if are_targets and not isinstance(expression.tree, ast.Subscript):
                name = source.text.partition("[")[0].strip()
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
