"""Seeded random shapes, layouts and subscripts, and a check of one call on every instance."""

import math
import random

import numpy as np

from tests.semantics.arrays import (
    assert_guards_intact,
    assert_same,
    placed,
    poisoned,
    small_integers,
)

LENGTHS = (
    1,
    1,
    2,
    2,
    3,
    3,
    4,
    5,
    7,
    8,
    16,
    17,
    31,
    32,
    33,
    64,
    65,
    100,
    256,
    257,
    1024,
    5000,
    40001,
)
# Subscripts far outside any table.
FAR = (-1, -(2**63), 2**63 - 1, 2**62, 2**32, -(2**32) + 1)


def random_shape(rng):
    most = rng.choice((300, 3000, 3000, 100000))
    shape = []
    for _ in range(rng.choice((0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 12))):
        shape.append(rng.choice([n for n in LENGTHS if n * math.prod(shape) <= most]))
    rng.shuffle(shape)
    return tuple(shape)


def random_axes(rng, shape):
    """The CPU executor is slow on many rows that are not packed, so there are few."""
    axes = rng.sample(range(len(shape)), rng.randint(0, len(shape)))
    while math.prod(n for axis, n in enumerate(shape) if axis not in axes) > 3000:
        axes.append(max(set(range(len(shape))) - set(axes), key=shape.__getitem__))
    return tuple(axes)


def random_layout(rng, shape):
    """Strides and an offset: packed, or permuted, padded, stepped and reversed."""
    order, strides = list(range(len(shape)))[::-1], [0] * len(shape)
    oddness = rng.choice((0, 0.1, 0.4))
    if rng.random() < 2 * oddness:
        rng.shuffle(order)
    stride = 1 + (rng.random() < oddness / 2)
    for axis in order:
        strides[axis] = -stride if rng.random() < oddness else stride
        stride = stride * shape[axis] + (rng.random() < oddness) * rng.choice((1, 3, 8))
    return strides, rng.choice((0, 0, 1, 2, 3))


class Draw:
    """A call's shape, and tensors for it in random layouts."""

    def __init__(self, seed, least_rank=0):
        self.rng = random.Random(seed)
        self.shape = random_shape(self.rng)[-6:]
        self.shape += (5,) * (least_rank - len(self.shape))
        self.left = self.shape[self.rng.randint(0, len(self.shape)) :]
        while math.prod(self.left) > 5000 or 0 < len(self.left) == len(self.shape):
            self.left = self.left[1:]

    def laid_out(self, values):
        return placed(values, *random_layout(self.rng, values.shape))

    def thinned(self, shape):
        return tuple(1 if self.rng.random() < 0.3 else length for length in shape)

    def values(self, shape, dtype):
        return self.laid_out(small_integers(shape, dtype, self.rng.getrandbits(32)))

    def subscripts(self, length, shape=None):
        """Half of the time they hold along the axes that are left. Some are out of range."""
        if shape is None:
            shape = self.thinned(self.shape)
            if self.rng.random() < 0.5:
                shape = shape[: len(shape) - len(self.left)] + (1,) * len(self.left)
        numbers = np.random.default_rng(self.rng.getrandbits(32))
        outside = numbers.choice([*FAR, length, length + 1], shape)
        inside = numbers.integers(0, length, shape)
        return self.laid_out(np.where(numbers.random(shape) < 0.2, outside, inside))


def check(device, op, inputs, wanted, start=None, **options):
    out = poisoned(wanted.shape, wanted.dtype) if start is None else start
    for name, y in device.every(op, *inputs, out=out, **options):
        assert_same(y, wanted, name)
        assert_guards_intact(out)
