"""`position` and `random` give the same bits on every layout and instance."""

import numpy as np
import pytest

from tests.semantics.arrays import array, assert_same, assert_same_bits, noise
from tests.semantics.draws import Draw, check, random_axes
from tests.semantics.libraries import device_fixture
from tests.semantics.philox import philox, positions, uniform

device = device_fixture("narrow")
seeds = pytest.mark.parametrize("seed", range(12))

ONES = 0xFFFFFFFF
# From Random123's kat_vectors (D. E. Shaw Research): counter, key and result.
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((ONES,) * 4, (ONES,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


@pytest.mark.parametrize(("counter", "key", "words"), KNOWN_ANSWERS)
def test_the_model_gives_the_published_answers(counter, key, words):
    assert tuple(map(int, philox(counter, key))) == words


def test_the_first_published_answer(device):
    wanted = array([((word >> 9) + 0.5) / 2**23 for word in KNOWN_ANSWERS[0][2]])
    assert_same_bits(device.uniform(0, np.arange(4)), wanted)


def test_any_two_integers(device):
    ends = np.array([0, 1, -1, -5, 2**32 - 1, 2**32, 2**34 + 3, 2**63 - 1, -(2**63)])
    values = np.append(ends, np.random.default_rng(0).integers(-(2**63), 2**63, 30))
    got = device.uniform(values[:, None], values)
    assert_same_bits(got, uniform(values[:, None], values))
    assert got.min() > 0 and got.max() < 1


@seeds
def test_position_is_row_major_whatever_the_strides(device, seed):
    draw = Draw(seed)
    x = draw.values(draw.shape, "f16")
    wanted = np.asarray(x.astype(np.int64) + positions(draw.shape))
    check(device, "places", [x], wanted, draw.laid_out(np.zeros_like(wanted)))
    axes = random_axes(draw.rng, draw.shape)
    wanted = np.where(x > 0, positions(draw.shape), -1).max(axes)
    check(device, "last_place", [x], np.asarray(wanted), axis=axes)


@seeds
def test_dropout(device, seed):
    draw = Draw(seed)
    x, key = draw.values(draw.shape, "f16"), draw.values(draw.thinned(draw.shape), "i64")
    wanted = np.where(uniform(key, positions(draw.shape)) >= 0.5, 2 * x, 0).astype(x.dtype)
    check(device, "dropout", [x, key], wanted, draw.laid_out(np.zeros_like(wanted)), p=0.5)


@pytest.mark.parametrize("offset", [0, 3, -8, 2**63 - 4])
@pytest.mark.parametrize("axis", [0, 1])
def test_in_a_rowwise_op_with_an_offset_that_may_wrap(device, axis, offset):
    x, key = noise((12, 264)), array(-(2**40) - 7, "i64")
    v = x + uniform(key, positions(x.shape) + offset)
    for name, y in device.every("noisy", x, key, axis=axis, offset=offset):
        assert_same(y, v - v.max(axis, keepdims=True), name)
