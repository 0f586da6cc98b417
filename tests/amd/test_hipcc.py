"""hipcc with plain CMake, as a user without Python runs it, and with compiler caches."""

import json
import os
import re
import shutil
import tempfile

import pytest

from codegen.inspection.binary import read_resources
from codegen.toolchain.process import find_tool
from tests.builds import BUILDS, LAUNCHER, cmake, need, run, tilewright

ONE_OP = "matrix: [{ops: sum, dtypes: f32}]"
EACH_FAMILY = "matrix: [{ops: [argmax, add, softmax], dtypes: f16}]"


@pytest.fixture(autouse=True)
def hipcc(monkeypatch):
    need("hipcc", shutil.which("hipcc"))
    monkeypatch.delenv("HIP_PLATFORM", raising=False)


def generate(home, matrix):
    home.mkdir(parents=True, exist_ok=True)
    (home / "instances.yaml").write_text(matrix)
    tilewright("generate", "--force", cwd=home)


def build_with_hipcc(home, folder, targets, *settings, only="all", env=None):
    """Builds with the default generator, and fails on a warning or a stray traceback."""
    settings = ("-DCMAKE_CXX_COMPILER=hipcc", f"-DGPU_TARGETS={targets}", *settings)
    for step in ("-S", "generated", "-B", folder, *settings), ("--build", folder, "-t", only):
        done = cmake(*step, cwd=home, env=env)
        assert not re.search("warning|traceback", done.stdout + done.stderr, re.I), done
    return home / folder


def build_all(home, targets):
    """Takes the tools from ccache, if another test has compiled them with hipcc."""
    launcher = f"-DCMAKE_CXX_COMPILER_LAUNCHER={''.join(LAUNCHER[1:])}"
    return build_with_hipcc(home, "build", targets, launcher, env={"CCACHE_BASEDIR": str(home)})


def ctest(folder):
    """Each test's verdict."""
    printed = run(find_tool("ctest"), "--test-dir", folder).stdout
    return dict(re.findall(r"Test +#\d+: (\S+) \.+[ *]*(\w+)", printed))


def test_both_wave_sizes_share_a_library_and_no_gpu_means_skipped():
    home = BUILDS / "hipcc_gpu"
    generate(home, ONE_OP)
    folder = build_all(home, "gfx90a,gfx1030")
    kernels = read_resources(folder / "lib/libkernels.so")
    assert {(k.target, k.wave_size) for k in kernels} == {("gfx90a", 64), ("gfx1030", 32)}
    assert ctest_without_a_gpu(folder) == {"sum.f32": "Skipped"}


def ctest_without_a_gpu(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HIP_VISIBLE_DEVICES", "-1")
        return ctest(folder)


@pytest.mark.full
def test_the_executor_built_by_hipcc_passes():
    home = BUILDS / "hipcc_host"
    generate(home, EACH_FAMILY)
    verdicts = ctest(build_all(home, "host64"))
    assert verdicts == dict.fromkeys(["add.f16", "argmax.f16", "softmax.f16"], "Passed")


def build_twice(home, launcher, env, counts):
    """The hits and misses of each build of the kernels, in two build folders."""
    generate(home, "matrix: [{ops: neg, dtypes: f32}]")
    results = []
    for folder in "first", "second":
        run(launcher, "--zero-stats", env=env)
        setting = f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}"
        build_with_hipcc(home, folder, "gfx90a", setting, only="kernels", env=env)
        results.append(counts())
    units = len(list((home / "second").rglob("*.cpp.o")))
    assert units > 2
    assert results == [(0, units), (units, 0)]
    first, second = (
        list(read_resources(home / f / "lib/libkernels.so")) for f in ("first", "second")
    )
    assert first
    assert first == second


@pytest.mark.full
def test_ccache_serves_a_second_folder(tmp_path):
    need("ccache", shutil.which("ccache"))
    env = {"CCACHE_DIR": str(tmp_path / "cache")}

    def counts():
        printed = run("ccache", "--print-stats", env=env).stdout
        stats = {name: int(value) for name, value in map(str.split, printed.splitlines())}
        return stats["direct_cache_hit"] + stats["preprocessed_cache_hit"], stats["cache_miss"]

    build_twice(tmp_path, "ccache", env, counts)


@pytest.mark.full
def test_sccache_serves_a_second_folder(tmp_path):
    version = shutil.which("sccache") and run("sccache", "--version").stdout
    # Older ones cannot listen on a socket of the test's own.
    need("sccache 0.10 or later", version and not re.search(r" 0\.\d\.", version))

    def counts():
        stats = json.loads(run("sccache", "-s", "--stats-format=json", env=env).stdout)["stats"]
        return tuple(sum(stats[kind]["counts"].values()) for kind in ("cache_hits", "cache_misses"))

    with tempfile.TemporaryDirectory() as short:  # a socket's path has 108 bytes at most
        env = {
            "SCCACHE_DIR": str(tmp_path / "cache"),
            "SCCACHE_SERVER_UDS": os.path.join(short, "socket"),
            "SCCACHE_CONF": os.devnull,
        }
        run("sccache", "--start-server", env=env)
        try:
            build_twice(tmp_path, "sccache", env, counts)
        finally:
            run("sccache", "--stop-server", env=env)
