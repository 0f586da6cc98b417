"""A test that takes `device` runs at both wave sizes on the CPU, on the GPU and in the emulator."""

import pytest

from tests.semantics.libraries import EMULATED, GPU, shared_device


@pytest.fixture(params=["host32", "host64", GPU, *EMULATED])
def device(request, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_EMULATE", request.param)
    return shared_device(request.param)
