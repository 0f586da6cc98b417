"""`tune` from end to end, and what a baked winner does to dispatch."""

import json
import shlex
from dataclasses import replace

import pytest

from codegen.dtypes import BY_NAME, F32
from codegen.tuning.winners import Contest, Tensor, Winner, as_yaml, read_winners
from tests import builds
from tests.commands import library_of
from tests.workbench import MATRIX

PROBLEMS = """\
problems:
  - {op: sum, dtype: f32, shape: [96, 1024], axes: -1}
  - {op: add, shape: [64, 96], strides: {b: [1, 64]}}
  - {op: rms_norm, shape: {x: [8, 512], w: 512}, scalars: {eps: 1e-6}}
"""
AS_FLAGS = {
    "sum": "--op sum --shape 96,1024 --axes 1",
    "add": "--op add --shape 64,96 --strides b=1,64",
    "rms_norm": "--op rms_norm --shape 8,512 --shape w=512",
}


def pick(library, flags):
    """Dispatch's pick, which the profiler also checks against the reference."""
    program = library.folder / "bin/kernels_profiler"
    done = builds.run(program, *shlex.split(flags), "--instance=dispatch", "--verify", "--json")
    return json.loads(done.stdout)["dispatch"]


def won(instance, shape, axis, architecture="host32", deterministic=True):
    """A sum over one axis of a packed matrix."""
    x = Tensor("x", F32, shape, (shape[1], 1))
    y = Tensor("y", F32, (shape[1 - axis],), (1,))
    contest = Contest(architecture, "sum", (x, y), (axis,), False, deterministic)
    return Winner(
        contest, f"sum.f32.{instance}", "1x1_1x256_1x256_1x4" if "slim" in instance else None
    )


@pytest.mark.parametrize(
    "target", ["host32", pytest.param(builds.GPU_TARGET, marks=pytest.mark.gpu)]
)
def test_tune_saves_winners_that_dispatch_then_picks(target, tmp_path):
    problems, tuning = tmp_path / "problems.yaml", tmp_path / "winners.yaml"
    problems.write_text(PROBLEMS)
    elsewhere = won("slim", (8, 8), 1, "gfx906")
    tuning.write_text(as_yaml([elsewhere]))
    builds.build("tune", MATRIX, target, "--problems", problems, "--tuning", tuning, command="tune")

    kept, *winners = read_winners(tuning)
    assert kept == elsewhere
    assert sorted(winner.contest.op for winner in winners) == sorted(AS_FLAGS)
    library = builds.build("tune", MATRIX, target, "--tuning", tuning, "--winners-only")
    for winner in winners:
        assert winner.contest.architecture == target
        assert 0 < winner.time_us <= winner.untuned_us
        assert pick(library, AS_FLAGS[winner.contest.op]) == winner.instance


@pytest.mark.parametrize(
    ("bad", "status", "message"),
    [
        ("{op: sum, shape: 8, axes: 1}", 2, "`axes`: the shape (8) has no axis 1"),
        (f"{{op: sum, shape: [{2**23}, {2**23}]}}", 1, "cannot time it: out of host memory"),
    ],
    ids=["refused", "too_large"],
)
def test_a_problem_that_fails_costs_no_other_its_result(bad, status, message, tmp_path):
    library = builds.build("tune", MATRIX)
    problems, tuning = tmp_path / "problems.yaml", tmp_path / "winners.yaml"
    problems.write_text(f"problems:\n- {bad}\n- {{op: sum, shape: 8}}\n")
    flags = ("--target", "host32", "-B", library.folder, "--problems", problems, "--tuning", tuning)
    done = builds.tilewright(
        "tune", *flags, *builds.LAUNCHER, cwd=library.source.parent, check=False
    )
    assert done.returncode == status
    assert f"{problems}:2:3: {message}" in done.stderr
    assert "mean nothing for a GPU" in done.stderr
    assert len(read_winners(tuning)) == 1


