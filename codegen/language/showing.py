"""Adds an op's lets to its outputs, for `load(show=...)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from codegen.diagnostics import InputError
from codegen.language.definition import Definition, Store
from codegen.language.named import dependences
from codegen.language.op import Family, Op
from codegen.language.patterns import pattern_of
from codegen.language.syntax import Source
from codegen.language.vocabulary import MAX_OUTPUTS
from codegen.mistakes import quoted, suggestion

# The names of lets, by op.
Shown = Mapping[str, Sequence[str]]


def with_lets_shown(
    op: Op, definition: Definition, lets: Sequence[str], parse: Callable[[Definition], Op]
) -> Op:
    """`op` is what `parse` makes of the definition as it is."""
    lets = list(dict.fromkeys([lets] if isinstance(lets, str) else lets))
    _check(definition, lets)
    names = [f"let_{let}" for let in lets]
    sources = [Source(let, lambda _: definition.where) for let in lets]
    stores = (
        Store(name, source, None, False, op.where)
        for name, source in zip(names, sources, strict=True)
    )
    wider = replace(definition, stores=(*definition.stores, *stores))
    shown = _with_shapes(op, wider, names, parse) if op.named else parse(wider)
    if op.family is Family.REDUCE:  # it may now be rowwise, whose default axes differ
        shown = replace(shown, axis=op.axis, all_axes=op.default_axes is None)
    own, first = shown.operands, len(op.operands)
    unrounded = (replace(y, fixed_type=True, is_unrounded=True) for y in own[first:])
    return replace(shown, operands=(*own[:first], *unrounded))


def _check(definition: Definition, lets: Sequence[str]) -> None:
    for let in lets:
        if let not in definition.lets:
            cure = suggestion(let, definition.lets, "name the value under its `let`")
            problem = f"`show`: op '{definition.name}' has no let {quoted(let)}"
            raise InputError.at(definition.where, f"{problem}; {cure}")
    if len(definition.stores) + len(lets) > MAX_OUTPUTS:
        problem = f"`show` gives op '{definition.name}' more than {MAX_OUTPUTS} outputs"
        raise InputError.at(definition.where, f"{problem}; show fewer lets at a time")


def _with_shapes(
    op: Op, definition: Definition, names: Sequence[str], parse: Callable[[Definition], Op]
) -> Op:
    """A let has the kept axes, and the reduced ones too if it changes along any of those."""
    named, shaping = op.named, definition.shaping
    assert named and shaping

    def parsed(axes: Sequence[Sequence[str]]) -> Op:
        patterns = {name: pattern_of([*own]) for name, own in zip(names, axes, strict=True)}
        places = {**shaping.places, **dict.fromkeys(names, op.where)}
        wider = replace(shaping, patterns={**shaping.patterns, **patterns}, places=places)
        return parse(replace(definition, shaping=wider))

    whole = parsed([named.axes] * len(names))
    follows = dependences(whole.nodes, [o.pattern for o in whole.operands], named)
    results = whole.results[len(op.results) :]
    return parsed([named.axes if follows[at] & {*named.reduced} else named.kept for at in results])
