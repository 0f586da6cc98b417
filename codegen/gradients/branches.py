"""Keeps track of the branch that a gradient belongs to, so that one not taken gives exactly 0.

A factor of 0 would not do that, since the branch's own derivative may be infinite or NaN. So a
gradient is worked out as if its branch were taken, and is chosen only where it meets another.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from codegen.language import primitives as p
from codegen.language.nodes import Node, NodeList
from codegen.language.primitives import Level, Primitive


class Term(NamedTuple):
    """A part of a gradient. It is 0 wherever the node `taken` is false, whatever `value` is."""

    value: int
    taken: int | None = None


class Branches:
    def __init__(self, graph: NodeList) -> None:
        self.graph = graph
        self._forks: dict[int, tuple[int | None, int]] = {}  # each `taken`: the outer one, a test

    def within(self, term: Term, test: int, holds: bool = True) -> Term:
        """The term where `test` is as `holds` says, and elsewhere 0."""
        own = test if holds else self._add(p.NOT, test)
        if term.taken == own:
            return term
        taken = own if term.taken is None else self._add(p.AND, term.taken, own)
        self._forks.setdefault(taken, (term.taken, test))
        return Term(term.value, taken)

    def opened(self, term: Term) -> Term:
        """A value that is `where(c, v, 0)` or `where(c, 0, v)`, as `v` within a branch."""
        node = self.graph[term.value]
        for holds in (True, False) if node.kind is p.WHERE else ():
            if self.is_zero(node.args[1 + holds]):
                return self.within(Term(node.args[2 - holds], term.taken), node.args[0], holds)
        return term

    def unless_zero(self, value: int) -> Term:
        """For a sum of terms: to test it is cheaper than to ask whether any of them is taken."""
        return Term(value, self._add(p.NE, value, self.graph.number(0)))

    def chosen(self, term: Term) -> int:
        """Its value everywhere."""
        if term.taken is None:
            return term.value
        test, zero = self.graph[term.taken], self.graph.number(0)
        if (test.kind, test.args) == (p.NE, (term.value, zero)):
            return term.value
        if test.kind is p.NOT:
            return self._add(p.WHERE, test.args[0], zero, term.value)
        return self._add(p.WHERE, term.taken, term.value, zero)

    def total(self, terms: Sequence[Term]) -> Term:
        taken = reduce(self._either, (term.taken for term in terms))
        values = (term.value if term.taken == taken else self.chosen(term) for term in terms)
        return Term(reduce(lambda left, right: self._add(p.ADD, left, right), values), taken)

    def splits_rows(self, term: Term) -> bool:
        """Whether it may be taken for only some of a row's elements."""
        return term.taken is not None and self.graph[term.taken].level is Level.ELEMENT

    def is_zero(self, place: int) -> bool:
        return self.graph[place].kind is p.NUMBER and self.graph[place].constant.value == 0

    def _either(self, a: int | None, b: int | None) -> int | None:
        if a is None or b is None:
            return None
        fork_a, fork_b = (self._forks.get(taken, (None, taken)) for taken in (a, b))
        if a in (b, fork_b[0]):
            return a
        if b == fork_a[0] or fork_a == fork_b:  # a lies within b, or they are a test's two sides
            return fork_a[0]
        return self._add(p.OR, a, b)

    def _add(self, kind: Primitive, *args: int) -> int:
        return self.graph.add(Node(kind, args))
