"""A number that stands for a float input keeps the precision of `acc`, in every kernel."""

import numpy as np
import pytest

from tests.semantics.arrays import NAMES, array, assert_same, small_integers
from tests.semantics.libraries import device_fixture

device = device_fixture("narrow")
f32 = np.float32

ROWS = [((70, 5), 1), ((9, 304), 1), ((2, 70001), 1), ((40, 128), 0), ((9, 4096), 0)]


def every(device, op, *inputs, **options):
    """Yields a name and a result: from dispatch, then from each instance that takes the call."""
    result = getattr(device, op)(*inputs, **options)
    yield "dispatch", result
    fitting = [i for i in device.module.instances(op) if i.outputs == (NAMES[result.dtype],)]
    results = {i.name: device.attempt(i, *inputs, **options) for i in fitting}
    assert any(result is not None for result in results.values())
    yield from ((name, result) for name, result in results.items() if result is not None)


def test_an_average_moves_with_a_decay_that_bf16_rounds_to_one(device):
    avg, w = small_integers((5, 70), "f32"), small_integers((70,), "bf16", seed=1)
    wanted = f32(0.999) * avg + (1 - f32(0.999)) * w.astype(f32)
    for decay in 0.999, None:
        for name, got in every(device, "ema", avg, w, decay):
            assert_same(got, wanted, name)


@pytest.mark.parametrize("number", [65536.0, 0.1, -1e-9, 2049, 2.0])
def test_a_number_may_lie_outside_the_range_of_its_input(device, number):
    x = np.resize(array([1e-3, 0, -0.5, 0.37], "f16"), (40, 72))
    for view in x, x.T, x[:, 1:8]:
        wanted = (view.astype(f32) * f32(number)).astype(np.float16)
        for inputs in (view, number), (number, view):
            for name, got in every(device, "product", *inputs):
                assert_same(got, wanted, name)


def test_a_number_is_a_double_where_acc_is(device):
    x = small_integers((70,), "f32")
    assert_same(device.product(x, 0.1), x.astype(np.float64) * 0.1)
    assert_same(device.product(1e300, x), x.astype(np.float64) * 1e300)
    found = device.from_small(np.ones(3, bool), 1, 1, 1, 0.3, 0.1, 1, 1)
    assert_same(found[4], np.full(3, 0.3))
    assert_same(found[5], np.full(3, 0.1))


def test_a_number_for_a_4_bit_float(device):
    x = small_integers((3, 70), "i8")
    assert_same(device.product(x, 100.1), x * f32(100.1))


@pytest.mark.parametrize(("shape", "axis"), ROWS, ids=str)
@pytest.mark.parametrize(("op", "dtype"), [("lowered", "f16"), ("peak", "f8e4m3")])
def test_numbers_along_rows_and_for_each_row(device, op, dtype, shape, axis):
    x = small_integers(shape, dtype)
    scaled = x.astype(f32) * f32(0.1)
    top = scaled.max(axis, keepdims=op == "lowered") * f32(1000.7)
    wanted = scaled - top if op == "lowered" else top
    for inputs in [(x, 0.1), (0.1, x)][: 2 if op == "lowered" else 1]:
        for name, got in every(device, op, *inputs, 1000.7, axis=axis):
            assert_same(got, wanted, name)


def test_numbers_beside_scans_in_subscripts_and_as_the_only_value(device):
    x = small_integers((3, 70), "bf16")
    assert_same(device.scaled_sums(x, 0.999, axis=1), np.cumsum(x.astype(f32), 1) * f32(0.999))
    assert_same(device.tripled(x, 0.999), np.full(x.shape, 3 * f32(0.999)))
    table, places = array(range(100), "bf16"), array([1, 10, 99], "bf16")
    assert_same(device.stretched(table, places, 0.999), array([0, 9, 98], "bf16"))
