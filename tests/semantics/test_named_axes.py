"""Ops with shapes: random ones against NumPy, and what a call may and may not do."""

import inspect
import re
from functools import cache

import numpy as np
import pytest

from tests.builds import run
from tests.semantics import named_ops
from tests.semantics.arrays import assert_same, small_integers
from tests.semantics.libraries import GPU, device_with, matrix_file, merged, only_on

MATRIX = merged(matrix_file("named"), named_ops.matrix_of(named_ops.OPS))
on_the_host = only_on("host32")


@cache
def device_at(place):
    return device_with("named", MATRIX, place)


@pytest.fixture(params=["host32", GPU, pytest.param("gfx942", marks=pytest.mark.full)])
def device(request, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_EMULATE", request.param)
    return device_at(request.param)


def numbers(*shape):
    return small_integers(shape, "i32")


@pytest.mark.parametrize("op", named_ops.OPS, ids=lambda op: op.name)
def test_a_random_op(device, op):
    for seed in range(25):
        named_ops.check(device, op, seed)


@on_the_host
def test_the_verifier_agrees(device):
    said = run(device.library.folder / "bin/kernels_verify").stdout
    assert said.count("ok     dispatch") == len(named_ops.OPS) + len(matrix_file("named")["ops"])
    assert "ok     by_segment.i32.auto.shared_segments" in said
    assert all(f"ok     {op}.i32.auto.planes" in said for op in ("flip", "filtered"))
    assert "planes: it ran no case" not in said


def test_literal_subscripts_may_be_in_place(device):
    x = numbers(5, 2 * 300)
    wanted = np.roll(x, 300, 1)
    assert_same(device.swap(x, out=x), wanted)


def test_index_counts_in_the_order_of_axis_and_position_in_the_outputs(device):
    x = numbers(4, 3, 5)
    assert_same(device.first_largest(x), x.transpose(1, 2, 0).reshape(3, -1).argmax(1))
    wanted = (x.reshape(4, 3, 1, 5) * 2).transpose(3, 0, 1, 2) + np.arange(60).reshape(5, 4, 3, 1)
    assert_same(device.scaled(x, 2, groups=1), wanted.astype(np.int32))


def test_empty_tensors(device):
    assert device.scaled(numbers(0, 6), numbers(3)).shape == (3, 0, 2)
    assert device.flip(numbers(3, 4), cut=4).shape == (3, 0)
    assert_same(device.flip(numbers(3, 0), cut=-2), np.zeros((3, 2), np.int32))


@on_the_host
@pytest.mark.parametrize(
    ("op", "shapes", "options", "message"),
    [
        (
            "swap",
            [(4, 7)],
            {},
            "'x' of shape (4, 7) has 7 along ([2] D), which is no multiple of 2",
        ),
        ("swap", [(8,)], {}, "input 'x' of shape (8) must have 2 axes, for \"N ([2] D)\""),
        ("swap", [(4, 8)], {"out": (4, 6)}, "must be 8: D is 4 in 'x' of shape (4, 8)"),
        ("third", [(2, 1, 5)], {}, "'x' has 2 along its bracket 1, and so no place 2"),
        ("third", [(3, 2, 5)], {}, "has 2 along 1, which must be 1"),
        (
            "scaled",
            [(3, 8), (1,)],
            {},
            "'w' of shape (1) has 1 along C, which must be 4: C is 4 in 'x' of shape (3, 8)",
        ),
        ("scaled", [(3, 9), (3,)], {}, "no multiple of 2: G is 2 by `lengths`"),
        ("scaled", [(3, 8), (4,)], {"out": (4, 1, 2)}, "has (1) for ..., which must be (3)"),
        ("scaled", [(1,) * 11 + (8,), (4,)], {}, "the call has more than 12 axes"),
        ("scaled", [(), ()], {}, "nothing in this call gives the length of C"),
        ("flip", [(3, 4)], {"cut": 5}, "the length of J comes to -1; check the scalars"),
        ("flip", [(3, 4)], {"by": 0}, "divides by 0"),
        ("flip", [(3, 4)], {"cut": -(2**63)}, "beyond 64 bits"),
        ("flip", [(3, 4)], {"cut": -(2**62), "by": 2**60}, "reaches beyond any memory"),
    ],
)
def test_a_call_is_refused(device, op, shapes, options, message):
    options = {name: numbers(*x) if name == "out" else x for name, x in options.items()}
    with pytest.raises(ValueError, match=re.escape(message)):
        getattr(device, op)(*(numbers(*shape) for shape in shapes), **options)


@on_the_host
def test_other_subscripts_cannot_be_in_place(device):
    x = numbers(3, 4)
    with pytest.raises(ValueError, match="to update a subscripted tensor in place"):
        device.flip(x, out=x)


@on_the_host
def test_the_header_and_the_docstring_show_the_shapes(device):
    header = (device.library.source / "include/kernels.hpp").read_text()
    for line in 'x: "... (G C)"', "len(G) = groups", "axis: B A":
        assert f"// {line}\n" in header
        assert line in device.module.scaled.__doc__ + device.module.first_largest.__doc__
    assert "axis" not in inspect.signature(device.module.first_largest).parameters
