"""Conversions, on every bit pattern of the narrow types and at every rounding boundary."""

import numpy as np
import pytest

from tests.semantics.arrays import (
    TYPES,
    array,
    assert_same,
    assert_same_bits,
    bits,
    every_pattern,
    placed,
)
from tests.semantics.conversions import (
    NARROW,
    NARROW_FLOATS,
    boundaries,
    converted,
    ladder,
    to_narrow_float,
)
from tests.semantics.libraries import on_every_target

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# In the order of the outputs of `to_wide`.
WIDE = ("f64", "f32", "i32", "i64")


def assert_converted(got, wanted, x):
    """The same bits, though NaN may have any of its codes."""
    assert got.dtype == wanted.dtype
    nan = np.isnan(wanted.astype(np.float64))
    wrong = np.where(nan, ~np.isnan(got.astype(np.float64)), bits(got) != bits(wanted))
    assert not wrong.any(), f"{x[wrong][:5]} gave {got[wrong][:5]!r}, not {wanted[wrong][:5]!r}"


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_the_lookup_agrees_with_ml_dtypes_short_of_saturation(dtype):
    x = boundaries("f32")
    if dtype.startswith("f8"):
        x = x[~(np.abs(x) > ladder(dtype)[0][-1])]
    assert_converted(to_narrow_float(x, dtype), x.astype(TYPES[dtype]), x)


@pytest.mark.parametrize("source", [*WIDE, "f16", "bf16"])
@on_every_target
def test_into_the_narrow_types(device, source):
    x = boundaries(source)
    wanted = [converted(x, dtype) for dtype in NARROW]
    # Whole vectors convert in pairs, and strided elements one at a time.
    for view in (x, placed(x, strides=(2,))):
        for got, right in zip(device.to_narrow(view), wanted, strict=True):
            assert_converted(got, right, x)


@pytest.mark.parametrize("source", ["f64", "f32", "i64"])
@on_every_target
def test_into_the_wide_types(device, source):
    x = boundaries(source)
    for got, dtype in zip(device.to_wide(x), WIDE, strict=True):
        assert_converted(got, converted(x, dtype), x)


@on_every_target
def test_a_cast_inside_an_expression_rounds_alike(device):
    x = boundaries("f32")
    for got, dtype in zip(device.through_narrow(x), NARROW, strict=True):
        assert_converted(got, converted(x, dtype).astype(np.float32), x)


@pytest.mark.parametrize("stride", [1, 2])
@on_every_target
def test_out_of_the_narrow_types(device, stride):
    # 257 codes of a byte, so that each comes to stand at every place in a vector.
    patterns = [every_pattern(dtype) for dtype in NARROW]
    inputs = [placed(np.resize(np.append(x, x[:1]), 2**16), (stride,)) for x in patterns]
    for got, x in zip(device.from_narrow(*inputs), inputs, strict=True):
        assert_converted(got, x.astype(np.float32), x)


@pytest.mark.parametrize("dtype", ["f64", "f32", *NARROW_FLOATS, "i8"])
@on_every_target
def test_a_copy_keeps_every_bit(device, dtype):
    x = np.resize(boundaries(dtype)[::-1], (256, 256))
    for view in (x, x.T):
        for name, got in device.every("copy", view):
            assert_same_bits(got, view, name)


@pytest.mark.parametrize(
    ("dtype", "largest", "from_infinity"),
    [
        ("f8e4m3", 448, 448),
        ("f8e5m2", 57344, np.inf),
        ("f8e4m3fnuz", 240, 240),
        ("f8e5m2fnuz", 57344, 57344),
    ],
)
@on_every_target
def test_an_8_bit_float_saturates(device, dtype, largest, from_infinity):
    got = device.to_narrow(array([1e30, -1e30, np.inf, -np.inf, np.nan]))[NARROW.index(dtype)]
    assert_same(got, array([largest, -largest, from_infinity, -from_infinity, np.nan], dtype))
