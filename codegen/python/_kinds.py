"""Finds the kind of each type of array, when array.cpp first meets that type."""

import sys

from ._arrays import CuPy, Kind, NumPy, check_release, sole
from ._hip import check_one_runtime

# The packages whose arrays must never change, although their DLPack capsules may not say so.
_IMMUTABLE = ("jax", "jaxlib", "tensorflow", "pyarrow")


def _derives(cls: type, module: str, name: str) -> bool:
    return issubclass(cls, getattr(sys.modules.get(module), name, ()))


# A type's kind, its DLPack exchange API, for a tensor the HOOKS of _tensors.py, and whether its
# arrays are immutable.
Entry = tuple[Kind, object, object, bool]


class _Kinds(dict[type, Entry | None]):
    """The entry for each type, or None if it is no array."""

    def __missing__(self, cls: type) -> Entry | None:
        if _derives(cls, "numpy", "ndarray"):
            return self.setdefault(cls, (sole(NumPy), None, None, False))
        if not hasattr(cls, "__dlpack__"):
            return None
        check_one_runtime()
        if _derives(cls, "torch", "Tensor"):
            check_release("torch")
            from ._tensors import HOOKS, Torch

            api = getattr(cls, "__dlpack_c_exchange_api__", None)
            return self.setdefault(cls, (sole(Torch), api, HOOKS, False))
        kind = CuPy if _derives(cls, "cupy", "ndarray") else Kind
        immutable = any(base.__module__.partition(".")[0] in _IMMUTABLE for base in cls.__mro__)
        return self.setdefault(cls, (sole(kind), None, None, immutable))


KINDS = _Kinds()
