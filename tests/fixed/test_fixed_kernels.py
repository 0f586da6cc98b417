"""Fixed instances pass the verifier, with the tiles that `generate` picks and with random ones."""

import random
import re
import shutil
from pathlib import Path

import pytest
import yaml

from codegen.fixed.tile import Tile
from tests.amd.amd_builds import need_compiler
from tests.builds import BUILDS, GPU_TARGET, build, need, verify_small_cases
from tests.commands import library_of
from tests.fixed.random_tiles import MECHANISMS, drawn_plans, tuning_file
from tests.semantics.libraries import matrix_file, merged

COVERING = (Path(__file__).parent / "covering.yaml").read_text()
full, gpu = pytest.mark.full, pytest.mark.gpu


def verify_tiles(key, matrix, target, tiles, *flags):
    """The verifier fails an instance that is wrong, or that no case of its own matches."""
    tuning = BUILDS / key / f"{target}.yaml"
    tuning.parent.mkdir(parents=True, exist_ok=True)
    tuning.write_text(tuning_file(tiles, target))
    if target.startswith("gfx"):
        need_compiler(target)
        flags += ("--emulate",)
    library = build(key, matrix, target, "--tuning", tuning, *flags, command="verify")
    assert re.search(r": [1-9]\d* passed, 0 failed, 0 skipped", library.output)


def verify(key, matrix, target, seed=0, *flags):
    plans = drawn_plans(matrix, target, seed)
    verify_tiles(key, matrix, target, {i: plan.tile for i, plan in plans.items()}, *flags)
    return plans.values()


@pytest.mark.parametrize(
    ("target", "seed"),
    [
        ("host32", 0),
        pytest.param("gfx942", 0, marks=full),
        pytest.param("host64", 1, marks=full),
        pytest.param("gfx1030", 2, marks=full),
        pytest.param(GPU_TARGET, 3, marks=gpu),
    ],
)
def test_the_covering_problems(target, seed):
    plans = verify(f"fixed_{target}_{seed}", COVERING, target, seed)
    unused = {name for name, uses in MECHANISMS.items() if not any(map(uses, plans))}
    assert unused == (
        set() if next(iter(plans)).gpu.cluster > 1 else {"cluster", "cluster in rounds"}
    )


@gpu
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_under_the_sanitizer(tool):
    need("compute-sanitizer", shutil.which("compute-sanitizer"))
    runner = f"compute-sanitizer --tool {tool} --error-exitcode 1"
    verify(f"fixed_{GPU_TARGET}_3", COVERING, GPU_TARGET, 3, "--runner", runner)


@pytest.mark.parametrize(
    "target", [pytest.param("host32", marks=full), pytest.param(GPU_TARGET, marks=gpu)]
)
def test_a_thread_with_several_long_rows(target):
    """Its loops are so long that nvcc unrolls them late, when it miscompiles a signed remainder."""
    matrix = "matrix: {ops: row_quant, dtypes: {in: bf16, out: f8e4m3}, tiles: fixed}\n"
    matrix += "problems: {op: row_quant, shape: [600, 32]}\n"
    (instance,) = library_of(matrix).instances
    verify_tiles("fixed_long", matrix, target, {instance: Tile((32, 1), (1, 64), (1, 4), (1,))})


def test_a_length_that_position_depends_on_stays_as_stated():
    """Any other length is another layout, which neither the instance nor dispatch would take."""
    matrix = "ops: {last: {inputs: x, outputs: {y: 'max(where(x > 0, position, -1))'}}}\n"
    matrix += "matrix: {ops: last, dtypes: f16, tiles: fixed}\n"
    matrix += "problems: {op: last, shape: [30, 3, 33], axes: [0, 2]}\n"
    verify("fixed_position", matrix, "host32")


@full
@pytest.mark.parametrize("name", ["odd_ops", "odd_subscripts", "narrow", "scans"])
def test_any_op_on_the_layouts_that_the_verifier_tries(name, tmp_path):
    """A recording of the verifier's calls gives the problems, so each line of it must be valid."""
    matrix, recorded = matrix_file(name), tmp_path / "problems.yaml"
    library = build(name, merged(matrix), "host32")
    verify_small_cases(library, "--instance", "dispatch", env={"KERNELS_RECORD": str(recorded)})
    by_types = {}
    for problem in yaml.safe_load(recorded.read_text())["problems"]:
        variant = problem["op"], problem.get("nan"), *problem["dtype"].values()
        by_types.setdefault(variant, []).append(problem)
    rng = random.Random(name)
    problems = [rng.choice(own) for own in by_types.values()]
    matrix["matrix"] = [entry | {"tiles": "fixed"} for entry in matrix["matrix"]]
    verify(f"fixed_{name}", merged(matrix) + yaml.safe_dump({"problems": problems}), "host32")
