"""Reads op definitions: the `ops:` of a matrix file, and the built-in ones in the same form."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from types import MappingProxyType

from codegen.diagnostics import InputError, Location
from codegen.dtypes import I64, find_dtype
from codegen.language.definition import Definition, Store
from codegen.language.literals import Number
from codegen.language.op import Op
from codegen.language.parser import parse_ops
from codegen.language.showing import Shown
from codegen.language.syntax import Source
from codegen.language.vocabulary import MAX_INPUTS, MAX_OUTPUTS, MAX_RANK, MAX_SCALARS
from codegen.matrix.document import Text, Value, load
from codegen.matrix.names import Role, as_name
from codegen.matrix.shaping import read_shaping
from codegen.matrix.values import (
    as_exact,
    as_integer,
    as_list,
    as_number,
    as_table,
    as_text,
    as_word,
    read_each,
    read_fields,
)
from codegen.mistakes import Mistakes, quoted

REQUIRED_KEYS = ("inputs", "outputs")
OPTIONAL_KEYS = (
    *("scalars", "let", "per_row", "axis", "defaults", "fill"),
    *("shapes", "lengths", "unique"),
)

_MOST = {Role.INPUT: MAX_INPUTS, Role.SCALAR: MAX_SCALARS, Role.OUTPUT: MAX_OUTPUTS}
_EXAMPLES = {
    Role.SCALAR: "names with defaults, as in {eps: 1e-5}",
    Role.LET: 'names with expressions, as in {m: "max(x)"}',
    Role.OUTPUT: 'names with expressions, as in {y: "x * x"}',
}


@cache
def builtin_ops() -> Mapping[str, Op]:
    mistakes = Mistakes()
    content = files("codegen.language").joinpath("builtins.yaml").read_bytes()
    ops = read_ops(load(content, "builtins.yaml", mistakes), {}, mistakes)
    if mistakes.count:
        raise mistakes.error()
    return MappingProxyType({name: op for name, op in ops.items() if op})


def read_ops(
    value: Value, builtins: Mapping[str, Op], mistakes: Mistakes, show: Shown | None = None
) -> dict[str, Op | None]:
    """The ops by name. One with a mistake is None, so that its uses add no further mistakes."""
    table = as_table(value, "ops by name, as in {twice: {inputs: x, outputs: {y: 2 * x}}}")
    definitions: dict[str, Definition | None] = dict.fromkeys(table.pairs)
    flawed: dict[str, None] = {}
    for name, (key, body) in table.pairs.items():
        before = mistakes.count
        with mistakes.gathering():
            definitions[name] = _OpReader(key, body, mistakes).read()
        if mistakes.count > before:
            flawed[name] = None
    return parse_ops(definitions, builtins, mistakes, show or {}) | flawed


def _scalar_default(value: Value, name: str) -> Number:
    """An int for i64(16), and a float for any other number."""
    cast = isinstance(value, Text) and re.fullmatch(r"(\w+)\s*\((.*)\)", value.text)
    if not cast:
        return as_number(value, f"a number as default of {name}")
    assert isinstance(value, Text)
    number = as_exact(replace(value, text=cast[2].strip()), f"an integer as default of {name}")
    if find_dtype(cast[1]) != I64 or not isinstance(number, int):
        cure = "write a number, or for an exact integer i64(16)"
        raise InputError.at(value.where, f"{quoted(value.text)} is no default for {name}; {cure}")
    return number


def _store_key(key: Text) -> tuple[Text, Source | None, bool]:
    """Splits an output's key into its name, its subscripted form or None, and whether it has +=."""
    parts = re.fullmatch(r"\s*((\w+)\s*(\[.*?)?)\s*([-+*/]=)?\s*", key.text, re.DOTALL)
    if not parts or not (parts[3] or parts[4]):
        return key, None, False
    if not parts[3]:
        cure = f"give it a subscript, as in {parts[2]}[i] +=, or pass it as an input too"
        raise InputError.at(key.where, f"only a subscripted output takes +=; {cure}")
    if parts[4] not in (None, "+="):
        cure = f"write {parts[1]} +=, and negate the value to subtract it"
        raise InputError.at(key.where, f"an output takes += and no other operator; {cure}")
    return replace(key, text=parts[2]), Source(key.text[: parts.end(1)], key.locate), bool(parts[4])


