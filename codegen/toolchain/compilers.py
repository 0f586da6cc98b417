"""Keeps a build folder and its compiler in step. The project's Compilers.cmake picks the compiler.

CMake never changes the compiler of a folder, so one that was made for something else starts afresh.
"""

import os
import re
from pathlib import Path

from codegen.toolchain.targets import Target

_CHOOSING_VARIABLES = ("CXX", "CUDACXX", "HIPCXX", "ROCM_PATH", "CUDA_HOME", "CUDA_PATH")
_CACHE_ENTRY = re.compile(r"^(\w+):\w+=(.*)$", re.MULTILINE)


def toolchain_settings(target: Target) -> dict[str, str]:
    """The CMake variables that hold all that the choice of compiler follows from."""
    chosen_by = (f"{name}={os.environ[name]}" for name in _CHOOSING_VARIABLES if name in os.environ)
    return {"GPU_TARGETS": str(target), "TW_ENVIRONMENT": " ".join(chosen_by).strip()}


def needs_fresh_start(source: Path, folder: Path, target: Target) -> bool:
    try:
        cache = dict(_CACHE_ENTRY.findall((folder / "CMakeCache.txt").read_text(errors="replace")))
    except OSError:
        return False
    wanted = {"CMAKE_GENERATOR": "Ninja", **toolchain_settings(target)}
    places = {"CMAKE_HOME_DIRECTORY": source, "CMAKE_CACHEFILE_DIR": folder}
    compilers = [cache.get(f"CMAKE_{language}_COMPILER") for language in ("CXX", "CUDA", "HIP")]
    return (
        any(cache.get(name, value) != value for name, value in wanted.items())
        or any(Path(cache.get(name, at)).resolve() != at.resolve() for name, at in places.items())
        or any(compiler and not Path(compiler).exists() for compiler in compilers)
    )
