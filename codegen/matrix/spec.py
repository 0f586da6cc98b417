"""What a matrix file asks for, checked and with its overlapping entries merged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from codegen.diagnostics import Location
from codegen.dtypes import DType
from codegen.gradients.derivation import Derivation
from codegen.language.literals import Number
from codegen.language.op import Op
from codegen.language.types import TypedOp

Pair = tuple[int, int]  # [M, N]
Identity = tuple[str, tuple[str, ...], tuple[str, ...], bool]  # op, inputs, outputs, ignore_nan


@dataclass(frozen=True, order=True)
class TileShape:
    """A valid tile: equal numbers make an equal shape, whatever its name."""

    block_warps: Pair
    block_tile: Pair
    warp_tile: Pair
    thread_tile: Pair


@dataclass(frozen=True)
class Tile:
    """A named tile, or one member of a named sweep."""

    name: str  # as in the file: the members of a sweep share it
    label: str  # an identifier, unique in the file; the name itself for a single tile
    shape: TileShape
    m_fastest: bool
    streaming: bool
    where: Location


@dataclass(frozen=True)
class Choice:
    """One tile of a variant."""

    tile: Tile | None  # None is `auto`
    atomic: bool  # whether an entry with this tile said `atomic: true`


@dataclass(frozen=True)
class Variant:
    """An op with its dtypes and NaN policy: what a call selects."""

    op: Op
    typed: TypedOp
    ignore_nan: bool
    choices: tuple[Choice, ...]  # each tile once; none where all its entries say `tiles: fixed`
    rank: int  # of the variants that fit a call's tensors, the lowest gives its numbers their types
    backward: bool  # whether an entry with it said `backward: true`
    where: Location

    @property
    def identity(self) -> Identity:
        return identity_of(self.op, self.typed, self.ignore_nan)


def identity_of(op: Op, typed: TypedOp, ignore_nan: bool) -> Identity:
    inputs, outputs = (tuple(t.name for t in types) for types in (typed.inputs, typed.outputs))
    return op.name, inputs, outputs, ignore_nan


@dataclass(frozen=True)
class ProblemTensor:
    name: str
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int  # the elements by which it starts past an aligned address
    steps: tuple[int, ...]  # its stride along each axis of the problem; 0 where it is broadcast
    table_strides: tuple[int, ...]  # along the axes that subscripts pick along
    axes: Mapping[int, int] = field(compare=False)  # the problem's axis for each of its others


@dataclass(frozen=True)
class Problem:
    """A call that the user makes, with nothing left to a default."""

    variant: Variant = field(hash=False)
    shape: tuple[int, ...]  # that the inputs broadcast to
    axes: tuple[int, ...]  # the reduced ones, in order
    tensors: tuple[ProblemTensor, ...]  # the inputs, then the outputs
    scalars: tuple[tuple[str, Number], ...]  # those that it states
    deterministic: bool
    where: Location = field(compare=False)
    lengths: Mapping[str, Any] = field(default_factory=dict, compare=False)  # of named axes

    @property
    def stated_axes(self) -> tuple[int, ...]:
        """The axes that its call passes: none if the op has shapes."""
        return () if self.variant.op.named else self.axes

    @property
    def integers(self) -> tuple[tuple[str, int], ...]:
        """The integer scalars that differ from their defaults, if the op has shapes.

        Lengths and strides may follow from them, so they are part of the problem's layout.
        """
        op, stated = self.variant.op, dict(self.scalars)
        own = (
            (n, stated.get(n, usual), usual) for n, usual in op.scalars if isinstance(usual, int)
        )
        return tuple((name, int(x)) for name, x, usual in own if op.named and x != usual)


@dataclass(frozen=True)
class Dropped:
    """An invalid member of a sweep."""

    name: str
    shape: TileShape
    reason: str


@dataclass(frozen=True)
class Spec:
    name: str
    release: str  # the library's own version, as Python's packaging spells it
    variants: tuple[Variant, ...]  # sorted by op name, input types, output types and NaN policy
    dropped: tuple[Dropped, ...]
    derivations: tuple[Derivation, ...]
    problems: tuple[Problem, ...] = ()  # with those that their gradients call
