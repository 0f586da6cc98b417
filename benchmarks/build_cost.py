"""Measures what the library costs to build: python benchmarks/build_cost.py

It builds f32 `sum` from nothing, then adds one op and dtype at a time and builds again. Only the
library is built, by one job and with no compiler cache. It fails if a step is over its budget.

Times are counted in trivial files: the CPU time that the same compiler takes for a HIP file with
one kernel of one line. That unit is measured again after each step, to follow the machine's load.
Each figure is the median of three runs.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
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
    ("sum", "f32", 9),
    ("sum", "bf16", 5),
    ("sum", "i8", 5),
    ("argmax", "f32", 5),
    ("mean_var", "f16", 5),
    ("add", "f32", 4),
    ("bias_gelu", "bf16", 4),
    ("copy", "{in: bf16, out: f8e4m3}", 4),
    ("softmax", "bf16", 9),
    ("layer_norm", "f16", 9),
    ("add_rms_norm", "bf16", 9),
    ("row_quant", "{in: bf16, out: f8e4m3}", 9),
)
TARGET, RUNS = "gfx90a", 3
_TRIVIAL = """#include <hip/hip_runtime.h>
__global__ void fill(float* x) { x[threadIdx.x] = 1; }
void launch(float* x) { fill<<<1, 64>>>(x); }
"""


@dataclass(frozen=True)
class Cost:
    files: float  # the user and system time of every process, in trivial files
    memory: int  # the peak of the largest process
    size: int  # by which the shared library grew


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


def build(home: Path, entries: list[str]) -> resource.struct_rusage:
    matrix = home / "instances.yaml"
    matrix.write_text(f"matrix: [{', '.join(entries)}]", "utf-8")
    made = Build("kernels", home / "generated", home / "build", resolve_target(TARGET))
    write_project(read_library(matrix), made.source, force=False)
    made.configure()
    return usage_of([find_tool("cmake"), "--build", str(made.folder), "-j1", "--target", made.name])


def one_run() -> Iterator[Cost]:
    entries, size = [], 0
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        units = [trivial_seconds(home)]
        for op, dtypes, _ in STEPS:
            entries.append(f"{{ops: {op}, dtypes: [{dtypes}]}}")
            usage = build(home, entries)
            units.append(trivial_seconds(home))
            before, size = size, (home / "build/lib/libkernels.so").stat().st_size
            files = (usage.ru_utime + usage.ru_stime) / mean(units[-2:])
            yield Cost(files, usage.ru_maxrss * 1024, size - before)


def main() -> None:
    runs = [list(one_run()) for _ in range(RUNS)]
    over = runs[0][0].size > FIRST_SIZE_BUDGET
    print("| step | trivial files | budget | peak memory, MB | code added, KB |")
    print("|---" * 5 + "|")
    for number, ((op, dtypes, budget), *costs) in enumerate(zip(STEPS, *runs, strict=True)):
        cost = sorted(costs, key=lambda cost: cost.files)[RUNS // 2]
        print(
            f"| {'+ ' * (number > 0)}`{op}` {dtypes} | {cost.files:.1f} | {budget} "
            f"| {cost.memory / 1e6:.0f} | {cost.size / 1e3:.0f} |"
        )
        over |= cost.files > budget or cost.memory > MEMORY_BUDGET
    sys.exit("over budget" if over else 0)


if __name__ == "__main__":
    main()
