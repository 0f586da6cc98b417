"""Reads op definitions: the `ops:` of a matrix file, and the built-in ones in the same form."""

from collections.abc import Mapping
from functools import cache, partial
from importlib.resources import files
from types import MappingProxyType

from codegen.diagnostics import InputError
from codegen.language.op import Family, Op
from codegen.language.parser import Definition, parse_op
from codegen.language.syntax import Source
from codegen.language.vocabulary import MAX_INPUTS, MAX_OUTPUTS, MAX_RANK, MAX_SCALARS
from codegen.matrix.document import Text, Value, load
from codegen.matrix.names import Role, as_name
from codegen.matrix.values import (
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
OPTIONAL_KEYS = ("scalars", "let", "per_row", "axis")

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


def read_ops(value: Value, builtins: Mapping[str, Op], mistakes: Mistakes) -> dict[str, Op | None]:
    """The ops by name. One with a mistake is None, so that its uses add no further mistakes."""
    table = as_table(value, "ops by name, as in {twice: {inputs: x, outputs: {y: 2 * x}}}")
    ops: dict[str, Op | None] = dict.fromkeys(table.pairs)
    for name, (key, body) in table.pairs.items():
        with mistakes.gathering():
            ops[name] = _OpReader(key, body, mistakes).read(builtins)
    return ops


class _OpReader:
    def __init__(self, key: Text, body: Value, mistakes: Mistakes) -> None:
        self.key, self.mistakes, self.before = key, mistakes, mistakes.count
        self.owner = f"op {quoted(key.text)}"
        with mistakes.gathering():
            as_name(key, Role.OP)
        table = as_table(body, f"the `inputs` and `outputs` of {self.owner}")
        self.fields = read_fields(table, self.owner, REQUIRED_KEYS, OPTIONAL_KEYS, mistakes)
        self.roles: dict[str, Role] = {}

    def read(self, builtins: Mapping[str, Op]) -> Op | None:
        if "inputs" not in self.fields or "outputs" not in self.fields:
            return None
        inputs = self.inputs()
        definition = Definition(
            name=self.key.text,
            inputs=inputs,
            per_row=self.per_row(inputs),
            scalars=self.scalars(),
            lets=self.expressions("let", Role.LET),
            outputs=self.expressions("outputs", Role.OUTPUT),
            axis=self.axis(),
            where=self.key.where,
        )
        op = parse_op(definition, builtins, self.mistakes)
        if op and op.outputs and op.axis is not None and op.family is Family.ELEMENTWISE:
            problem = f"{self.owner} is elementwise, so it has no axis to reduce"
            self.mistakes.add(self.fields["axis"].where, f"{problem}; remove `axis`")
        return op if self.mistakes.count == self.before else None

    def inputs(self) -> tuple[str, ...]:
        read = partial(as_text, what="the name of an input")
        names = read_each(self.fields["inputs"], read, self.mistakes)
        self.declare(names, Role.INPUT)
        return tuple(name.text for name in names)

    def per_row(self, inputs: tuple[str, ...]) -> frozenset[str]:
        names = set()
        if inputs and "per_row" in self.fields:
            for item in as_list(self.fields["per_row"]):
                with self.mistakes.gathering():
                    names.add(as_word(item, "input", inputs))
            if names == set(inputs):
                problem = f"every input of {self.owner} is per_row, so nothing gives a row's length"
                self.mistakes.add(self.fields["per_row"].where, f"{problem}; leave one out")
        return frozenset(names)

    def scalars(self) -> tuple[tuple[str, float], ...]:
        defaults = {}
        for key, value in self.named("scalars", Role.SCALAR):
            defaults[key.text] = 0.0
            with self.mistakes.gathering():
                defaults[key.text] = as_number(value, f"a number as default of {quoted(key.text)}")
        return tuple(defaults.items())

    def expressions(self, field: str, role: Role) -> dict[str, Source]:
        sources = {}
        for key, value in self.named(field, role):
            sources[key.text] = Source("0", key.locate)  # keeps the name known after a mistake
            with self.mistakes.gathering():
                text = as_text(value, "an expression in quotes")
                sources[key.text] = Source(text.text, text.locate)
        return sources

    def axis(self) -> tuple[int, ...] | None:
        if "axis" not in self.fields:
            return None
        axes: list[int] = []
        for item in as_list(self.fields["axis"]):
            with self.mistakes.gathering():
                axis = as_integer(item, -MAX_RANK, MAX_RANK - 1)
                if axis in axes:
                    raise InputError.at(item.where, f"axis {axis} is repeated; name it once")
                axes.append(axis)
        return tuple(axes)

    def named(self, field: str, role: Role) -> list[tuple[Text, Value]]:
        if field not in self.fields:
            return []
        table = as_table(self.fields[field], _EXAMPLES[role])
        if role is Role.OUTPUT and not table.pairs:
            self.mistakes.add(table.where, f"{self.owner} has no output; give {_EXAMPLES[role]}")
        for key, value in table.pairs.values():
            # In {y: maximum(a, b)}, YAML ends the value at the comma and makes "b)" a key.
            if ")" in key.text and isinstance(value, Text) and not value.text:
                raise InputError.at(key.where, "a comma ends a YAML value; quote the expression")
        self.declare([key for key, _ in table.pairs.values()], role)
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
