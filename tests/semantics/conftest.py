"""A test that takes `device` runs on the CPU executor at both wave sizes, and on the GPU."""

import pytest

from tests.semantics.libraries import GPU, shared_device


@pytest.fixture(params=["host32", "host64", GPU])
def device(request):
    return shared_device(request.param)
