"""The profiler's ranking, its reasons and its arguments, on the CPU executor."""

import json
import shlex

import pytest

from tests import builds
from tests.commands import library_of
from tests.workbench import MATRIX

SUM = "--op sum --dtype float32 --shape 12,40,16 --axes 0,2"


@pytest.fixture(scope="module")
def profile():
    program = builds.build("profiler", MATRIX).folder / "bin/kernels_profiler"

    def run(flags, status=0):
        done = builds.run(program, *shlex.split(flags), check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in flags else done.stdout + done.stderr

    return run


def names(results):
    return [result["instance"] for result in results]


def test_every_instance_is_ranked_by_time_or_refused_with_a_reason(profile):
    report = profile(f"{SUM} --json")
    every = [i.name for i in library_of(MATRIX).instances if i.name.startswith("sum.")]
    assert sorted(names(report["results"] + report["unsupported"])) == sorted(every)
    times = [result["time_us"] for result in report["results"]]
    assert times == sorted(times)
    assert times[0] > 0
    assert report["dispatch"] in names(report["results"])
    assert report["unsupported"]
    for refused in report["unsupported"]:
        assert refused["reason"].partition("cannot run this call: ")[2]
    assert report["device"] == {"name": "CPU executor", "architecture": "host32", "gpu": False}
    assert (report["version"], report["cache"], report["verified"]) == (1, "cold", False)


@pytest.mark.parametrize(
    ("flags", "moved", "flops"),
    [
        (SUM, 4 * (7680 + 40), 7680),
        (f"{SUM} --scalar beta=1", 4 * (7680 + 2 * 40), 7680),
        ("--op add --shape 30,20 --strides b=0,1", 2 * (600 + 20 + 600), 600),
        ("--op rms_norm --shape 3,64 --shape w=64", 2 * (192 + 64 + 192), 4 * 192),
    ],
)
def test_the_rates_count_each_element_once(profile, flags, moved, flops):
    report = profile(f"{flags} --instance dispatch --json")
    [result] = report["results"]
    assert (report["problem"]["bytes"], report["problem"]["flops"]) == (moved, flops)
    assert result["gb_per_s"] * result["time_us"] * 1e3 == pytest.approx(moved, rel=1e-4)
    assert result["gflop_per_s"] * result["time_us"] * 1e3 == pytest.approx(flops, rel=1e-4)


def test_the_table_marks_the_pick_and_says_that_its_times_are_no_gpus(profile):
    report, lines = profile(f"{SUM} --json"), profile(SUM).splitlines()
    assert "mean nothing for a GPU" in lines[0]
    assert [line.split()[1] for line in lines if line.startswith("* sum")] == [report["dispatch"]]
    refusals = [f"  {each['reason']}" for each in report["unsupported"]]
    assert lines[lines.index("Unsupported:") + 1 :] == refusals


def test_the_pick_is_the_instance_that_a_plain_call_runs(profile, monkeypatch):
    picked = profile(f"{SUM} --json")["dispatch"]
    monkeypatch.setenv("KERNELS_LOG", "1")
    assert f"-> {picked}, " in profile(f"{SUM} --instance dispatch")


def test_a_glob_chooses_instances_and_verify_checks_them(profile):
    flags = f"{SUM} --instance '*.slim*' --verify --warmup 1 --repeat 2 --cache warm"
    report = profile(f"{flags} --json")
    assert sorted(names(report["results"])) == ["sum.f32.slim", "sum.f32.slim.atomic"]
    assert (report["verified"], report["wrong"], report["cache"]) == (True, [], "warm")
    assert profile(flags).count("  verified\n") == 2


def test_batch_invariance_rules_out_atomic_instances(profile):
    report = profile("--op sum --shape 4,300 --axes 1 --batch-invariant --json")
    assert "sum.f32.slim.atomic" in names(report["unsupported"])


@pytest.mark.parametrize("shape", ["''", "0,5", "5,0"])
def test_a_problem_may_be_a_scalar_or_empty(profile, shape):
    assert profile(f"--op sum --shape {shape} --verify --json")["results"]


def test_help_names_every_flag(profile):
    flags = "op dtype shape axes strides instance verify warmup repeat json"
    text = profile("--help")
    assert all(f"  --{flag} " in text for flag in flags.split())


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("", "this library has: add rms_norm sum"),
        ("--op max --shape 4", "no op 'max'"),
        ("--op sum", "needs a shape"),
        ("--op sum --shape", "--shape needs a value"),
        ("--op sum --shape 4 --frob", "unknown argument '--frob'"),
        ("--op sum --shape 4 --verify=1", "takes no value"),
        ("--op sum --shape 4 --dtype f17", "'f17' is no dtype"),
        ("--op sum --shape 4 --dtype f16", "sum f32 -> f32"),
        ("--op sum --shape 4 --nan skip", "propagate or ignore"),
        ("--op sum --shape 4x4", "'4x4' is not a 64-bit whole number"),
        ("--op sum --shape 4,-4", "cannot be negative"),
        ("--op sum --shape 99999999999,99999999999", "no device has that much memory"),
        ("--op sum --shape 1,1,1,1,1,1,1,1,1,1,1,1,1", "rank 13"),
        ("--op sum --shape 4,4 --axes 2", "has no axis 2"),
        ("--op sum --shape 4,4 --axes 1,-1", "repeated"),
        ("--op sum --shape 4,4 --strides 1", "needs 2 strides"),
        ("--op sum --shape 4 --scalar eps=1", "no scalar 'eps'"),
        ("--op sum --shape 4 --scalar alpha=big", "not a number"),
        ("--op sum --shape 4 --instance 'max*'", "sum.f32.slim"),
        ("--op sum --shape 4 --repeat 0", "--repeat must lie between"),
        ("--op sum --shape 4 --cache hot", "cold or warm"),
        ("--op add --shape 4 --axes 0", "elementwise"),
        ("--op add --shape 4 --shape c=4", "no input 'c'"),
        ("--op add --shape a=4 --shape b=5", "does not broadcast"),
        ("--op add --shape 4,4 --strides y=0,1", "overlap"),
    ],
)
def test_a_bad_argument_gets_a_message_and_status_2(profile, flags, phrase):
    assert phrase in profile(flags, status=2)
