"""The AMD host code, against a stand-in for the HIP runtime that records launches.

No kernel runs, so this says nothing about results: only that every launch is one the GPU takes.
"""

import functools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from amd_builds import INSPECTED, TYPICAL, inspected
from elftools.elf.elffile import ELFFile

from tests.builds import ROOT, run

HERE = Path(__file__).parent
# As HIP describes them: on RDNA it counts pairs of compute units.
GPUS = {
    "gfx942": "gfx942:sramecc+:xnack- 304 64",  # MI300X
    "gfx1100": "gfx1100 48 32",  # Radeon RX 7900 XTX
    "gfx90a": "gfx90a:sramecc+:xnack- 110 64",  # one die of an MI250X
}
STREAM, SHARED_BYTES, DEVICE_ERROR, NO_DEVICE = 0x5157, 65536, 5, 6

BENCHMARK = yaml.safe_load((ROOT / "benchmarks/cases.yaml").read_text())
CASES = {case["name"]: case for family in BENCHMARK.values() for case in family}
BEYOND_ONE_LAUNCH = {"op": "copy", "inputs": {"x": ["u8", [2**39]]}}

# The op of TYPICAL that is planned like each of the others, and how many inputs it takes.
TWINS = {
    **dict.fromkeys(["max", "absmax", "mean", "norm2"], ("sum", 1)),
    **dict.fromkeys(["bias_gelu", "swiglu"], ("add", 2)),
    **dict.fromkeys(["log_softmax", "row_quant"], ("softmax", 1)),
    "add4": ("fma", 3),
    "layer_norm": ("rms_norm", 2),
}


@dataclass(frozen=True)
class Launch:
    symbol: str
    blocks: int
    threads: int
    shared_bytes: int
    stream: int


@dataclass(frozen=True)
class Outcome:
    launches: list[Launch]
    status: int
    message: str


def twin(case):
    op, count = TWINS.get(case["op"], (case["op"], None))
    inputs = {
        name: ["bf16" if dtype == "f16" else dtype, *layout]
        for name, (dtype, *layout) in list(case["inputs"].items())[:count]
    }
    if op == "argmax" and inputs["x"][0] == "f32":
        op = "mean_var"
    return {**case, "op": op, "inputs": inputs, "out": case.get("out") if op == "copy" else None}


def version_script(library):
    """The name of the real runtime, and the version of each of its symbols in the library."""
    with library.open("rb") as stream:
        elf = ELFFile(stream)
        needed = elf.get_section_by_name(".gnu.version_r")
        numbers = elf.get_section_by_name(".gnu.version")
        versions = defaultdict(list)
        for index, symbol in enumerate(elf.get_section_by_name(".dynsym").iter_symbols()):
            found = needed.get_version(numbers.get_symbol(index)["ndx"])
            if found and found[0].name.startswith("libamdhip64"):
                soname = found[0].name
                versions[found[1].name].append(f"{symbol.name};")
    return soname, "".join(f"{name} {{ {' '.join(s)} }};\n" for name, s in versions.items())


@functools.cache
def caller(library):
    """Builds the stand-in under the runtime's name, and the program that calls the library."""
    build = library.parent.parent
    folder = build / "stand_in"
    folder.mkdir(exist_ok=True)
    soname, versions = version_script(library)
    (folder / "versions").write_text(versions)
    headers = (build / "CMakeCache.txt").read_text().split("TW_HIP_INCLUDE:PATH=")[1].split("\n")[0]
    compiler = ("c++", "-std=c++17", f"-I{headers}", f"-I{build.parent}/generated/include")
    shared = ("-shared", "-fPIC", f"-Wl,-soname,{soname},--version-script=versions")
    source = HERE / "hip_stand_in.cpp"
    run(*compiler, "-D__HIP_PLATFORM_AMD__", *shared, source, "-o", soname, cwd=folder)
    linked = ("-Wl,--no-as-needed", f"./{soname}", library)
    run(*compiler, HERE / "stand_in_calls.cpp", *linked, "-o", "calls", cwd=folder)
    return folder / "calls"


