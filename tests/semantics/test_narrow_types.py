"""Bit operators, and the types from bool down to 4 bits, on every code and rounding boundary."""

import ml_dtypes
import numpy as np
import pytest

from tests.semantics.arrays import (
    TYPES,
    array,
    assert_guards_intact,
    assert_same,
    bits,
    every_pattern,
    placed,
    poisoned,
)
from tests.semantics.conversions import boundaries, to_integer
from tests.semantics.libraries import device_fixture, on_every_target

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
device = device_fixture("narrow")
on_the_host = pytest.mark.parametrize("device", ["host32"], indirect=True)

F4_VALUES = np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn).astype(np.float64)
POWERS = 2.0 ** np.arange(-127, 128)


def pack(codes):
    codes = np.asarray(codes).astype(np.uint8) & 15
    return codes[..., ::2] | codes[..., 1::2] << 4


def to_f4(x):
    ties = (F4_VALUES[:7] + F4_VALUES[1:8]) / 2
    low, high = (np.searchsorted(ties, np.abs(x), side) for side in ("left", "right"))
    return np.where(np.isnan(x), 0, np.where(low % 2 == 0, low, high) | np.signbit(x) * 8)


def to_e8m0(x):
    ties = 1.5 * POWERS[:-1]
    if x.dtype.kind == "i":  # Python compares an integer with a float exactly
        x, ties = x.astype(object), ties.astype(object)
    return np.where(x >= 0, np.searchsorted(ties, x, "right"), 255).astype(np.uint8)


def to_nibble(x, low):
    return np.clip(to_integer(x, "i32"), low, low + 15)


def test_the_lookups_agree_with_ml_dtypes():
    x = boundaries("f32")
    x = x[~np.isnan(x)]
    assert_same(to_f4(x).astype(np.uint8), bits(x.astype(ml_dtypes.float4_e2m1fn)))
    x = x[(x >= 2.0**-126) & (x <= 2.0**127)]
    assert_same(to_e8m0(x), bits(x.astype(TYPES["e8m0"])))


@pytest.mark.parametrize("source", ["f32", "f64", "i64"])
@on_every_target
def test_into_each_type(device, source):
    ties = np.array([2**15 - 0.5, -(2**15) - 0.5, 2**16 - 1.5, 2**32 - 1.5, 2**32 - 0.5])
    x = np.append(boundaries(source), ties.astype(TYPES[source]))
    x = np.resize(x, len(x) + len(x) % 2)
    truth, *whole, power, f4, i4, u4 = device.to_small(x)
    assert_same(bits(truth), (x != 0).astype(np.uint8))
    for got, dtype in zip(whole, ("i16", "u16", "u32"), strict=True):
        assert_same(got, to_integer(x, dtype))
    assert_same(bits(power), to_e8m0(x))
    assert_same(f4, pack(to_f4(x.astype(np.float64))))
    assert_same(i4, pack(to_nibble(x, -8)))
    assert_same(u4, pack(to_nibble(x, 0)))


