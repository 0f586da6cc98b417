"""Other people's CMake projects find, add and link a generated library."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from consuming import (
    PROGRAMS,
    QUICK,
    TINY,
    compiler,
    fresh,
    generate,
    installed,
    library,
    make,
    project,
)

from tests.builds import GPU_TARGET, cmake, need, run

SMALL = "matrix: {ops: [neg, sum], dtypes: f32}"
FUSSY = "-Wmissing-declarations -Wconversion -Wshadow -Wfloat-equal -Werror"
OTHER = "name: other\nops: {neg: {inputs: x, outputs: {y: 10 - x}}}\n" + TINY


def executable(name, source, *libraries):
    return (
        f'add_executable({name} "{PROGRAMS / source}")\n'
        f"target_link_libraries({name} PRIVATE {' '.join(libraries)})"
    )


def run_installed(home, prefix, languages, source, *libraries):
    packages = dict.fromkeys(library.split("::")[0] for library in libraries)
    found = [f"find_package({package} REQUIRED)" for package in packages]
    app = project(home, languages, *found, executable("app", source, *libraries))
    run(make(app, home / "build", f"-DCMAKE_PREFIX_PATH={prefix}") / "app")


def commands(folder):
    """Each source's compiler flags, by its file name."""
    listed = json.loads((folder / "compile_commands.json").read_text())
    return {Path(entry["file"]).name: entry["command"].split() for entry in listed}


def test_a_c_project_finds_the_shared_library(tmp_path):
    run_installed(tmp_path, installed(), "C", "interface.c", "kernels::kernels")


def test_the_package_holds_the_templates(tmp_path):
    run_installed(tmp_path, installed(), "CXX", "handmade.cpp", "kernels::tilewright")


def test_every_symbol_of_the_templates_has_the_librarys_namespace():
    """One that lacked it would be merged with its namesake of another library."""
    objects = [
        file
        for part in ("", "_kernels", "_runtime", "_tilewright")
        for file in (library().folder / f"CMakeFiles/kernels{part}.dir").rglob("*.o")
    ]
    symbols = run("nm", "--demangle", *objects).stdout
    assert set(re.findall(r"\btilewright::(\w+)", symbols)) == {"tilewright_kernels"}


@pytest.mark.parametrize("shared", [False, True], ids=["static", "shared"])
def test_two_libraries_in_one_parent_and_one_prefix(shared):
    home = fresh("consumers-two")
    generate(SMALL, home / "app/first")
    generate(OTHER, home / "app/second")
    both = ("kernels::kernels", "other::other")
    app = project(
        home / "app",
        "C CXX",
        "add_subdirectory(first)",
        "add_subdirectory(second)",
        executable("two", "two_libraries.cpp", *both),
        executable("from_c", "interface.c", "kernels::kernels"),
    )
    settings = [QUICK, f"-DBUILD_SHARED_LIBS={shared}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    folder = make(app, home / "build", *settings)
    run(folder / "two")
    run(folder / "from_c")
    assert (folder / "first/lib" / ("libkernels.so" if shared else "libkernels.a")).exists()

    # The parent keeps its flags and its empty build type, and gets no tools or tests.
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (folder / "CMakeCache.txt").read_text()
    flags = commands(folder)
    assert [f for f in flags["two_libraries.cpp"] if re.match("-[DOWf]", f)] == ["-O0"]
    assert "-O2" in flags["planning.cpp"] and "report.cpp" not in flags

    cmake("--install", folder, "--prefix", home / "prefix")
    shutil.rmtree(folder)
    run_installed(home / "cpp", home / "prefix", "CXX", "two_libraries.cpp", *both)
    run_installed(home / "c", home / "prefix", "C", "interface.c", "kernels::kernels")


def test_a_moved_folder_serves_a_c_caller_without_python():
    """The parent's warnings are errors, too."""
    home = fresh("consumers-moved")
    odd = home / "é b (ü)"
    app = project(
        odd,
        "C",
        "add_subdirectory(généré)",
        executable("app", "interface.c", "kernels::kernels"),
    )
    generate(SMALL, home / "generated").rename(odd / "généré")

    no_python = {"PYTHONHOME": str(home)}  # no interpreter starts without its library
    flags = f"{QUICK} {FUSSY}"
    for shared in ("ON", "OFF"):
        run(make(app, odd / "bâti", flags, f"-DBUILD_SHARED_LIBS={shared}", env=no_python) / "app")


def hip_settings():
    """CMake's HIP language refuses hipcc, so it gets hipcc's clang and libraries."""
    need("hipcc", shutil.which("hipcc"))
    probe = ["hipcc", "--offload-arch=gfx90a", "-###", "-c", "-xhip", os.devnull]
    shown = run(*probe, env={"HIP_PLATFORM": "amd"}).stderr
    clang = Path(re.search(r'"(\S+)" "-cc1"', shown)[1]).with_name("clang++")
    bitcode = re.search(r'"([^"]+)/ocml.bc"', shown)[1]
    root = Path(shutil.which("hipcc")).resolve().parent.parent
    flags = f"--rocm-path={root} --rocm-device-lib-path={bitcode}"
    return [
        f"-DCMAKE_HIP_COMPILER={clang}",
        f"-DCMAKE_HIP_FLAGS={flags}",
        "-DCMAKE_HIP_PLATFORM=amd",
    ]


def gpu_parent(target, shared):
    """Runs a g++ project with GPU code of its own, and no GPU_TARGETS. Returns the status."""
    language = "HIP" if target.startswith("gfx") else "CUDA"
    home = fresh(f"consumers-{language}")
    generate(TINY, home / "app/generated")
    own = [
        executable("app", "own_kernel.cu", "kernels::kernels", "kernels::tilewright"),
        f'set_source_files_properties("{PROGRAMS}/own_kernel.cu" PROPERTIES LANGUAGE {language})',
    ]
    app = project(home / "app", f"CXX {language}", "add_subdirectory(generated)", *own)
    settings = [
        QUICK,
        f"-DCMAKE_CXX_COMPILER={compiler('gcc', 'c++')}",
        f"-DCMAKE_{language}_ARCHITECTURES={target.removeprefix('sm_')}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        *(hip_settings() if language == "HIP" else cuda_settings()),
    ]
    folder = make(app, home / "build", *settings, f"-DBUILD_SHARED_LIBS={shared}")
    fast = [name for name, flags in commands(folder).items() if "--use_fast_math" in flags]
    assert fast == ["own_kernel.cu"] * (language == "CUDA")

    cmake("--install", folder, "--prefix", home / "prefix")
    finder = project(home / "finder", f"CXX {language}", "find_package(kernels REQUIRED)", *own)
    found = make(finder, home / "found", *settings, f"-DCMAKE_PREFIX_PATH={home / 'prefix'}")
    return {run(each / "app", check=False).returncode for each in (folder, found)}


def cuda_settings():
    need("nvcc", shutil.which("nvcc"))
    return ["-DCMAKE_CUDA_FLAGS=--use_fast_math"]


@pytest.mark.parametrize(
    ("target", "shared"),
    [
        pytest.param("sm_90", False, marks=pytest.mark.full),
        ("gfx90a", True),
        pytest.param("sm_90", True, marks=pytest.mark.full),
        pytest.param("gfx90a", False, marks=pytest.mark.full),
    ],
)
def test_a_gcc_parent_with_a_gpu_language(target, shared):
    assert gpu_parent(target, shared) in ({0}, {77})


@pytest.mark.gpu
def test_a_gcc_parent_on_the_gpu():
    assert gpu_parent(GPU_TARGET, shared=True) == {0}
