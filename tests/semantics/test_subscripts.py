"""Subscripts and numbers, against NumPy on seeded random subscripts, strides and broadcasts."""

import math

import numpy as np
import pytest

from tests.semantics.arrays import (
    TYPES,
    array,
    assert_guards_intact,
    assert_same,
    placed,
    poisoned,
    small_integers,
)
from tests.semantics.draws import FAR, Draw, check, random_axes
from tests.semantics.libraries import device_fixture

seeds = pytest.mark.parametrize("seed", range(12))
device = device_fixture("subscripts")


def places(table, subscripts, shape):
    """For each element of the call, its place in the table, and whether that lies inside."""
    left = table.shape[len(subscripts) :]
    rest = np.indices(left, sparse=True) if left else ()
    at = [np.broadcast_to(i, shape) for i in (*subscripts, *rest)]
    inside = np.all([(i >= 0) & (i < n) for i, n in zip(at, table.shape, strict=True)], axis=0)
    return tuple(np.where(inside, i, 0) for i in at), inside


def gathered(table, subscripts, shape, fill=None):
    at, inside = places(table, subscripts, shape)
    if fill is None:
        padding = np.any([np.broadcast_to(i, shape) < 0 for i in subscripts], axis=0)
        fill = np.where(
            padding, 0, np.nan if table.dtype.kind == "f" else np.iinfo(table.dtype).max
        )
    return np.where(inside, table[at], np.asarray(fill, table.dtype))


@seeds
def test_a_gather(device, seed):
    draw = Draw(seed)
    t, w = draw.values((9, *draw.thinned(draw.left)), "f16"), draw.values(draw.shape, "f16")
    i = draw.subscripts(9)
    check(device, "lookup", (t, i, w), np.asarray(gathered(t, [i], draw.shape, 7) * w))


