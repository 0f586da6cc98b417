"""The rules of docs/numerics.md for shapes, axes, arithmetic, NaN, indices, and alpha and beta."""

from itertools import combinations, permutations

import numpy as np
import pytest
from numpy import inf, nan

from tests.semantics.arrays import (
    array,
    assert_guards_intact,
    assert_same,
    noise,
    placed,
    poisoned,
    small_integers,
)
from tests.semantics.random_ops import as_rows

# A shape and its axis for each way to reduce: short, long and split rows, and columns.
LAYOUTS = [((70, 5), 1), ((9, 300), 1), ((2, 70001), 1), ((40, 130), 0), ((20000, 3), 0)]
layouts = pytest.mark.parametrize(("shape", "axis"), LAYOUTS, ids=str)


@pytest.mark.parametrize(
    "shapes",
    [((), ()), ((5, 1), (7,)), ((), (3, 4)), ((2, 1, 3), (1, 4, 1)), ((0, 1), (3,)), ((1,), (0,))],
    ids=str,
)
def test_inputs_broadcast(device, shapes):
    a, b = noise(shapes[0], seed=1), noise(shapes[1], seed=2)
    for name, got in device.every("add", a, b):
        assert_same(got, a + b, name)


def test_shapes_that_do_not_broadcast_are_refused(device):
    with pytest.raises(ValueError, match="does not broadcast"):
        device.add(noise((2, 3)), noise((2,)))
    with pytest.raises(ValueError, match="must be"):
        device.add(noise(3), noise(3), out=poisoned((2, 3)))


def test_the_highest_rank(device):
    x = small_integers((2,) * 12).T
    assert_same(device.sum(x, axis=(0, 5, 11)), x.sum((0, 5, 11)))
    with pytest.raises(ValueError, match="rank 13"):
        device.sum(x[np.newaxis])


@pytest.mark.parametrize("keepdims", [False, True])
def test_every_subset_of_the_axes(device, keepdims):
    x = small_integers((3, 4, 1, 5))
    for axes in (subset for size in range(5) for subset in combinations(range(4), size)):
        wanted = x.sum(axes, keepdims=keepdims)
        for spelling in (axes, axes[::-1], tuple(axis - 4 for axis in axes)):
            assert_same(device.sum(x, axis=spelling, keepdims=keepdims), wanted, str(spelling))


@pytest.mark.parametrize(
    ("axis", "words"), [((0, 0), "repeated"), ((1, -1), "repeated"), (2, "range"), (-3, "range")]
)
def test_bad_axes_are_refused_before_any_write(device, axis, words):
    out = array([5, 5])
    with pytest.raises(ValueError, match=words):
        device.sum(noise((2, 2)), axis=axis, out=out)
    assert_same(out, array([5, 5]))


def test_default_axes(device):
    x = small_integers((3, 4))
    assert_same(device.sum(x), x.sum())
    assert_same(device.softmax(x), device.softmax(x, axis=1))
    assert_same(device.pick(x, array(2, "i64")), x[:, 2])


def test_a_per_row_input_broadcasts_against_the_kept_axes(device):
    x, label = noise((3, 50, 4)), array([7, 0, 49, 20], "i64")
    for name, got in device.every("pick", x, label, axis=1):
        assert_same(got, x[:, label, range(4)], name)
    with pytest.raises(ValueError, match="kept axes"):
        device.pick(x, np.zeros(50, np.int64), axis=1)


@pytest.mark.parametrize(("op", "wanted"), [("sum", 0), ("prod", 1), ("var", nan), ("mean", nan)])
@pytest.mark.parametrize(("shape", "axis"), [((3, 0), 1), ((0, 3), 0)], ids=str)
def test_reductions_over_nothing(device, op, wanted, shape, axis):
    dtype = "f16" if op == "mean" else "f32"
    for name, got in device.every(op, noise(shape, dtype), axis=axis):
        assert_same(got, array([wanted] * 3, dtype), name)


@pytest.mark.parametrize("op", ["max", "min", "argmax", "min_with_index"])
def test_no_extreme_of_nothing(device, op):
    with pytest.raises(ValueError, match="empty"):
        getattr(device, op)(noise((3, 0)), axis=1)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)], ids=str)
def test_an_empty_output_is_a_success(device, shape):
    out = poisoned(shape)
    device.softmax(noise(shape), out=out)
    assert_guards_intact(out)


