"""The generated folder becomes a wheel where Tilewright is absent, and carries its release."""

import ctypes
import os
import shutil
import sys
import tarfile
from zipfile import ZipFile

import numpy as np
import pytest

from tests import builds

MATRIX = "release: 2.10.1rc3+mine\nmatrix: {ops: neg, dtypes: f32}"
ALONE = {"PYTHONPATH": ""}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """It lies in a repository that ignores it, and holds a stray build."""
    folder = tmp_path_factory.mktemp("shipped")
    builds.run("git", "init", cwd=folder)
    (folder / ".gitignore").write_text("generated/\n*.cmake\n")
    (folder / "instances.yaml").write_text(f"name: My_ops\n{MATRIX}")
    builds.tilewright("generate", cwd=folder)
    (folder / "generated/build").mkdir()
    (folder / "generated/build/stray.cpp").touch()
    return folder / "generated"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    builds.run(sys.executable, "-m", "venv", folder, env=ALONE)
    return folder / "bin"


def test_from_a_source_distribution_to_a_call(source, programs, tmp_path):
    builds.run(sys.executable, "-m", "build", "--sdist", "-o", tmp_path, source, env=ALONE)
    [archive] = tmp_path.glob("*.tar.gz")
    with tarfile.open(archive) as opened:
        assert not [name for name in opened.getnames() if "stray" in name]
    path = [p for p in os.get_exec_path() if p != os.path.dirname(sys.executable)]
    options = {"cwd": tmp_path, "env": ALONE | {"PATH": os.pathsep.join(path)}}
    builds.run(programs / "pip", "wheel", "-Ccmake.define.GPU_TARGETS=host32", archive, **options)
    [wheel] = tmp_path.glob("my_ops-2.10.1rc3+mine-cp310-abi3-*.whl")
    names = [name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert {name.split("/")[0] for name in names} == {"My_ops"}
    assert {"My_ops/__init__.pyi", "My_ops/py.typed"} < set(names)

    builds.run(programs / "pip", "install", wheel, f"numpy=={np.__version__}", **options)
    code = "import numpy, My_ops as m; print(m.__version__, m.targets(), m.neg(numpy.ones(1, 'f')))"
    done = builds.run(programs / "python", "-c", code, **options)
    assert done.stdout == "2.10.1rc3+mine ['host32'] [-1.]\n"
    builds.tilewright("generate", "--check", cwd=source.parent)


def test_a_wheel_called_kernels_is_refused(programs, tmp_path):
    (tmp_path / "instances.yaml").write_text(MATRIX)
    builds.tilewright("generate", cwd=tmp_path)
    command = (programs / "pip", "wheel", "./generated")
    done = builds.run(*command, cwd=tmp_path, env=ALONE, check=False)
    assert done.returncode != 0 and not list(tmp_path.glob("*.whl"))
    assert "give the matrix a name of your own" in " ".join(done.stderr.split())


@pytest.mark.full
@pytest.mark.parametrize(("target", "compiler"), [("gfx90a,gfx942", "hipcc"), ("sm_90", "nvcc")])
def test_a_gpus_package_installs_from_the_folder(source, programs, tmp_path, target, compiler):
    builds.need(compiler, shutil.which(compiler))
    install = (programs / "pip", "install", "--target", tmp_path, source)
    builds.run(*install, env=ALONE | {"GPU_TARGETS": target})
    code = "import My_ops; print(*My_ops.targets(), sep=',')"
    done = builds.run(programs / "python", "-c", code, cwd=tmp_path, env=ALONE)
    assert done.stdout.strip() == target


def test_the_release_in_c_and_cmake_and_a_build_with_no_tools():
    folder = builds.build("released", MATRIX, "host32", "--tools").folder
    release = ctypes.CDLL(str(folder / "lib/libkernels.so")).kernels_release
    release.restype = ctypes.c_char_p
    assert release() == b"2.10.1rc3+mine"
    assert 'PACKAGE_VERSION "2.10.1"' in (folder / "kernelsConfigVersion.cmake").read_text()

    assert (folder / "bin/kernels_verify").exists()
    for flags in ["--no-tools"], []:
        builds.build("released", MATRIX, "host32", *flags)
        assert not list((folder / "bin").iterdir())
    done = builds.tilewright("build", "--no-tools", "--emulate", cwd=folder.parent, check=False)
    assert done.returncode == 2 and "drop one" in done.stderr
