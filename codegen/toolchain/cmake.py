"""Configures and compiles a generated project."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from codegen.diagnostics import BuildError
from codegen.toolchain.folder import needs_fresh_start, toolchain_settings
from codegen.toolchain.process import find_tool, run
from codegen.toolchain.targets import Target

# What a compiler may take for one translation unit.
_JOB_BYTES = 700 * 2**20
# With less free than this a disk counts as full, since a tool that fails removes what it wrote.
_FULL_DISK_BYTES = 8 * 2**20
_NINJA_STEP = re.compile(r"\[(\d+)/(\d+)\] ")
# An error that the generated project raises itself. It says what to do, so it is shown alone.
_PROJECT_ERROR = re.compile(r"CMake Error at cmake/\S+ \(message\):((?:\n  .*)+)")


def default_jobs() -> int:
    """One for each core, as far as the free memory holds them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, int(psutil.virtual_memory().available) // _JOB_BYTES))


@dataclass(frozen=True)
class Build:
    name: str
    source: Path
    folder: Path
    target: Target
    python: bool = False
    jobs: int | None = None
    launcher: str | None = None
    emulate: bool = False
    runner: tuple[str, ...] = ()  # the command that starts each test

    def configure(self, tools: bool | None = None) -> None:
        """`tools` are the verifier and the profiler. With None the folder keeps its choice."""
        launcher = find_tool(self.launcher) if self.launcher else ""
        settings = {
            "CMAKE_MAKE_PROGRAM": find_tool("ninja"),
            "CMAKE_CXX_COMPILER_LAUNCHER": launcher,
            "CMAKE_CUDA_COMPILER_LAUNCHER": launcher,
            f"{self.name.upper()}_PYTHON": "ON" if self.python else "OFF",
            f"{self.name.upper()}_EMULATE": "ON" if self.emulate else "OFF",
            f"{self.name.upper()}_TEST_RUNNER": ";".join(
                w.replace(";", r"\;") for w in self.runner
            ),
            **toolchain_settings(self.target),
        }
        if tools is not None or self.emulate:
            settings[f"{self.name.upper()}_TOOLS"] = "ON" if tools or self.emulate else "OFF"
        if self.python:
            settings["Python_EXECUTABLE"] = sys.executable
        command = [find_tool("cmake"), "-S", str(self.source), "-B", str(self.folder), "-GNinja"]
        command += [f"-D{name}={value}" for name, value in settings.items()]
        command += ["--fresh"] if needs_fresh_start(self.source, self.folder, self.target) else []
        succeeded, lines = run("configuring", command)
        if succeeded:
            return
        if full := self._full_disk():
            (self.folder / "CMakeCache.txt").unlink(missing_ok=True)  # it holds failed trials
            raise BuildError("\n".join([*lines, f"CMake could not configure {self.folder}{full}"]))
        if advice := _PROJECT_ERROR.search("\n".join(lines)):
            raise BuildError(" ".join(advice[1].split()))
        raise BuildError("\n".join([*lines, f"CMake could not configure {self.folder}"]))

    def compile(self, only: str | None = None) -> None:
        """Everything, or `only` that CMake target."""
        jobs = str(self.jobs or default_jobs())
        command = [find_tool("cmake"), "--build", str(self.folder), "-j", jobs]
        command += ["--target", only] if only else []
        succeeded, lines = run("compiling", command, _NINJA_STEP, {"NINJA_STATUS": "[%f/%t] "})
        if not succeeded:
            failure = f"the build in {self.folder} failed{self._full_disk()}"
            raise BuildError("\n".join([*lines, failure]))
        if any("warning" in line for line in lines):
            print(*lines, sep="\n", file=sys.stderr)

    def _full_disk(self) -> str:
        """The end of a failure's sentence, if that is the cause: CMake does not name it."""
        for place in self.folder, Path(os.environ.get("TMPDIR", "/tmp")):
            if place.is_dir() and shutil.disk_usage(place).free < _FULL_DISK_BYTES:
                return f": the disk that holds {place} is full; make room, and run again"
        return ""
