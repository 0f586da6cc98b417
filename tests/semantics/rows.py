"""Rows that are hard to put in order, and their order."""

import numpy as np

from tests.semantics.arrays import array, noise


def descending(x, nan="propagate"):
    """The indices of each row's elements, in the order of their ranks."""
    x = x.astype(np.float64)
    return np.lexsort(
        (-np.nan_to_num(x, posinf=np.inf, neginf=-np.inf), np.isnan(x) ^ (nan == "propagate"))
    )


def hard_rows(length):
    steps, scattered = np.arange(length), noise(length)
    special = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1], length)
    holed = np.where(steps % 97 == 5, np.nan, scattered)
    flat = [np.full(length, value) for value in (2, -np.inf, np.nan)]
    peak = -np.abs(steps - length // 2)
    return array([steps, -steps, peak, steps % 1024, scattered, special, holed, *flat])
