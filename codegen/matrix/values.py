"""Reads a document's values as what they should be. Each reader raises InputError otherwise."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from codegen.diagnostics import InputError
from codegen.dtypes import BY_NAME, DTYPES, DType, find_dtype
from codegen.matrix.document import List, Table, Text, Value, is_null
from codegen.mistakes import Mistakes, closest, either, quoted, suggestion

T = TypeVar("T")

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Real types that we lack, and so no slips for one of ours.
_FOREIGN_DTYPE = re.compile(r"(u?int|[isu])(1|2|64|128)(_t)?|(f|fp|float)6|tf32", re.IGNORECASE)


def expected(what: str, value: Value) -> InputError:
    if isinstance(value, Text):
        found = quoted(value.text) if value.text else "nothing"
    else:
        found = "a list" if isinstance(value, List) else "a mapping"
    return InputError.at(value.where, f"expected {what}, found {found}")


def as_text(value: Value, what: str) -> Text:
    if not isinstance(value, Text) or not value.text:
        raise expected(what, value)
    return value


def as_table(value: Value, what: str) -> Table:
    if not isinstance(value, Table):
        raise expected(what, value)
    return value


def as_list(value: Value) -> list[Value]:
    """A single value stands for a list of one."""
    return value.items if isinstance(value, List) else [value]


def as_word(value: Value, what: str, words: Collection[str]) -> str:
    word = as_text(value, f"{what} ({either(words)})").text
    if word not in words:
        raise InputError.at(
            value.where, f"unknown {what} {quoted(word)}; {suggestion(word, words)}"
        )
    return word


def as_flag(value: Value) -> bool:
    if not isinstance(value, Text) or value.text.lower() not in _FLAGS:
        raise expected("true or false", value)
    return _FLAGS[value.text.lower()]


def as_number(value: Value, what: str) -> float:
    text = as_text(value, what).text.lower().replace(".inf", "inf")
    try:
        number = float.fromhex(text) if re.match(r"[-+]?0x", text) else float(text)
    except (ValueError, OverflowError):
        raise expected(what, value) from None
    if math.isnan(number):
        raise expected(what, value)
    return number


def as_exact(value: Value, what: str) -> int | float:
    """An int for what is written as one and fits an i64."""
    text = as_text(value, what).text
    if re.fullmatch(r"[-+]?(0x[0-9a-f]{1,16}|[0-9]{1,19})", text, re.IGNORECASE):
        number = int(text, 16 if "x" in text.lower() else 10)
        if -(2**63) <= number < 2**63:
            return number
    return math.nan if text.lower() in ("nan", ".nan") else as_number(value, what)


def as_integer(value: Value, low: int, high: int) -> int:
    what = f"a whole number from {low} to {high}"
    number = as_number(value, what)
    if not (low <= number <= high and number.is_integer()):
        raise expected(what, value)
    return int(number)


def as_dtype(value: Value) -> DType:
    spelling = as_text(value, "a dtype, such as f32").text
    if dtype := find_dtype(spelling):
        return dtype
    spellings = (name for known in DTYPES for name in (known.name, *known.spellings))
    match = None if _FOREIGN_DTYPE.fullmatch(spelling) else closest(spelling, spellings)
    guess = f"did you mean '{find_dtype(match)}'? Use" if match else "use"
    raise InputError.at(value.where, f"unknown dtype {quoted(spelling)}; {guess} {either(BY_NAME)}")


def read_each(value: Value, read: Callable[[Value], T], mistakes: Mistakes) -> list[T]:
    """The items that `read` accepts, of a list that may not be empty."""
    items = as_list(value)
    if not items:
        mistakes.add(value.where, "the list is empty; give at least one value")
    results = []
    for item in items:
        with mistakes.gathering():
            results.append(read(item))
    return results


def read_fields(
    table: Table,
    owner: str,
    required: Sequence[str],
    optional: Sequence[str],
    mistakes: Mistakes,
    aside: str = "",
) -> dict[str, Value]:
    """The values of the known keys. A key with no value is as good as none.

    A misspelt key is read as the one that was meant, so that one slip is one mistake.
    """
    known = (*required, *optional)
    fields: dict[str, Value] = {}
    excused = set()
    for name, (key, value) in table.pairs.items():
        meant: str | None = name
        if name not in known:
            meant = closest(name, (other for other in known if other not in table.pairs))
            cure = f"did you mean '{meant}'?" if meant else f"use {either(known)}{aside}"
            if glued := re.match(r"(\w+):\S", name):
                cure = "put a space after the colon"
                excused.add(glued[1])
            mistakes.add(key.where, f"unknown key {quoted(name)} in {owner}; {cure}")
        if meant and not is_null(value):
            fields[meant] = value
    for name in required:
        if name not in fields and name not in excused:
            where = table.pairs[name][0].where if name in table.pairs else table.where
            mistakes.add(where, f"{owner} has no `{name}`; add it with a value")
    return fields
