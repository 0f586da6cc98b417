"""The AMD host code, on shapes too large to run: the emulator checks each launch and runs none."""

import functools
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from amd_builds import (
    INSPECTED,
    INSPECTED_TARGETS,
    TYPICAL,
    emulator,
    inspected,
    inspected_benchmark,
)

from tests.builds import ROOT, run

HERE = Path(__file__).parent
STREAM, SHARED_BYTES, DEVICE_ERROR, NO_DEVICE = 0x5157, 65536, 5, 6
REFUSED = "the emulator refused the call"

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


@functools.cache
def caller(library):
    """Builds the program that calls the library."""
    program = library.parent.parent / "launches"
    headers = f"-I{program.parent.parent}/generated/include"
    linked = "-Wl,--no-as-needed", emulator(), library, f"-Wl,-rpath,{emulator().parent}"
    run("c++", "-std=c++17", headers, HERE / "launches.cpp", *linked, "-o", program)
    return program


def outcomes(library, case, gpu, units="all", fault=""):
    """That of dispatch, then that of each instance that supports the call."""
    axes = case.get("axes", [])
    words = [case["op"], case.get("out") or "any", len(axes), *axes, len(case["inputs"])]
    for dtype, shape, *view in case["inputs"].values():
        strides, offset = view or ([], 0)
        words += [dtype, offset, len(shape), *shape, len(strides), *strides]
    program = caller(library)
    env = {"TILEWRIGHT_EMULATE": gpu, "TILEWRIGHT_EMULATE_UNITS": str(units)}
    env |= {"TILEWRIGHT_EMULATE_DRY": "1", "FAILING_CALL": fault}
    env |= {"LD_LIBRARY_PATH": str(library.parent)}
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
    found = outcomes(library, case, target)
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


@pytest.mark.parametrize("target", INSPECTED_TARGETS)
def test_every_launch_of_the_benchmark_fits_the_gpu(target):
    for case in CASES.values():
        check_launches(*typical(target), target, twin(case))


@pytest.mark.full
def test_the_same_with_the_benchmarks_own_ops():
    for case in CASES.values():
        check_launches(*inspected_benchmark(), "gfx942", case)


@pytest.mark.parametrize("target", INSPECTED_TARGETS)
def test_a_grid_past_the_limit_is_started_in_parts(target):
    assert len(check_launches(*typical(target), target, BEYOND_ONE_LAUNCH).launches) > 1


def test_the_plan_follows_the_compute_units():
    library, _ = typical("gfx942")

    def blocks(units):
        return outcomes(library, CASES["sum_4d_small_f32"], "gfx942", units)[0].launches[0].blocks

    assert blocks(1) < blocks(304)


@pytest.mark.parametrize(
    ("gpu", "fault", "status", "says"),
    [
        ("gfx942", "hipGetDevice 101 hipGetDeviceCount 100", NO_DEVICE, "no GPU"),
        ("gfx942", "hipGetDevice 999", DEVICE_ERROR, REFUSED),
        ("gfx942", "hipGetDeviceProperties 1 hipGetDevicePropertiesR0600 1", DEVICE_ERROR, REFUSED),
        ("gfx942", "hipLaunchKernel 701", DEVICE_ERROR, REFUSED),
        ("gfx1201", "", DEVICE_ERROR, "add gfx1201 to its targets"),
    ],
)
def test_a_hip_error_comes_back_as_a_status(gpu, fault, status, says):
    outcome = outcomes(typical("gfx942")[0], CASES["sum_all_f32"], gpu, fault=fault)[0]
    assert outcome.status == status
    assert says in outcome.message
    assert len(outcome.launches) == fault.startswith("hipLaunchKernel")  # and no second kernel
