"""The host build is clean under AddressSanitizer and UndefinedBehaviorSanitizer."""

import re
import sys

import pytest

from tests import builds
from tests.consumers.consuming import compiler
from tests.semantics import named_ops
from tests.semantics.libraries import merged
from tests.workbench import Workbench

# Full optimisation would make the build much longer.
FLAGS = """\
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -g1)
add_link_options(${sanitizers})
set(CMAKE_CXX_FLAGS_RELEASE -Og)
"""
PROGRAMS = f"""\
target_compile_options(kernels_kernels PRIVATE -O1)  # at -Og they run too slowly
foreach(program random_calls reference_test)
  add_executable(${{program}} "{builds.ROOT}/cpp_tests/${{program}}.cpp")
  target_include_directories(${{program}} PRIVATE generated/src)
  target_link_libraries(${{program}} PRIVATE kernels_tools)
  set_target_properties(${{program}} PROPERTIES CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY bin)
endforeach()
target_sources(random_calls PRIVATE generated/verifier/case.cpp generated/verifier/layout.cpp
  generated/verifier/named_case.cpp)
"""

SMALL = """\
ops:
  moved: {inputs: [t, i, j], outputs: {"y[j] +=": "t[i]"}}
matrix:
  - {ops: moved, dtypes: {in: {t: i32, i: i64, j: i32}}}
  - {ops: [add, rms_norm], dtypes: f16}
  - {ops: max_with_index, dtypes: f32}
"""
LARGE = """\
ops:
  picked: {inputs: [x, at], per_row: at, outputs: {y: "sum(where(index == at, x, 0))"}}
  wrapping: {inputs: [a, b], outputs: {y: "a * b - a // b", z: "-abs(a) % b"}}
  pooled: {inputs: [t, i], fill: {t: -inf}, outputs: {y: "max(t[i // 3, i % 3])"}}
  centred: {inputs: [t, i], outputs: {"y[i]": "t[i] - max(t[i])"}}
  margin: {inputs: [t, i], per_row: i, outputs: {y: "max(t) - t[..., i]"}}
tiles:
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}
matrix:
  - {ops: sum, dtypes: [f32, i8], tiles: [auto, wide], atomic: true}
  - {ops: [argmin, softmax], dtypes: bf16, nan: ignore}
  - {ops: [prod, wrapping], dtypes: i64}
  - {ops: mean_var, dtypes: f64}
  - {ops: copy, dtypes: [u8, {in: f32, out: i32}]}
  - {ops: row_quant, dtypes: {in: f16, out: f8e4m3}}
  - {ops: picked, dtypes: {in: {x: f32, at: i64}}}
  - {ops: [pooled, centred, margin], dtypes: {in: {t: f16, i: i64}}}
  - {ops: cumsum, dtypes: f16}
"""
BUILDS = [
    pytest.param((SMALL, "host32", 120), id="small"),
    pytest.param((LARGE, "host64", 2000), id="large", marks=pytest.mark.full),
]


@pytest.fixture(scope="module", params=BUILDS)
def sanitized(request):
    matrix, target, calls = request.param
    bench = Workbench(f"sanitized_{target}", target, FLAGS, PROGRAMS)
    bench.generate(matrix)
    return bench, calls


def run_clean(*command):
    done = builds.run(*command)
    assert done.stderr == ""
    return done.stdout


def test_the_library_is_instrumented(sanitized):
    program = sanitized[0].build("random_calls")
    library = (program.parent.parent / "generated/lib/libkernels.so").read_bytes()
    assert b"__asan_report_load" in library
    assert b"__ubsan_handle" in library


def test_random_valid_and_invalid_calls(sanitized):
    bench, calls = sanitized
    said = run_clean(bench.build("random_calls"), calls, 1)
    right, refused = map(int, re.fullmatch(r"(\d+) right, (\d+) refused\n", said).groups())
    assert min(right, refused) > calls / 2


def test_the_verifier(sanitized):
    assert "ok     dispatch" in run_clean(sanitized[0].build("kernels_verify"))


def test_the_references_own_tests(sanitized):
    run_clean(sanitized[0].build("reference_test"))


@pytest.mark.full
def test_random_ops_with_shapes_against_numpy():
    python = f'set(KERNELS_PYTHON ON)\nset(Python_EXECUTABLE "{sys.executable}")\n'
    bench = Workbench("sanitized_named", "host32", FLAGS + python)
    bench.generate(merged(named_ops.matrix_of(named_ops.OPS[: len(named_ops.KINDS)])))
    package = bench.build("kernels_python", "python/kernels/_native*.so").parent
    # The interpreter is not instrumented, so it must load the sanitizer's library first. That
    # needs the C++ library's exceptions to be there already.
    names = "libasan.so", "libstdc++.so"
    found = (
        builds.run(compiler("gcc", "c++"), f"-print-file-name={n}").stdout.strip() for n in names
    )
    environment = {"LD_PRELOAD": " ".join(found), "ASAN_OPTIONS": "detect_leaks=0"}
    done = builds.run(
        sys.executable, "-m", named_ops.__name__, package.parent.parent, env=environment
    )
    assert done.stdout == "all right\n"