def outcomes(library, case, gpu=None, fault=""):
    """That of dispatch, then that of each instance that supports the call."""
    axes = case.get("axes", [])
    words = [case["op"], case.get("out") or "any", len(axes), *axes, len(case["inputs"])]
    for dtype, shape, *view in case["inputs"].values():
        strides, offset = view or ([], 0)
        words += [dtype, offset, len(shape), *shape, len(strides), *strides]
    program = caller(library)
    env = {"LD_LIBRARY_PATH": f"{program.parent}:{library.parent}", "STAND_IN_FAULT": fault}
    env |= {"STAND_IN_GPU": gpu} if gpu else {}
    found, launches = [], []
    for line in run(program, input=" ".join(map(str, words)), env=env).stdout.splitlines():
        kind, first, rest = line.split(" ", 2)
        if kind == "launch":
            launches.append(Launch(first, *map(int, rest.split())))
        else:
            found.append(Outcome(launches, int(first), rest))
            launches = []
    return found


def check_launches(library, records, target, case):
    kernels = {record["symbol"]: record for record in records if record["target"] == target}
    found = outcomes(library, case, GPUS[target])
    assert len(found) >= 2, case
    for outcome in found:
        assert outcome.status == 0, (case, outcome)
        assert outcome.launches, case
        for launch in outcome.launches:
            kernel = kernels[launch.symbol]
            assert 1 <= launch.threads <= kernel["max_threads"] <= 1024, (case, launch)
            assert 1 <= launch.blocks * launch.threads < 2**32, (case, launch)
            assert launch.shared_bytes + kernel["shared_bytes"] <= SHARED_BYTES, (case, launch)
            assert launch.stream == STREAM, (case, launch)
    return found[0]


def typical(target):
    return inspected("amd_typical", TYPICAL, INSPECTED[target])


@pytest.mark.parametrize("target", GPUS)
def test_every_launch_of_the_benchmark_fits_the_gpu(target):
    for case in CASES.values():
        check_launches(*typical(target), target, twin(case))


@pytest.mark.full
@pytest.mark.parametrize("target", GPUS)
def test_the_same_with_the_benchmarks_own_ops(target):
    built = inspected("amd_benchmark", (ROOT / "benchmarks/matrix.yaml").read_text(), target)
    for case in CASES.values():
        check_launches(*built, target, case)


@pytest.mark.parametrize("target", GPUS)
def test_a_grid_past_the_limit_is_started_in_parts(target):
    assert len(check_launches(*typical(target), target, BEYOND_ONE_LAUNCH).launches) > 1


def test_the_plan_follows_the_compute_units():
    library, _ = typical("gfx942")

    def blocks(units):
        gpu = f"gfx942 {units} 64"
        return outcomes(library, CASES["sum_4d_small_f32"], gpu)[0].launches[0].blocks

    assert blocks(1) < blocks(304)


@pytest.mark.parametrize(
    ("gpu", "fault", "status", "says"),
    [
        (None, "", NO_DEVICE, "no GPU"),
        (GPUS["gfx90a"], "hipGetDevice 999", DEVICE_ERROR, "the stand-in's fault"),
        (GPUS["gfx90a"], "hipGetDeviceProperties 101", DEVICE_ERROR, "the stand-in's fault"),
        (GPUS["gfx90a"], "hipLaunchKernel 719", DEVICE_ERROR, "the stand-in's fault"),
        (GPUS["gfx1100"], "hipLaunchKernel 209", DEVICE_ERROR, "add gfx1100 to its targets"),
    ],
)
def test_a_hip_error_comes_back_as_a_status(gpu, fault, status, says):
    outcome = outcomes(typical("gfx90a")[0], CASES["sum_all_f32"], gpu, fault)[0]
    assert outcome.status == status
    assert says in outcome.message
    assert len(outcome.launches) == fault.startswith("hipLaunchKernel")  # and no second kernel
