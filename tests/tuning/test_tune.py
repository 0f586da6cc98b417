"""`tune` from end to end, and what a baked winner does to dispatch."""

import json
import shlex
from dataclasses import replace

import pytest

from codegen.dtypes import BY_NAME, F32
from codegen.fixed.tile import Tile
from codegen.instances.fixed import plan_for
from codegen.tuning.winners import Contest, Tensor, Winner, as_yaml, read_winners
from tests import builds
from tests.commands import invoke, library_of
from tests.fixed.random_tiles import tuning_file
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
        ("{op: sum, shape: [2, 2, 2], strides: {y: [1, 1]}, axes: 2}", 2, "sum: output 'y'"),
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


FIXED = """\
matrix: {ops: softmax, dtypes: f32, tiles: fixed}
problems: {op: softmax, shape: [64, 96], offset: 2}
"""


@pytest.mark.parametrize(
    "target", ["host32", pytest.param(builds.GPU_TARGET, marks=pytest.mark.gpu)]
)
def test_tune_tries_tiles_for_the_matrixs_problems_and_the_winner_serves_any_length(
    target, tmp_path
):
    tuning, (own,) = tmp_path / "winners.yaml", library_of(FIXED).instances
    library = builds.build(
        "tune_fixed", FIXED, target, "--tuning", tuning, "--trials=3", command="tune"
    )
    assert (library.source / "src/registry.cpp").read_text().count(".trial_") == 3
    (winner,) = read_winners(tuning)
    assert (winner.instance, winner.contest.tensors[0].offset) == (own.name, 2)
    assert not plan_for(own, target, winner.fixed_tile).flaw()

    # Whichever won, another tile takes its place in the same way.
    other = Tile(vector=(2, 1), threads=(16, 3), repeats=(3, 1), order=(0, 1))
    tuning.write_text(as_yaml([replace(winner, fixed_tile=other)]))
    library = builds.build("tune_fixed", FIXED, target, "--tuning", tuning)
    for rows in 1, 64, 500:
        assert pick(library, f"--op softmax --shape {rows},96 --offset 2") == f"{own.name}.{target}"


@pytest.mark.parametrize(
    ("tile", "reason"),
    [
        (Tile((2,), (16,), (3,), (0,)), "a number for each of the 2 axes"),
        (Tile((2, 1), (16, 3), (3, 1), (0,)), "its order must list"),
        (Tile((2, 1), (64, 64), (1, 1), (0, 1)), "too many threads"),
        (Tile((2, 1), (16, 1), (1, 1), (0,), rounds=True), "holds whole rows"),
        (Tile((2, 1), (16, 1), (3, 1), (0,), staged=(5,)), "cannot be staged"),
    ],
)
def test_a_fixed_tile_that_cannot_run_is_passed_over(here, tile, reason):
    (here / "instances.yaml").write_text(FIXED)
    (own,) = library_of(FIXED).instances
    (here / "instances.tuning.yaml").write_text(tuning_file({own: tile}, "sm_90"))
    said = invoke("list")
    assert reason in said.err
    assert ".sm_90" not in said.out


POOL = """\
ops:
  pool:
    inputs: [x]
    scalars: {step: i64(2)}
    shapes: {x: "N [W]", y: "N J"}
    lengths: {J: "(len(W) - 1) // step + 1", B: 3}
    axis: B
    fill: {x: -inf}
    outputs: {y: "max(x[step * J + B - 1])"}
matrix: {ops: pool, dtypes: f32}
"""


@pytest.mark.full
def test_an_op_with_shapes_is_profiled_recorded_and_tuned_with_its_scalars(tmp_path):
    calls, tuning = tmp_path / "calls.yaml", tmp_path / "winners.yaml"
    flags = "--op pool --shape 40,96 --scalar step=3"
    program = builds.build("tune_named", POOL).folder / "bin/kernels_profiler"
    builds.run(program, *flags.split(), "--instance=dispatch", env={"KERNELS_RECORD": str(calls)})
    assert "shape: {x: [40, 96]}, scalars: {step: 3}" in calls.read_text()

    matrix = POOL + calls.read_text()
    builds.build("tune_named", matrix, "host32", "--trials=1", "--tuning", tuning, command="tune")
    (winner,) = read_winners(tuning)
    library = builds.build("tune_named", matrix, "host32", "--tuning", tuning)
    assert pick(library, flags).startswith(winner.instance)
    assert ".auto." in pick(library, flags.replace("step=3", "step=2"))
