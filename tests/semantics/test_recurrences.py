"""`scan`, `cumprod`, `cummax`, `cummin` and the exclusive scans, against loops in NumPy."""

import numpy as np
import pytest

from tests.semantics.arrays import array, assert_same, noise, placed
from tests.semantics.draws import Draw, check
from tests.semantics.libraries import GPU, device_fixture, only_on

device = device_fixture("scans")
long_rows = pytest.mark.parametrize(
    ("shape", "axis"), [((1, 70001), 1), ((9001, 6), 0), ((50, 5000), 1), ((700, 300), 0)]
)


def recurrence(a, b, axis, reverse=False, exclusive=False):
    a, b = (np.moveaxis(v, axis, 0) for v in np.broadcast_arrays(a, b))
    y = np.empty(b.shape, np.float64 if b.dtype.kind == "f" else np.int64)
    h = np.zeros(b.shape[1:], y.dtype)
    with np.errstate(all="ignore"):
        for t in range(len(b))[:: -1 if reverse else 1]:
            after = a[t] * h + b[t]
            y[t], h = h if exclusive else after, after
    return np.moveaxis(y, 0, axis)


def signs(shape):
    return np.random.default_rng(1).choice([-1, 1], shape)


@pytest.mark.parametrize("seed", range(8))
def test_scans_in_any_layout(device, seed):
    draw = Draw(seed, least_rank=1)
    axis = int(np.argmax(draw.shape))
    a = draw.laid_out(array(signs(draw.thinned(draw.shape))))
    b = draw.values(draw.shape, "f32")
    check(device, "scan", [a, b], array(recurrence(a, b, axis)), axis=axis)
    check(device, "cumprod", [a], array(a.cumprod(axis)), axis=axis)
    check(device, "cummax", [b], np.maximum.accumulate(b, axis), axis=axis)


@long_rows
def test_a_long_recurrence_keeps_its_order(device, shape, axis):
    """Integers wrap, so no step is ever forgotten, and any two that trade places show."""
    rng = np.random.default_rng(0)
    a, b = (array(2 * rng.integers(-9, 9, shape) + 1, "i32") for _ in "ab")
    back = recurrence(a, b, axis, reverse=True, exclusive=True)
    check(device, "there_and_back", [a, b], recurrence(a, back, axis), axis=axis)
    x = placed(array(b))
    check(
        device,
        "scan",
        [array(signs(shape)), x],
        array(recurrence(signs(shape), b, axis)),
        x,
        axis=axis,
    )


@only_on(GPU)
def test_a_row_of_more_parts_than_a_block_has_threads(device):
    a, b = signs(2**23), np.random.default_rng(2).integers(-1, 2, 2**23)
    check(device, "scan", [array(a), array(b)], array(a.cumprod() * (b * a.cumprod()).cumsum()))


@long_rows
def test_a_decaying_recurrence_stays_accurate(device, shape, axis):
    r = noise(shape)
    wanted = recurrence(np.float32(0.9), r, axis, reverse=True)
    for name, y in device.every("returns", r, axis=axis, gamma=0.9):
        np.testing.assert_allclose(y, wanted, rtol=0, atol=1e-5, err_msg=name)


def test_a_state_of_zero_outlasts_factors_whose_product_overflows(device):
    a, b = np.full(5000, 2, np.float32), np.zeros(5000, np.float32)
    b[[0, -3]], a[1] = 1, 0
    check(device, "scan", [a, b], array(recurrence(a, b, 0)))


@pytest.mark.parametrize("place", [0, 1, 700])
def test_a_factor_that_is_nan_spoils_all_that_follows(device, place):
    a, b = np.ones(2000, np.float32), np.zeros(2000, np.float32)
    a[place] = np.nan
    check(device, "scan", [a, b], array(recurrence(a, b, 0)))


def test_cummax_follows_the_nan_policy(device):
    x = array([np.nan, -np.inf, 2, np.nan, 1, 3] * 500)
    check(device, "cummax", [x], np.fmax.accumulate(x), nan="ignore")
    check(device, "cummax", [x[1:]], np.maximum.accumulate(x[1:]))


@long_rows
def test_an_exclusive_scan_starts_from_the_identity(device, shape, axis):
    x = array(np.random.default_rng(0).integers(-(10**6), 10**6, shape), "i32")
    lows = np.flip(np.minimum.accumulate(np.flip(x, axis), axis), axis)
    later = np.roll(lows, -1, axis)
    np.moveaxis(later, axis, 0)[-1] = 2**31 - 1
    for name, (total, low) in device.every("before", x, axis=axis):
        assert_same(total, x.cumsum(axis) - x, name)
        assert_same(low, later, name)
