"""Leaves out the long sets of tests unless asked, and what needs a GPU unless one is named."""

import pytest

from tests.builds import GPU_TARGET


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the exhaustive sets too")
    parser.addoption("--faults", action="store_true", help="plant every fault, not only a few")


def left_out(config):
    """By marker, the tests that this run leaves out and how to run them."""
    kinds = {
        "full": (config.getoption("--full"), "the exhaustive tests (make test-full)"),
        "faults": (config.getoption("--faults"), "most planted faults (make test-faults)"),
        "gpu": (GPU_TARGET, "the GPU tests (make test-gpu TARGET=...)"),
    }
    return {marker: words for marker, (wanted, words) in kinds.items() if not wanted}


def pytest_collection_modifyitems(config, items):
    for marker in left_out(config):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(marker)])
        items[:] = [item for item in items if not item.get_closest_marker(marker)]


def pytest_terminal_summary(terminalreporter, config):
    if kinds := left_out(config):
        terminalreporter.write_line(f"left out: {', '.join(kinds.values())}")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder that is the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
