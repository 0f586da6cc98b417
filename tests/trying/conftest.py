import pytest

from tests.builds import BUILDS


@pytest.fixture(autouse=True)
def cache(monkeypatch):
    """The tests share one cache folder, which is not the user's."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(BUILDS / "cache"))
    return BUILDS / "cache/tilewright"
