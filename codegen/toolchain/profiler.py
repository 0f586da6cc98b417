"""Times one problem with a build's profiler, and names the winner."""

import json
import re
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from codegen.diagnostics import BuildError, InputError
from codegen.instances.contests import Contest, Tensor
from codegen.instances.fixed import plan_for
from codegen.instances.parts import Instance
from codegen.matrix.spec import Problem
from codegen.toolchain.cmake import Build
from codegen.tuning.baking import tile_of
from codegen.tuning.trials import same_call
from codegen.tuning.winners import Winner

# Dispatch's own pick stands unless another takes less than this share of its time: a smaller gain
# is within the noise of a timing.
_CLEAR_GAIN = 0.98
_BAD_ARGUMENTS = 2


def time_problem(build: Build, problem: Problem) -> dict[str, Any]:
    """The profiler's report."""
    command = [str(build.folder / "bin" / f"{build.name}_profiler"), *flags_of(problem), "--json"]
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


def flags_of(problem: Problem) -> Iterator[str]:
    def spelt(numbers: Iterable[int]) -> str:
        return ",".join(map(str, numbers))

    variant = problem.variant
    yield f"--op={variant.op.name}"
    for operand, tensor in zip(variant.op.operands, problem.tensors, strict=True):
        yield f"--dtype={tensor.name}={tensor.dtype}"
        if tensor.name in variant.op.inputs or not operand.is_allocated:
            yield f"--shape={tensor.name}={spelt(tensor.shape)}"
        yield f"--strides={tensor.name}={spelt(tensor.strides)}"
        yield from [f"--offset={tensor.name}={tensor.offset}"] * bool(tensor.offset)
    yield from [f"--axes={spelt(problem.axes)}"] * (not variant.op.named)
    yield from (f"--scalar={name}={value!r}" for name, value in problem.scalars)
    yield f"--nan={'ignore' if variant.ignore_nan else 'propagate'}"
    yield from ["--nondeterministic"] * (not problem.deterministic)


def winner_of(
    problem: Problem, report: Mapping[str, Any], instances: Mapping[str, Instance]
) -> Winner:
    variant, device, usual = problem.variant, report["device"], report["dispatch"]
    tensors = tuple(Tensor(t.name, t.dtype, t.shape, t.strides, t.offset) for t in problem.tensors)
    contest = Contest(
        device["architecture"],
        variant.op.name,
        tensors,
        problem.stated_axes,
        variant.ignore_nan,
        problem.deterministic,
        problem.integers,
    )

    def is_own(name: str) -> bool:
        fixing = instances[name].fixing
        return fixing is not None and same_call(fixing.problem, problem)

    def may_win(name: str) -> bool:
        if instances[name].fixing:
            return is_own(name) or name == usual
        return not (problem.deterministic and instances[name].atomic)

    times = {r["instance"]: r["time_us"] for r in report["results"] if may_win(r["instance"])}
    best = min(times, key=times.__getitem__)
    if times[best] >= _CLEAR_GAIN * times[usual]:
        best = usual
    figures = (round(times[best], 2), round(times[usual], 2), device["name"])
    if not is_own(best):
        return Winner(contest, best, tile_of(instances[best]), *figures)
    tile = plan_for(instances[best], contest.architecture).tile
    return Winner(contest, next(filter(is_own, instances)), None, *figures, fixed_tile=tile)
