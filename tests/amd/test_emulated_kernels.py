"""The AMD machine code passes the verifier in the emulator, and faults planted in it do not."""

import re
from dataclasses import dataclass

import pytest
import yaml
from amd_builds import need_compiler

from codegen.toolchain.cmake import default_jobs
from codegen.toolchain.process import find_tool
from tests.builds import ROOT, build, cmake, run, verify_small_cases
from tests.semantics.libraries import matrix_file, merged
from tests.workbench import replaced

# The common dtypes, every mechanism, and each part of the platform layer. The built-in ops
# compile as they do for the machine code's tests.
COVERING = """
ops:
  mixed:
    inputs: [a, b, c, d]
    outputs: {p: "a // b", q: "f16(c) * f16(d)", r: "u8(tanh(c) * 99)", s: "sin(f64(c)) / d"}
  eight_bits:
    inputs: [a, b, c, d]
    outputs: {p: f8e4m3(b), q: f8e5m2(c), r: f8e4m3fnuz(d), s: f8e5m2fnuz(a)}
  moved: {inputs: [t, i], outputs: {"y[i + 1] +=": "t[i]"}}
  nibbles: {inputs: [q, seed], outputs: {y: "f4e2m1((q << 1) * random(seed, position))"}}
tiles:
  hinted: {block_warps: 2, block_tile: 512, warp_tile: 256, thread_tile: 4, streaming: true}
matrix:
  - {ops: [argmax, softmax], dtypes: bf16}
  - {ops: copy, dtypes: {in: bf16, out: f8e4m3}}
  - {ops: sum, dtypes: [f32, f64], tiles: hinted, atomic: true}
  - {ops: moved, dtypes: {in: {t: f16, i: i64}}, tiles: hinted}
  - {ops: nibbles, dtypes: {in: {q: i4, seed: i64}}, tiles: hinted}
  - {ops: mixed, dtypes: {in: {a: i64, b: i32, c: f32, d: f16}}, tiles: hinted}
  - ops: eight_bits
    dtypes: {in: {a: f8e4m3, b: f8e5m2, c: f8e4m3fnuz, d: f8e5m2fnuz}}
    tiles: hinted
  - {ops: cumsum, dtypes: bf16}
"""

# Kernels that instances.yaml lacks, and whose code differs with the wave size and the compiler.
FURTHER = """
ops:
  picked: {inputs: [t, i], outputs: {y: "t[i]"}}
  cut: {inputs: [x], outputs: {y: "threshold(x, 1, 3)"}}
matrix:
  - {ops: topk, dtypes: bf16}
  - {ops: copy, dtypes: u8}
  - {ops: picked, dtypes: {in: {t: f16, i: i64}}}
  - {ops: cut, dtypes: f8e4m3, tiles: hinted}
"""

# What Debian's hipcc and its device library get wrong unless the platform layer steps in.
OLD_COMPILER = """
ops:
  near_zero: {inputs: [x], outputs: {p: expm1(x), q: log1p(x)}}
tiles:
  three_warps: {block_warps: 3, block_tile: 192, warp_tile: 64, thread_tile: 1}
matrix:
  - {ops: sum, dtypes: f32, tiles: three_warps}
  - {ops: near_zero, dtypes: [f32, f64], tiles: three_warps}
"""

# Each example runs on one target: gfx942, unless it is listed here.
EXAMPLE_TARGETS = {
    "quantisation": "gfx950",  # it has the OCP formats in hardware
    "sampling": "gfx1100",
}


def verify(key, targets, *matrices, all_cases_on=None):
    """Runs every case on the target `all_cases_on`, and only the small ones on the rest."""
    need_compiler(targets)
    text = merged(*map(yaml.safe_load, matrices))  # under the name that all builds share
    library = build(key, text, targets, "--emulate")
    for target in targets.split(","):
        emulating = {"TILEWRIGHT_EMULATE": target}
        if target == all_cases_on:
            run(library.folder / "bin/kernels_verify", env=emulating)
        else:
            verify_small_cases(library, env=emulating)
    return library


