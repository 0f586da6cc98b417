"""Several NVIDIA architectures share a library."""

import json
import re
import shutil

import pytest

from tests import builds
from tests.commands import invoke

MATRIX = """
ops:
  moved: {inputs: [t, i], outputs: {"y[i + 1] +=": "t[i]"}}
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: sum, dtypes: bf16, tiles: slim, atomic: true}
  - {ops: copy, dtypes: {in: f16, out: f8e4m3}, tiles: slim}
  - {ops: moved, dtypes: {in: {t: [f32, i64], i: i32}}, tiles: slim}
"""


@pytest.mark.full
def test_four_generations_in_one_library():
    """The folder has a comma, at which nvcc splits its arguments."""
    builds.need("nvcc", shutil.which("nvcc"))
    targets = ["sm_75", "sm_80", "sm_90", "sm_120"]
    library = builds.build("nvidia,four", MATRIX, ",".join(targets), "--json", command="inspect")
    assert {kernel["target"] for kernel in json.loads(library.output)} == set(targets)


@pytest.mark.full
def test_four_bit_floats_are_converted_natively_where_a_suffix_allows_it():
    builds.need("nvcc and cuobjdump", shutil.which("nvcc") and shutil.which("cuobjdump"))
    matrix = MATRIX.partition("matrix:")[0] + "matrix: {ops: exp, dtypes: f4e2m1, tiles: slim}"
    native = {"sm_100a": True, "sm_120f": True, "sm_103": False}
    library = builds.build("nvidia_nibbles", matrix, ",".join(native), "--no-tools")
    code = builds.run("cuobjdump", "-sass", library.folder / "lib/libkernels.so").stdout
    for instruction in r"E2M1\.F32\.PACK", r"F16\.E2M1\.UNPACK":
        found = {part[:3] for part in code.split("code for sm_") if re.search(instruction, part)}
        assert found == {target[3:6] for target in native if native[target]}


def test_the_oldest_cmake_takes_a_suffix(here):
    """Debian 12's CMake is 3.25, which knows no family such as sm_100f."""
    builds.need("nvcc and Debian's cmake", shutil.which("nvcc") and shutil.which("/usr/bin/cmake"))
    (here / "instances.yaml").write_text(MATRIX)
    invoke("generate")
    targets = "-DGPU_TARGETS=sm_90a,sm_100f"
    builds.run("/usr/bin/cmake", "generated", targets, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    commands = (here / "compile_commands.json").read_text()
    assert "sm_90a]" in commands and "sm_100f]" in commands


def test_the_benchmark_of_host_time_compiles(here):
    builds.need("nvcc", shutil.which("nvcc"))
    (here / "instances.yaml").write_text("matrix: {ops: [add, sum], dtypes: f32}")
    invoke("generate")
    source = builds.ROOT / "benchmarks/host_overhead/host_overhead.cu"
    builds.run(
        "nvcc", "-c", "-std=c++17", "--expt-relaxed-constexpr", "-Igenerated/include", source
    )


# Each family, and each feature that has kernel code of its own.
FEATURES = """
ops:
  moved: {inputs: [t, i], outputs: {"y[i + 1] +=": "t[i]"}}
  pooled: {inputs: [t, i], outputs: {y: "sum(t[i])"}}
  summing: {inputs: [x, g], outputs: {y: "(x - mean(x)) * g / var(x)", "w[0] +=": "f32(x * g)"}}
  margin: {inputs: [x, i], per_row: [i], outputs: {y: "softmax(x) - x[..., i]"}}
matrix:
  - {ops: sum, dtypes: f32, atomic: true}
  - {ops: [add, cumsum, topk, argmax], dtypes: f16}
  - {ops: summing, dtypes: bf16}
  - {ops: copy, dtypes: {in: f16, out: [f8e4m3, i4]}}
  - {ops: dropout, dtypes: {in: {x: f16, seed: i64}}}
  - {ops: [moved, pooled], dtypes: {in: {t: f32, i: i32}}}
  - {ops: margin, dtypes: {in: {x: f16, i: i64}}}
"""


@pytest.mark.full
def test_the_oldest_nvcc_builds_every_family(monkeypatch):
    """conda-forge has it in 200 MB. It takes g++ up to 12."""
    builds.need("micromamba and g++-12", shutil.which("micromamba") and shutil.which("g++-12"))
    compilers = (builds.ROOT / "codegen/cpp/cmake/Compilers.cmake").read_text()
    oldest = re.search(r"set\(TW_OLDEST_NVCC (\S+)\)", compilers)[1]
    home = builds.BUILDS / f"cuda-{oldest}"
    if not (home / "bin/nvcc").exists():
        packages = (f"cuda-{part}={oldest}" for part in ("nvcc-impl", "cudart-static"))
        source = ("--override-channels", "-c", "conda-forge")
        builds.run("micromamba", "create", "-q", "-y", "-p", home, *source, *packages)
    monkeypatch.setenv("CUDACXX", str(home / "bin/nvcc"))
    monkeypatch.setenv("CUDAHOSTCXX", shutil.which("g++-12"))
    builds.build("oldest_nvidia_gpu", MATRIX, "sm_70", "--no-tools")
    library = builds.build("oldest_nvcc", FEATURES, "sm_90", "--no-tools")
    [found] = library.folder.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")
    assert f'CMAKE_CUDA_COMPILER_VERSION "{oldest}.' in found.read_text()
