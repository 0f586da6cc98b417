"""Finds the kind of each type of array, when array.cpp first meets that type."""

import sys
from typing import NamedTuple

from ._arrays import CuPy, Kind, NumPy, check_release, sole
from ._hip import check_one_runtime

# The packages whose arrays must never change, although their DLPack capsules may not say so.
_IMMUTABLE = ("tensorflow", "pyarrow")


def _derives(cls: type, module: str, name: str) -> bool:
    return issubclass(cls, getattr(sys.modules.get(module), name, ()))


class Entry(NamedTuple):
    kind: Kind
    exchange_api: object = None  # DLPack's
    torch_hooks: object = None  # HOOKS of _tensors.py
    is_immutable: bool = False
    take: object = None  # the function of _jax.py that may take the whole call


class _Kinds(dict[type, Entry | None]):
    """The entry for each type, or None if it is no array."""

    def __missing__(self, cls: type) -> Entry | None:
        if _derives(cls, "numpy", "ndarray"):
            return self.setdefault(cls, Entry(sole(NumPy)))
        if not hasattr(cls, "__dlpack__"):
            return None
        check_one_runtime()
        if _derives(cls, "torch", "Tensor"):
            check_release("torch")
            from ._tensors import HOOKS, Torch

            api = getattr(cls, "__dlpack_c_exchange_api__", None)
            return self.setdefault(cls, Entry(sole(Torch), api, HOOKS))
        if _derives(cls, "jax", "Array") or _derives(cls, "jax.core", "Tracer"):
            check_release("jax")
            from ._jax import Placeholder, Placeholders, take

            self.setdefault(Placeholder, Entry(sole(Placeholders)))
            return self.setdefault(cls, Entry(sole(Kind), is_immutable=True, take=take))
        kind = CuPy if _derives(cls, "cupy", "ndarray") else Kind
        immutable = any(base.__module__.partition(".")[0] in _IMMUTABLE for base in cls.__mro__)
        return self.setdefault(cls, Entry(sole(kind), is_immutable=immutable))


KINDS = _Kinds()
