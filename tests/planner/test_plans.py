"""The planner is pure, so its choices for real GPUs can be pinned in a table."""

import math
import random

import pytest

from tests.planner.plans import DEVICES, TABLE, is_problem, status_on_other_addresses, table
from tests.semantics.c_calls import OK


def test_each_layout_gets_the_instance_grid_and_workspace_in_the_table():
    assert table().splitlines() == TABLE.read_text().splitlines()


def random_problem(seed):
    rng, shape = random.Random(seed), []
    while not 2**14 < math.prod(shape) < 2**28:
        shape = [rng.randint(1, 7) << rng.randrange(12) for _ in range(rng.randint(2, 4))]
    axes = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
    kept = [length for axis, length in enumerate(shape) if axis not in axes]
    op, dtype, out = rng.choice([("sum", "f32", kept), ("softmax", "bf16", shape)])
    return f"{op} {dtype}{tuple(shape)} -> {dtype}{tuple(out)} over {axes}"


@pytest.mark.parametrize("device", DEVICES)
def test_a_plans_workspace_serves_tensors_that_are_aligned_otherwise(device):
    listed = filter(is_problem, TABLE.read_text().splitlines())
    problems = [*listed, *map(random_problem, range(4000))]
    assert [p for p in problems if status_on_other_addresses(p, device) != OK] == []
