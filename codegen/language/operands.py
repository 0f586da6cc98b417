"""The one description of an op's tensor: its role, and its extent."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from codegen.dtypes import DType
from codegen.language.literals import Number
from codegen.python._axes import Pattern

# The types of the ports that have no memory: an element's `position`, and `random` of one.
POSITIONS = DType("Position", 1, False, 0, ())
DRAWS = DType("Draw", 4, True, 1, ())


class Role(IntEnum):
    """The values of this and of Extent are those of the C interface."""

    INPUT = 0
    OUTPUT = 1


class Extent(IntEnum):
    FULL = 0  # the call's whole shape
    ROW = 1  # its kept axes: one value a row


@dataclass(frozen=True)
class Operand:
    name: str
    role: Role
    extent: Extent  # of a subscripted one: what the axes that are left are matched against
    fixed_type: bool = False  # an output that is a cast or an index, which `out` cannot change
    is_unrounded: bool = False  # an output that keeps the type that it is computed in
    subscripts: int = 0
    picks_last: bool = False  # its subscript is along its last axis, not its first
    whole: bool = True  # it has a place in the call's shape as it is, with no axis picked
    accumulates: bool = False
    only_subscript: bool = False  # an input that serves for nothing else, or only for `random`
    # What a subscript that is out of range loads. With None a negative one loads 0, and one that is
    # too large NaN or the type's highest value.
    fill: Number | None = None
    # Of an output y[..., rank(v, k)], whose last length is k: the number, or the scalar's name.
    length: int | str = 0
    default: Number | None = None  # for a call that leaves this input out
    # The rest are for an op that has shapes.
    pattern: Pattern = ()
    literals: tuple[tuple[int, ...], ...] = ()  # each use's subscripts, if all are literals
    covered: bool = False  # an output with brackets, of which every element is written
    is_place: bool = False  # an input with strides and no memory: see views.py

    @property
    def is_allocated(self) -> bool:
        """Whether a call's inputs give this output's shape, and all of it is written."""
        return self.whole or (self.covered if self.pattern else bool(self.length))


class Port(NamedTuple):
    """An operand as a kernel sees it: with a type and no name. Kernels take them in this order."""

    extent: Extent
    is_key: bool  # a full-shape input that subscripts are worked out from, an element at a time
    role: Role
    dtype: DType
    subscripted: bool = False
    accumulates: bool = False
