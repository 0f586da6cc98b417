"""An op as it was written: names, and its expressions as one flat, untyped list of nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from codegen.diagnostics import Location
from codegen.language import primitives as p
from codegen.language.literals import Number
from codegen.language.named import NamedAxes
from codegen.language.nodes import Node, needed_by, shift_of
from codegen.language.operands import Extent, Operand, Role
from codegen.language.primitives import Primitive
from codegen.python._axes import Shapes, spelt


class Family(str, Enum):
    ELEMENTWISE = "elementwise"
    REDUCE = "reduce"
    ROWWISE = "rowwise"


@dataclass(frozen=True)
class Op:
    """A parsed op. `nodes` holds only what the outputs need, with every `let` resolved."""

    name: str
    family: Family
    operands: tuple[Operand, ...]  # the inputs, then the outputs
    scalars: tuple[tuple[str, Number], ...]  # one with an int for its default is an integer
    nodes: tuple[Node, ...]
    # The next three have an entry for each store. An output has one store, except that with shapes
    # it may have several, such as y[0] and y[1].
    results: tuple[int, ...]  # the node of the stored value
    targets: tuple[tuple[int, ...], ...]  # the nodes of its subscripts
    stores: tuple[int, ...]  # the number of the output that it writes
    axis: tuple[int, ...] | None  # as written; None leaves it to the family
    formulas: tuple[str, ...]  # "name = expression" for each let and output, normalised
    limits: tuple[int | str, ...]  # the k of each rank: a number, or the name of a scalar
    where: Location = field(compare=False)
    # The nodes that must be integers: what each serves as, and where it first does.
    integers: Mapping[int, tuple[str, Location]] = field(compare=False)
    per_row: frozenset[str] = frozenset()  # as written
    unique: frozenset[str] = frozenset()  # see updates.py
    all_axes: bool = False  # with no `axis` it reduces all, whatever its family
    named: NamedAxes | None = None  # if it has shapes; `axis` is then ()

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return self.names(Role.INPUT)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return self.names(Role.OUTPUT)

    @cached_property
    def roots(self) -> tuple[int, ...]:
        return (*self.results, *(place for target in self.targets for place in target))

    def names(self, role: Role, extent: Extent | None = None) -> tuple[str, ...]:
        return tuple(o.name for o in self.operands if o.role is role and extent in (None, o.extent))

    @property
    def default_axes(self) -> tuple[int, ...] | None:
        """The reduced axes of a call that names none. None is all of them."""
        if self.axis is not None or self.all_axes:
            return self.axis
        return {Family.ELEMENTWISE: (), Family.REDUCE: None, Family.ROWWISE: (-1,)}[self.family]

    @cached_property
    def blends(self) -> bool:
        """Whether calls take the implicit `alpha` and `beta`."""
        names = {*self.inputs, *dict(self.scalars)}
        return (
            self.family is Family.REDUCE
            and self.targets == ((),)
            and self.nodes[self.results[0]].kind not in p.INDICES
            and not names & {"alpha", "beta"}
        )

    @cached_property
    def call_scalars(self) -> tuple[tuple[str, Number], ...]:
        """Every scalar that a call may name, with its default."""
        return (*self.scalars, ("alpha", 1.0), ("beta", 0.0)) if self.blends else self.scalars

    @cached_property
    def needs_elements(self) -> bool:
        """Whether it has no value for an empty row. A max that shifts exponentials has: -inf."""
        shifts = {shift_of(self.nodes, place) for place in range(len(self.nodes))}
        return any(n.kind in p.EXTREMES and at not in shifts for at, n in enumerate(self.nodes))

    @cached_property
    def uses_index(self) -> bool:
        """Whether its kernels need each element's index along the reduced axes."""
        reduced = self.named.reduced if self.named else ()
        placed = any(node.kind is p.PLACE and (node.field,) == reduced for node in self.nodes)
        return placed or self.uses(*p.INDICES, *p.SCANS)

    @cached_property
    def measured(self) -> list[str]:
        """The axes whose lengths its kernels get, as scalars after its own."""
        return sorted({node.field for node in self.nodes if node.kind is p.LENGTH})

    @property
    def shapes(self) -> Shapes:
        assert self.named
        return Shapes({o.name: o.pattern for o in self.operands}, dict(self.named.lengths))

    @property
    def description(self) -> list[str]:
        """Its shapes, if it has any, and its formulas."""
        if not self.named:
            return [*self.formulas]
        shapes = [f'{o.name}: "{spelt(o.pattern)}"' for o in self.operands]
        axis = [f"axis: {' '.join(self.named.reduced)}"] * bool(self.named.reduced)
        return [*shapes, *self.named.texts, *axis, *self.formulas]

    def results_of(self, output: int) -> list[int]:
        return [at for at, y in zip(self.results, self.stores, strict=True) if y == output]

    def subscripts_of(self, slot: int) -> list[tuple[int, ...]]:
        """The subscripts' nodes, for each subscripted load or store of an operand."""
        stored = zip(self.targets, self.stores, strict=True)
        loads = [node.args for node in self.nodes if node.kind is p.GATHER and node.slot == slot]
        return loads + [target for target, y in stored if target and len(self.inputs) + y == slot]

    def keys_of(self, operand: Operand) -> set[int]:
        """The inputs whose own elements, one by one, make this tensor's subscripts."""
        roots = [at for use in self.subscripts_of(self.operands.index(operand)) for at in use]
        if not roots or self.named:
            return set()
        nodes = [node._replace(args=()) if node.reduces else node for node in self.nodes]
        return {nodes[at].slot for at in needed_by(nodes, roots) if nodes[at].kind is p.INPUT}

    def uses(self, *kinds: Primitive) -> bool:
        return any(node.kind in kinds for node in self.nodes)
