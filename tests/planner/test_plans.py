"""The planner is pure, so its choices for real GPUs can be pinned in a table."""

import pytest

from tests.planner.plans import DEVICES, TABLE, is_problem, status_on_other_addresses, table
from tests.semantics.c_calls import OK


def test_each_layout_gets_the_instance_grid_and_workspace_in_the_table():
    assert table().splitlines() == TABLE.read_text().splitlines()


@pytest.mark.parametrize("device", DEVICES)
def test_a_plans_workspace_serves_tensors_that_are_aligned_otherwise(device):
    problems = filter(is_problem, TABLE.read_text().splitlines())
    assert [p for p in problems if status_on_other_addresses(p, device) != OK] == []
