"""The one description of an op's tensor: its role, and its extent."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from codegen.dtypes import DType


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
    extent: Extent
    fixed_type: bool = False  # an output that is a cast or an index, which `out` cannot change


class Port(NamedTuple):
    """An operand as a kernel sees it: with a type and no name. Kernels take them in this order."""

    extent: Extent
    role: Role
    dtype: DType
