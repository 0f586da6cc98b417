"""NumPy arrays for the tests: their dtypes, their layouts, and comparisons of their bits."""

import ml_dtypes
import numpy as np

TYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    "f8e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "f8e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "i8": np.int8,
    "u8": np.uint8,
    "i32": np.int32,
    "i64": np.int64,
    "bool": np.bool_,
    "i16": np.int16,
    "u16": np.uint16,
    "u32": np.uint32,
    "e8m0": ml_dtypes.float8_e8m0fnu,
}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}

# Fills what no call may write. It is a finite, non-zero value in every dtype.
POISON = 0x5A
_GUARD = 64


def array(values, dtype="f32"):
    return np.array(values, TYPES[dtype])


def noise(shape, dtype="f32", seed=0):
    return np.asarray(np.random.default_rng(seed).standard_normal(shape)).astype(TYPES[dtype])


def small_integers(shape, dtype="f32", seed=0):
    """Their sums are exact in any order, so one lost or doubled element shows."""
    return np.asarray(np.random.default_rng(seed).integers(-3, 4, shape)).astype(TYPES[dtype])


def every_pattern(dtype):
    size = np.dtype(TYPES[dtype]).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(TYPES[dtype])


def bits(x):
    return x.view(f"u{x.itemsize}")


def memory_of(x):
    """The bytes of the whole buffer that `x` is a view of."""
    while x.base is not None:
        x = x.base
    return x.ravel("K").view(np.uint8)


def poisoned(shape, dtype="f32", strides=None, offset=0):
    """A view between guard bands, its lowest element `offset` elements past an aligned address."""
    dtype = np.dtype(TYPES.get(dtype, dtype))
    if strides is None:
        strides = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    reaches = [stride * max(length - 1, 0) for stride, length in zip(strides, shape, strict=True)]
    first = _GUARD + offset - sum(reach for reach in reaches if reach < 0)
    length = first + sum(reach for reach in reaches if reach > 0) + _GUARD
    memory = np.full(length * dtype.itemsize, POISON, np.uint8)
    byte_strides = [stride * dtype.itemsize for stride in strides]
    return np.ndarray(shape, dtype, memory, first * dtype.itemsize, byte_strides)


def placed(values, strides=None, offset=0):
    """A copy of `values` in such a view."""
    view = poisoned(values.shape, values.dtype, strides, offset)
    view[...] = values
    return view


def assert_guards_intact(view):
    """Nothing in the buffer of a `poisoned` view has been written, but for the view itself."""
    kept = view.copy()
    bits(view)[...] = int.from_bytes([POISON] * view.itemsize, "little")
    assert (memory_of(view) == POISON).all(), "memory outside the output was written"
    view[...] = kept


def assert_same(got, wanted, context=""):
    """Equal in shape, dtype and value. Any NaN equals any other, and -0 equals 0."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), context
    if got.dtype.kind not in "iu":
        with np.errstate(invalid="ignore"):  # a signalling NaN
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    np.testing.assert_array_equal(got, wanted, err_msg=context)


def assert_same_bits(got, wanted, context=""):
    assert got.dtype == wanted.dtype, context
    assert_same(bits(got), bits(wanted), context)