@seeds
def test_a_subscript_within_a_subscript(device, seed):
    draw, page = Draw(100 + seed), 2 + seed % 3
    t, i = draw.values((6, page, *draw.left), "u8"), draw.subscripts(10 * page)
    pages = draw.laid_out(array([3, 0, 5, -1, 6, 2, 2, 2**31 - 1, 1, 4], "i32"))
    shape = np.broadcast_shapes(i.shape, draw.left)
    wanted = gathered(t, [gathered(pages, [i // page], shape, -1), i % page], shape)
    check(device, "paged", (t, pages, i), wanted, page=page)


@seeds
def test_a_pick_along_the_last_axis(device, seed):
    draw = Draw(200 + seed)
    x, i = draw.values((*draw.thinned(draw.shape), 6), "f32"), draw.subscripts(6, draw.shape)
    check(device, "along", (x, i), gathered(np.moveaxis(x, -1, 0), [i], draw.shape))


@seeds
def test_a_scatter_leaves_one_of_the_values_that_meet_and_all_else_as_it_was(device, seed):
    draw = Draw(300 + seed)
    x, i, j = draw.values(draw.shape, "bf16"), draw.subscripts(5), draw.subscripts(4)
    out = draw.laid_out(np.full((5, 4, *draw.left), 99, TYPES["bf16"]))
    at, inside = places(out, [i, j], draw.shape)
    at, stored = tuple(i[inside] for i in at), x[inside]
    hit = np.zeros(out.shape, bool)
    hit[at] = True
    for name, y in device.every("spread", x, i, j, out=out):
        explained = np.zeros(out.shape, bool)
        np.logical_or.at(explained, at, y[at] == stored)
        assert np.where(hit, explained, y == 99).all(), name
        assert_guards_intact(out)


@seeds
def test_an_accumulation(device, seed):
    draw, dtype = Draw(400 + seed), ("f32", "i32")[seed % 2]
    x, i = draw.values(draw.shape, dtype), draw.subscripts(5)
    out = draw.values((5, *draw.left), dtype)
    wanted, (at, inside) = out.copy(), places(out, [i], draw.shape)
    np.add.at(wanted, tuple(i[inside] for i in at), x[inside])
    check(device, "tally", (x, i), wanted, out, deterministic=dtype == "i32")


@seeds
@pytest.mark.parametrize("op", ["pool", "centred"])
def test_a_gather_under_a_reducer(device, op, seed):
    draw = Draw(500 + seed, least_rank=1)
    t, w = draw.values((9, *draw.left), "f32"), draw.values(draw.shape, "f32")
    i, axes = draw.subscripts(9), random_axes(draw.rng, draw.shape)
    v = gathered(t, [i], draw.shape)
    wanted = (v * w).sum(axes) if op == "pool" else v + w - (v + w).max(axes, keepdims=True)
    check(device, op, (t, i, w), np.asarray(wanted), axis=axes)


@pytest.mark.parametrize(("steps", "one_key"), [*((n, False) for n in (1, 3, 4, 9)), (3, True)])
def test_a_window_of_whole_lines(device, steps, one_key):
    t, w = small_integers((9, 64), "f32", 1), small_integers((20, steps, 1), "f32", 2)
    keys = np.resize([*FAR, 2**32 + 1, 2**31, *range(11)], w.shape)
    i = np.full((1, 1, 1), 4) if one_key else keys
    wanted = (gathered(t, [i], (20, steps, 64)) * w).sum(1)
    results = dict(device.every("pool", placed(t), i, w, axis=1))
    assert any(name.endswith(".lines") for name in results)
    for name, y in results.items():
        assert_same(y, wanted, name)


def test_a_window_whose_subscript_is_a_number_or_needs_64_bits(device):
    t, w = placed(small_integers((9, 64), "f32", 1)), small_integers((20, 3, 1), "f32", 2)
    assert_same(device.pool(t, 4, w, axis=1), (t[4] * w).sum(1))
    endless, i = np.broadcast_to(t[4], (2**32 + 2, 64)), np.full(w.shape, 2**32 + 3)
    i[:, 1] = 2**32 + 1
    assert np.isnan(device.pool(endless, i, w, axis=1)).all()
    i[:, ::2] = -(2**32) + 3
    assert_same(device.pool(endless, i, w, axis=1), t[4] * w[:, 1])


@pytest.mark.parametrize("shape", [(7,), (300, 5), (3, 4, 257), (2, 70001)], ids=str)
def test_subscripts_with_one_value_a_row(device, shape):
    draw, kept = Draw(shape[-1]), shape[:-1]
    x, i = draw.values(shape, "f32"), draw.subscripts(shape[-1], kept)
    wanted = x.max(-1) - gathered(np.moveaxis(x, -1, 0), [i], kept)
    check(device, "margin", (x, i), np.asarray(wanted))

    x, i, out = draw.values(shape, "i32"), draw.subscripts(3, kept), draw.values((3,), "i32")
    wanted = out + array([x.sum(-1)[i == n].sum() for n in range(3)], "i32")
    check(device, "bucket", (x, i), wanted, out, axis=-1)


def test_with_no_fill_too_large_a_subscript_shows_and_a_negative_one_is_padding(device):
    x, label = np.ones((3, 10), np.float32), array([9, 99999, -100], "i64")
    check(device, "along", (x, label), array([1, np.nan, 0]))
    t, pages = np.ones((2, 3, 16), np.uint8), array([1, 2, -1], "i32")
    wanted = array([[1] * 16, [255] * 16, [0] * 16], "u8")
    check(device, "paged", (t, pages, array([[0], [3], [6]], "i64")), wanted)


def test_an_empty_table_gives_its_fill(device):
    inputs = poisoned((0, 8), "f16"), array([[0], [-1]], "i64"), array(1, "f16")
    check(device, "lookup", inputs, np.full((2, 8), 7, np.float16))


def test_what_a_subscripted_call_refuses(device):
    x, i, y = small_integers((4, 8)), array([[0], [1], [2], [3]], "i64"), poisoned((5, 8))
    loose = {"deterministic": False}
    refusals = [
        (TypeError, "'y' is subscripted.*pass it as `out`", "tally", (x, i), loose),
        (ValueError, "needs deterministic=False", "tally", (x, i), {"out": y}),
        (ValueError, r"leave \(7\).*end of \(4, 8\)", "tally", (x, i), {"out": y[:, :7], **loose}),
        (ValueError, "overlaps input 'x'", "tally", (x, i), {"out": x, **loose}),
        (ValueError, "'t' has rank 0", "pool", (array(1), i, x), {}),
        (ValueError, "must reduce its last axis", "margin", (x, i[0]), {"axis": 0}),
    ]
    for error, words, op, inputs, options in refusals:
        with pytest.raises(error, match=words):
            getattr(device, op)(*inputs, **options)
    assert_same(y, poisoned((5, 8)))


def test_a_key_that_would_give_a_diagonal_is_refused(device):
    t, i, w = small_integers((9, 4), "f16"), array([3, 1, 4, 1], "i64"), array(1, "f16")
    with pytest.raises(ValueError, match=r"'i' of shape \(4\) subscripts 't'.*until it has 2"):
        device.lookup(t, i, w)
    with pytest.raises(ValueError, match=r"'i' of shape .* subscripts 'y'"):
        device.tally(small_integers((4, 4), "i32"), i, out=poisoned((9, 4), "i32"))
    assert_same(device.lookup(t, i[:, None], w), t[i])
    assert_same(device.lookup(t, i[:1], w), t[3])
    assert_same(device.lookup(t, i[None], w), t[i, range(4)][None])


def test_numbers_and_defaults_stand_for_inputs(device):
    x, big = small_integers((3, 70), "i64"), 2**60 + 1
    assert_same(device.affine(x), 2 * x)
    assert_same(device.affine(x, 3, big), 3 * x + big)
    assert_same(device.affine(x, None, x), 3 * x)
    assert_same(device.affine(x, array(5, "i32"), k=big), 5 * x + big)
    assert_same(device.affine(np.int64(4), 2.0, x), 8 + x)


def test_a_number_has_the_type_that_the_matrix_lists_first(device):
    x = small_integers((70,), "f16")
    wanted = x.astype(np.float32) * np.float32(0.1)
    assert_same(device.affine(x, 0.1), wanted.astype(np.float16))
    for number in (256, -1, 0.5, math.nan):
        with pytest.raises(ValueError, match="'a' is u8 here, which cannot hold"):
            device.affine(x.astype(np.int64), number)
    with pytest.raises(ValueError, match=r"'k' is an i64, which cannot hold 0\.5"):
        device.affine(x, k=0.5)
    with pytest.raises(TypeError, match="at least one input must be an array"):
        device.affine(1, 2, 3)


@pytest.mark.parametrize("shape", [(300, 5), (2, 70001)], ids=str)
def test_a_result_may_be_written_over_a_per_row_input(device, shape):
    x, total = small_integers(shape), placed(small_integers(shape[:1], seed=1))
    check(device, "running", (x, total), total + x.sum(1), total, axis=1)
