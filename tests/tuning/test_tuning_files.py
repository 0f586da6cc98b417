"""The file of problems, the file of winners, and what `generate` makes of the winners."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from codegen.diagnostics import BuildError
from codegen.dtypes import F32
from codegen.matrix import parse_matrix
from codegen.matrix.problems import read_problems
from codegen.toolchain.profiler import winner_of
from codegen.tuning.winners import Contest, Tensor, Winner, as_yaml, read_winners, save_winner
from tests.builds import ROOT
from tests.commands import contents, invoke, library_of

MATRIX = """\
tiles:
  slim: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}
matrix:
  - {ops: sum, dtypes: f32, tiles: [auto, slim], atomic: true}
  - {ops: [neg, rms_norm], dtypes: f32}
"""
TUNING = Path("instances.tuning.yaml")
SLIM = "1x1_1x256_1x256_1x4"


@pytest.fixture(autouse=True)
def matrix(here):
    path = here / "instances.yaml"
    path.write_text(MATRIX)
    return path


def won(instance, rows=64, architecture="sm_90", deterministic=True):
    op = instance.partition(".")[0]
    x = Tensor("x", F32, (rows, 8), (8, 1))
    y = Tensor("y", F32, (rows,), (1,)) if op == "sum" else replace(x, name="y")
    contest = Contest(architecture, op, (x, y), (1,) * (op == "sum"), False, deterministic)
    return Winner(contest, instance, SLIM if "slim" in instance else None)


def listed(op, *flags):
    return [
        row["name"] for row in json.loads(invoke("list", "--json", *flags).out) if row["op"] == op
    ]


def assert_refused_at_the_mark(path, marked, phrase, *command):
    lines = marked[: marked.index("§")].split("\n")
    path.write_text(marked.replace("§", ""))
    [said] = invoke(*command, status=2).err.splitlines()
    assert said.startswith(f"{path}:{len(lines)}:{len(lines[-1]) + 1}: ")
    assert phrase in said


@pytest.mark.parametrize(
    ("problem", "phrase"),
    [
        ("{op: §summ, shape: 8}", "did you mean 'sum'?"),
        ("{op: §softmax, shape: 8}", "unknown op of the matrix"),
        ("{op: sum, dtype: §f16, shape: 8}", "the matrix has no f16 for op 'sum'"),
        ("§{op: sum}", "has no `shape`"),
        ("{op: sum, shape: 8, §axis: 0}", "did you mean 'axes'?"),
        ("{op: sum, shape: [8, §-1]}", "a whole number from 0"),
        ("{op: sum, shape: §8x8}", "a whole number"),
        (f"{{op: sum, shape: §{[1] * 13}}}", "the limit is 12"),
        ("{op: rms_norm, shape: {x: 8, §weight: 8}}", "use x or w"),
        ("{op: rms_norm, shape: 8, scalars: {§esp: 1}}", "did you mean 'eps'?"),
        ("{op: neg, shape: 8, scalars: §{a: 1}}", "has no scalars"),
        ("{op: sum, shape: 8, nan: §skip}", "propagate or ignore"),
        ("{op: sum, shape: 8, deterministic: §maybe}", "true or false"),
        ("{op: sum, shape: 8, §batch_invariant: true}", "never tuned"),
        ("§sum", "expected a problem"),
    ],
)
def test_a_mistake_in_a_problem_is_found_before_any_build(here, problem, phrase):
    marked = f"problems:\n  - {{op: sum, shape: 8}}\n  - {problem}\n"
    assert_refused_at_the_mark(Path("problems.yaml"), marked, phrase, "tune")
    assert not (here / "generated").exists()


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("version: 1", "version: §2", "upgrade Tilewright"),
        ("sm_90", "§'sm_90\"); evil(\"'", "expected an architecture"),
        ("strides: [8, 1]", "strides: §[8]", "1 strides for 2 axes"),
        ("dtype: f32, shape: [64]", "dtype: §f31, shape: [64]", "unknown dtype"),
        ("instance:", "§instanse:", "did you mean 'instance'?"),
    ],
)
def test_a_tuning_file_that_cannot_be_read_stops_generate_and_is_kept(old, new, phrase):
    marked = as_yaml([won("sum.f32.slim")]).replace(old, new)
    Path("problems.yaml").write_text("problems: {op: sum, shape: 8}")
    for command in ("generate", "tune"):
        assert_refused_at_the_mark(TUNING, marked, phrase, command)
        assert TUNING.read_text() == marked.replace("§", "")
    invoke("generate", "--untuned")


def test_a_winner_replaces_its_own_contest_and_no_other():
    odd = replace(won("sum.f32.gone", 1), device='null: "a"\n# b', time_us=1e-7, untuned_us=2.5)
    others = [
        won("sum.f32.slim", architecture="gfx942"),
        odd,
        won("sum.f32.slim", 64, "sm_90", False),
    ]
    for winner in (*others, won("sum.f32.slim"), won("sum.f32.auto.segments")):
        save_winner(TUNING, winner)
    assert read_winners(TUNING) == [*others, won("sum.f32.auto.segments")]
    assert sorted(os.listdir()) == [TUNING.name, "instances.yaml"]


def test_runs_at_once_lose_none_of_each_others_winners():
    winners = [won("sum.f32.slim", rows) for rows in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda winner: save_winner(TUNING, winner), winners))
    assert set(read_winners(TUNING)) == set(winners)


def test_a_full_disk_leaves_the_file_whole(here, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    save_winner(TUNING, won("sum.f32.slim"))
    before = contents(here)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(BuildError, match="No space left"):
        save_winner(TUNING, won("sum.f32.slim", 1))
    assert contents(here) == before


@pytest.mark.parametrize(
    ("times", "deterministic", "winner"),
    [
        ({"slim": 9.0, "auto.segments": 10.0}, True, "slim"),
        ({"slim": 9.9, "auto.segments": 10.0}, True, "auto.segments"),
        ({"slim.atomic": 5.0, "slim": 9.0, "auto.segments": 10.0}, True, "slim"),
        ({"slim.atomic": 5.0, "slim": 9.0, "auto.segments": 10.0}, False, "slim.atomic"),
    ],
)
def test_the_winner_is_clearly_the_fastest_of_those_allowed(times, deterministic, winner):
    line = f"problems: {{op: sum, shape: [64, 8], axes: -1, deterministic: {deterministic}}}"
    (problem,) = parse_matrix(f"{MATRIX}{line}").problems
    report = {
        "device": {"name": "GPU", "architecture": "sm_90"},
        "dispatch": "sum.f32.auto.segments",
        "results": [
            {"instance": f"sum.f32.{name}", "atomic": "atomic" in name, "time_us": time}
            for name, time in times.items()
        ],
    }
    instances = {instance.name: instance for instance in library_of(MATRIX).instances}
    expected = won(f"sum.f32.{winner}", deterministic=deterministic)
    expected = replace(expected, time_us=times[winner], untuned_us=10.0, device="GPU")
    assert winner_of(problem, report, instances) == expected


def test_the_file_beside_the_matrix_is_the_default_and_changes_only_the_registry(here):
    invoke("generate", "-o", "plain")
    save_winner(Path("other.yaml"), won("sum.f32.slim"))
    invoke("generate", "--check", "-o", "plain")
    invoke("generate", "--tuning", "other.yaml")
    os.rename("other.yaml", TUNING)
    invoke("generate", "--check")
    invoke("generate", "--check", "-o", "plain", "--untuned")
    plain, tuned = contents(here / "plain"), contents(here / "generated")
    assert [p for p in tuned if tuned[p] != plain[p]] == ["manifest.json", "src/registry.cpp"]


@pytest.mark.parametrize(
    ("stale", "phrase"),
    [
        (won("sum.f32.gone"), "is not in the matrix"),
        (replace(won("sum.f32.slim"), tile="1x1_1x512_1x256_1x4"), "another tile"),
        (replace(won("sum.f32.auto.segments"), instance="neg.f32.auto.huge"), "another op"),
        (won("rms_norm.f32.auto.segments"), "other tensors"),
        (won("sum.f32.slim.atomic"), "is atomic"),
    ],
)
def test_a_stale_entry_is_a_warning_and_steers_nothing(stale, phrase):
    invoke("generate")
    save_winner(TUNING, stale)
    [warning] = invoke("generate", "--check", "--winners-only").err.splitlines()
    line = next(n for n, text in enumerate(TUNING.read_text().split("\n")) if "instance:" in text)
    assert warning.startswith(f"{TUNING}:{line + 1}:15: warning: ")
    assert phrase in warning


def test_winners_only_keeps_the_winners_of_every_architecture_and_one_general_instance():
    save_winner(TUNING, won("sum.f32.auto.short_rows"))
    save_winner(TUNING, won("neg.f32.auto.permute", architecture="gfx942"))
    assert listed("neg", "--winners-only") == ["neg.f32.auto.huge", "neg.f32.auto.permute"]
    assert listed("sum", "--winners-only") == [
        "sum.f32.auto.segments",
        "sum.f32.auto.segments.atomic",
        "sum.f32.auto.short_rows",
    ]
    assert listed("rms_norm", "--winners-only") == listed("rms_norm", "--untuned")
    assert listed("sum") == listed("sum", "--untuned")


def test_a_named_tile_is_general_and_an_atomic_winner_keeps_its_twin():
    save_winner(TUNING, won("sum.f32.slim.atomic", deterministic=False))
    assert listed("sum", "--winners-only") == ["sum.f32.slim", "sum.f32.slim.atomic"]


def test_the_manuals_problems_can_be_read():
    page = (ROOT / "docs/tuning.md").read_text()
    Path("problems.yaml").write_text(page.split("```yaml\n")[1].split("```")[0])
    spec = library_of("matrix: {ops: [sum, add, rms_norm], dtypes: [f32, f16, bf16]}").spec
    assert len(read_problems(Path("problems.yaml"), spec.variants, "")) == 3
