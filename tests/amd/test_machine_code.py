"""What the AMD compilers make of the kernels: the evidence of speed that needs no card."""

import functools
from pathlib import Path

import pytest
from amd_builds import (
    INSPECTED,
    INSPECTED_TARGETS,
    SIX,
    TILED,
    TYPICAL,
    inspected,
    inspected_benchmark,
    need_compiler,
)
from machine_code import disassemble, library_bundles

from codegen.inspection import amd
from tests.builds import BUILDS, run

SEVERAL = 3
# The instances that stream contiguous memory, by the last word of their names.
CONTIGUOUS = {"flat", "rows", "columns", "short_rows", "registers", "dense_registers"}
ALONG_LANES = {"rows", "segments", "registers", "dense_registers", "shared", "shared_segments"}
# The other ops divide floats because their formulas do.
WITHOUT_DIVISION = {"sum", "argmax", "add", "fma", "copy"}

each_target = pytest.mark.parametrize("target", INSPECTED_TARGETS)
on_all_six = pytest.mark.parametrize(
    "target", [pytest.param(target, marks=pytest.mark.full) for target in SIX.split(",")]
)


@functools.cache
def kernels(key, matrix, targets, target):
    """Each kernel's record from `inspect`, with its Code, by name."""
    library, records = inspected(key, matrix, targets)
    code = disassemble(library_bundles(library), target)
    return {r["name"]: (r, code[r["symbol"]]) for r in records if r["target"] == target}


def typical(target, methods=None):
    found = kernels("amd_typical", TYPICAL, INSPECTED[target], target)
    chosen = {
        n: code for n, (_, code) in found.items() if not methods or n.split(".")[-1] in methods
    }
    assert len(chosen) >= 10
    return chosen


def tiled(target):
    return {name: code for name, (_, code) in kernels("amd_six", TILED, SIX, target).items()}


def with_scratch(records):
    assert records
    return {r["name"]: r["scratch_bytes"] for r in records if r["scratch_bytes"]}


@each_target
def test_no_auto_instance_uses_scratch(target):
    found = kernels("amd_typical", TYPICAL, INSPECTED[target], target)
    assert with_scratch([record for record, _ in found.values()]) == {}


@pytest.mark.full
def test_nor_does_any_of_the_benchmarks():
    _, records = inspected_benchmark()
    assert with_scratch(records) == {}


@each_target
def test_contiguous_paths_keep_several_wide_loads_in_flight(target):
    found = {name: code.wide_loads_in_flight for name, code in typical(target, CONTIGUOUS).items()}
    # Across rows, a thread holds a state for each element of a load, so wide states load less.
    narrow = {"argmax.bf16.auto.columns", "mean_var.f32.auto.columns"}
    assert {name for name, loads in found.items() if loads < SEVERAL} <= narrow, found


@each_target
def test_no_access_is_flat(target):
    """A flat access does not know its memory, and is waited for as if it were both kinds."""
    assert [name for name, code in typical(target).items() if code.count("flat_")] == []


@each_target
def test_warps_reduce_by_lane_exchange(target):
    steps = 5 if target == "gfx1100" else 6
    found = {name: code.lane_exchanges for name, code in typical(target, ALONG_LANES).items()}
    assert {name: count for name, count in found.items() if count < steps} == {}


@each_target
def test_nothing_calls_and_no_loop_divides(target):
    for name, code in typical(target).items():
        assert code.calls == 0, name
        assert code.divisions_in_loops(name.split(".")[0] in WITHOUT_DIVISION) == [], name


@each_target
def test_each_check_can_fail(target):
    source, output = Path(__file__).with_name("flawed_kernels.hip"), BUILDS / f"flawed_{target}.co"
    output.parent.mkdir(parents=True, exist_ok=True)
    flags = ("-xhip", f"--offload-arch={target}", "-nogpuinc", "-nogpulib", "--cuda-device-only")
    compiler = need_compiler(INSPECTED[target])
    run(compiler, *flags, "-O3", "-c", source, "-o", output, env={"HIP_PLATFORM": "amd"})
    code = disassemble(output.read_bytes(), target)
    scratch = {
        needs.symbol: needs.scratch_bytes for needs in amd.read_resources(output.read_bytes())
    }

    assert scratch["spills"] >= 2048
    assert code["loads_narrowly"].wide_loads_in_flight == 0
    assert code["waits_for_each_load"].wide_loads_in_flight == 1
    assert code["reduces_through_memory"].lane_exchanges == 0
    assert code["accesses_flatly"].count("flat_") > 0
    assert code["calls"].calls > 0
    assert code["divides_i32"].divisions_in_loops(floats=False)
    assert code["divides_i64"].divisions_in_loops(floats=False)
    assert code["divides_f32"].divisions_in_loops(floats=True)
    assert not code["divides_f32"].divisions_in_loops(floats=False)
    assert not code["divides_once"].divisions_in_loops(floats=True)


@pytest.mark.full
def test_six_targets_share_a_library_with_no_warning():
    _, records = inspected("amd_six", TILED, SIX)
    sizes = {(record["target"], record["wave_size"]) for record in records}
    assert sizes == {(name, 64 if name.startswith("gfx9") else 32) for name in SIX.split(",")}
    assert len(records) == 6 * len({record["symbol"] for record in records})


@on_all_six
def test_a_streaming_tile_hints_its_accesses(target):
    code = tiled(target)
    for access in "load", "store":
        hinted = rf"global_{access}_(dwordx4|b128) .*\b(slc|nt|TH_\w+_NT)\b"
        assert code["neg.f32.hinted"].count(hinted) > 0
        assert code["neg.f32.plain"].count(hinted) == 0


@on_all_six
def test_float_atomics_are_native_only_where_any_memory_takes_them(target):
    code = tiled(target)["sum.f32.hinted.atomic"]
    native = target in ("gfx942", "gfx950", "gfx1201")
    assert bool(code.count("global_atomic_add_f32")) == native
    # One such loop takes the tiny values, whose subnormals the hardware might flush.
    assert code.count("global_atomic_cmpswap") == (1 if native else 2)


@on_all_six
def test_conversions_are_native_only_in_the_formats_that_a_gpu_has(target):
    code = tiled(target)
    for name, formats in (("ocp", ("gfx950", "gfx1201")), ("fnuz", ("gfx942",))):
        (kernel,) = (code[n] for n in code if n.startswith(name))
        for instruction in "v_cvt_pk_fp8_f32", "v_cvt_pk_bf8_f32", "v_cvt_f32_fp8", "v_cvt_f32_bf8":
            assert bool(kernel.count(instruction)) == (target in formats), (name, instruction)
    packed = code["exp.bf16.plain"].count("v_cvt_pk_bf16_f32")
    assert bool(packed) == (target == "gfx950")
    (nibbles,) = (code[n] for n in code if n.startswith("nibbles"))
    for instruction in "v_cvt_scalef32_pk_fp4_f32", "v_cvt_scalef32_pk_f32_fp4":
        assert bool(nibbles.count(instruction)) == (target == "gfx950"), instruction
