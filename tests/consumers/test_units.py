"""Builds and runs the C++ unit tests: those of the building blocks, and of the reference."""

import re
import shutil

import pytest
from consuming import CCACHE, compiler, library, make

from tests.builds import BUILDS, GPU_TARGET, ROOT, need, run

UNIT = ROOT / "cpp_tests" / "unit"


def unit_tests(target, *settings):
    folder = make(UNIT, BUILDS / "unit" / target, f"-DGPU_TARGETS={target}", *settings)
    return run(folder / "bin/unit_tests", check=False)


def assert_all_pass(done, sources):
    written = [name for file in sources for name in re.findall(r"TEST\((\w+)\)", file.read_text())]
    assert sorted(done.stdout.splitlines()) == sorted(f"ok {name}" for name in written), done.stdout
    assert done.returncode == 0


@pytest.mark.parametrize("target", ["host32", "host64"])
def test_on_the_executor(target):
    # Optimising these takes longer than running them.
    assert_all_pass(
        unit_tests(target, "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG="),
        UNIT.glob("*/*_test.cpp"),
    )


@pytest.mark.full
def test_they_build_with_hipcc():
    need("hipcc", shutil.which("hipcc"))
    assert unit_tests("gfx90a").stdout


@pytest.mark.gpu
def test_on_the_gpu():
    sources = [file for file in UNIT.glob("*/*_test.cpp") if file.parent.name != "platform"]
    assert_all_pass(unit_tests(GPU_TARGET), sources)


def test_the_reference(tmp_path):
    source, folder = library().source, library().folder
    gcc, objects = compiler("gcc", "c++"), tmp_path / "test.o"
    includes = [
        f"-I{each}" for each in (ROOT / "cpp_tests", source, source / "include", source / "src")
    ]
    flags = ["-std=c++17", "-O1", "-ffp-contract=off", *includes]
    run(*CCACHE, gcc, *flags, "-c", ROOT / "cpp_tests/reference_test.cpp", "-o", objects)
    libraries = [folder / "libkernels_tools.a", folder / "lib/libkernels.so"]
    run(gcc, objects, *libraries, f"-Wl,-rpath,{folder / 'lib'}", "-o", tmp_path / "test")
    run(tmp_path / "test")
