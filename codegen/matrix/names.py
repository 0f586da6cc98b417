"""Decides which names a user may choose. These are the only users' words in generated code."""

import keyword
import re
import sys
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache
from importlib.resources import files

from codegen.diagnostics import InputError
from codegen.matrix.document import Value
from codegen.matrix.limits import MAX_NAME_LENGTH
from codegen.matrix.values import as_text
from codegen.mistakes import quoted


class Role(Enum):
    LIBRARY = "the library"
    OP = "an op"
    INPUT = "an input"
    SCALAR = "a scalar"
    OUTPUT = "an output"
    LET = "a let"
    TILE = "a tile"


IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")

_ARGUMENTS = (Role.INPUT, Role.SCALAR)
_IN_CODE = (Role.LIBRARY, Role.OP, Role.OUTPUT, *_ARGUMENTS)

# The roles that each section of reserved.txt bars, and why.
_SECTIONS = {
    "keywords": (_IN_CODE, "it is a keyword of C or C++"),
    "macros": (_IN_CODE, "it is a macro or a type of the C and C++ headers"),
    "arguments": (_ARGUMENTS, "it is an argument of every call"),
    "parameters": ((Role.OUTPUT, *_ARGUMENTS), "the generated functions use it"),
    "members": ((Role.OP,), "the generated library uses it"),
    "targets": ((Role.LIBRARY,), "CMake or the generated project uses it"),
    "globals": ((Role.LIBRARY,), "the C or C++ code has a global of that name"),
    "modules": ((Role.LIBRARY,), "its Python module would hide another of that name"),
}


def as_name(value: Value, role: Role) -> str:
    """The name, if it is safe in every place that its role takes it to."""
    name = as_text(value, f"the name of {role.value}").text
    if problem := _malformed(name) or _reserved(name, role):
        raise InputError.at(value.where, f"{quoted(name)} cannot name {role.value}: {problem}")
    return name


def _malformed(name: str) -> str | None:
    if len(name) > MAX_NAME_LENGTH:
        return f"it is longer than the limit of {MAX_NAME_LENGTH} characters; shorten it"
    if IDENTIFIER.fullmatch(name):
        return None
    mended = "_".join(re.findall(r"[A-Za-z0-9]+", name))
    example = f", as in '{mended}'" if IDENTIFIER.fullmatch(mended) else ""
    return f"start with an ASCII letter, then use letters, digits and single inner _{example}"


@cache
def _reserved(name: str, role: Role) -> str | None:
    for roles, bars, reason in _rules():
        if role in roles and bars(name):
            return f"{reason}; choose another, such as 'my_{name.lower().replace('_', '')}'"
    return None


@cache
def _rules() -> list[tuple[Iterable[Role], Callable[[str], object], str]]:
    rules: list[tuple[Iterable[Role], Callable[[str], object], str]] = [
        ((*_IN_CODE, Role.LET), keyword.iskeyword, "it is a keyword of Python"),
        ((Role.TILE,), "auto".__eq__, "it stands for the tuned instances"),
        ((Role.LIBRARY,), sys.stdlib_module_names.__contains__, _SECTIONS["modules"][1]),
    ]
    text = re.sub("#.*", "", files(__package__).joinpath("reserved.txt").read_text("ascii"))
    for section, listed in re.findall(r"^(\w+):\n((?:(?: .*)?\n)+)", text, re.MULTILINE):
        roles, reason = _SECTIONS[section]
        rules.append((roles, _matcher(listed.split()), reason))
    return rules


def _matcher(words: list[str]) -> Callable[[str], object]:
    plain = {word for word in words if word.isidentifier()}
    patterns = re.compile("|".join(word for word in words if word not in plain))
    return lambda name: name in plain or patterns.fullmatch(name)
