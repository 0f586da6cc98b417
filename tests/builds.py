"""Builds libraries for the tests. Folders under build/tests are kept, so a second run is quick."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from filelock import FileLock

from codegen.toolchain.process import find_tool

ROOT = Path(__file__).parent.parent
BUILDS = ROOT / "build" / "tests"

# A GPU target, such as sm_90, for the tests marked `gpu`; `make test-gpu` sets it.
GPU_TARGET = os.environ.get("TILEWRIGHT_TEST_GPU")
LAUNCHER = ["--launcher", "ccache"] if shutil.which("ccache") else []


@dataclass(frozen=True)
class Library:
    source: Path  # the generated project
    folder: Path  # its build
    output: str = ""  # what the command printed


def need(what, present):
    """Skips a test or a file whose tool is missing. In CI, which installs all, that fails it."""
    if present:
        return
    if os.environ.get("TILEWRIGHT_CI"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}", allow_module_level=True)


def run(*command, check=True, env=None, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "CCACHE_NOHASHDIR": "1", **(env or {})}
    command = [str(word) for word in command]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
    assert not check or done.returncode == 0, f"{' '.join(command)}\n{done.stdout}{done.stderr}"
    return done


def tilewright(*arguments, **options):
    return run(sys.executable, "-m", "codegen", *arguments, **options)


def cmake(*arguments, **options):
    return run(find_tool("cmake"), *arguments, **options)


def build(key, matrix, target="host32", *flags, command="build"):
    """Runs `command` on the text `matrix`. Tests that give the same key share the build.

    So tests in different files may share a key only if they give the same matrix.

    Every library has the same place relative to its build, so that ccache compiles the runtime and
    the tools once for all libraries of one name.
    """
    home = BUILDS / key
    home.mkdir(parents=True, exist_ok=True)
    library = Library(home / "generated", home / target.replace(",", "-").replace(":", "_"))
    with FileLock(home / "lock"):
        (home / "instances.yaml").write_text(matrix)
        options = ["--force", "--target", target, "-B", library.folder, *LAUNCHER, *flags]
        done = tilewright(command, *options, cwd=home, env={"CCACHE_BASEDIR": str(home)})
    assert "warning" not in done.stderr, done.stderr
    return replace(library, output=done.stdout)


def verify_small_cases(library, *flags, env=None):
    """Large cases take most of the verifier's time. They test looping and splitting, which all ops
    share, so only some matrices run them.
    """
    run(library.folder / "bin/kernels_verify", "--largest", 10000, *flags, env=env)


def load(library, name="kernels"):
    """Imports the module of a `--python` build, under a name that no other build has."""
    alias = re.sub(r"\W", "_", f"{name}_{library.folder.parent.name}_{library.folder.name}")
    if alias not in sys.modules:
        path = library.folder / "python" / name / "__init__.py"
        spec = importlib.util.spec_from_file_location(alias, path)
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[alias])
    return sys.modules[alias]
