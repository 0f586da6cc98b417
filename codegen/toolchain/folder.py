"""Looks after a build folder: whose it is, whose turn it is, and when it must start afresh.

The project's Compilers.cmake picks the compiler. CMake never changes the compiler of a folder, so
one that was made for something else starts afresh.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from codegen.diagnostics import InputError
from codegen.toolchain.targets import Target

_CHOOSING_VARIABLES = ("CXX", "CUDACXX", "HIPCXX", "ROCM_PATH", "CUDA_HOME", "CUDA_PATH")
_CACHE_ENTRY = re.compile(r"^(\w+):\w+=(.*)$", re.MULTILINE)


@contextmanager
def claimed(folder: Path, source: Path) -> Iterator[None]:
    """Refuses a folder that is no place to build `source`, and waits for any other build in it."""
    if problem := _obstacle(folder, source):
        raise InputError.at(None, f"{problem}; choose another build folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".tilewright-build.lock")
    try:
        turn = lock.acquire(blocking=False)
    except Timeout:
        print(f"waiting for another build in {folder}", file=sys.stderr, flush=True)
        turn = lock.acquire()
    with turn:
        yield


def _obstacle(folder: Path, source: Path) -> str | None:
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            return f"{path}: not a folder"
    if folder.resolve() == source.resolve():
        return f"{folder}: the generated project lies here"
    cache = _read_cache(folder)
    home = Path(cache.get("CMAKE_HOME_DIRECTORY", source))
    if "TW_ENVIRONMENT" not in cache and home.resolve() != source.resolve():
        return f"{folder}: it holds the build of another project, {home}"
    if (rules := _read(folder / "build.ninja")) and not rules.startswith("# CMAKE generated"):
        return f"{folder}: it holds the build.ninja of another project"
    return None


def toolchain_settings(target: Target) -> dict[str, str]:
    """The CMake variables that hold all that the choice of compiler follows from."""
    chosen_by = (f"{name}={os.environ[name]}" for name in _CHOOSING_VARIABLES if name in os.environ)
    return {"GPU_TARGETS": str(target), "TW_ENVIRONMENT": " ".join(chosen_by).strip()}


def needs_fresh_start(source: Path, folder: Path, target: Target) -> bool:
    cache = _read_cache(folder)
    wanted = {"CMAKE_GENERATOR": "Ninja", **toolchain_settings(target)}
    places = {"CMAKE_HOME_DIRECTORY": source, "CMAKE_CACHEFILE_DIR": folder}
    compilers = [cache.get(f"CMAKE_{language}_COMPILER") for language in ("CXX", "CUDA", "HIP")]
    return (
        any(cache.get(name, value) != value for name, value in wanted.items())
        or any(Path(cache.get(name, at)).resolve() != at.resolve() for name, at in places.items())
        or any(compiler and not Path(compiler).exists() for compiler in compilers)
    )


def _read_cache(folder: Path) -> dict[str, str]:
    return dict(_CACHE_ENTRY.findall(_read(folder / "CMakeCache.txt")))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""
