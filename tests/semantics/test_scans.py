"""`cumsum` and `rank`, against NumPy."""

import math

import numpy as np
import pytest

from tests.semantics.arrays import array, assert_same, assert_same_bits, noise, placed, poisoned
from tests.semantics.draws import Draw, check, random_axes
from tests.semantics.libraries import device_fixture
from tests.semantics.rows import descending, hard_rows

device = device_fixture("scans")
seeds = pytest.mark.parametrize("seed", range(12))


def along_rows(function, x, axes):
    """Applies a function of a matrix's rows to the rows that these axes make."""
    axes = sorted(axis % x.ndim for axis in axes)
    order = [axis for axis in range(x.ndim) if axis not in axes] + axes
    moved = x.transpose(order)
    rows = moved.reshape(-1, math.prod(x.shape[axis] for axis in axes))
    return function(rows).reshape(moved.shape).transpose(np.argsort(order))


def from_the_end(x, axis):
    return np.flip(np.flip(x, axis).cumsum(axis), axis)


def ranks(x, k, nan="propagate"):
    return np.minimum(np.argsort(descending(x, nan)), k)


@seeds
def test_cumsum_counts_in_the_order_of_index(device, seed):
    draw = Draw(seed, least_rank=1)
    axes = random_axes(draw.rng, draw.shape)
    for dtype, result in ("f32", "f32"), ("i8", "i64"):
        x = draw.values(draw.shape, dtype)
        wanted = array(along_rows(lambda rows: rows.cumsum(1), x, axes), result)
        check(device, "cumsum", [x], wanted, draw.laid_out(np.zeros_like(wanted)), axis=axes)


@pytest.mark.parametrize(("shape", "axis"), [((1, 70001), 1), ((9001, 6), 0), ((50, 5000), 1)])
def test_long_rows_in_place_and_within_each_other(device, shape, axis):
    x = np.random.default_rng(0).integers(-3, 4, shape).astype(np.int32)
    sums = x.cumsum(axis)
    check(device, "twice", [x], sums.cumsum(axis), axis=axis)
    for name, (y, total) in device.every("share", x, axis=axis):
        assert_same(y, sums - sums.max(axis, keepdims=True), name)
        assert_same(total, x.sum(axis, dtype=np.int64), name)
    y = placed(array(x))
    check(device, "cumsum", [y], array(sums), y, axis=axis)


@seeds
def test_a_cumsum_from_the_far_end(device, seed):
    draw = Draw(seed, least_rank=1)
    x, axes = draw.values(draw.shape, "f32"), random_axes(draw.rng, draw.shape)
    check(device, "suffix", [x], along_rows(lambda rows: from_the_end(rows, 1), x, axes), axis=axes)


@pytest.mark.parametrize("first", [1e20, np.inf])
def test_a_cumsum_from_the_far_end_takes_nothing_back(device, first):
    check(device, "suffix", [array([first, 1, 1, 1])], array([first, 3, 2, 1]))


@pytest.mark.parametrize(
    ("shape", "axis"), [((1, 70001), 1), ((9001, 6), 0), ((50, 5000), 1), ((700, 300), 0)]
)
def test_long_rows_in_both_directions(device, shape, axis):
    x = np.random.default_rng(0).integers(-3, 4, shape).astype(np.int32)
    back = from_the_end(x.cumsum(axis) % 5, axis)
    for name, (y, top) in device.every("zigzag", x, axis=axis):
        assert_same(y, (back % 7).cumsum(axis), name)
        assert_same(top, back.max(axis), name)
    y = placed(array(x))
    check(device, "suffix", [y], array(from_the_end(x, axis)), y, axis=axis)


def test_a_cumsum_rounds_once_and_takes_an_empty_row(device):
    assert_same(device.cumsum(np.ones(1000, "bfloat16")), array(np.arange(1, 1001), "bf16"))
    assert device.cumsum(poisoned((3, 0))).shape == (3, 0)


def test_a_batch_invariant_cumsum(device):
    x = noise((5, 3001))
    alone = device.cumsum(placed(x[3], offset=1), batch_invariant=True)
    assert_same_bits(device.cumsum(x, batch_invariant=True)[3], alone)


def test_a_cumsum_as_a_subscript_compacts_a_row(device):
    x = np.random.default_rng(0).integers(-3, 4, (4, 5000)).astype(np.int32)
    wanted = np.zeros_like(x)
    for row, own in zip(wanted, x, strict=True):
        row[: (own > 0).sum()] = own[own > 0]
    check(device, "compact", [x], wanted, placed(np.zeros_like(x)))


@seeds
def test_rank_over_any_axes(device, seed):
    draw = Draw(seed, least_rank=1)
    x, axes = draw.values(draw.shape, "f32"), random_axes(draw.rng, draw.shape)
    k = draw.rng.choice([1, 7, 256])
    check(device, "place", [x], along_rows(lambda rows: ranks(rows, k), x, axes), axis=axes, k=k)


@pytest.mark.parametrize("nan", ["propagate", "ignore"])
@pytest.mark.parametrize(("length", "k"), [(3, 5), (256, 256), (257, 8), (13001, 50)])
def test_rank_of_rows_that_are_sorted_equal_or_hold_nan(device, length, k, nan):
    x = hard_rows(length)
    check(device, "place", [x], ranks(x, k, nan), k=k, nan=nan)


@pytest.mark.parametrize(("length", "k"), [(1, 1), (256, 256), (13001, 50)])
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_topk_allocates_its_outputs(device, dtype, length, k):
    x = array(hard_rows(length), dtype)
    wanted = descending(x)[:, :k]
    for view, axis in (x, 1), (x.T, 0):
        for name, (value, index) in device.every("topk", view, axis=axis, k=k):
            assert_same(index, wanted, name)
            assert_same(value, np.take_along_axis(x, wanted, 1), name)


def test_topk_tells_large_integers_apart(device):
    value, index = device.topk(2**62 + np.array([1, 3, 0, 3, 2]), k=3)
    assert (value - 2**62).tolist() == [3, 3, 2] and index.tolist() == [1, 3, 4]


def test_the_places_after_the_last_rank_stay_as_they_were(device):
    value, index = array([-1] * 4), array([-1] * 4, "i64")
    device.topk(array([5, 9, 7, 8]), k=2, out=(value, index))
    assert value.tolist() == [9, 8, -1, -1] and index.tolist() == [1, 3, -1, -1]


def test_a_rank_picks_from_a_table_and_follows_a_cumsum(device):
    x = np.random.default_rng(0).integers(-50, 50, (6, 2500)).astype(np.int32)
    w = array([100, 10, 1], "i32")
    check(device, "weighted", [x, w], np.sort(x)[:, :-4:-1].astype(np.int64) @ w)
    at, low = device.peaks(x, k=9)
    assert_same(at, descending(x.cumsum(1) - from_the_end(x % 2, 1))[:, :9])
    assert_same(low, x.min(1, keepdims=True))


@pytest.mark.parametrize(
    ("k", "phrase"),
    [(0, "is 0, and the k of a rank is from 1"), (257, "to 256"), (6, "and a row has 5")],
)
def test_a_k_out_of_range_is_refused(device, k, phrase):
    with pytest.raises(ValueError, match=phrase):
        device.topk(noise((2, 5)), k=k)
