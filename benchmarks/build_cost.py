"""Measures what the library costs to build: python benchmarks/build_cost.py [TARGET]

It builds f32 `sum` from nothing, then adds one op and dtype at a time and builds again. Only the
library is built, by one job and with no compiler cache. It fails if a step is over its budget.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from codegen.cli.generating import write_project
from codegen.cli.reading import read_library
from codegen.toolchain.cmake import Build
from codegen.toolchain.process import find_tool
from codegen.toolchain.targets import resolve_target

MEMORY_BUDGET, FIRST_SIZE_BUDGET = 500 * 10**6, 10**6
# An op, its dtypes, and its budget in CPU-seconds.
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


@dataclass(frozen=True)
class Cost:
    seconds: float  # user and system, of every process
    memory: int  # the peak of the largest process
    size: int  # of the whole shared library


def build(home: Path, entries: list[str], target: str) -> Cost:
    matrix = home / "instances.yaml"
    matrix.write_text(f"matrix: [{', '.join(entries)}]", "utf-8")
    made = Build("kernels", home / "generated", home / "build", resolve_target(target))
    write_project(read_library(matrix), made.source, force=False)
    made.configure()

    command = [find_tool("cmake"), "--build", str(made.folder), "-j1", "--target", made.name]
    with subprocess.Popen(
        command, stdout=sys.stderr, env=os.environ | {"CCACHE_DISABLE": "1"}
    ) as job:
        _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit("the build failed")
    size = (made.folder / "lib" / "libkernels.so").stat().st_size
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, size)


def main(target: str = "gfx90a") -> None:
    lines = ["| step | CPU-seconds | budget | peak memory, MB | code added, KB |", "|---" * 5 + "|"]
    entries, size, over = [], 0, False
    with tempfile.TemporaryDirectory() as home:
        for op, dtypes, budget in STEPS:
            entries.append(f"{{ops: {op}, dtypes: [{dtypes}]}}")
            cost = build(Path(home), entries, target)
            lines.append(
                f"| {'+ ' if size else ''}`{op}` {dtypes} | {cost.seconds:.1f} | {budget} "
                f"| {cost.memory / 1e6:.0f} | {(cost.size - size) / 1e3:.0f} |"
            )
            over |= cost.seconds > budget or cost.memory > MEMORY_BUDGET
            over |= not size and cost.size > FIRST_SIZE_BUDGET
            size = cost.size
    print(*lines, sep="\n")
    sys.exit("over budget" if over else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