class _OpReader:
    def __init__(self, key: Text, body: Value, mistakes: Mistakes) -> None:
        self.key, self.mistakes = key, mistakes
        self.owner = f"op {quoted(key.text)}"
        with mistakes.gathering():
            as_name(key, Role.OP)
        table = as_table(body, f"the `inputs` and `outputs` of {self.owner}")
        self.fields = read_fields(table, self.owner, REQUIRED_KEYS, OPTIONAL_KEYS, mistakes)
        self.roles: dict[str, Role] = {}
        self.has_shapes = "shapes" in self.fields

    def read(self) -> Definition | None:
        if "inputs" not in self.fields or "outputs" not in self.fields:
            return None
        inputs = self.inputs()
        per_row, scalars = self.per_row(inputs), self.scalars()
        lets = {key.text: self.source(key, value) for key, value in self.named("let", Role.LET)}
        if not (stores := self.stores()):
            return None
        shaping = read_shaping(self.fields, self.owner, inputs, stores, self.roles, self.mistakes)
        return Definition(
            name=self.key.text,
            inputs=inputs,
            per_row=per_row,
            unique=self.some_inputs("unique", inputs),
            defaults=self.numbers("defaults", inputs),
            fills=self.numbers("fill", inputs),
            scalars=scalars,
            lets=lets,
            stores=stores,
            shaping=shaping,
            axis=() if shaping else self.axis(),
            axis_where=self.fields.get("axis", self.key).where,
            where=self.key.where,
        )

    def inputs(self) -> tuple[str, ...]:
        read = partial(as_text, what="the name of an input")
        names = read_each(self.fields["inputs"], read, self.mistakes)
        self.declare(names, Role.INPUT)
        return tuple(name.text for name in names)

    def some_inputs(self, field: str, inputs: tuple[str, ...]) -> dict[str, Location]:
        found = {}
        for item in as_list(self.fields[field]) if inputs and field in self.fields else ():
            with self.mistakes.gathering():
                found[as_word(item, "input", inputs)] = item.where
        return found

    def per_row(self, inputs: tuple[str, ...]) -> frozenset[str]:
        names = frozenset(self.some_inputs("per_row", inputs))
        if inputs and names == set(inputs):
            problem = f"every input of {self.owner} is per_row, so nothing gives a row's length"
            self.mistakes.add(self.fields["per_row"].where, f"{problem}; leave one out")
        return names

    def numbers(self, field: str, inputs: tuple[str, ...]) -> dict[str, tuple[Number, Location]]:
        found = {}
        if field in self.fields:
            table = as_table(self.fields[field], "inputs with numbers, as in {b: 0}")
            for key, value in table.pairs.values():
                with self.mistakes.gathering():
                    name = as_word(key, "input", inputs)
                    found[name] = as_exact(value, f"a number for {quoted(name)}"), key.where
        return found

    def scalars(self) -> tuple[tuple[str, Number], ...]:
        defaults: dict[str, Number] = {}
        for key, value in self.named("scalars", Role.SCALAR):
            defaults[key.text] = 0.0
            with self.mistakes.gathering():
                defaults[key.text] = _scalar_default(value, quoted(key.text))
        return tuple(defaults.items())

    def source(self, key: Text, value: Value) -> Source:
        with self.mistakes.gathering():
            text = as_text(value, "an expression in quotes")
            return Source(text.text, text.locate)
        return Source("0", key.locate)  # keeps the name known after a mistake

    def stores(self) -> tuple[Store, ...]:
        """Only an op with shapes may store an output in several parts."""
        keys = [(*_store_key(key), value) for key, value in self.pairs("outputs", Role.OUTPUT)]
        if len(keys) > MAX_OUTPUTS and self.has_shapes:
            problem = f"{self.owner} has {len(keys)} stores and the limit is {MAX_OUTPUTS}"
            raise InputError.at(keys[MAX_OUTPUTS][0].where, f"{problem}; split it into several ops")
        firsts: dict[object, tuple[Text, bool]] = {}
        for number, (name, target, adds, _) in enumerate(keys):
            first = firsts.setdefault(
                name.text if self.has_shapes and target else number, (name, adds)
            )
            if adds != first[1]:
                problem = f"some stores to '{name.text}' have += and some have not"
                raise InputError.at(name.where, f"{problem}; write all alike")
        self.declare([name for name, _ in firsts.values()], Role.OUTPUT)
        return tuple(
            Store(name.text, self.source(name, value), target, adds, name.where)
            for name, target, adds, value in keys
        )

    def axis(self) -> tuple[int, ...] | None:
        if "axis" not in self.fields:
            return None
        axes: list[int] = []
        for item in as_list(self.fields["axis"]):
            with self.mistakes.gathering():
                if isinstance(item, Text) and item.text[:1].isupper():
                    problem = f"{self.owner} has no `shapes`, so {quoted(item.text)} names no axis"
                    raise InputError.at(item.where, f"{problem}; add them, or give its number")
                axis = as_integer(item, -MAX_RANK, MAX_RANK - 1)
                if axis in axes:
                    raise InputError.at(item.where, f"axis {axis} is repeated; name it once")
                axes.append(axis)
        return tuple(axes)

    def named(self, field: str, role: Role) -> list[tuple[Text, Value]]:
        pairs = self.pairs(field, role)
        self.declare([key for key, _ in pairs], role)
        return pairs

    def pairs(self, field: str, role: Role) -> list[tuple[Text, Value]]:
        if field not in self.fields:
            return []
        table = as_table(self.fields[field], _EXAMPLES[role])
        if role is Role.OUTPUT and not table.pairs:
            self.mistakes.add(table.where, f"{self.owner} has no output; give {_EXAMPLES[role]}")
        for key, value in table.pairs.values():
            # In {y: maximum(a, b)}, YAML ends the value at the comma and makes "b)" a key.
            if re.search(r"[])[]", key.text) and isinstance(value, Text) and not value.text:
                raise InputError.at(key.where, "a comma ends a YAML value; quote the expression")
        return list(table.pairs.values())

    def declare(self, names: list[Text], role: Role) -> None:
        if role in _MOST and len(names) > _MOST[role]:
            problem = f"{self.owner} has {len(names)} {role.name.lower()}s"
            raise InputError.at(
                names[_MOST[role]].where,
                f"{problem} and the limit is {_MOST[role]}; split it into several ops",
            )
        for name in names:
            with self.mistakes.gathering():
                earlier = self.roles.get(as_name(name, role))
                if earlier and (earlier, role) != (Role.LET, Role.OUTPUT):
                    problem = f"'{name.text}' already names {earlier.value} of {self.owner}"
                    raise InputError.at(name.where, f"{problem}; choose another name")
                self.roles[name.text] = role
