"""Builds a library inside a parent project, for tests that change its flags or its sources."""

import re
from dataclasses import dataclass

from codegen.toolchain.cmake import default_jobs
from codegen.toolchain.process import find_tool
from tests import builds
from tests.commands import invoke

# One op of each family. The tools' tests all use it, so that ccache compiles it once.
MATRIX = """\
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: sum, dtypes: f32, tiles: [auto, slim], atomic: true}
  - {ops: [add, rms_norm], dtypes: f16}
"""

# This makes the library think that it is the top-level project. It then gets the flags of the
# other tests' builds, so ccache can reuse their objects.
_AS_IF_ALONE = """\
file(CONFIGURE OUTPUT alone.cmake CONTENT "set(PROJECT_IS_TOP_LEVEL ON)")
set(CMAKE_PROJECT_kernels_INCLUDE "${CMAKE_BINARY_DIR}/alone.cmake")
"""
_PARENT = """\
cmake_minimum_required(VERSION 3.25)
project(workbench LANGUAGES CXX)
set(KERNELS_TOOLS ON)
{before}
add_subdirectory(generated)
{after}
"""


@dataclass(frozen=True)
class Workbench:
    """Only one test file may use a key."""

    key: str
    target: str
    before: str = _AS_IF_ALONE  # CMake code on either side of the library
    after: str = ""

    @property
    def home(self):
        return builds.BUILDS / self.key

    def generate(self, matrix):
        self.home.mkdir(parents=True, exist_ok=True)
        write_if_changed(self.home / "CMakeLists.txt", _PARENT.format(**vars(self)))
        (self.home / "instances.yaml").write_text(matrix)
        invoke("generate", self.home / "instances.yaml", "-o", self.home / "generated", "--force")

    def build(self, program, file=None):
        """The path of an executable of the library's or the parent's, or of another `file`."""
        folder, environment = self.home / self.target, {"CCACHE_BASEDIR": str(self.home)}
        if not (folder / "build.ninja").exists():
            settings = {
                "CMAKE_BUILD_TYPE": "Release",
                "CMAKE_CXX_COMPILER_LAUNCHER": "".join(builds.LAUNCHER[1:]),
                "CMAKE_MAKE_PROGRAM": find_tool("ninja"),
                "GPU_TARGETS": self.target,
            }
            flags = (f"-D{name}={value}" for name, value in settings.items())
            builds.cmake("-S", self.home, "-B", folder, "-GNinja", *flags, env=environment)
        builds.cmake("--build", folder, "-t", program, "-j", default_jobs(), env=environment)
        return next(folder.glob(f"**/{file}" if file else f"**/bin/{program}"))


def write_if_changed(path, text):
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def replaced(path, old, new):
    """The file's new text. `old` must stand in it exactly once, whatever its blanks."""
    pattern = r"\s*".join(map(re.escape, old.split()))
    text, count = re.subn(pattern, lambda _: new, path.read_text())
    assert count == 1, f"{path} has {old!r} {count} times; bring the test up to date with it"
    return text
