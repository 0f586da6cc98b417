"""Records of the ops, and of how those of a gradient fit together, as in _derived.py."""

from typing import NamedTuple


class Input(NamedTuple):
    """Of any op, as _native.ops gives it."""

    hidden_axes: int  # those that add nothing to the call's rank
    subscripts: int
    has_default: int


class Output(NamedTuple):
    """Likewise."""

    length_scalar: int  # which scalar, counted from 1, is its last length; else 0
    fixed_type: int  # it is a cast or an index
    is_allocated: int  # else the call must pass it, and some of it may stay as it is
    blends: int  # the op's last scalar is beta, which scales what it held
    updates: int  # a bit for each subscripted input that it may overwrite in place


class Tensor(NamedTuple):
    name: str
    per_row: bool
    subscripts: int  # 0 for an input that is used whole
    picks_last: bool
    accumulates: bool = False
    allocated: bool = True  # else it is an output that the caller must pass
    literals: tuple[tuple[int, ...], ...] = ()  # each use's subscripts, if all are literals


class Step(NamedTuple):
    """An op, as _native.run calls it."""

    number: int
    name: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    scalars: tuple[tuple[str, float], ...]


class Derivation(NamedTuple):
    """The fields are those of the generator's record of that name."""

    op: Step
    saving: Step | None
    passes: tuple[Step, ...]
    sums: dict[str, Step]
    summing: tuple[Step, ...]
    gradient_of: dict[str, str]
    shape: str
    row_length: str
    blends: bool
    kept: tuple[str, ...]  # the tensors whose values the backward call needs
    elementwise: bool
    # Those that have a gradient: the codes of the inputs and outputs, and whether NaN is ignored.
    variants: tuple[tuple[tuple[int, ...], bool], ...]
