"""Measures an op's error against what rounding allows.

That has two parts. One is the rounding of the stored result. The other is the rounding on the way,
whose effect is found by moving each input a little and running the user's function again: where
that changes a result much, as in a cancellation or at a tie, an error is allowed to be large too.
"""

import math
from dataclasses import dataclass
from typing import Any

from codegen.comparison.arrays import Arrays
from codegen.comparison.twins import is_wide
from codegen.dtypes import BOOL, DType

# The bits of each float's significand after the point, and its smallest normal value.
_FORMATS = {
    "f64": (52, 2.0**-1022),
    "f32": (23, 2.0**-126),
    "f16": (10, 2.0**-14),
    "bf16": (7, 2.0**-126),
    "f8e4m3": (3, 2.0**-6),
    "f8e5m2": (2, 2.0**-14),
    "f8e4m3fnuz": (3, 2.0**-7),
    "f8e5m2fnuz": (2, 2.0**-15),
    "f4e2m1": (1, 1.0),
    "e8m0": (0, 2.0**-127),
}
# In steps of the output's type. Perfect rounding gives 0.5, and a fast form 0.55.
_STORED_ERROR = 0.6
# The allowed error, as a multiple of the change that perturbing the inputs causes.
_ROUNDINGS = 4


def rounding_of(dtype: DType) -> float:
    """The largest relative error of one rounding to this type."""
    return 2.0 ** -(_FORMATS[dtype.name][0] + 1)


@dataclass(frozen=True)
class Worst:
    share: float  # of what is allowed; above 1 the two differ
    place: tuple[int, ...] = ()
    found: float = 0
    wanted: float = 0


def worst_error(
    arrays: Arrays, found: Any, wanted: Any, moved: Any, dtype: DType, precision: float
) -> Worst | None:
    """None if the function gave no number to compare with.

    `moved` is the most that `wanted` changed when the inputs were moved
    by the relative amount `precision`.
    """
    xp = arrays.xp
    found, counts = arrays.cast(found, xp.float64), ~xp.isnan(wanted)
    if not counts.any():
        return None
    if dtype == BOOL:
        wanted = arrays.cast(wanted != 0, xp.float64)
    elif is_wide(dtype):
        wanted = xp.where(abs(wanted) > dtype.largest, wanted * math.inf, wanted)
    else:  # these saturate
        wanted = xp.clip(wanted, -dtype.largest if dtype.is_float else dtype.lowest, dtype.largest)

    size = xp.where(xp.isfinite(wanted), abs(wanted), 0)
    step: Any = 1
    if dtype.is_float:
        bits, smallest = _FORMATS[dtype.name]
        step = xp.exp2(xp.floor(xp.log2(xp.clip(size, smallest, None))) - bits)
    allowed = _STORED_ERROR * step + _ROUNDINGS * (moved + precision * size * dtype.is_float)
    if is_wide(dtype):
        # A result and its change may both be near zero by chance, so the mean change counts too.
        allowed = allowed + _ROUNDINGS * xp.where(xp.isfinite(moved), moved, 0).mean()

    shares = xp.where(
        (found == wanted) | ~counts | xp.isinf(moved), 0, abs(found - wanted) / allowed
    )
    shares = xp.where(xp.isnan(shares), math.inf, shares)
    flat, place = int(shares.reshape(-1).argmax()), list[int]()
    for length in reversed(shares.shape):
        flat, own = divmod(flat, length)
        place.insert(0, own)
    at = tuple(place)
    return Worst(float(shares[at]), at, float(found[at]), float(wanted[at]))
