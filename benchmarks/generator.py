"""Times `tilewright generate` on large matrices: python -m benchmarks.generator [INSTANCES...]"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import cycle, islice
from math import ceil
from pathlib import Path

from codegen.instances.choosing import choose_instances
from codegen.matrix import parse_matrix

ROOT = Path(__file__).parent.parent
SIZES = (10_000, 100_000)
# One of each family.
EXPRESSIONS = (
    "silu(a) * b + {}",
    "sqrt(sum((a - b) ** 2) + {})",
    "a * rsqrt(mean(a * a) + {}) * b",
)


def tile_sweep(instances: int) -> dict[str, object]:
    """Five ops in two dtypes, on as many different tiles as it takes."""
    tiles = instances // 10
    sweep = {
        "block_warps": [1, 1],
        "block_tile": [[1 + n % 100, 64 * (1 + n // 100)] for n in range(tiles)],
        "warp_tile": [1, 64],
        "thread_tile": [1, 1],
    }
    ops = ["sum", "argmax", "add", "softmax", "rms_norm"]
    entry = {"ops": ops, "dtypes": ["f32", "bf16"], "tiles": "sweep"}
    return {"tiles": {"sweep": sweep}, "matrix": entry}


def many_ops(instances: int) -> dict[str, object]:
    """Ops that all differ, in one dtype, so that next to nothing is shared."""
    one_of_each = choose_instances(parse_matrix(json.dumps(_ops(len(EXPRESSIONS)))))
    given = sum(len(offering.instances) for offering in one_of_each)
    return _ops(ceil(instances / given * len(EXPRESSIONS)))


def _ops(count: int) -> dict[str, object]:
    ops = {
        f"op{n}": {"inputs": ["a", "b"], "outputs": {"y": text.format(n + 1)}}
        for n, text in enumerate(islice(cycle(EXPRESSIONS), count))
    }
    return {"ops": ops, "matrix": {"ops": list(ops), "dtypes": "bf16"}}


def generate(folder: str) -> tuple[int, float, float]:
    """The instances, the CPU seconds (user and system) and the peak megabytes of one process."""
    command = [sys.executable, "-m", "codegen", "generate"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE)
    assert process.stderr
    said = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or not (found := re.search(r"(\d+) instances", said)):
        sys.exit(said)
    return int(found[1]), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(make: Callable[[int], dict[str, object]], size: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "instances.yaml").write_text(json.dumps(make(size)))
        instances, first, peak = generate(folder)
        files = sum(path.is_file() for path in Path(folder, "generated").rglob("*"))
        _, again, _ = generate(folder)
    cells = (f"{instances:,}", f"{files:,}", f"{first:.1f}", f"{again:.1f}", f"{peak:.0f}")
    return f"| {make.__name__.replace('_', ' ')} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| matrix | instances | files | first run (CPU s) | second run | peak memory (MB) |")
    print("| --- | --: | --: | --: | --: | --: |")
    for matrix in (tile_sweep, many_ops):
        for wanted in map(int, sys.argv[1:] or SIZES):
            print(measure(matrix, wanted), flush=True)
