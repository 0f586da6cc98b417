"""Leaves out the exhaustive sets unless asked, and skips what needs a GPU unless there is one."""

import pytest

from tests.builds import GPU_TARGET


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the exhaustive sets too")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]
    for item in items:
        if item.get_closest_marker("gpu") and not GPU_TARGET:
            item.add_marker(pytest.mark.skip(reason="needs a GPU; see `make test-gpu`"))


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder that is the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