# Winners that dispatch would never pick itself, and calls with what each must then run.
_ROWS = won("auto.columns", (24, 2048), 1)
_ADD = tuple(Tensor(name, BY_NAME["f16"], (40, 50), (50, 1)) for name in "aby")
_NORM = tuple(Tensor(name, BY_NAME["f16"], (8, 512), (512, 1)) for name in "xwy")
_MISSHAPEN = won("slim", (5, 2048), 1)
WINNERS = [
    _ROWS,
    won("slim", (25, 2048), 1),
    won("auto.columns", (26, 2048), 1, "host64"),
    won("auto.short_rows", (2, 100000), 1),  # which refuses
    won("slim.atomic", (1, 50000), 1, deterministic=False),
    replace(_MISSHAPEN, contest=replace(_MISSHAPEN.contest, axes=(0,))),
    Winner(Contest("host32", "add", _ADD, (), False, True), "add.f16.auto.huge", None),
    Winner(
        Contest("host32", "rms_norm", _NORM, (1,), False, True), "rms_norm.f16.auto.columns", None
    ),
]
STEERED = {
    "--op sum --shape 24,2048 --axes 1": "sum.f32.auto.columns",
    "--op sum --shape 4,6,2,1024 --axes 2,3": "sum.f32.auto.columns",
    "--op sum --shape 2048,24 --strides 1,2048 --axes 0": "sum.f32.auto.columns",
    "--op sum --shape 25,2048 --axes 1": "sum.f32.slim",
    "--op add --shape 2000": "add.f16.auto.huge",
    "--op rms_norm --shape 8,512": "rms_norm.f16.auto.columns",
}
LEFT_ALONE = [
    "--op sum --shape 23,2048 --axes 1",
    "--op sum --shape 24,2048 --axes 1 --strides 2056,1",
    "--op sum --shape 24,2048 --axes 1 --batch-invariant",
    "--op sum --shape 25,2048 --axes 1 --batch-invariant",
    "--op sum --shape 26,2048 --axes 1",
    "--op sum --shape 2,100000 --axes 1",
    "--op sum --shape 1,50000 --axes 1",
    "--op sum --shape 5,2048 --axes 1",
    "--op rms_norm --shape 8,512 --shape w=512",
]


@pytest.fixture
def tuning(tmp_path):
    path = tmp_path / "winners.yaml"
    path.write_text(as_yaml(WINNERS))
    return path


def test_a_winner_steers_its_own_layout_on_its_own_architecture_and_nothing_else(tuning):
    library = builds.build("tune", MATRIX)
    untuned = {flags: pick(library, flags) for flags in (*STEERED, *LEFT_ALONE)}
    assert all(untuned[flags] != winner for flags, winner in STEERED.items())
    library = builds.build("tune", MATRIX, "host32", "--tuning", tuning)
    assert {flags: pick(library, flags) for flags in untuned} == untuned | STEERED


def test_an_atomic_winner_runs_only_where_the_call_allows_it(tuning):
    library = builds.build("tune", MATRIX, "host32", "--tuning", tuning)
    assert pick(library, "--op sum --shape 50000 --nondeterministic") == "sum.f32.slim.atomic"
    assert pick(library, "--op sum --shape 25,2048 --axes 1 --nondeterministic") == "sum.f32.slim"


def test_without_the_losers_dispatch_still_passes_every_case(tuning):
    tuning.write_text(as_yaml([WINNERS[3], *WINNERS[-2:]]))
    library = builds.build("tune", MATRIX, "host32", "--tuning", tuning, "--winners-only")
    registry = (library.source / "src/registry.cpp").read_text()
    assert registry.count('row("') < len(library_of(MATRIX).instances) / 2
    said = builds.run(library.folder / "bin/kernels_verify", "--instance", "dispatch").stdout
    assert said.count("ok     dispatch") == 3
