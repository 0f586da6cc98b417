"""`inspect`, checked against what the vendors' own tools say of the same code."""

import json
import re
import shutil

import pytest
from amd_builds import SIX, TILED, inspected, need_compiler

from codegen.inspection import amd
from tests.builds import BUILDS, LAUNCHER, need, run, tilewright

# 1024 threads leave each few registers, and each holds a run of sixteen wide inputs.
SPILLING = """
ops:
  many:
    inputs: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]
    outputs: {y: "sum(a * b * c * d * e * f * g * h * i * j * k * l * m * n * o * p)"}
tiles:
  crowded: {block_warps: 16, block_tile: 16384, warp_tile: 1024, thread_tile: 16}
matrix:
  - {ops: many, dtypes: f64, tiles: crowded}
"""

COSTLY = """
ops:
  wave: {inputs: [x], outputs: {y: "erf(sin(x))"}}
tiles:
  plain: {block_warps: 4, block_tile: 4096, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: neg, dtypes: f32, tiles: plain}
  - {ops: wave, dtypes: f8e4m3, tiles: plain}
"""

HUNGRY = """
template <int N> __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void hungry(int* x) {
  int kept[N];
  _Pragma("unroll") for (int i = 0; i < N; ++i) asm volatile("; define %0" : "=v"(kept[i]));
  _Pragma("unroll") for (int i = 0; i < N; ++i) asm volatile("; use %0" : : "v"(kept[i]));
}
"""


@pytest.mark.parametrize("target", [*SIX.split(","), "gfx906", "gfx1010", "gfx1102"])
def test_amd_figures_are_the_compilers(tmp_path, target):
    counts = (4, 66, 100, 130, 200)
    kernels = "".join(f"template __attribute__((global)) void hungry<{n}>(int*);" for n in counts)
    (tmp_path / "hungry.hip").write_text(HUNGRY + kernels)
    flags = ("-xhip", f"--offload-arch={target}", "-nogpuinc", "-nogpulib", "--cuda-device-only")
    command = (need_compiler(SIX), *flags, "-O1", "hungry.hip", "-o")
    listing = run(*command, "-", "-S", cwd=tmp_path).stdout
    run(*command, "hungry.co", "-c", cwd=tmp_path)

    found = list(amd.read_resources((tmp_path / "hungry.co").read_bytes()))
    assert len({needs.waves for needs in found}) >= 3
    for field, comment in ("waves", "Occupancy:"), ("code_bytes", "codeLenInByte ="):
        said = [int(figure) for figure in re.findall(rf"; {comment} (\d+)", listing)]
        assert [getattr(needs, field) for needs in found] == said
    for needs, count in zip(found, counts, strict=True):
        assert count <= needs.vector_registers <= count + 4


def cuobjdump(*arguments):
    need("cuobjdump and nvdisasm", shutil.which("cuobjdump") and shutil.which("nvdisasm"))
    return run("cuobjdump", *arguments).stdout


def test_nvidia_figures_are_cuobjdumps():
    library, records = inspected("inspect_nvidia", TILED, "sm_90")
    usage = r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)"
    said = {
        name: list(map(int, n)) for name, *n in re.findall(usage, cuobjdump("-res-usage", library))
    }
    fields = ("vector_registers", "scratch_bytes", "shared_bytes")
    assert {record["symbol"]: [record[field] for field in fields] for record in records} == said
    assert {record["max_threads"] for record in records if record["tile"] == "plain"} == {256}


def test_a_streaming_tile_hints_its_accesses_on_nvidia():
    library, records = inspected("inspect_nvidia", TILED, "sm_90")
    code = {
        record["tile"]: cuobjdump("-sass", "-fun", record["symbol"], library)
        for record in records
        if record["name"].startswith("neg.")
    }
    for access in "LDG", "STG":
        hinted = re.compile(rf"{access}\.E\.(EF|NA)\.128")
        assert hinted.search(code["hinted"])
        assert not hinted.search(code["plain"])


@pytest.mark.parametrize(
    ("key", "targets"),
    [("inspect_nvidia", "sm_90"), pytest.param("amd_six", SIX, marks=pytest.mark.full)],
)
def test_every_instance_is_reported(key, targets):
    _, records = inspected(key, TILED, targets)
    listed = json.loads(tilewright("list", "--json", cwd=BUILDS / key).stdout)
    reported = {(r["name"], r["kernel"]) for r in records if not r["name"].endswith("(second)")}
    assert reported == {(instance["name"], instance["kernel"]) for instance in listed}
    for record in records:
        assert ("Atomically" in record["symbol"]) == record["name"].endswith(".atomic")
        assert record["occupancy"] == round(record["waves"] / record["max_waves"], 3)


def inspect(home, matrix, target):
    home.mkdir(parents=True, exist_ok=True)
    (home / "instances.yaml").write_text(matrix)
    options = {"cwd": home, "env": {"CCACHE_BASEDIR": str(home)}, "check": False}
    return tilewright("inspect", "--force", "--target", target, *LAUNCHER, **options)


@pytest.mark.full
def test_a_tile_that_spills_is_named_with_its_line():
    need_compiler("gfx906")
    done = inspect(BUILDS / "amd_spilling", SPILLING, "gfx906")
    assert done.returncode == 0, done.stderr
    header, *rows = (line.split() for line in done.stdout.split("\n\n")[0].splitlines())
    (row,) = (
        dict(zip(header, r, strict=True)) for r in rows if r[:2] == ["many.f64.crowded", "gfx906"]
    )
    warning = rf"instances.yaml:7:\d+: warning: tile 'crowded': .* spills {row['scratch']} bytes"
    assert re.search(warning, done.stderr)


@pytest.mark.full
def test_an_op_that_arithmetic_limits_is_marked():
    need_compiler("gfx906")
    done = inspect(BUILDS / "amd_costly", COSTLY, "gfx906")
    assert done.returncode == 0, done.stderr
    said = {row[0]: row[-1] for row in map(str.split, done.stdout.split("\n\n")[0].splitlines())}
    assert re.fullmatch(r"[1-9]/80", said["neg.f32.plain"])
    assert re.fullmatch(r"\d{2,3}/20\*", said["wave.f8e4m3.plain"])


@pytest.mark.full
def test_suffixes_and_other_architectures_build():
    targets = "gfx90a:xnack-,gfx90a:xnack+,gfx1033,gfx701"
    _, records = inspected("amd_others", "matrix: [{ops: sum, dtypes: f32}]", targets)
    assert {record["target"] for record in records} == set(targets.split(","))


def test_the_cpu_executor_has_nothing_to_inspect(tmp_path):
    done = inspect(tmp_path, TILED, "host32")
    assert done.returncode == 2
    assert "--target such as gfx90a" in done.stderr
    assert not (tmp_path / "generated").exists()
