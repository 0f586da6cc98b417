"""Reads an op's `shapes` and `lengths`, and the names under its `axis`."""

import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from codegen.diagnostics import InputError, Location
from codegen.language.definition import Shaping, Store
from codegen.language.patterns import brackets_of, parts_of, read_pattern
from codegen.language.syntax import Source
from codegen.matrix.document import Text, Value
from codegen.matrix.limits import MAX_NAME_LENGTH
from codegen.matrix.names import IDENTIFIER, Role
from codegen.matrix.values import as_list, as_table, as_text, as_word, expected
from codegen.mistakes import Mistakes, quoted
from codegen.python._axes import DOTS, Pattern


class _Flawed(InputError):
    """Ends the reading of an op whose mistakes have all been noted."""


def read_shaping(
    fields: Mapping[str, Value],
    owner: str,
    inputs: Sequence[str],
    stores: Sequence[Store],
    roles: Mapping[str, Role],
    mistakes: Mistakes,
) -> Shaping | None:
    """None for an op without shapes. `roles` has the op's other names."""
    if "shapes" not in fields:
        if "lengths" in fields:
            problem = f"{owner} has `lengths` and no `shapes`"
            mistakes.add(fields["lengths"].where, f"{problem}; give each tensor its shape")
        return None
    before = mistakes.count
    if "per_row" in fields:
        problem = "with `shapes`, an input that lacks the reduced axes has one value a row"
        mistakes.add(fields["per_row"].where, f"{problem}; remove `per_row`")
    tensors = [*inputs, *dict.fromkeys(store.output for store in stores)]
    patterns, places, axes = _read_patterns(fields["shapes"], tensors, mistakes)
    lengths = {}
    if "lengths" in fields:
        table = as_table(fields["lengths"], 'axes with expressions, as in {K: "len(M) + 1"}')
        for key, value in table.pairs.values():
            with mistakes.gathering():
                text = as_text(value, "an expression in quotes")
                lengths[key.text], axes[key.text] = Source(text.text, text.locate), key.where
    for name, where in axes.items():
        if flaw := _flaw_of_name(name, roles, name in lengths):
            mistakes.add(where, f"{quoted(name)} cannot name an axis: {flaw}")
    for store in stores:
        if not store.target and brackets_of(patterns.get(store.output, ())):
            problem = f"'{store.output}' has brackets in its shape, and no subscript"
            mistakes.add(store.where, f'{problem}; write "{store.output}[i]", or remove them')
    if mistakes.count > before:
        raise _Flawed
    reduced = _read_reduced(fields["axis"], axes) if "axis" in fields else ()
    names = tuple(name for name in axes if name != DOTS)
    return Shaping(patterns, lengths, reduced, names, places | axes)


def _read_patterns(
    value: Value, tensors: Sequence[str], mistakes: Mistakes
) -> tuple[dict[str, Pattern], dict[str, Location], dict[str, Location]]:
    """Each tensor's pattern, its location in the file, and the first location of each axis."""
    table = as_table(value, 'tensors with shapes, as in {x: "N C", y: "N"}')
    patterns, places, axes = {}, {}, dict[str, Location]()
    before = mistakes.count
    for key, text in table.pairs.values():
        with mistakes.gathering():
            name = as_word(key, "tensor", tensors)
            if not isinstance(text, Text):
                raise expected('a shape in quotes, as in "[V] D"', text)
            patterns[name], places[name] = read_pattern(Source(text.text, text.locate)), text.where
            for axis in filter(None, (part.name for part in parts_of(patterns[name]))):
                found = re.search(rf"(?<!\w){re.escape(axis)}(?!\w)", text.text)
                axes.setdefault(axis, text.locate(found.start() if found else 0))
    for name in tensors if mistakes.count == before else ():
        if name not in patterns:
            cure = 'give one for every tensor: "" for no axis, "..." for any'
            mistakes.add(table.where, f"`shapes` has none for {quoted(name)}; {cure}")
    return patterns, places, axes


def _flaw_of_name(name: str, roles: Mapping[str, Role], has_length: bool) -> str | None:
    if name == DOTS and not has_length:
        return None
    if len(name) > MAX_NAME_LENGTH or not IDENTIFIER.fullmatch(name):
        return "start with an ASCII letter, then use letters, digits and single inner _"
    if keyword.iskeyword(name):
        return "it is a keyword of Python; choose another"
    if name in roles:
        cure = "choose another" if name.upper() in roles else f"write it as '{name.upper()}'"
        return f"it already names {roles[name].value}; {cure}"
    return None


def _read_reduced(value: Value, axes: Mapping[str, Location]) -> tuple[str, ...]:
    """A text may hold several names, as a shape does."""
    names: list[str] = []
    for item in as_list(value):
        text = as_text(item, "the name of an axis")
        for word in text.text.split():
            if re.fullmatch(r"[-+]?\d+", word) or not axes:
                problem = "an op with shapes reduces axes by name"
                raise InputError.at(item.where, f"{problem}; take it from `shapes` or `lengths`")
            if word in names:
                raise InputError.at(item.where, f"axis {word} is repeated; name it once")
            names.append(as_word(replace(text, text=word), "axis", axes))
    return tuple(names)
