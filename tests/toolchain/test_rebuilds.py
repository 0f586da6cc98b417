"""Whatever a rebuild changes, nothing of the earlier build passes for the new one.

The tests share one folder, whose path has a comma, and each leaves it for the next to repair.
"""

import sys
from pathlib import Path

import pytest

from tests import builds

KEY = "rebuilds,1"
HOME = builds.BUILDS / KEY
FOLDER = HOME / "host32"


def matrix(formula, name="kernels"):
    op = f"f: {{inputs: x, outputs: {{y: '{formula}'}}}}"
    return f"name: {name}\nops: {{{op}}}\nmatrix: {{ops: f, dtypes: f32}}"


def build(text, *flags, command="build"):
    return builds.build(KEY, text, "host32", *flags, command=command)


def failed_build(text, *flags):
    (HOME / "instances.yaml").write_text(text)
    options = ("--target", "host32", "-B", FOLDER, *flags)
    done = builds.tilewright("build", *options, cwd=HOME, check=False)
    assert done.returncode == 1
    return done.stderr


def f_of_three(name="kernels"):
    """What the module computes, or the last line of its error."""
    code = f"import numpy, {name} as module; print(module.f(numpy.float32([3]))[0])"
    path = {"PYTHONPATH": str(FOLDER / "python")}
    done = builds.run(sys.executable, "-c", code, env=path, check=False)
    return (done.stdout + done.stderr).splitlines()[-1]


def test_a_module_follows_its_op_even_without_the_flag():
    build(matrix("x"), "--python")
    assert f_of_three() == "3.0"
    build(matrix("-x"), command="verify")
    assert f_of_three() == "-3.0"


def test_the_module_of_an_unfinished_build_refuses_to_import():
    build(matrix("x"), "--python")
    failed_build(matrix("-x"), "--python", "--launcher", "false")
    assert f_of_three().startswith("ImportError: the build of kernels has not finished")
    build(matrix("x"))
    assert f_of_three() == "3.0"


def test_plain_cmake_leaves_no_old_module_or_tests_once_they_are_off():
    build(matrix("x"), "--python")
    (HOME / "instances.yaml").write_text(matrix("-x"))
    builds.tilewright("generate", cwd=HOME)
    builds.cmake(FOLDER, "-DKERNELS_PYTHON=OFF", "-DKERNELS_TOOLS=OFF")
    assert not (FOLDER / "python/kernels").exists()
    assert not (FOLDER / "CTestTestfile.cmake").exists()

    two = matrix("-x").replace("dtypes: f32", "dtypes: [f32, i32]")
    assert "2 passed" in build(two, command="verify").output


def test_a_project_that_is_generated_anew_during_its_build_leaves_no_module(tmp_path):
    build(matrix("x"), "--python")
    meddler = tmp_path / "meddler"
    compiler = f'CCACHE_BASEDIR="{HOME}" exec {" ".join(builds.LAUNCHER[1:])} "$@"'
    meddler.write_text(f'#!/bin/sh\necho >> "{HOME}/generated/manifest.json"\n{compiler}\n')
    meddler.chmod(0o755)
    assert "generated anew" in failed_build(matrix("x"), "--python", "--launcher", meddler)
    assert f_of_three().startswith("ImportError")


def test_a_folder_follows_its_python(tmp_path):
    """The other Python is this one under another prefix, so that its headers lie elsewhere."""
    build(matrix("x"), "--python")
    for folder in "include", "lib":
        (tmp_path / folder).symlink_to(Path(sys.base_prefix, folder))
    other = tmp_path / "python"
    other.write_text(f'#!/bin/sh\nPYTHONHOME={tmp_path} exec {sys._base_executable} "$@"\n')
    other.chmod(0o755)
    builds.cmake(FOLDER, f"-DPython_EXECUTABLE={other}")
    assert f"{tmp_path}/include" in (FOLDER / "build.ninja").read_text()


def test_a_new_name_leaves_nothing_of_the_old_one():
    build(matrix("x"), "--python")
    failed_build(matrix("x", "other"), "--launcher", "false")
    left = [
        path for path in FOLDER.rglob("*kernels*") if "other" not in str(path.relative_to(HOME))
    ]
    assert left == []


@pytest.mark.full
def test_a_library_named_python_has_a_module():
    build(matrix("-x", "Python"), "--python", "--no-tools")
    assert f_of_three("Python") == "-3.0"