@on_every_target
def test_out_of_each_type(device):
    codes = np.arange(2**16)
    byte, nibbles = codes.astype(np.uint8), (codes + codes // 16) % 16
    wide = [every_pattern("i16"), every_pattern("u16"), (codes * 65537).astype(np.uint32)]
    got = device.from_small(byte.view(bool), *wide, byte.view(TYPES["e8m0"]), *[pack(nibbles)] * 3)
    power, signed = np.append(POWERS, np.nan)[byte], (nibbles ^ 8) - 8
    wanted = byte != 0, *wide, power, F4_VALUES[nibbles], signed, nibbles
    for own, right in zip(got, wanted, strict=True):
        assert_same(own, right.astype(np.float64))
    assert_same(np.signbit(got[5]), nibbles >= 8)


@pytest.mark.parametrize("dtype", ["bool", "i8", "u8", "u16", "u32", "i64"])
@on_every_target
def test_bit_operators_are_those_of_numpy(device, dtype):
    ends = [-(2**63), 2**63 - 1, -1, -64, 2**31, 2**32 + 1, 0x5A5A5A5A5A5A5A5A, 0xC3C3]
    n = np.array([*range(70), *ends]).astype(TYPES[dtype])
    a = n[:, None]
    up, down = (a << n, a >> n) if dtype != "bool" else (a * 1 << n, a * 1 >> n)
    wanted = a & n, a | n, a ^ n, ~a, up, down, a >> 2 & 15 | 32
    for got, right in zip(device.twiddle(a, n), wanted, strict=True):
        assert_same(got, np.broadcast_to(right, got.shape).astype(np.int64))


@pytest.mark.parametrize("strides", [(34, 1), (1, 9), (-34, -1), (68, 2)])
@pytest.mark.parametrize("axis", [0, 1])
@on_every_target
def test_a_packed_output_of_any_input(device, strides, axis):
    """Two threads may each have a half of one byte."""
    x = placed(array(np.random.default_rng(0).integers(-6, 7, (9, 34)), "bf16"), strides)
    x[0] = x[:, 0] = 4  # every scale is 1
    q, scale = poisoned((9, 17), "u8", (19, 1), 1), poisoned(x.shape[1 - axis :][:1], "e8m0")
    for instance in device.module.instances("block_quant"):
        q[...] = 0x5A
        if device.attempt(instance, x, axis=axis, out=(q, scale)) is not None:
            assert_same(q, pack(to_f4(x.astype(np.float64))), instance.name)
            assert_guards_intact(q)
    assert (bits(scale) == 127).all()


def test_a_repeated_subscript_leaves_one_of_the_stored_half_bytes(device):
    """Any mixture of two of these values is none of them. The places from 60 on get no store."""
    random = np.random.default_rng(0)
    v, i = array(random.choice([1, 2, 4], 20000)), array(random.integers(0, 60, 20000), "i32")
    v[i % 5 == 0] = 7
    y = np.full(32, 0x88, np.uint8)
    device.nibble_scatter(v, i, out=y)
    found = np.stack([y & 15, y >> 4], 1).ravel()
    for place, code in enumerate(found):
        assert code in (v[i == place] if place < 60 else [8]), place


def test_packed_views_and_tables(device):
    codes = np.random.default_rng(0).integers(-8, 8, (5, 6, 40))
    nibbles = device.module.packed(pack(codes)[::-1, ::2], "i4")
    assert_same(device.sum(nibbles, axis=(0, 2)), array(codes[:, ::2].sum((0, 2)), "i64"))
    table, i = pack(codes[0]), np.array([[5], [-1], [2]])
    assert_same(device.nibble_rows(table, i), np.where(i >= 0, table[i[:, 0]], 0))


@on_the_host
def test_packed_names_a_type(device):
    packed, codes = device.module.packed, np.arange(16)
    assert_same(device.copy(packed(pack(codes), "u4")), array(codes, "f16"))
    assert_same(device.copy(packed(pack(codes), ml_dtypes.int4)), array((codes ^ 8) - 8, "f16"))
    out = np.zeros(8, np.uint8)
    assert device.copy(array(codes - 8, "f16"), out=packed(out, "i4")) is out
    assert_same(out, pack(codes - 8))


BYTES, HALVES = np.zeros((4, 6), np.uint8), np.zeros((4, 6), np.float16)


@on_the_host
@pytest.mark.parametrize(
    ("call", "error", "phrase"),
    [
        (lambda k: k.copy(BYTES), TypeError, 'as in packed(x, "i4")'),
        (lambda k: k.packed(BYTES, "f16"), TypeError, "one of f4e2m1, i4, u4"),
        (lambda k: k.copy(k.packed(HALVES, "i4")), TypeError, "its array must be u8, not f16"),
        (lambda k: k.sum(BYTES.view(ml_dtypes.int4)), TypeError, "has dtype int4"),
        (lambda k: k.sum(k.packed(BYTES.T, "i4")), ValueError, "its last axis must be contiguous"),
        (lambda k: k.sum(k.packed(BYTES[0, 0, ...], "i4")), ValueError, "of even length"),
        (lambda k: k.copy(HALVES[:, :5]), ValueError, "its last length must be even"),
        (
            lambda k: k.copy(HALVES, out=BYTES, dtype="i4"),
            ValueError,
            "has shape (4, 12); it must be (4, 6)",
        ),
        (
            lambda k: k.copy(HALVES, out=HALVES.view("u1")[:, 9:], dtype="i4"),
            ValueError,
            "overlaps input",
        ),
    ],
)
def test_a_refusal(device, call, error, phrase):
    with pytest.raises(error) as caught:
        call(device.module)
    assert phrase in str(caught.value)


@on_the_host
def test_a_packed_output_may_lie_between_the_rows_of_an_input(device):
    memory = np.ones((4, 8), np.float16)
    out = device.copy(memory[:, :6], out=memory.view("u1")[:, 13:], dtype="i4")
    assert (out == 0x11).all() and (memory[:, :6] == 1).all()
