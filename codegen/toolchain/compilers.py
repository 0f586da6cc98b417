"""Finds the compiler for a target."""

import shutil

from codegen.diagnostics import BuildError
from codegen.toolchain.targets import Target


def compiler_settings(target: Target) -> dict[str, str]:
    """The CMake variables that choose it."""
    if target.platform == "host":
        return {}
    program, language = ("hipcc", "CXX") if target.platform == "amd" else ("nvcc", "CUDA")
    if found := shutil.which(program):
        return {f"CMAKE_{language}_COMPILER": found}
    raise BuildError(f"{program} was not found; install it, or put it on PATH")
