"""A test that takes `device` runs on the CPU, on the GPU, and emulated at both wave sizes."""

import pytest

from tests.semantics.libraries import PLACES, device_at


@pytest.fixture(params=PLACES)
def device(request, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_EMULATE", request.param)
    return device_at(request.param)
