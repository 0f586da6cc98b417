"""Measures what the library costs to build: python benchmarks/build_cost.py

It builds f32 `sum` from nothing, then adds one op and dtype at a time and builds again. Only the
library is built, by one job and with no compiler cache. It fails if a step is over its budget.

Times are counted in trivial files: the CPU time that the same compiler takes for a HIP file with
one kernel of one line. That unit is measured again after each step, to follow the machine's load.
"""

import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

sys.path.insert(0, str(Path(__file__).parent.parent))

from codegen.cli.generating import write_project
from codegen.cli.reading import read_library
from codegen.toolchain.cmake import Build
from codegen.toolchain.process import find_tool
from codegen.toolchain.targets import resolve_target

MEMORY_BUDGET, FIRST_SIZE_BUDGET = 500 * 10**6, 10**6
# An op, its dtypes, and its budget in trivial files.
STEPS = (
    ("sum", "f32", 20),
    ("sum", "bf16", 8),
    ("sum", "i8", 8),
    ("argmax", "f32", 8),
    ("mean_var", "f16", 8),
    ("add", "f32", 8),
    ("bias_gelu", "bf16", 8),
    ("copy", "{in: bf16, out: f8e4m3}", 8),
    ("softmax", "bf16", 12),
    ("layer_norm", "f16", 12),
    ("add_rms_norm", "bf16", 12),
    ("row_quant", "{in: bf16, out: f8e4m3}", 12),
)
TARGET = "gfx90a"
_TRIVIAL = """#include <hip/hip_runtime.h>
__global__ void fill(float* x) { x[threadIdx.x] = 1; }
void launch(float* x) { fill<<<1, 64>>>(x); }
"""


@dataclass(frozen=True)
class Cost:
    seconds: float  # user and system, of every process
    memory: int  # the peak of the largest process
    size: int  # of the whole shared library


def usage_of(command: list[str]) -> resource.struct_rusage:
    environment = os.environ | {"CCACHE_DISABLE": "1", "HIP_PLATFORM": "amd"}
    with subprocess.Popen(command, stdout=sys.stderr, env=environment) as job:
        _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return usage


def trivial_seconds(home: Path) -> float:
    source = home / "trivial.hip"
    source.write_text(_TRIVIAL, "utf-8")
    words = ["hipcc", "-O3", f"--offload-arch={TARGET}", "-c", str(source), "-o", os.devnull]
    return median(u.ru_utime + u.ru_stime for u in map(usage_of, [words] * 3))


def build(home: Path, entries: list[str]) -> Cost:
    matrix = home / "instances.yaml"
    matrix.write_text(f"matrix: [{', '.join(entries)}]", "utf-8")
    made = Build("kernels", home / "generated", home / "build", resolve_target(TARGET))
    write_project(read_library(matrix), made.source, force=False)
    made.configure()
    usage = usage_of(
        [find_tool("cmake"), "--build", str(made.folder), "-j1", "--target", made.name]
    )
    size = (made.folder / "lib" / "libkernels.so").stat().st_size
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, size)


def main() -> None:
    lines = [
        "| step | trivial files | budget | peak memory, MB | code added, KB |",
        "|---" * 5 + "|",
    ]
    entries, size, over = [], 0, False
    with tempfile.TemporaryDirectory() as home:
        units = [trivial_seconds(Path(home))]
        for op, dtypes, budget in STEPS:
            entries.append(f"{{ops: {op}, dtypes: [{dtypes}]}}")
            cost = build(Path(home), entries)
            units.append(trivial_seconds(Path(home)))
            files = cost.seconds / mean(units[-2:])
            lines.append(
                f"| {'+ ' if size else ''}`{op}` {dtypes} | {files:.1f} | {budget} "
                f"| {cost.memory / 1e6:.0f} | {(cost.size - size) / 1e3:.0f} |"
            )
            over |= files > budget or cost.memory > MEMORY_BUDGET
            over |= not size and cost.size > FIRST_SIZE_BUDGET
            size = cost.size
    print(*lines, f"A trivial file took {mean(units):.1f} CPU-seconds.", sep="\n")
    sys.exit("over budget" if over else 0)


if __name__ == "__main__":
    main()