def test_the_covering_set_and_more_at_both_wave_sizes():
    library = verify("amd_emulated", "gfx942,gfx1100", COVERING, FURTHER)
    said = run(find_tool("ctest"), "--test-dir", library.folder, "-R", "copy.u8").stdout
    assert re.findall(r"u8\.(\w+)\.emulated \.+ +Passed", said) == ["gfx942", "gfx1100"]


@pytest.mark.full
@pytest.mark.parametrize("targets", ["gfx90a", "gfx950,gfx1201"])
def test_the_covering_set(targets):
    verify("amd_emulated_covering", targets, COVERING, all_cases_on="gfx1201")


@pytest.mark.full
def test_the_oldest_compiler():
    recurrence = "matrix: [{ops: scan, dtypes: bf16, tiles: hinted}]"
    verify("amd_emulated_oldest", "gfx1030", COVERING, FURTHER, OLD_COMPILER, recurrence)


@pytest.mark.full
def test_the_showcase_by_debians_hipcc():
    showcase = (ROOT / "instances.yaml").read_text()
    verify("amd_emulated_instances", "gfx90a", showcase, all_cases_on="gfx90a")


@pytest.mark.full
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.yaml")), ids=lambda path: path.stem)
def test_an_example(path):
    verify(f"amd_emulated_{path.stem}", EXAMPLE_TARGETS.get(path.stem, "gfx942"), path.read_text())


@pytest.mark.full
def test_the_unusual_matrix():
    verify("amd_emulated_unusual", "gfx1201", yaml.safe_dump(matrix_file("covering")))


@dataclass(frozen=True)
class Fault:
    entry: str  # of the matrix whose verification must fail
    file: str
    right: str
    wrong: str
    target: str = "gfx942"


SUM, LANES = "{ops: sum, dtypes: f32}", "amd_lanes.hpp"
FAULTS = {
    "a wrong DPP control": Fault(SUM, LANES, "kXor7 = 0x141", "kXor7 = 0x140"),
    "a wrong swizzle mask": Fault(SUM, LANES, "16 << 10 | 0x1f", "8 << 10 | 0x1f"),
    "no barrier": Fault(SUM, "amd.hpp", "__builtin_amdgcn_s_barrier();", ""),
    "the wrong 8-bit format": Fault(
        "{ops: copy, dtypes: {in: bf16, out: f8e4m3}}",
        "amd_conversions.hpp",
        "#ifdef __gfx942__",
        "#ifdef __gfx950__",
    ),
    "a product's lost -0": Fault(
        "{ops: mul, dtypes: f16}", "amd_conversions.hpp", 'asm("" : "+v"(value));', ""
    ),
    "a wrong permlane": Fault(SUM, LANES, "_permlanex16(", "_permlane16(", "gfx1100"),
}


A_FEW = "a wrong DPP control", "no barrier"


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_the_fault_still_fits_the_source(fault):
    header = ROOT / "codegen/cpp/tilewright/platform" / fault.file
    assert replaced(header, fault.right, fault.wrong) != header.read_text()


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in A_FEW else pytest.mark.faults) for name in FAULTS],
)
def test_the_verifier_finds(name):
    fault = FAULTS[name]
    need_compiler(fault.target)
    library = build("amd_faults", f"matrix: [{fault.entry}]", fault.target, "--emulate")
    verifier = library.folder / "bin/kernels_verify"
    run(verifier, "--instance", "dispatch")
    header = library.source / "include/tilewright/platform" / fault.file
    header.write_text(replaced(header, fault.right, fault.wrong))
    environment = {"CCACHE_BASEDIR": str(library.folder.parent)}
    cmake("--build", library.folder, "-j", default_jobs(), env=environment)
    done = run(verifier, "--instance", "dispatch", check=False)
    assert done.returncode == 1 and "but should be" in done.stdout, done.stdout + done.stderr
    repeat = re.search(r"  repeat: (.*)", done.stdout)[1]
    assert run("sh", "-c", repeat, check=False).returncode == 1
