"""What a conversion should give, and the values at which its rounding changes."""

from functools import cache

import numpy as np

from tests.semantics.arrays import TYPES, array, bits, every_pattern

NARROW_FLOATS = ("f16", "bf16", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz")
# In the order of the outputs of the ops in matrices/conversions.yaml.
NARROW = (*NARROW_FLOATS, "i8", "u8")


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
