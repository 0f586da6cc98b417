"""Keeps a ROCm build on its framework's HIP runtime: a stream of one means nothing to another.

PyTorch's wheels bring their own runtime, and load it even if the system's is there already. So
importing this, before the extension, loads theirs first. It does nothing in any other build.
"""

import ctypes
import mmap
import re
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

# The packages that hold the runtime of a PyTorch wheel, in their lib/.
_BUNDLES = ("torch", "_rocm_sdk_core")
# The names of the libraries that a file needs are within this many bytes of its start.
_HEADER_BYTES = 1 << 16


def _needed_runtime() -> bytes | None:
    """The soname that the extension links to, such as libamdhip64.so.6."""
    spec = find_spec("._native", __package__)
    if spec is None or spec.origin is None:
        return None
    with open(spec.origin, "rb") as extension:
        found = re.search(rb"libamdhip64\.so[.\d]*\0", extension.read(_HEADER_BYTES))
    return found[0] if found else None


def _loaded_runtimes() -> list[str]:
    maps = Path("/proc/self/maps").read_text(errors="replace")
    return sorted(set(re.findall(r" (/.*/libamdhip64\.so[.\d]*)", maps)))


def _bundled_runtime(soname: bytes) -> Path | None:
    for spec in filter(None, map(PathFinder.find_spec, _BUNDLES)):
        for folder in spec.submodule_search_locations or ():
            for path in Path(folder).glob("lib/libamdhip64.so*"):
                with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as m:
                    if m.find(soname) >= 0:
                        return path
    return None


def check_one_runtime() -> None:
    """To be called once a framework is loaded."""
    if _SONAME and not _BINDS_TO_GLOBAL and len(loaded := _loaded_runtimes()) > 1:
        raise RuntimeError(
            f"this process has more than one HIP runtime: {', '.join(loaded)}; build the library "
            "with the major release of ROCm that the framework uses, and import the framework first"
        )


_SONAME = _needed_runtime()
# A runtime that was loaded globally, as PyTorch's is, serves every library that comes after it.
_BINDS_TO_GLOBAL = bool(_SONAME) and hasattr(ctypes.CDLL(None), "hipGetDevice")

if _SONAME and not _loaded_runtimes():
    with suppress(OSError):  # then the system's is used, and check_one_runtime has the last word
        if _bundled := _bundled_runtime(_SONAME):
            ctypes.CDLL(str(_bundled))
