"""A ROCm build beside a PyTorch that brings its own HIP runtime. Both of those are stand-ins."""

import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
from module_builds import copy_module

from tests.builds import need, run

# As the real one does, it loads its runtime globally, whatever is loaded already.
TORCH = """
import ctypes, pathlib
ctypes.CDLL(str(next(pathlib.Path(__file__).parents[1].glob("*/lib/*"))), ctypes.RTLD_GLOBAL)
"""
REPORT = """
class Array:
    def __dlpack__(self, **options):
        raise BufferError("the call went on to read the array")

print(*{line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line})
try:
    kernels.copy(Array())
except Exception as error:
    print(error)
"""


@cache
def package():
    need("hipcc", shutil.which("hipcc"))
    return Path(copy_module("gfx90a").__file__).parent


def install_torch(folder, bundle="torch"):
    """Returns the place for its runtime."""
    (folder / bundle / "lib").mkdir(parents=True)
    (folder / "torch").mkdir(exist_ok=True)
    (folder / "torch/__init__.py").write_text(TORCH)
    return folder / bundle / "lib/libamdhip64.so"


def systems_runtime():
    lines = run("ldd", package() / "_native.abi3.so").stdout.splitlines()
    return Path(next(line.split()[2] for line in lines if "libamdhip64" in line)).resolve()


def after_importing(modules, folder):
    """The runtimes that are mapped, and the outcome of a call."""
    env = {"PYTHONPATH": f"{folder}:{package().parent}"}
    done = run(sys.executable, "-S", "-c", f"import {modules}{REPORT}", env=env)
    runtimes, outcome = done.stdout.splitlines()
    return set(map(Path, runtimes.split())), outcome


@pytest.mark.parametrize("bundle", ["torch", "_rocm_sdk_core"])
@pytest.mark.parametrize("modules", ["kernels, torch", "torch, kernels"])
def test_pytorchs_runtime_serves_both(tmp_path, modules, bundle):
    bundled = shutil.copy(systems_runtime(), install_torch(tmp_path, bundle))
    assert after_importing(modules, tmp_path) == ({bundled}, "the call went on to read the array")


def test_a_runtime_of_another_release_is_refused_unless_it_came_first(tmp_path):
    bundled = install_torch(tmp_path)
    shared = "-shared", "-Wl,-soname,libamdhip64.so.99", "-o", bundled
    run("c++", "-xc", "-", *shared, input="int hipGetDevice(int* device) { return 0; }")
    assert after_importing("kernels", tmp_path)[0] == {systems_runtime()}
    assert "went on" in after_importing("torch, kernels", tmp_path)[1]
    outcome = after_importing("kernels, torch", tmp_path)[1]
    assert "more than one HIP runtime" in outcome and str(bundled) in outcome
