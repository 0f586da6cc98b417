"""The two libraries that the Python module's tests import, for the host or for the GPU."""

import importlib.util
import os
import re
import shutil
from functools import cache

import pytest
import yaml
from filelock import FileLock

from codegen.toolchain.cmake import Build, default_jobs
from codegen.toolchain.targets import resolve_target
from tests import builds

# A test with this parameter runs on the CPU executor, and the same way on a GPU.
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]

# Set for another Python, which then imports the modules that this one has built.
PREBUILT = "TILEWRIGHT_TEST_PREBUILT"

MATRIX = """
ops:
  # Its name hides a built-in that the stub needs.
  tuple: {inputs: [a, b], outputs: {y: "a + b"}}
  # Its name is an attribute of a PyTorch namespace.
  name: {inputs: [a, b], outputs: {y: "a + b"}}
  halves: {inputs: [x], outputs: {q: "i4(x)", positive: "bool(x > 0)"}}
  widen: {inputs: [q], outputs: {y: "f32(q)"}}
  either: {inputs: [q], outputs: {y: "f32(q)"}}
  noise:
    inputs: [x, shift]
    scalars: {seed: i64(0)}
    outputs: {y: "x + random(seed + shift, position) + shift"}
tiles:
  small: {block_warps: 1, block_tile: 64, warp_tile: 64, thread_tile: 2}
matrix:
  - {ops: halves, dtypes: f32, tiles: small}
  - {ops: widen, dtypes: i4, tiles: small}
  - {ops: either, dtypes: [i4, f32], tiles: small}
  - {ops: neg, dtypes: [{in: i4, out: f32}, {in: f32, out: i4}], tiles: small}
  - {ops: noise, dtypes: {in: {x: f32, shift: i64}}, tiles: small}
  - {ops: dropout, dtypes: {in: {x: f32, seed: i64}}, tiles: small}
  - {ops: [add, tuple, name, clamp, add_rms_norm], dtypes: f32}
  - {ops: sum, dtypes: f32, atomic: true}
  - {ops: max_with_index, dtypes: f32, nan: [propagate, ignore]}
  - ops: copy
    dtypes: [f64, f32, f16, bf16, f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, i8, u8, i32, i64]
  - {ops: copy, dtypes: {in: f32, out: f8e4m3}}
"""


def imported(name):
    builds.need(name, importlib.util.find_spec(name.partition(".")[0]))
    return importlib.import_module(name)


def target_of(device):
    return "host32" if device == "cpu" else builds.GPU_TARGET


@cache
def kernels_build(device="cpu"):
    if os.environ.get(PREBUILT):
        return builds.Library(builds.BUILDS / "python/generated", builds.BUILDS / "python/host32")
    return builds.build("python", MATRIX, target_of(device), "--python")


def kernels_for(device="cpu"):
    return builds.load(kernels_build(device))


def module_alone(key, name, matrix, target):
    """Leaves out the tools, which ccache cannot share with another name or target."""
    home, target = builds.BUILDS / key, resolve_target(target)
    library = builds.Library(home / "generated", home / target.folder)
    if os.environ.get(PREBUILT):
        return builds.load(library, name)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        (home / "instances.yaml").write_text(matrix)
        builds.tilewright("generate", "--force", cwd=home)
        launcher = "ccache" if shutil.which("ccache") else None
        Build(name, library.source, library.folder, target, True, launcher=launcher).configure()
        options = ["--target", f"{name}_python", "-j", default_jobs()]
        builds.cmake("--build", library.folder, *options, env={"CCACHE_BASEDIR": str(home)})
    return builds.load(library, name)


@cache
def copy_module(target):
    return module_alone("python_copy", "kernels", "matrix: [{ops: copy, dtypes: u8}]", target)


@cache
def example_for(file, name, device):
    matrix = (builds.ROOT / f"examples/{file}.yaml").read_text()
    return module_alone(f"example_{file}", name, matrix, target_of(device))


@cache
def differentiable(file, ops, device):
    """Some ops of an example, with gradients, and with f64 for its floats of 16 and 32 bits."""
    matrix = yaml.safe_load((builds.ROOT / f"examples/{file}.yaml").read_text())
    entries = []
    for entry in matrix["matrix"]:
        dtypes = yaml.safe_load(re.sub(r"\bb?f(16|32)\b", "f64", yaml.safe_dump(entry["dtypes"])))
        listed = entry["ops"] if isinstance(entry["ops"], list) else [entry["ops"]]
        entries += [{"ops": op, "dtypes": dtypes, "backward": True} for op in listed if op in ops]
    # One tile serves every layout, and builds in a fraction of the time of the `auto` kernels.
    tile = {"block_warps": 1, "block_tile": 64, "warp_tile": 64, "thread_tile": 2}
    entries = [entry | {"tiles": "small"} for entry in entries]
    name = f"{file}_gradients"
    document = {"name": name, "ops": matrix["ops"], "tiles": {"small": tile}, "matrix": entries}
    return module_alone(name, name, yaml.safe_dump(document, sort_keys=False), target_of(device))


def llm_for(device="cpu"):
    return example_for("llm", "llm", device)
