"""Installed outside the checkout, with nothing but what it declares, `init` and `verify` work."""

import os
import shutil
import sys
from zipfile import ZipFile

import pytest

from tests import builds

ALONE = {"PYTHONPATH": ""}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's packaged files, as a git repository."""
    builds.need("git", shutil.which("git"))
    folder = tmp_path_factory.mktemp("repository")
    for name in ("codegen", "cpp_tests", "examples", "pyproject.toml", "README.md", ".gitignore"):
        if (path := builds.ROOT / name).exists():
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=0")
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-verify", "-m", "All"]):
        builds.run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    builds.run(sys.executable, "-m", "venv", folder, env=ALONE)
    return folder / "bin"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Both installations use it, so the second finds the same files already compiled."""
    folder = tmp_path_factory.mktemp("project") / "my kernëls"
    folder.mkdir()
    return folder


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.full)])
def test_init_and_verify(origin, repository, programs, project, tmp_path):
    package = f"git+{repository.as_uri()}"
    if origin == "wheel":
        builds.run(programs / "pip", "wheel", "--no-deps", "-w", tmp_path, repository, env=ALONE)
        [package] = tmp_path.glob("*.whl")
        assert not [name for name in ZipFile(package).namelist() if "tests/" in name]
    builds.run(programs / "pip", "uninstall", "--yes", "tilewright", env=ALONE)
    builds.run(programs / "pip", "install", "--no-compile", package, env=ALONE)

    # CMake and ninja must come with the package, so those of the tests' own environment are hidden.
    path = [p for p in os.get_exec_path() if p != os.path.dirname(sys.executable)]
    options = {"cwd": project, "env": ALONE | {"PATH": os.pathsep.join(path)}}
    options["env"]["CCACHE_BASEDIR"] = str(project)
    (project / "instances.yaml").unlink(missing_ok=True)
    builds.run(programs / "tilewright", "init", **options)
    flags = ("--target", "host32", "-B", "host32", *builds.LAUNCHER)
    done = builds.run(programs / "tilewright", "verify", *flags, **options)
    assert "passed, 0 failed, 0 skipped" in done.stdout
    builds.tilewright("generate", "--check", cwd=project)  # the checkout gives the same bytes
