"""What differs between kinds of array: how one is read, how one is made, and whose stream it is on.

array.cpp calls these. No framework is imported until one of its arrays arrives; PyTorch's kind is
in _tensors.py, and _kinds.py says which kind a type is.
"""

import re
from functools import cache
from importlib import import_module
from typing import Any

from ._dtypes import ARRAY_NAMES, DLPACK_TYPES, PACKED, SPELLINGS

Shape = tuple[int, ...]

_TEXT_CODES = {word.replace("_", ""): code for code, words in SPELLINGS.items() for word in words}
# An array of ml_dtypes' 4-bit types spends a byte on each element, so only PyTorch's is packed.
_ARRAY_CODES = {name + "_x2" * (code in PACKED): code for code, name in ARRAY_NAMES.items()}
# The arrays that are allocated for each dtype.
HOLDER_NAMES = {code: "uint8" if code in PACKED else name for code, name in ARRAY_NAMES.items()}

# For array.cpp: the code of each of DLPack's types that can be read.
DLPACK_CODES = tuple((*DLPACK_TYPES[name], code) for code, name in ARRAY_NAMES.items())

# DLPack's device types.
CPU, CUDA, ROCM = 1, 2, 10

# An array, for where DLPack would refuse it or wait for a stream: its address, dtype (0 if the
# library has none such), shape, strides in bytes, device type and number, and a read-only flag.
Description = tuple[int, int, Shape, Shape, int, int, bool]

# The oldest releases that work.
OLDEST = {"torch": (2, 6), "numpy": (1, 22), "jax": (0, 5)}


def check_release(package: str) -> None:
    found, (major, minor) = import_module(package).__version__, OLDEST[package]
    if [*map(int, re.findall(r"\d+", found)[:2])] < [major, minor]:
        raise ImportError(
            f"{__package__} needs {package} {major}.{minor} or later, not {found}; upgrade it"
        )


def _name_of(dtype: object) -> str:
    return (getattr(dtype, "__name__", None) or str(dtype)).rpartition(".")[2]


@cache
def array_code(dtype: object) -> int:
    return _ARRAY_CODES.get(_name_of(dtype), 0)


@cache
def dtype_in(namespace: Any, code: int) -> Any:
    """The dtype of a module that follows NumPy, which itself lacks those of ml_dtypes."""
    name = HOLDER_NAMES[code]
    if name == "bool" and hasattr(namespace, "bool_"):  # NumPy 1 and CuPy 13 have no other
        return namespace.bool_
    if hasattr(namespace, name):
        return getattr(namespace, name)
    try:
        return getattr(import_module("ml_dtypes"), name)
    except ImportError:
        raise TypeError(f"{namespace.__name__} has no {name}; install ml_dtypes") from None


class Kind:
    """Any array with `__dlpack__`."""

    def export(self, array: Any) -> object:
        """A DLPack capsule that the default stream may read, a Description, or a refusal.

        A refusal is an exception whose message goes on from the array's name.
        """
        try:
            return array.__dlpack__(max_version=(1, 1), copy=False)
        except TypeError:
            return array.__dlpack__()

    def empty(self, like: Any, shape: Shape, code: int) -> Any:
        if hasattr(like, "__array_namespace__"):
            namespace = like.__array_namespace__()
            return namespace.empty(shape, dtype=dtype_in(namespace, code), device=like.device)
        if like.__dlpack_device__()[0] == CPU:
            return sole(NumPy).empty(like, shape, code)
        raise TypeError(
            f"the call needs an output or a workspace, and {type(like).__name__} has no "
            "__array_namespace__ to allocate it; convert the arrays with from_dlpack"
        )

    def stream(self, device: int) -> int | None:
        """None if it cannot be known: the call then runs on the default stream, and waits."""
        return None


class NumPy(Kind):
    def __init__(self) -> None:
        check_release("numpy")
        self._numpy = import_module("numpy")

    def export(self, array: Any) -> Description | Exception:
        address, read_only = array.__array_interface__["data"]
        code = array_code(array.dtype)
        if code and hasattr(array, "mask") and self._numpy.any(array.mask):
            return ValueError("has masked elements, and no op reads a mask; pass its filled(value)")
        return address, code, array.shape, array.strides, CPU, 0, read_only

    def empty(self, like: Any, shape: Shape, code: int) -> Any:
        return self._numpy.empty(shape, dtype_in(self._numpy, code))


class CuPy(Kind):
    def __init__(self) -> None:
        self._cupy = import_module("cupy")
        self._memory = ROCM if self._cupy.cuda.runtime.is_hip else CUDA

    def export(self, array: Any) -> Description:
        data, code = array.data, array_code(array.dtype)
        return data.ptr, code, array.shape, array.strides, self._memory, data.device_id, False

    def empty(self, like: Any, shape: Shape, code: int) -> Any:
        return self._cupy.empty(shape, dtype_in(self._cupy, code))  # `like`'s device is current

    def stream(self, device: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device).ptr)


_SOLE: dict[type[Kind], Kind] = {}


def sole(kind: type[Kind]) -> Kind:
    """The one object of a kind, even if threads race to make it: array.cpp compares them."""
    return _SOLE.get(kind) or _SOLE.setdefault(kind, kind())


class _Codes(dict[object, int]):
    """The library's code for each value of `dtype=`."""

    def __missing__(self, dtype: object) -> int:
        if isinstance(dtype, str):
            code = _TEXT_CODES.get(dtype.lower().replace("_", ""), 0)
        else:
            packed = (code for code in PACKED if ARRAY_NAMES[code] == _name_of(dtype))
            code = array_code(dtype) or next(packed, 0)
        if not code:
            names = ", ".join(words[0] for words in SPELLINGS.values())
            raise TypeError(f"`dtype` must be one of {names}, or such a dtype; not {dtype!r}")
        return self.setdefault(dtype, code)


CODES = _Codes()


def packed_code(dtype: object) -> int:
    """The code of a 4-bit dtype, and 0 for any other."""
    return CODES[dtype] if CODES[dtype] in PACKED else 0


class Packed:
    """Says which 4-bit type a u8 array holds, two elements to a byte: packed(array, "i4")."""

    def __init__(self, array: Any, dtype: object) -> None:
        self.array, self.code = array, packed_code(dtype)
        if not self.code:
            names = ", ".join(SPELLINGS[code][0] for code in PACKED)
            raise TypeError(f"packed: the dtype must be one of {names}; not {dtype!r}")


def unpacked(x: Any) -> Any:
    return x.array if isinstance(x, Packed) else x


def named_code(x: Any) -> int:
    """The code that packed() gave an operand, or 0."""
    return x.code if isinstance(x, Packed) else 0


def repacked(array: Any, code: int) -> Any:
    return Packed(array, SPELLINGS[code][0]) if code else array
