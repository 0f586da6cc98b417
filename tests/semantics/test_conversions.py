"""Conversions, on every bit pattern of the narrow types and at every rounding boundary."""

from functools import cache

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
from tests.semantics.libraries import on_every_gpu

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NARROW_FLOATS = ("f16", "bf16", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz")
# In the order of the ops' outputs.
NARROW = (*NARROW_FLOATS, "i8", "u8")
WIDE = ("f64", "f32", "i32", "i64")


@cache
def ladder(dtype):
    """A narrow float's sizes by their code, and the points halfway up from each."""
    values = every_pattern(dtype).astype(np.float64)
    values = values[: len(values) // 2]
    sizes = values[np.isfinite(values)]
    return sizes, sizes + np.diff(sizes, append=2 * sizes[-1] - sizes[-2]) / 2


def to_narrow_float(x, dtype):
    """Rounds by a lookup, as ml_dtypes rounds some wide values twice, and never saturates."""
    sizes, halfways = ladder(dtype)
    if x.dtype.kind == "i":  # Python compares an integer with a float exactly
        size, halfways = np.abs(x.astype(object)), halfways.astype(object)
    else:
        size = np.abs(x.astype(np.float64))
    low, high = (np.searchsorted(halfways, size, side) for side in ("left", "right"))
    code = np.where(low % 2 == 0, low, high)
    saturates = dtype.startswith("f8")
    rounded = np.append(sizes, sizes[-1] if saturates else np.inf)[np.minimum(code, len(sizes))]
    x = x.astype(np.float64)
    rounded = np.where(np.isnan(x) | (np.isinf(x) & (dtype == "f8e5m2")), x, rounded)
    return np.copysign(rounded, x).astype(TYPES[dtype])


def to_integer(x, dtype):
    limits = np.iinfo(TYPES[dtype])
    if x.dtype.kind == "i":
        return np.clip(x.astype(np.int64), limits.min, limits.max).astype(limits.dtype)
    whole = np.rint(np.nan_to_num(x.astype(np.float64)))
    result = np.where(np.abs(whole) < 2**63, whole, 0).astype(limits.dtype)
    result[whole <= limits.min], result[whole >= limits.max] = limits.min, limits.max
    return result


def converted(x, dtype):
    if dtype in NARROW_FLOATS:
        return to_narrow_float(x, dtype)
    return x.astype(TYPES[dtype]) if dtype[0] == "f" else to_integer(x, dtype)


@cache
def boundaries(source):
    """Each value of the narrow types and each tie between two, with its neighbours in `source`."""
    if source in NARROW:
        return every_pattern(source)
    points = [points for dtype in NARROW_FLOATS for points in ladder(dtype)]
    steps = np.array([1, 1 + 2.0**-24, 1 + 3 * 2.0**-24, 1.5])  # ties of f32 too
    points += [np.arange(0, 300, 0.5), np.outer(2.0 ** np.arange(-155, 130), steps).ravel()]
    points = np.unique(np.concatenate([*points, [2**31 - 1.5, 2**31 - 0.5, 1e300, np.inf]]))
    points = np.concatenate([points, -points])
    if source[0] == "i":
        x = np.unique(to_integer(points, source))
        return np.concatenate([x - 1, x, x + 1])
    x = array(points, source)
    payloads = bits(array([np.inf, -np.inf], source)) + 1  # NaN only by its last bit
    nans = np.append(payloads.view(x.dtype), array(np.nan, source))
    return np.concatenate([np.nextafter(x, -np.inf), x, np.nextafter(x, np.inf), nans])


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
@on_every_gpu
def test_into_the_narrow_types(device, source):
    x = boundaries(source)
    wanted = [converted(x, dtype) for dtype in NARROW]
    # Whole vectors convert in pairs, and strided elements one at a time.
    for view in (x, placed(x, strides=(2,))):
        for got, right in zip(device.to_narrow(view), wanted, strict=True):
            assert_converted(got, right, x)


@pytest.mark.parametrize("source", ["f64", "f32", "i64"])
@on_every_gpu
def test_into_the_wide_types(device, source):
    x = boundaries(source)
    for got, dtype in zip(device.to_wide(x), WIDE, strict=True):
        assert_converted(got, converted(x, dtype), x)


@on_every_gpu
def test_a_cast_inside_an_expression_rounds_alike(device):
    x = boundaries("f32")
    for got, dtype in zip(device.through_narrow(x), NARROW, strict=True):
        assert_converted(got, converted(x, dtype).astype(np.float32), x)


@pytest.mark.parametrize("stride", [1, 2])
@on_every_gpu
def test_out_of_the_narrow_types(device, stride):
    # 257 codes of a byte, so that each comes to stand at every place in a vector.
    patterns = [every_pattern(dtype) for dtype in NARROW]
    inputs = [placed(np.resize(np.append(x, x[:1]), 2**16), (stride,)) for x in patterns]
    for got, x in zip(device.from_narrow(*inputs), inputs, strict=True):
        assert_converted(got, x.astype(np.float32), x)


@pytest.mark.parametrize("dtype", ["f64", "f32", *NARROW_FLOATS, "i8"])
@on_every_gpu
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
@on_every_gpu
def test_an_8_bit_float_saturates(device, dtype, largest, from_infinity):
    got = device.to_narrow(array([1e30, -1e30, np.inf, -np.inf, np.nan]))[NARROW.index(dtype)]
    assert_same(got, array([largest, -largest, from_infinity, -from_infinity, np.nan], dtype))
