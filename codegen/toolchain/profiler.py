"""Times one problem with a build's profiler, and names the winner."""

import json
import re
import signal
import subprocess
from collections.abc import Mapping
from typing import Any

from codegen.diagnostics import BuildError, InputError
from codegen.dtypes import BY_NAME
from codegen.instances.parts import Instance
from codegen.toolchain.cmake import Build
from codegen.tuning.baking import tile_of
from codegen.tuning.problems import Problem
from codegen.tuning.winners import Contest, Tensor, Winner

# Dispatch's own pick stands unless another takes less than this share of its time: a smaller gain
# is within the noise of a timing.
_CLEAR_GAIN = 0.98
_BAD_ARGUMENTS = 2


def time_problem(build: Build, problem: Problem) -> dict[str, Any]:
    """The profiler's report."""
    command = [str(build.folder / "bin" / f"{build.name}_profiler"), *problem.flags, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    said = re.sub(r"^(error|skipped): ", "", done.stderr.strip())
    if done.returncode == _BAD_ARGUMENTS:
        raise InputError.at(problem.where, re.sub(r"--(\w+)", r"`\1`", said))
    if done.returncode != 0:
        killed = done.returncode == -signal.SIGKILL
        silent = "was killed, perhaps for lack of memory" if killed else "crashed"
        raise BuildError(f"{problem.where}: cannot time it: {said or f'the profiler {silent}'}")
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def winner_of(report: Mapping[str, Any], instances: Mapping[str, Instance]) -> Winner:
    timed = report["problem"]
    tensors = tuple(
        Tensor(t["name"], BY_NAME[t["dtype"]], tuple(t["shape"]), tuple(t["strides"]))
        for t in (*timed["inputs"], *timed["outputs"])
    )
    axes = tuple(sorted(axis % timed["rank"] for axis in timed["axes"]))
    device, deterministic = report["device"], timed["deterministic"]
    contest = Contest(
        device["architecture"], timed["op"], tensors, axes, timed["nan"] == "ignore", deterministic
    )

    results = [r for r in report["results"] if not (deterministic and r["atomic"])]
    times = {result["instance"]: result["time_us"] for result in results}
    untuned = times[report["dispatch"]]
    best = min(times, key=times.__getitem__)
    if times[best] >= _CLEAR_GAIN * untuned:
        best = report["dispatch"]
    figures = (round(times[best], 2), round(untuned, 2))
    return Winner(contest, best, tile_of(instances[best]), *figures, device["name"])