def test_expressions_are_worked_out_as_written(device):
    a, b = noise(3000, seed=1), noise(3000, seed=2)
    c = -(a * b)
    wanted = (
        np.zeros_like(a),  # a fused multiply-add would leave the product's rounding error
        a + b + c,
        a.astype(array(0, "bf16").dtype).astype(np.float32) - a,
        np.float32(11) * a,
        np.full(3000, np.float32(0.1), np.float64),
        (a < b).astype(np.float32) + (a < c),
    )
    for name, got in device.every("as_written", a, b, c, s=0.1):
        for output, right in zip(got, wanted, strict=True):
            assert_same(output, right, name)


def test_integers_stay_exact_until_they_meet_a_float(device):
    exact, met = device.stays_whole(array(0.5), array(2**31 + 1, "i64"))
    assert_same(exact, array((2**31 + 1) ** 2 + 1, "i64"))
    assert_same(met, array(2**31))


@pytest.mark.parametrize(
    ("dtype", "acc", "fraction"), [("i8", "i32", "f32"), ("i32", "i64", "f64")]
)
def test_integers_wrap_in_acc_and_their_fractions_are_floats(device, dtype, acc, fraction):
    x = array([127, -128, 3, np.iinfo(array(0, dtype).dtype).max], dtype)
    wrapped, half = device.wrapping(x)
    assert_same(wrapped, (array(x, acc) ** 5).astype(np.int64))
    assert_same(half, array(x, fraction) / 2)


@layouts
def test_nan_policies(device, shape, axis):
    x = small_integers(shape)
    rows = np.moveaxis(x, axis, -1)
    length = rows.shape[1]
    rows[0, [length // 2, -1]] = nan
    rows[1] = nan
    rows[2:4, 1:] = [-inf]
    rows[2:4, 0] = nan

    # NumPy's nanargmax takes a NaN for -inf, so it can point at one.
    first_max = np.argmax(rows == np.fmax.reduce(rows, 1, keepdims=True), 1)
    first_min = np.argmax(rows == np.fmin.reduce(rows, 1, keepdims=True), 1)
    for op, policy, wanted in (
        ("max", "propagate", rows.max(1)),
        ("argmax", "propagate", rows.argmax(1)),
        ("max", "ignore", np.fmax.reduce(rows, 1)),
        ("argmax", "ignore", first_max),
        ("sum", "propagate", rows.sum(1)),
    ):
        for name, got in device.every(op, x, axis=axis, nan=policy):
            assert_same(got, wanted, name)
    for policy, value, index in (
        ("propagate", rows.min(1), rows.argmin(1)),
        ("ignore", np.fmin.reduce(rows, 1), first_min),
    ):
        for name, got in device.every("min_with_index", x, axis=axis, nan=policy):
            assert_same(got[0], value, name)
            assert_same(got[1], index, name)


def test_a_sum_propagates_nan_under_either_policy(device):
    assert_same(device.sum(array([1, nan]), nan="ignore"), array(nan))


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
@pytest.mark.parametrize("step", [1, -1])
def test_indices_count_in_the_logical_order_whatever_the_strides(device, order, step):
    values = small_integers((6, 35, 9))  # with many ties
    x = values.transpose(order)[::step, ::step, ::step].copy()
    x = x[::step, ::step, ::step].transpose(np.argsort(order))
    for axes in ((0, 1, 2), (2, 0), (1, 2), (1,)):
        for name, got in device.every("argmax", x, axis=axes):
            assert_same(got, as_rows(values, axes).argmax(-1), f"{name} {axes}")


@layouts
def test_alpha_and_beta(device, shape, axis):
    x, held = small_integers(shape), small_integers(shape[1 - axis], seed=1)
    for op in ("sum", "max"):
        result = getattr(x, op)(axis)
        for name, got in device.every(op, x, axis=axis, alpha=0.5, beta=-2, out=placed(held)):
            assert_same(got, result / 2 - 2 * held, name)
        unread = np.full_like(held, nan)
        for name, got in device.every(op, x, axis=axis, alpha=3, out=unread):
            assert_same(got, 3 * result, name)


def test_beta_needs_an_out_and_an_index_takes_neither(device):
    with pytest.raises(ValueError, match="needs an `out`"):
        device.sum(noise(3), beta=1)
    with pytest.raises(TypeError, match="alpha"):
        device.argmax(noise(3), alpha=2)


def test_the_default_alpha_and_beta_keep_a_large_integer_exact(device):
    for name, got in device.every("sum", array([2**62, 1], "i64"), alpha=1, beta=0):
        assert_same(got, array(2**62 + 1, "i64"), name)
