"""The planner is pure, so its choices for real GPUs can be pinned in a table."""

from tests.planner.plans import TABLE, table


def test_each_layout_gets_the_instance_grid_and_workspace_in_the_table():
    assert table().splitlines() == TABLE.read_text().splitlines()
