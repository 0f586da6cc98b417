"""Finding the GPU and a compiler for it, and reusing a build folder."""

import os
import shutil
from pathlib import Path

import pytest
from amd_builds import ROCMINFO, need_compiler, script, search_compiler

from codegen.diagnostics import InputError
from codegen.toolchain import cmake as cmake_module
from codegen.toolchain import targets
from codegen.toolchain.cmake import Build, default_jobs
from codegen.toolchain.targets import resolve_target
from tests.builds import tilewright


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty machine. It returns a function that installs a program which prints some text."""
    monkeypatch.setattr(targets, "_USUAL_HOMES", ())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    for variable in "CUDA_PATH", "CUDACXX":
        monkeypatch.delenv(variable, raising=False)
    return lambda name, text: script(tmp_path / name, f"echo '{text}'")


@pytest.mark.parametrize(
    ("programs", "chosen", "reason"),
    [
        ({}, "host", "no GPU"),
        ({"bin/rocminfo": ROCMINFO}, "gfx942,gfx90c", "AMD"),
        ({"rocm/bin/amdgpu-arch": "gfx1201"}, "gfx1201", "AMD"),
        ({"bin/rocminfo": "ROCk module is NOT loaded"}, "host", "no GPU"),
        ({"bin/rocm_agent_enumerator": "gfx000"}, "host", "no GPU"),
        ({"bin/rocm_agent_enumerator": "gfx000\ngfx1030"}, "gfx1030", "AMD"),
        ({"bin/nvidia-smi": "9.0\n8.0\n9.0", "cuda/bin/nvcc": ""}, "sm_90,sm_80", "NVIDIA"),
        ({"bin/nvidia-smi": "12.0"}, "host", "nvcc was not found"),
    ],
)
def test_auto_finds_the_card(machine, programs, chosen, reason):
    for name, text in programs.items():
        machine(name, text)
    target = resolve_target("auto")
    assert str(target) == chosen
    assert reason in target.reason


@pytest.mark.parametrize("text", ["", "gfx90a,sm_90", "host32,host64", "gfx90a:xnack", "mi300"])
def test_a_bad_target_is_bad_input(text):
    with pytest.raises(InputError, match="use AMD targets"):
        resolve_target(text)


@pytest.mark.parametrize(("free", "jobs"), [(0, 1), (2**31, 2), (2**40, 64)])
def test_jobs_are_limited_by_free_memory(monkeypatch, free, jobs):
    memory = type("Memory", (), {"available": free})
    monkeypatch.setattr(cmake_module.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert default_jobs() == jobs


def refusing(message):
    return f'echo "clang: error: {message}" >&2; exit 1'


@pytest.mark.parametrize(
    ("variable", "place", "target"),
    [
        ("PATH", "hipcc", "gfx90a"),
        ("PATH", "amdclang++", "gfx90a"),
        ("PATH", "clang++-20", "gfx90a"),
        ("ROCM_PATH", "bin/hipcc", "gfx90a"),
        ("ROCM_PATH", "llvm/bin/amdclang++", "gfx90a"),
        ("CUDA_HOME", "bin/nvcc", "sm_90"),
    ],
)
def test_a_compiler_is_found(tmp_path, variable, place, target):
    compiler = script(tmp_path / place, "echo sm_90")
    found = search_compiler(target, alone=True, **{"PATH": "", variable: str(tmp_path)})
    assert found.stderr.strip() == str(compiler)


def test_a_compiler_that_is_too_old_gives_way(tmp_path):
    script(tmp_path / "hipcc", refusing("invalid target ID 'gfx950'"))
    script(tmp_path / "clang++-20", "")
    newest = script(tmp_path / "clang++-21", "")
    assert search_compiler("gfx950", alone=True, PATH=str(tmp_path)).stderr.strip() == str(newest)


@pytest.mark.parametrize(
    ("target", "body", "advice"),
    [
        ("gfx90a", None, "No HIP compiler was found: install ROCm"),
        ("sm_90", None, "nvcc was not found: install the CUDA toolkit"),
        ("gfx950", refusing("invalid target ID 'gfx950'"), "or install ROCm 7.0 or later"),
        ("gfx1201", refusing("cannot find ROCm device library for gfx1201"), "rocm-device-libs"),
        ("gfx90a", refusing("unable to execute lld"), "(error: unable to execute lld): install"),
    ],
)
def test_a_failed_search_says_what_to_install(tmp_path, target, body, advice):
    if body:
        script(tmp_path / "hipcc", body)
    found = search_compiler(target, alone=True, PATH=str(tmp_path))
    assert found.returncode != 0
    assert advice in " ".join(found.stderr.split())


@pytest.fixture
def project(tmp_path):
    (tmp_path / "instances.yaml").write_text("matrix: [{ops: neg, dtypes: f32}]")
    tilewright("generate", cwd=tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("known", "target", "advice"),
    [
        ("gfx90a", "gfx9999", "does not know gfx9999: check the name"),
        ("gfx90a", "gfx90a,gfx90a:xnack-", "cannot share a library"),
        ("sm_90", "sm_99", "does not know sm_99"),
        ("sm_90", "sm_80a", "does not know sm_80a"),
        ("sm_100f", "sm_100,sm_100f", "cannot share a library"),
    ],
)
def test_the_command_line_gives_the_advice_in_one_line(project, known, target, advice):
    need_compiler(known)
    done = tilewright("build", "--target", target, cwd=project, check=False)
    assert done.returncode == 1
    *_, before, last = done.stderr.splitlines()
    assert before == "configuring"
    assert advice in last


def test_a_folder_follows_its_target_and_its_compiler(project, monkeypatch):
    hip_compiler = Path(need_compiler("gfx90a"))
    folder, witness = project / "build", project / "build/CMakeFiles/witness"

    def configure(target):
        """The compiler, and whether the folder's earlier work was kept."""
        Build("kernels", project / "generated", folder, resolve_target(target)).configure()
        kept = witness.exists()
        witness.touch()
        cache = (folder / "CMakeCache.txt").read_text()
        return Path(cache.split("\nCMAKE_CXX_COMPILER:")[1].split("\n")[0].split("=")[1]), kept

    plain = Path(shutil.which("c++"))
    monkeypatch.setenv("CXX", str(plain))
    assert configure("host32") == (plain, False)
    assert configure("gfx90a") == (hip_compiler, False)
    assert configure("gfx90a") == (hip_compiler, True)
    assert configure("host32") == (plain, False)
    other = script(project / "other++", f'exec {plain} "$@"')
    monkeypatch.setenv("CXX", str(other))
    assert configure("host32") == (other, False)


@pytest.mark.parametrize("parts", [["headers"], ["library"], ["headers", "library"]], ids="+".join)
def test_hips_headers_and_library_come_from_one_install(project, parts, monkeypatch):
    need_compiler("gfx90a")
    other = project / "other"
    files = {
        "headers": ["include/hip/hip_runtime_api.h", "include/hip/hip_version.h"],
        "library": ["lib/libamdhip64.so"],
    }
    for file in (file for part in parts for file in files[part]):
        script(other / file, "")
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(other))
    Build("kernels", project / "generated", project / "build", resolve_target("gfx90a")).configure()
    rules = (project / "build/build.ninja").read_text()
    is_whole = len(parts) == 2
    assert [f"{other}/{folder}" in rules for folder in ("include", "lib")] == [is_whole, is_whole]
