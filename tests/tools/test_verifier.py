"""What the verifier says of a library in which `add` is wrong and one instance refuses all."""

import json
import math
import re

import pytest

from codegen.diagnostics import BuildError
from codegen.toolchain.cmake import Build
from codegen.toolchain.ctest import run_tests
from codegen.toolchain.targets import resolve_target
from tests import builds
from tests.workbench import MATRIX, Workbench, replaced

UPDATE = """\
  - {ops: update, dtypes: {in: {t: f32, i: i64}}, tiles: slim}
ops:
  update: {inputs: [t, i], unique: [i], outputs: {"y[i]": "t[i] + 1"}}
"""


@pytest.fixture(scope="module")
def verifier():
    bench = Workbench("verifier", "host32")
    bench.generate(MATRIX + UPDATE)
    source = bench.home / "generated/src"
    [functor] = source.glob("functors/add_*.hpp")
    functor.write_text(replaced(functor, "math::add(x0, x1)", "x0 > 0 ? math::add(x0, x1) : x1"))
    # Its kernel is atomic and its row no longer says so: every call that names it is deterministic.
    registry, row = source / "registry.cpp", "1x4_Atomically)"
    registry.write_text(replaced(registry, f"{row}.atomic()", row))
    bench.build("kernels_profiler")
    return bench.build("kernels_verify")


def test_a_failure_names_instance_problem_and_element_and_its_command_repeats_it(verifier):
    done = builds.run(verifier, "--instance", "add.f16.auto.huge", "--seed", "7", check=False)
    assert done.returncode == 1
    report = re.search(
        r"FAILED add\.f16\.auto\.huge: y\[[\d, ]*\] is \S+, but should be .*\n"
        r"  input a: f16 \(.*\), strides \(.*\n  input b: .*\n  output y: .*\n"
        r"  repeat: (.*)\n",
        done.stdout,
    )
    assert report, done.stdout
    again = builds.run("sh", "-c", report[1], check=False)
    assert again.returncode == 1
    assert again.stdout.startswith(report[0])


def test_the_element_named_is_the_first_that_is_wrong(verifier):
    flags = ("--op", "add", "--instance", "dispatch", "--case", "5x7 in=order:10 data=negative")
    said = builds.run(verifier, *flags, check=False).stdout
    assert re.match(
        r"FAILED dispatch of add f16 f16 -> f16, which picked add\.\S+: y\[0, 0\]", said
    )
    assert builds.run(verifier, *flags[:-1], "5x7 data=positive").stdout.startswith("ok")


# Stands before the library, and spoils the shape of a call's first output.
WRONG_SHAPES = """
#include <dlfcn.h>
#include <kernels.h>
kernels_status kernels_describe_outputs(const kernels_call* call, int32_t keepdims,
                                        kernels_output_info* infos) {
  __typeof__(&kernels_describe_outputs) real = dlsym(RTLD_NEXT, __func__);
  const kernels_status status = real(call, keepdims, infos);
  FAULT;
  return status;
}
"""


@pytest.mark.parametrize(
    ("fault", "shapes"),
    [("infos->shape[0] -= 1", "(4, 1), not (5, 1)"), ("infos->rank = 1", "(5), not (5, 1)")],
)
def test_a_wrong_output_shape_fails_before_anything_runs(verifier, tmp_path, fault, shapes):
    source, shim = tmp_path / "shim.c", tmp_path / "shim.so"
    source.write_text(WRONG_SHAPES.replace("FAULT", fault))
    headers = builds.BUILDS / "verifier/generated/include"
    builds.run("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I", headers, source, "-o", shim)
    flags = ("--op", "sum", "--case", "5x7")
    done = builds.run(verifier, *flags, check=False, env={"LD_PRELOAD": str(shim)})
    assert done.returncode == 1
    assert f"the library gives output y the shape {shapes}\n  repeat: " in done.stdout


def test_largest_leaves_out_only_the_larger_cases(verifier):
    def sizes(*flags):
        listed = builds.run(verifier, "--op", "sum", "--list", *flags).stdout
        return [math.prod(map(int, s.split("x"))) for s in re.findall(r": (\d[\dx]*)", listed)]

    assert sizes("--largest", 4500) == [size for size in sizes() if size <= 4500]
    assert max(sizes("--largest", 4500)) == 4500 < max(sizes())


def test_an_instance_that_ran_no_case_fails(verifier):
    done = builds.run(verifier, "--instance", "sum.f32.slim.atomic", check=False)
    assert done.returncode == 1
    assert re.match(r"FAILED sum\.f32\.slim\.atomic: it ran no case: .*it is atomic", done.stdout)


def test_the_summary_of_ctest_carries_the_verifiers_words(verifier):
    folder = verifier.parent.parent
    with pytest.raises(BuildError) as caught:
        run_tests(Build("kernels", folder, folder, resolve_target("host32")))
    said = str(caught.value)
    assert "  repeat: " in said
    assert "it ran no case" in said
    assert said.endswith("kernels on host32: 2 passed, 2 failed, 0 skipped")


def test_the_profiler_ranks_no_instance_that_it_found_wrong(verifier):
    flags = ("--op", "add", "--shape", "40,30", "--verify", "--json")
    done = builds.run(verifier.with_name("kernels_profiler"), *flags, check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["results"]) == (1, [])
    assert report["wrong"]
    assert all("but should be" in wrong["reason"] for wrong in report["wrong"])


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--op", "max"), "no instance fits"),
        (("--case", "4x4 sideways"), "sideways"),
        (("--op", "update", "--case", "4x4 inplace keys=zero:0"), "`unique` rules out"),
        (("--seed", "-1"), "--seed must lie between"),
    ],
)
def test_a_bad_argument_is_never_a_pass(verifier, flags, phrase):
    done = builds.run(verifier, *flags, check=False)
    assert done.returncode == 2
    assert phrase in done.stderr
