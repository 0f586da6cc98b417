"""The libraries that the AMD tests share, and the tools that they need."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.builds import ROOT, build, cmake, need

SIX = "gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201"
# Debian's hipcc builds the first; the others need a newer compiler.
INSPECTED = {"gfx90a": "gfx90a", "gfx942": "gfx942,gfx1100", "gfx1100": "gfx942,gfx1100"}
INSPECTED_TARGETS = [pytest.param("gfx90a", marks=pytest.mark.full), "gfx942", "gfx1100"]

# One op for each way in which the benchmark's cases are planned.
TYPICAL = """
matrix:
  - {ops: sum, dtypes: [f32, bf16, i8]}
  - {ops: argmax, dtypes: bf16}
  - {ops: mean_var, dtypes: f32}
  - {ops: add, dtypes: [f32, bf16]}
  - {ops: fma, dtypes: bf16}
  - {ops: copy, dtypes: [u8, bf16, f32, {in: bf16, out: f8e4m3}]}
  - {ops: softmax, dtypes: [bf16, f32]}
  - {ops: [rms_norm, add_rms_norm], dtypes: bf16}
"""

# Each part of the platform layer: conversions, the math library, atomics, hints.
TILED = """
ops:
  ocp: {inputs: [a, b], outputs: {p: f8e4m3(b), q: f8e5m2(a)}}
  fnuz: {inputs: [a, b], outputs: {p: f8e4m3fnuz(b), q: f8e5m2fnuz(a)}}
  nibbles: {inputs: [a], outputs: {p: f4e2m1(a * 2)}}
tiles:
  plain: {block_warps: 4, block_tile: 4096, warp_tile: 256, thread_tile: 4}
  hinted: {block_warps: 4, block_tile: 4096, warp_tile: 256, thread_tile: 4, streaming: true}
matrix:
  - {ops: ocp, dtypes: {in: {a: f8e4m3, b: f8e5m2}}, tiles: plain}
  - {ops: fnuz, dtypes: {in: {a: f8e4m3fnuz, b: f8e5m2fnuz}}, tiles: plain}
  - {ops: nibbles, dtypes: {in: f4e2m1}, tiles: plain}
  - {ops: erf, dtypes: {in: f64, out: f16}, tiles: plain}
  - {ops: exp, dtypes: bf16, tiles: plain}
  - {ops: neg, dtypes: f32, tiles: [plain, hinted]}
  - {ops: sum, dtypes: f32, tiles: hinted, atomic: true}
"""
EMULATING = "matrix: [{ops: [sum, copy], dtypes: f32}]"

_SEARCH = f"""
cmake_minimum_required(VERSION 3.25)
include("{ROOT}/codegen/cpp/cmake/Targets.cmake")
if(TW_PLATFORM STREQUAL nvidia)
  tw_choose_cuda_compiler()
endif()
message("${{CMAKE_CXX_COMPILER}}${{CMAKE_CUDA_COMPILER}}")
"""

ROCMINFO = """
  Name:                    AMD EPYC 9654
  Name:                    gfx942
      Name:                    amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-
      Name:                    amdgcn-amd-amdhsa--gfx9-4-generic:sramecc+:xnack-
  Name:                    gfx942
  Name:                    gfx90c
"""


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def newest(program):
    """The latest of a program that Debian installs with its version in the name."""
    names = [*(f"{program}-{version}" for version in range(40, 13, -1)), program]
    return next(filter(None, map(shutil.which, names)), None)


def search_compiler(target, alone=False, **environment):
    """Runs the generated project's search, which leaves the compiler's name on stderr.

    With `alone` it sees only what `environment` names, and none of this machine's compilers.
    """
    hidden = dict.fromkeys(["ROCM_PATH", "CUDA_HOME", "CUDA_PATH"], "") if alone else {}
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "search.cmake")
        script.write_text(_SEARCH)
        command = (f"-DGPU_TARGETS={target}", f"-DCMAKE_SYSROOT={folder * alone}", "-P", script)
        return cmake(*command, cwd=folder, env={"CXX": "", **hidden, **environment}, check=False)


@functools.cache
def need_compiler(target):
    """The compiler's path."""
    found = search_compiler(target)
    need(f"a compiler for {target}: {found.stderr}", found.returncode == 0)
    return found.stderr.strip()


@functools.cache
def inspected(key, matrix, target):
    """The path of the library, and the records of `inspect --json`."""
    need_compiler(target)
    library = build(key, matrix, target, "--json", command="inspect")
    return library.folder / "lib" / "libkernels.so", json.loads(library.output)


def inspected_benchmark():
    """The benchmark's library for gfx942, and its records."""
    return inspected("amd_benchmark", (ROOT / "benchmarks/matrix.yaml").read_text(), "gfx942")


@functools.cache
def emulating():
    """A small build whose tools run in the emulator, as gfx942."""
    need_compiler("gfx942")
    return build("amd_emulating", EMULATING, "gfx942", "--emulate")


def emulator():
    """Its disassembler is the newest, so it serves every target."""
    return emulating().folder / "lib/libkernels_emulator.so"
