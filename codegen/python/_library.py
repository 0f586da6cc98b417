"""The parts of the module that are the same for every library: its types and its registry."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

# _hip picks the runtime that _native then links to. _derived is read now, since a later build's
# would not fit this extension.
from . import _derived, _hip, _native  # noqa: F401
from ._arrays import CODES, DLPACK_CODES, Packed, check_release
from ._dtypes import IMPLIED, SEEDS
from ._kinds import KINDS


class DLPackArray(Protocol):
    def __dlpack__(self) -> Any: ...


Array = TypeVar("Array", bound=DLPackArray)
Axis = int | Sequence[int] | None
DType = object  # a name such as "f16", or a dtype of NumPy, PyTorch, CuPy or JAX
Nan = Literal["propagate", "ignore"]


class Instance(NamedTuple):
    """One compiled way to run an op. Its name is what `instance=` takes."""

    name: str
    op: str
    family: str
    tile: str
    inputs: tuple[str, ...]  # dtypes
    outputs: tuple[str, ...]
    acc: str
    nan: Nan
    atomic: bool


def instances(op: str | None = None) -> list[Instance]:
    """The instances of `op`, or of every op."""
    found = [Instance(*row) for row in _native.instances() if op in (None, row[1])]
    if op is not None and not found:
        raise ValueError(f"the library has no op {op!r}; add it to the matrix's `ops`")
    return found


def targets() -> list[str]:
    """What the library was built for: ["gfx90a", "gfx942"], ["sm_90"], ["host64"], ..."""
    return _native.targets().split(",")


def register_torch() -> Any:
    """Makes the ops PyTorch custom ops, and lets torch.compile trace this module's functions.

    Returns `torch.ops.<the module's name>`.
    """
    check_release("torch")
    from ._torch import NAMESPACE

    return NAMESPACE


def check_build() -> None:
    """Refuses to pair a new build's Python with the extension that the process loaded before."""
    file = os.stat(_native.__file__)
    stamp = file.st_ino, file.st_size, file.st_mtime_ns
    if _native.first_seen(stamp) != stamp:
        raise ImportError(
            f"{__package__} was built again after this process loaded it, and Python cannot "
            "replace an extension; restart Python to run the new kernels"
        )


check_build()
_native.bind(KINDS, CODES, DLPACK_CODES, Packed, IMPLIED, SEEDS)
