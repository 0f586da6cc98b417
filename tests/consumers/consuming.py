"""The library that the consumer tests share, and how they compile and link against it."""

import os
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from codegen.toolchain.cmake import default_jobs
from codegen.toolchain.process import find_tool
from tests.builds import BUILDS, ROOT, build, cmake, need, run, tilewright

PROGRAMS = ROOT / "cpp_tests" / "consumers"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
CCACHE = ["ccache"] if shutil.which("ccache") else []
# Tests of linking spare themselves the optimiser.
QUICK = "-DCMAKE_CXX_FLAGS=-O0"

TINY = "matrix: {ops: neg, dtypes: f32}"
MATRIX = """
tiles:
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}
matrix:
  - {ops: sum, dtypes: f32, tiles: [auto, wide], atomic: true}
  - {ops: sum, dtypes: f16}
  - {ops: max_with_index, dtypes: f32, nan: ignore}
  - {ops: add, dtypes: f32}
  - {ops: rms_norm, dtypes: bf16}
  - {ops: rms_norm, dtypes: f32, tiles: wide, backward: true}
"""


@cache
def library():
    return build("consumers", MATRIX)


@cache
def installed():
    """A prefix that holds the library, and is not where it was installed."""
    home = fresh("consumers-installed", unique=True)
    cmake("--install", library().folder, "--prefix", home / "first")
    return (home / "first").rename(home / "moved")


def fresh(key, unique=False):
    """An empty folder. Its path is the same on every run, which ccache needs."""
    worker = os.environ.get("PYTEST_XDIST_WORKER", "") if unique else ""
    home = BUILDS / f"{key}{worker}"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    return home


def compiler(family, language):
    """The driver of `gcc` or `clang` for C or C++."""
    name = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}[family][language == "c++"]
    suffixes = ["", *(f"-{version}" for version in range(30, 13, -1))]
    found = next(filter(None, (shutil.which(name + suffix) for suffix in suffixes)), None)
    need(name, found)
    return found


def program(family, standard, source, output, *flags):
    """Compiles strictly, and links to the shared library by hand."""
    driver = compiler(family, standard.rstrip("0123456789"))
    include, lib = library().source / "include", library().folder / "lib"
    options = [f"-std={standard}", *STRICT, f"-I{include}", "-pthread", *flags]
    run(*CCACHE, driver, *options, "-c", source, "-o", f"{output}.o")
    run(
        driver,
        f"{output}.o",
        "-pthread",
        f"-L{lib}",
        f"-Wl,-rpath,{lib}",
        "-lkernels",
        "-o",
        output,
    )
    return output


def generate(matrix, folder):
    folder.parent.mkdir(parents=True, exist_ok=True)
    file = folder.with_suffix(".yaml")
    file.write_text(matrix)
    tilewright("generate", file, "-o", folder)
    return folder


def project(folder, languages, *lines):
    folder.mkdir(parents=True, exist_ok=True)
    head = ["cmake_minimum_required(VERSION 3.25)", f"project(app LANGUAGES {languages})"]
    (folder / "CMakeLists.txt").write_text("\n".join([*head, *lines, ""]))
    return folder


@cache
def cmake_binary():
    """The one from PyPI is behind a Python script."""
    with TemporaryDirectory() as folder:
        script = Path(folder, "where.cmake")
        script.write_text('message("${CMAKE_COMMAND}")')
        return cmake("-P", script).stderr.strip()


def make(source, folder, *settings, goals=("all",), env=None):
    """Configures and builds a CMake project, with no warning from CMake or a compiler.

    Unless the settings name a GPU, a library in it is for the CPU executor.
    """
    launchers = {f"CMAKE_{each}_COMPILER_LAUNCHER": "".join(CCACHE) for each in ("CXX", "CUDA")}
    env = {"CCACHE_BASEDIR": str(folder.parent), "GPU_TARGETS": "host", **launchers, **(env or {})}
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={find_tool('ninja')}"]
    for done in (
        run(cmake_binary(), "-S", source, "-B", folder, *generator, *settings, env=env),
        run(cmake_binary(), "--build", folder, "-j", default_jobs(), "--target", *goals, env=env),
    ):
        assert "warning" not in (done.stdout + done.stderr).lower(), done.stdout + done.stderr
    return folder
