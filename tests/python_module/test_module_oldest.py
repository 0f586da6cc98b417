"""The module's tests again, on the oldest Python, PyTorch, NumPy and JAX that it supports."""

import ast
import re
import shutil
import sys
from pathlib import Path

import pytest
import transformed_module
from gradient_module import module_for
from module_builds import PREBUILT, kernels_build, llm_for

from tests.builds import BUILDS, ROOT, need, run

FILES = ["autograd", "calls", "functorch", "grad_mode", "gradients", "torch"]


def oldest():
    """The releases that the module itself checks for."""
    source = (ROOT / "codegen/python/_arrays.py").read_text()
    table = ast.literal_eval(re.search(r"^OLDEST = (.*)", source, re.MULTILINE)[1])
    return {package: f"{major}.{minor}" for package, (major, minor) in table.items()}


def test_the_manual_names_them():
    releases = "PyTorch {torch}, NumPy {numpy} and JAX {jax}".format(**oldest())
    assert releases in (ROOT / "docs/python.md").read_text()


def environment(torch, numpy):
    """PyTorch comes from conda-forge, whose CPU build is a tenth of the size of pip's wheel."""
    home = BUILDS / f"torch-{torch}-numpy-{numpy}"
    if not (home / "complete").exists():
        need("micromamba", shutil.which("micromamba"))
        shutil.rmtree(home, ignore_errors=True)
        packages = "python=3.10", "pip", f"pytorch-cpu={torch}", f"numpy={numpy}"
        channel = "--override-channels", "-c", "conda-forge"
        run("micromamba", "create", "-qy", "-p", home, *channel, *packages)
        run(home / "bin/python", "-m", "pip", "install", f"{ROOT}[test]", f"numpy=={numpy}.*")
        (home / "complete").touch()
    return home


@pytest.mark.full
def test_the_oldest_releases_work():
    python = environment(oldest()["torch"], oldest()["numpy"]) / "bin/python"
    kernels_build(), llm_for(), module_for("cpu"), transformed_module.module_for("cpu")
    files = [Path(__file__).with_name(f"test_module_{name}.py") for name in FILES]
    options = "-q", "--tb=short", "-p", "no:cacheprovider", "-k", "not test_build_says"
    run(python, "-m", "pytest", *options, *files, cwd=ROOT, env={PREBUILT: "1"})


@pytest.mark.full
def test_the_oldest_jax_works():
    release = oldest()["jax"]
    packages = BUILDS / f"jax-{release}"
    if not packages.exists():
        wanted = f"jax=={release}.0", f"jaxlib=={release}.0"
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", packages, *wanted)
    options = "-q", "--tb=short", "-p", "no:cacheprovider", "-k", "not i64"  # by a newer switch
    file = Path(__file__).with_name("test_module_jax.py")
    run(sys.executable, "-m", "pytest", *options, file, cwd=ROOT, env={"PYTHONPATH": str(packages)})
