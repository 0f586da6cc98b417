"""Gathers the mistakes of one file, so that they are reported together, and words suggestions."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from codegen.diagnostics import InputError, Location, Mistake

MAX_MISTAKES = 100

_LONGEST_QUOTE = 70
_LONGEST_LIST = 12
_MOST_COMPARED = 2000  # bounds the time of a suggestion in a machine-written file


class TooManyMistakes(InputError):
    """Ends the reading early: nobody reads further, and each suggestion takes time."""


class Mistakes:
    """The mistakes found so far, each once."""

    def __init__(self) -> None:
        self._found: dict[Mistake, None] = {}
        self.count = 0  # repeats too, so that a step can tell whether it added any

    def add(self, where: Location | None, message: str) -> None:
        self.count += 1
        self._found[Mistake(where, message)] = None
        if len(self._found) >= MAX_MISTAKES:
            last = Mistake(None, f"stopped after {MAX_MISTAKES} mistakes; mend these first")
            raise TooManyMistakes(*self._in_file_order(), last)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Notes an InputError that ends the block, and goes on after it."""
        try:
            yield
        except TooManyMistakes:
            raise
        except InputError as error:
            for mistake in error.mistakes:
                self.add(mistake.where, mistake.message)

    def error(self) -> InputError:
        return InputError(*self._in_file_order())

    def _in_file_order(self) -> list[Mistake]:
        return sorted(self._found, key=lambda mistake: mistake.where or Location("", 0, 0))


def quoted(text: str) -> str:
    """A user's text for a message: short, on one line, with no control characters."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def either(words: Iterable[object]) -> str:
    """The words as "a, b or c"."""
    *others, last = map(str, words)
    return f"{', '.join(others)} or {last}" if others else last


def _fit_to_suggest(names: Iterable[str]) -> list[str]:
    """A name that was itself refused may hold anything."""
    fit = (name for name in names if name.isprintable() and len(name) <= _LONGEST_QUOTE)
    return list(islice(fit, _MOST_COMPARED))


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is likeliest a slip for."""
    by_lower_case = {name.lower(): name for name in _fit_to_suggest(known)}
    matches = difflib.get_close_matches(word[:_LONGEST_QUOTE].lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggestion(word: str, known: Collection[str], otherwise: str = "") -> str:
    """What to write in place of an unknown word: the closest known one, else all of a few."""
    if match := closest(word, known):
        return f"did you mean '{match}'?"
    if otherwise:
        return otherwise
    shown = _fit_to_suggest(known)[:_LONGEST_LIST]
    return f"use {either(shown if len(shown) == len(known) else [*shown, 'another'])}"
