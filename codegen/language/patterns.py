"""Reads one tensor's shape, as in "N (G C) [H] ...", and answers questions about it."""

import re

from codegen.diagnostics import InputError
from codegen.language.syntax import Source
from codegen.language.vocabulary import MAX_RANK, MAX_SUBSCRIPTS
from codegen.mistakes import quoted
from codegen.python._axes import DOTS, Part, Pattern

_TOKEN = re.compile(r"\s*(\.\.\.|[A-Za-z][A-Za-z0-9_]*|[0-9]{1,15}(?!\w)|\S)")
_EXAMPLE = 'write names with spaces between them, as in "N (G C) [H] ..."'


def parts_of(pattern: Pattern) -> list[Part]:
    return [part for axis in pattern for part in axis]


def brackets_of(pattern: Pattern) -> list[Part]:
    """The parts that stand in brackets, in the order of their subscripts."""
    return [part for part in parts_of(pattern) if part.picked]


def axes_in(pattern: Pattern) -> list[str]:
    """The call's axes that a tensor has: its names outside brackets, DOTS among them."""
    return [part.name for part in parts_of(pattern) if part.name and not part.picked]


def pattern_of(names: list[str]) -> Pattern:
    return tuple((Part(name),) for name in names)


def read_pattern(source: Source) -> Pattern:
    axes: list[list[Part]] = []
    opened: dict[str, int] = {}  # where each "(" or "[" that is still open stands
    seen: set[str] = set()

    def error(problem: str, cure: str) -> InputError:
        return InputError.at(source.locate(offset), f"{problem}; {cure}")

    for token in _TOKEN.finditer(source.text):
        word, offset, picked = token[1], token.start(1), "[" in opened
        if word in ("(", "[") and word not in opened:
            opened[word] = offset
            axes += [[]] * (word == "(")
        elif opened and word == {"(": ")", "[": "]"}[list(opened)[-1]]:
            if not source.text[opened.popitem()[1] + 1 : offset].strip():
                raise error(
                    f"nothing stands before this '{word}'", "write 1 for an axis of length 1"
                )
        elif word == DOTS and opened:
            raise error("'...' cannot be merged or picked along", "give each of those axes a name")
        elif word != DOTS and not (word[0].isalnum() and word.isascii()):
            raise error(f"{quoted(word)} cannot stand here in a shape", _EXAMPLE)
        elif word.isdigit() and not (int(word) > 0 if picked else int(word) == 1):
            cure = "write [2] to pick along it, or name it and give its length under `lengths`"
            raise error(f"an axis of length {word} needs a name, or brackets", cure)
        elif word in seen and not picked:
            raise error(f"the shape has {quoted(word)} twice", "give each axis a name of its own")
        else:
            part = Part("", int(word), picked) if word.isdigit() else Part(word, 0, picked)
            seen.update([part.name] * (not picked))
            axes += [[]] * ("(" not in opened)
            axes[-1] = [*axes[-1], part]
    for mark, offset in opened.items():  # noqa: B007
        raise error(f"this '{mark}' is never closed", _EXAMPLE)
    pattern, offset = tuple(map(tuple, axes)), 0
    if len(brackets_of(pattern)) > MAX_SUBSCRIPTS:
        raise error(
            f"a tensor takes up to {MAX_SUBSCRIPTS} subscripts", "give neighbouring axes one name"
        )
    if len(parts_of(pattern)) > MAX_RANK:
        raise error(f"a tensor has up to {MAX_RANK} axes", "give neighbouring ones one name")
    return pattern
