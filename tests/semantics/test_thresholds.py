"""`threshold` against a sort, and updates of subscripted tensors in place."""

import numpy as np
import pytest

from tests.semantics.arrays import array, assert_same, assert_same_bits, noise, placed
from tests.semantics.draws import Draw, check
from tests.semantics.libraries import device_fixture
from tests.semantics.rows import descending, hard_rows

device = device_fixture("thresholds")


def by_sorting(x, w, total, nan="propagate"):
    order = descending(x, nan)
    sums = np.take_along_axis(np.broadcast_to(w, x.shape), order, 1).cumsum(1, dtype=np.float64)
    reached = sums >= np.reshape(total, (-1, 1))
    reached[:, -1] = True
    return np.take_along_axis(x, order, 1)[np.arange(len(x)), reached.argmax(1)]


def assert_equal_values(got, wanted, name):
    """Either zero will do."""
    assert_same(got + 0, wanted + 0, name)


@pytest.mark.parametrize("nan", ["propagate", "ignore"])
@pytest.mark.parametrize("length", [1, 7, 256, 3001, 40003])
def test_rows_that_are_equal_sorted_or_hold_ties_zeros_infinities_and_nan(device, length, nan):
    x = hard_rows(length)
    w = array(np.random.default_rng(0).integers(0, 4, x.shape))
    for share in (0, 0.001, 0.4, 1, 1.5) if length < 10000 else (0.4,):
        total = array(np.ceil(w.sum(1) * share))
        for name, y in device.every("cut", x, w, total, nan=nan):
            assert_equal_values(y, by_sorting(x, w, total, nan), name)


@pytest.mark.parametrize("seed", range(6))
def test_any_layout(device, seed):
    draw = Draw(seed, least_rank=1)
    axis = int(np.argmax(draw.shape))
    x, w = draw.laid_out(noise(draw.shape)), np.abs(draw.values(draw.shape, "f32"))
    total = array(np.ceil(w.sum(axis) / 3))
    rows = [np.moveaxis(v, axis, -1).reshape(-1, draw.shape[axis]) for v in (x, w)]
    check(device, "cut", [x, w, total], by_sorting(*rows, total).reshape(total.shape), axis=axis)


@pytest.mark.parametrize("k", [-1, 1, 2048, 4999, 5000, 6000])
@pytest.mark.parametrize("dtype", ["bf16", "f64", "i64"])
def test_the_kth_largest_has_every_bit(device, dtype, k):
    rng = np.random.default_rng(0)
    x = rng.integers(-(2**63), 2**63, (2, 5000)) if dtype == "i64" else rng.normal(size=(2, 5000))
    x = array(x, dtype)
    check(device, "kth", [x], np.sort(x)[:, -np.clip(k, 1, 5000)], k=k)


def test_two_thresholds_share_their_passes_and_a_scan_follows_one(device):
    x = array(noise((5, 9001)) * 1e-3, "f16")  # many are subnormal
    low, middle, high = (np.sort(x)[:, [at]] for at in (99, 4500, -100))
    check(device, "trimmed", [x], np.clip(x, low, high), k=100)
    check(device, "number_best", [x], (x >= middle).cumsum(1))


def test_fractions_as_weights_give_one_of_the_rows_values_and_the_same_alone(device):
    x = noise((6, 30000))
    w = array(np.exp(x) / np.exp(x).sum(1, keepdims=True))
    y = device.cut(x, w, 0.9, batch_invariant=True)
    assert (x == y[:, None]).any(1).all()
    assert (by_sorting(x, w, 0.9 + 1e-5) <= y).all() and (y <= by_sorting(x, w, 0.9 - 1e-5)).all()
    assert_same_bits(device.cut(placed(x[4], offset=1), w[4], 0.9, batch_invariant=True), y[4, ...])


def test_a_weight_that_is_negative_or_nan_counts_as_zero(device):
    assert device.cut(array([4, 3, 2, 1]), array([-5, np.nan, 1, 1]), 1.0) == 2


def test_an_empty_row_is_refused(device):
    with pytest.raises(ValueError, match="is empty"):
        device.kth(np.zeros((2, 0)))


@pytest.mark.parametrize("width", [1, 7, 512, 30001])
def test_a_pool_is_updated_in_place(device, width):
    pool, slot = placed(noise((9, width))), array([[7], [-1], [0], [9], [4]], "i64")
    wanted = pool.copy()
    wanted[[7, 0, 4]] = wanted[[7, 0, 4]] * 2 + 1
    check(device, "decay", [pool, slot, array(2)], wanted, pool)


@pytest.mark.parametrize("width", [3, 512, 30000])
def test_an_update_in_place_may_swap_reduce_and_have_one_value_a_row(device, width):
    pool, steps = placed(noise((5, 2 * width))), placed(array([1, 2, 4, 8, 16]))
    x, slot = noise((2, width)), array([3, 1], "i64")
    wanted, (first, second) = pool.copy(), np.split(pool[slot], 2, 1)
    wanted[slot] = np.hstack([second - second.max(1, keepdims=True), first + x * steps[slot, None]])
    device.centre_state(pool, steps, slot, x, out=(pool, steps))
    assert_same(pool, wanted)
    assert steps.tolist() == [1, 3, 4, 9, 16]


def test_an_update_in_place_without_unique_is_refused_with_that_cure(device):
    pool = placed(noise((4, 8)))
    before = pool.copy()
    with pytest.raises(ValueError, match="list the inputs that those read under `unique`"):
        device.careless(pool, array([[1], [1]], "i64"), out=pool)
    assert_same(pool, before)
