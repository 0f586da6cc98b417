"""The dependency graph, from instances to what they are made of. It sets what is emitted."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import networkx as nx

from codegen.instances.parts import (
    FixedPolicy,
    Functor,
    Instance,
    Kernel,
    Offering,
    Part,
    Policy,
    Problem,
    Shape,
)

# More share the cost of the headers; fewer spread a sweep over more cores.
_TILES_PER_UNIT = 8

KINDS = (Instance, Kernel, Problem, Functor, Policy, Shape)


@dataclass(frozen=True)
class Unit:
    """A translation unit: some kernels of one problem."""

    name: str
    problem: Problem
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Sharing:
    kind: str
    distinct: int
    unshared: int  # how many there would be if each instance had its own


class PartGraph:
    """An edge runs from a part to one that it needs. Each part is one node, whoever needs it."""

    def __init__(self, offerings: Iterable[Offering]) -> None:
        self._graph: nx.DiGraph[Part] = nx.DiGraph()
        level: list[Part] = [instance for offer in offerings for instance in offer.instances]
        while level:
            edges = [(part, needed) for part in level for needed in part.needs]
            level = list(dict.fromkeys(end for _, end in edges if end not in self._graph))
            self._graph.add_edges_from(edges)

    def in_order(self) -> list[Part]:
        """Every part, after all that it needs."""
        return list(nx.topological_sort(self._graph))[::-1]

    def edges(self) -> Iterator[tuple[Part, Part]]:
        yield from self._graph.edges

    def units(self, problem: Problem) -> Iterator[Unit]:
        """The `auto` kernels and each fixed one stand apart, so that none rebuilds another."""
        kernels = [user for user in self._graph.predecessors(problem) if isinstance(user, Kernel)]
        kernels.sort(key=lambda kernel: kernel.name)
        fixed = [kernel for kernel in kernels if isinstance(kernel.policy, FixedPolicy)]
        yield from (Unit(kernel.name, problem, (kernel,)) for kernel in fixed)
        kernels = [kernel for kernel in kernels if not isinstance(kernel.policy, FixedPolicy)]
        if automatic := tuple(kernel for kernel in kernels if not kernel.policy.shape):
            yield Unit(problem.name, problem, automatic)
        tiled = tuple(kernel for kernel in kernels if kernel.policy.shape)
        for number, first in enumerate(range(0, len(tiled), _TILES_PER_UNIT)):
            chunk = tiled[first : first + _TILES_PER_UNIT]
            yield Unit(f"{problem.name}_tiles_{number}", problem, chunk)

    def sharing(self) -> list[Sharing]:
        paths: Counter[Part] = Counter()  # from the instances to each part
        for part in reversed(self.in_order()):
            paths[part] = sum(paths[user] for user in self._graph.predecessors(part)) or 1
        counts = (
            (kind, [n for part, n in paths.items() if isinstance(part, kind)]) for kind in KINDS
        )
        return [Sharing(kind.__name__.lower(), len(found), sum(found)) for kind, found in counts]
