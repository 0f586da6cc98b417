"""Differentiates an op's nodes in reverse, by the rule in each primitive's row."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import pairwise

from codegen.gradients import scans
from codegen.gradients.branches import Branches, Term
from codegen.gradients.norms import norms_among
from codegen.gradients.shifts import cancels
from codegen.language import primitives as p
from codegen.language.literals import fold
from codegen.language.nodes import Node, NodeList
from codegen.language.primitives import PRIMITIVES, Level, Primitive
from codegen.language.syntax import OPERATORS
from codegen.language.vocabulary import CONSTANTS


def active_nodes(nodes: Sequence[Node], floats: Collection[int]) -> set[int]:
    """Those that a gradient passes on its way to the inputs in these slots."""
    active: set[int] = set()
    for place, node in enumerate(nodes):
        if node.kind in p.LOADS:
            passes = node.slot in floats
        else:
            passes = bool(node.kind.derivative) and not active.isdisjoint(node.value_args)
            passes &= node.kind is not p.CAST or node.target.is_float
            passes &= node.kind is not p.LIKE or node.slot in floats
        active.update([place] * passes)
    return active


class Adjoints:
    """`graph` starts with the op's nodes, and grows by those of the gradients."""

    def __init__(self, graph: NodeList, nodes: Sequence[Node], active: Collection[int]) -> None:
        self.graph, self.nodes, self.active = graph, nodes, active
        self.branches, self.norms = Branches(graph), norms_among(nodes)
        self.found: dict[int, Term] = {}  # the gradient of each node that has one
        # What each node's users give it, apart by whether they do so for each element.
        self._terms: defaultdict[tuple[int, bool], list[Term]] = defaultdict(list)

    def give(self, place: int, term: Term, each_element: bool) -> None:
        if place in self.active and not self.branches.is_zero(term.value):
            self._terms[place, each_element].append(term)

    def gradient(self, place: int) -> int:
        found = self.found.get(place)
        return self.graph.number(0.0) if found is None else self.branches.chosen(found)

    def spread(self, results: Sequence[int]) -> None:
        """From these results, once each has been given its gradient."""
        branches = self.branches
        for place, node in reversed(list(enumerate(self.nodes))):
            terms = self._terms[place, node.level is Level.ELEMENT]
            if node.level is Level.ROW and (parts := self._terms[place, True]):
                terms.append(self.along_row(branches.total(parts), partial(self.add, p.SUM)))
            if not terms or (node.kind in (p.MAX, p.MIN) and cancels(self.nodes, place, results)):
                continue
            self.found[place] = found = branches.total(terms)
            if place in self.norms:
                found = branches.within(found, self.add(p.NE, place, self.graph.number(0)))
            each_element = node.reduces or node.level is Level.ELEMENT
            for arg, rule in zip(node.args, _rules(node.kind), strict=False):
                if arg in self.active:
                    self.give(arg, self.apply(rule, place, found), each_element)

    def apply(self, rule: ast.expr, place: int, found: Term) -> Term:
        def of(gradient: int) -> int:
            names = dict(zip("abc", node.args, strict=False), y=place, g=gradient)
            return self.build(rule, names | scans.states(self.graph, node) if node.scans else names)

        if (node := self.nodes[place]).scans:
            return self.along_row(found, of)
        term = Term(of(found.value), found.taken)
        return term if term.value == found.value else self.branches.opened(term)

    def along_row(self, term: Term, adding: Callable[[int], int]) -> Term:
        """`adding` mixes a row's elements, so those that are not taken must be 0 before it."""
        if self.branches.splits_rows(term):
            return self.branches.unless_zero(adding(self.branches.chosen(term)))
        return Term(adding(term.value), term.taken)

    def total(self, terms: Sequence[int]) -> int:
        if not terms:
            return self.graph.number(0.0)
        return reduce(lambda left, right: self.add(p.ADD, left, right), terms)

    def build(self, rule: ast.expr, names: Mapping[str, int]) -> int:
        def built(*trees: ast.expr) -> list[int]:
            return [self.build(tree, names) for tree in trees]

        match rule:
            case ast.Name(id=name) if name in CONSTANTS:
                return self.graph.number(CONSTANTS[name])
            case ast.Name(id=name):
                return names[name] if name in names else self.add(PRIMITIVES[name])
            case ast.Constant(value=int() | float() as number):
                return self.graph.number(number)
            case ast.UnaryOp():
                return self.add(OPERATORS[type(rule.op)], *built(rule.operand))
            case ast.BinOp():
                return self.add(OPERATORS[type(rule.op)], *built(rule.left, rule.right))
            case ast.BoolOp():
                return self.add(OPERATORS[type(rule.op)], *built(*rule.values))
            case ast.Compare():
                links = zip(rule.ops, pairwise(built(rule.left, *rule.comparators)), strict=True)
                tests = [self.add(OPERATORS[type(op)], *pair) for op, pair in links]
                return reduce(lambda left, right: self.add(p.AND, left, right), tests)
            case ast.Call(func=ast.Name(id="mirrored"), args=[value]):
                return scans.mirrored(self.graph, self.graph[names["y"]], *built(value))
            case ast.Call(func=ast.Name(id="back"), args=[factor]):
                return scans.back(self.graph, self.graph[names["y"]], built(factor)[0], names["g"])
            case ast.Call(func=ast.Name(id=name)):
                return self.add(PRIMITIVES[name], *built(*rule.args))
        raise AssertionError(f"a rule has {ast.unparse(rule)}")

    def add(self, kind: Primitive, *args: int) -> int:
        """Works literals out, so that the derivative of x ** 2 needs no power."""
        known = {
            at: node.constant.value
            for at, node in enumerate(self.graph[arg] for arg in args)
            if node.kind is p.NUMBER
        }
        values = [*known.values()]
        if kind.fold and len(known) == len(args) and (n := fold(kind.fold, values)) is not None:
            return self.graph.number(n)
        if kind is p.WHERE and 0 in known:
            return args[1 if known[0] else 2]
        if kind is p.POW and known.get(1) == 1:
            return args[0]
        return self.graph.add(Node(kind, args))


@cache
def _rules(kind: Primitive) -> list[ast.expr]:
    texts = filter(None, map(str.strip, kind.derivative.split(";")))
    return [ast.parse(text, mode="eval").body for text in texts]
