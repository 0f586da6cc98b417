"""Streams, threads and graphs on a GPU, with PyTorch, CuPy and JAX."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from module_builds import imported, kernels_for

pytestmark = pytest.mark.gpu

# One row this long is split over blocks, so its sum needs a workspace. Sums of it stay exact.
LENGTH = 1 << 20


class Torch:
    def __init__(self):
        self.module = imported("torch")

    def zeros(self):
        return self.module.zeros(LENGTH, device="cuda")

    def side_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def delay(self):
        self.module.cuda._sleep(100_000_000)

    def capture(self, work):
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            result = work()
        return graph.replay, result


class CuPy:
    def __init__(self):
        self.module = imported("cupy")
        source = """extern "C" __global__ void delay() {
          for (const long long start = clock64(); clock64() - start < 100000000;) {}
        }"""
        self.kernel = self.module.RawKernel(source, "delay")

    def zeros(self):
        return self.module.zeros(LENGTH, "float32")

    def side_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def delay(self):
        self.kernel((1,), (1,), ())

    def capture(self, work):
        self.module.cuda.Device().synchronize()
        self.stream = self.side_stream()  # its pool holds the graph's workspace
        with self.stream:
            work()  # fills the pool, since nothing may be allocated during a capture
            self.stream.synchronize()
            self.stream.begin_capture()
            result = work()
            graph = self.stream.end_capture()
        return graph.launch, result


@pytest.fixture
def kernels():
    return kernels_for("cuda")


@pytest.fixture(params=[Torch, CuPy])
def framework(request):
    return request.param()


def sums_on_a_side_stream(kernels, framework, step):
    """On any other stream the calls would run during the delay, and read the previous values."""
    sums = []
    with framework.side_stream():
        x = framework.zeros()
        for _ in range(3):
            framework.delay()
            x += step
            total = kernels.sum(kernels.add(x, x))
            assert type(total) is type(x)
            sums.append(float(total) / LENGTH)
    return sums


def test_a_side_stream(kernels, framework):
    assert sums_on_a_side_stream(kernels, framework, 1) == [2, 4, 6]


def test_four_threads_each_on_its_own_stream(kernels, framework):
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(
            lambda step: sums_on_a_side_stream(kernels, framework, step), (1, 2, -1, -2)
        )
    assert list(found) == [[2, 4, 6], [4, 8, 12], [-2, -4, -6], [-4, -8, -12]]


def test_a_captured_graph_reads_new_data(kernels, framework):
    x = framework.zeros()
    replay, total = framework.capture(lambda: kernels.sum(kernels.add(x, x)))
    for value in (1, 2, 3):
        x += 1
        replay()
        assert float(total) == 2 * value * LENGTH


def test_views_agree_with_the_framework(kernels, framework):
    x = framework.zeros().reshape(1024, 1024)
    x[::3] += 1
    x[:, ::5] += 2
    a, b = x[1:, 3:700:2], x.T[:1023, 1:350]
    assert bool((kernels.add(a, b) == a + b).all())
    assert bool((kernels.sum(a, 0) == a.sum(0)).all())
    assert bool((kernels.copy(a > 1) == (a > 1)).all())


def test_a_reversed_view_of_cupy(kernels):
    x = imported("cupy").arange(1000, dtype="float32")[::-1]
    assert bool((kernels.copy(x) == x).all())


def test_jax(kernels):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = imported("jax.numpy")
    x = jnp.arange(LENGTH, dtype="float32") % 4
    y = kernels.add(x, x)
    assert type(y) is type(x) and bool((y == 2 * x).all())
    assert float(kernels.sum(y)) == 3 * LENGTH
    with pytest.raises(TypeError, match="is immutable"):
        kernels.add(x, x, out=y)


def test_arrays_must_be_of_one_kind_and_on_the_gpu(kernels):
    x = Torch().zeros()
    with pytest.raises(TypeError, match="different kinds of array"):
        kernels.add(x, CuPy().zeros())
    for elsewhere in (x.cpu(), np.zeros(LENGTH, np.float32)):
        with pytest.raises(ValueError, match="'b' is in cpu memory"):
            kernels.add(x, elsewhere)
    with pytest.raises(ValueError, match="built for host32 takes cpu arrays"):
        kernels_for("cpu").add(x, x)


def test_every_device_runs_its_own_arrays(kernels):
    torch = imported("torch")
    for device in range(torch.cuda.device_count()):
        total = kernels.sum(torch.ones(LENGTH, device=f"cuda:{device}"))
        assert (total.device.index, float(total), torch.cuda.current_device()) == (
            device,
            LENGTH,
            0,
        )
