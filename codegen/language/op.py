"""An op as it was written: names, and its expressions as one flat, untyped list of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import cached_property
from typing import NamedTuple

from codegen.diagnostics import Location
from codegen.language.vocabulary import INDICES, REDUCERS


class Family(str, Enum):
    ELEMENTWISE = "elementwise"
    REDUCE = "reduce"
    ROWWISE = "rowwise"


class Level(IntEnum):
    """How often a value changes."""

    CALL = 0
    ROW = 1
    ELEMENT = 2


class Expr(NamedTuple):
    """One node. `args` are the places of earlier nodes.

    | kind                         | value                      |
    |------------------------------|----------------------------|
    | input, scalar                | its place in the op's list |
    | number                       | an int or a float          |
    | index, count, out_max        | None                       |
    | cast (one argument)          | the dtype's name           |
    | like (one argument)          | the input's place          |
    | neg, and the vocabulary      | None                       |
    """

    kind: str
    args: tuple[int, ...] = ()
    value: int | float | str | None = None


@dataclass(frozen=True)
class Op:
    """A parsed op. `nodes` holds only what the outputs need, with every `let` resolved."""

    name: str
    inputs: tuple[str, ...]
    per_row: frozenset[str]
    scalars: tuple[tuple[str, float], ...]
    outputs: tuple[str, ...]
    nodes: tuple[Expr, ...]
    results: tuple[int, ...]  # the node of each output
    axis: tuple[int, ...] | None  # as written; None leaves it to the family
    formulas: tuple[str, ...]  # "name = expression" for each let and output, normalised
    where: Location = field(compare=False)

    @cached_property
    def levels(self) -> Sequence[Level]:
        """The level of each node."""
        levels: list[Level] = []
        for node in self.nodes:
            if node.kind == "input":
                assert isinstance(node.value, int)
                level = Level.ROW if self.inputs[node.value] in self.per_row else Level.ELEMENT
            elif node.kind == "index":
                level = Level.ELEMENT
            elif node.kind in REDUCERS:
                level = Level.ROW
            else:
                level = max((levels[arg] for arg in node.args), default=Level.CALL)
            levels.append(level)
        return levels

    @cached_property
    def family(self) -> Family:
        if not self.per_row and not self.uses("index", "count", *REDUCERS):
            return Family.ELEMENTWISE
        depths: list[int] = []
        for node in self.nodes:
            depths.append(max((depths[a] for a in node.args), default=0) + (node.kind in REDUCERS))
        if max(depths) <= 1 and all(self.levels[r] < Level.ELEMENT for r in self.results):
            return Family.REDUCE
        return Family.ROWWISE

    @property
    def default_axes(self) -> tuple[int, ...] | None:
        """The reduced axes of a call that names none. None is all of them."""
        if self.axis is not None:
            return self.axis
        return {Family.ELEMENTWISE: (), Family.REDUCE: None, Family.ROWWISE: (-1,)}[self.family]

    @cached_property
    def row_outputs(self) -> tuple[bool, ...]:
        """For each output, whether it has the kept axes rather than the full shape."""
        reduces = self.family is not Family.ELEMENTWISE
        return tuple(reduces and self.levels[result] < Level.ELEMENT for result in self.results)

    @cached_property
    def free_outputs(self) -> tuple[bool, ...]:
        """For each output, whether the matrix's `out` sets its type: it is no cast and no index."""
        fixed = ("cast", "like", *INDICES)
        return tuple(self.nodes[result].kind not in fixed for result in self.results)

    @cached_property
    def blends(self) -> bool:
        """Whether calls take the implicit `alpha` and `beta`."""
        names = {*self.inputs, *dict(self.scalars)}
        return (
            self.family is Family.REDUCE
            and len(self.outputs) == 1
            and self.nodes[self.results[0]].kind not in ("argmax", "argmin")
            and not names & {"alpha", "beta"}
        )

    @cached_property
    def call_scalars(self) -> tuple[tuple[str, float], ...]:
        """Every scalar that a call may name, with its default."""
        return (*self.scalars, ("alpha", 1.0), ("beta", 0.0)) if self.blends else self.scalars

    def uses(self, *kinds: str) -> bool:
        return any(node.kind in kinds for node in self.nodes)
