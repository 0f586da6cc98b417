"""The calls that were timed, and the instance that a library runs for each."""

from dataclasses import dataclass

from codegen.dtypes import DType
from codegen.instances.parts import Instance


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0


@dataclass(frozen=True)
class Contest:
    """A problem with nothing left to a default, on one architecture. It has one winner."""

    architecture: str
    op: str
    tensors: tuple[Tensor, ...]  # the inputs, then the outputs
    axes: tuple[int, ...]
    ignore_nan: bool
    deterministic: bool
    integers: tuple[tuple[str, int], ...] = ()  # the scalars that shape an op's named axes


@dataclass(frozen=True)
class Tuned:
    """An entry of the tuning file that holds for this library."""

    contest: Contest
    instance: Instance
    # Whether it is a row of dispatch's table. A problem's own fixed instance needs none.
    steers: bool = True
