"""Every function and operator of the language, held to the bounds in docs/numerics.md."""

import re
from functools import cache

import mpmath
import numpy as np
import pytest
from ml_dtypes import finfo

from codegen.language import vocabulary
from codegen.language.primitives import PRIMITIVES
from tests.builds import ROOT, need
from tests.semantics.arrays import TYPES, array, assert_same, every_pattern
from tests.semantics.libraries import matrix_file, with_each_math_library

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

Wide = np.longdouble
PAGE = (ROOT / "docs/numerics.md").read_text()
OPS = matrix_file("functions")["ops"]
FAST_OPS = "fast_forms", "more_fast_forms"


def documented_bounds():
    """For each function the ulps of the page's two columns, and what its left tail adds."""
    rows = re.findall(r"^\| ((?:`[^`]+` )+)\| (\d+) \| (\d+) \| ?(?:`(.*)`)? ?\|$", PAGE, re.M)
    return {
        name: (int(ulps), int(on_amd), tail or "0")
        for names, ulps, on_amd, tail in rows
        for name in names.replace("`", "").split()
    }


BOUNDS = documented_bounds()
FAST_ULPS = float(re.search(r"within ([\d.]+) ulp of the true value", PAGE)[1])


def through_mpmath(function):
    def one(x):
        with mpmath.workprec(80):
            mantissa, exponent = mpmath.frexp(function(mpmath.mpf(float(x)) + float(x - float(x))))
            high = float(mantissa)
            return np.ldexp(Wide(high) + float(mantissa - high), exponent)

    def each(x):
        x = np.clip(x, -40, 40)  # beyond, neither changes in f64
        return np.array([one(value) if value == value else value for value in x], Wide)

    return each


def sigmoid(x):
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


def gated(gate):
    return lambda x: np.maximum(x, -1e5) * gate(x)


def gelu_tanh_gate(x):
    return sigmoid(np.sqrt(2 / np.arctan(Wide(1))) * (x + Wide("0.044715") * x**3))


TRUE = {
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": lambda x: np.copysign(through_mpmath(mpmath.erf)(x), x),
    "sigmoid": sigmoid,
    "softplus": lambda x: np.logaddexp(0, x),
    "silu": gated(sigmoid),
    "gelu": gated(lambda x: through_mpmath(mpmath.erfc)(-x / np.sqrt(Wide(2))) / 2),
    "gelu_tanh": gated(gelu_tanh_gate),
}
GATED = ("silu", "gelu", "gelu_tanh")


def true_value(name, x):
    need("a long double that is wider than f64", np.finfo(Wide).nmant > 60)
    return (TRUE.get(name) or getattr(np, name))(x.astype(np.float64).astype(Wide))


def ulp(value, dtype):
    """The gap above a value of this size, which is the same for all subnormals."""
    info = finfo(dtype)
    size = np.clip(np.abs(value), Wide(float(info.smallest_normal)), Wide(float(info.max)))
    return np.ldexp(Wide(float(info.eps)), np.frexp(size)[1] - 1)


def assert_within(got, wanted, allowed, x, what):
    """Infinity counts as the value that follows the largest finite one."""
    largest = Wide(float(finfo(got.dtype).max))
    top = largest + ulp(largest, got.dtype)
    wide = got.astype(np.float64).astype(Wide)
    error = np.abs(np.clip(wide, -top, top) - np.clip(wanted, -top, top))
    wrong = np.where(np.isnan(wanted), ~np.isnan(wide), ~(error <= allowed))
    wrong |= (np.abs(wanted) > 2 * top) & (wide != np.copysign(np.inf, wanted))
    ulps = (error / ulp(wanted, got.dtype))[wrong]
    assert not wrong.any(), f"{what} of {x[wrong][:5]} is {got[wrong][:5]}, off by {ulps[:5]} ulp"


@cache
def extremes(dtype):
    if dtype == "i64":
        sizes = [0, 1, 2, 3, 7, 63, 64, 2**31, 2**53 + 1, 2**63 - 1]
        return array([*sizes, *(-size for size in sizes[1:]), -(2**63)], dtype)
    info = finfo(TYPES[dtype])
    sizes = [
        0,
        info.smallest_subnormal,
        info.smallest_normal,
        1e-20,
        0.1,
        0.5,
        1,
        1.5,
        2,
        2.5,
        3,
        7,
    ]
    sizes = array([*sizes, 100, 2**23 + 1, 1 / info.eps - 0.5, 1e20, info.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, array([np.nan], dtype)])


@cache
def arguments(dtype):
    """The extremes, every exponent, and many values where functions bend, overflow or vanish."""
    rng, info, count = np.random.default_rng(0), finfo(TYPES[dtype]), 400
    sizes = np.concatenate(
        [
            2 ** rng.uniform(info.minexp - info.nmant, info.maxexp, count),
            2 ** rng.uniform(-40, 0, count),
            1 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-info.nmant, 0, count),
            *(rng.uniform(0, end, count) for end in (1, 4, 15, 40, 160, 1100)),
            np.arange(count) * np.pi / 2,
            np.log(float(info.max)) + rng.uniform(-1, 1, count // 4),
        ]
    )
    return np.concatenate([extremes(dtype), array(sizes, dtype), -array(sizes, dtype)])


def place_of(name):
    """The op that holds a function, and the number of its output."""
    ops = ((op, list(OPS[op]["outputs"].values())) for op in OPS)
    return next((op, texts.index(f"{name}(x)")) for op, texts in ops if f"{name}(x)" in texts)


def gate_floor(name, x, dtype):
    """A gate that is subnormal in `dtype` has steps of its own, and x multiplies them."""
    left = np.clip(np.nan_to_num(x.astype(np.float64)), -800, 0)
    return (name in GATED) * -left.astype(Wide) * float(finfo(dtype).smallest_subnormal)


def test_the_page_bounds_every_function():
    assert set(BOUNDS) == {*vocabulary.FRACTIONAL, "**", "atan2"}


@with_each_math_library
@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("name", vocabulary.FRACTIONAL)
def test_a_function_is_within_its_bound(device, name, dtype):
    op, place = place_of(name)
    x = arguments(dtype)
    got, wanted = getattr(device, op)(x)[place], true_value(name, x).astype(x.dtype).astype(Wide)
    if name == "sqrt":  # a long double's root, rounded again, may miss
        wanted = np.sqrt(x).astype(Wide)

    *ulps, tail = BOUNDS[name]
    left = np.clip(np.nan_to_num(x.astype(np.float64)), -40, 0)
    bound = ulps[device.target.startswith("gfx")] + eval(tail, {"x": left, "abs": np.abs})
    step = np.maximum(ulp(wanted, x.dtype), gate_floor(name, x, x.dtype))
    assert_within(got, wanted, bound * step, x, name)

    at_ends = (x == 0) | np.isinf(x)
    exact = at_ends & ((wanted == np.rint(wanted)) | np.isinf(wanted))
    assert_same(got[exact], wanted[exact].astype(x.dtype), f"{name} at 0 and infinity")
    zeros = (x == 0) & (wanted == 0)
    assert_same(np.signbit(got[zeros]), np.signbit(wanted[zeros]), f"the sign of {name}(0)")


def test_every_fast_form_is_tried():
    texts = [text for op in FAST_OPS for text in OPS[op]["outputs"].values()]
    tried = {"div" if "/" in text else text.removesuffix("(x)") for text in texts}
    assert tried == {name for name, row in PRIMITIVES.items() if row.fast_cost}


@with_each_math_library
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("op", FAST_OPS)
def test_the_fast_forms_on_every_16_bit_value(device, op, dtype):
    x = every_pattern(dtype)
    wide = x.astype(np.float64).astype(Wide)
    for got, text in zip(getattr(device, op)(x), OPS[op]["outputs"].values(), strict=True):
        name = text.removesuffix("(x)")
        wanted = true_value(name, x) if name in BOUNDS else eval(text, {"x": wide})
        allowed = FAST_ULPS * ulp(wanted, x.dtype) + 2 * gate_floor(name, x, np.float32)
        assert_within(got, wanted, allowed, x, text)


def pairs(dtype):
    """All pairs of the extremes, and random ones."""
    x, y = (grid.ravel() for grid in np.meshgrid(extremes(dtype), extremes(dtype)))
    random = np.random.default_rng(0).normal(0, 10, (2, 3000)).astype(x.dtype)
    return np.concatenate([x, random[0]]), np.concatenate([y, random[1]])


arithmetic_types = pytest.mark.parametrize("dtype", ["f32", "f64", "i64"])


@with_each_math_library
@arithmetic_types
def test_the_functions_that_never_round(device, dtype):
    x, _ = pairs(dtype)
    rounded = [x] * 3 if dtype == "i64" else [np.floor(x), np.ceil(x), np.rint(x)]
    wanted = [np.abs(x), *rounded, np.sign(x), np.maximum(x, 0), -x]
    wanted.append(x if dtype == "i64" else np.trunc(x))
    for got, right in zip(device.unrounded(x), wanted, strict=True):
        assert_same(got, right)


@with_each_math_library
@arithmetic_types
def test_the_operators_equal_numpys(device, dtype):
    x, y = pairs(dtype)
    symbols = [text.split()[1] for text in OPS["arithmetic"]["outputs"].values()]
    for symbol, result in zip(symbols, device.arithmetic(x, y), strict=True):
        if symbol == "**":
            continue
        right = eval(f"x {symbol} y", {"x": x, "y": y})
        assert_same(result, right, symbol)
        if dtype != "i64":
            assert_same(np.signbit(result[right == 0]), np.signbit(right[right == 0]), symbol)


@with_each_math_library
def test_integer_division_by_each_power_of_two_and_its_neighbours(device):
    dividends = np.random.default_rng(0).integers(-(2**63), 2**63, 64) >> np.arange(64)
    divisors = (1 << np.arange(63))[:, None] + np.array([-1, 0, 1])
    x, y = (grid.ravel() for grid in np.meshgrid(dividends, divisors[divisors != 0]))
    symbols = [text.split()[1] for text in OPS["arithmetic"]["outputs"].values()]
    results = dict(zip(symbols, device.arithmetic(x, y), strict=True))
    assert_same(results["//"], x // y)
    assert_same(results["%"], x % y)


@with_each_math_library
@arithmetic_types
def test_powers(device, dtype):
    x, y = pairs(dtype)
    got = device.arithmetic(x, y)[5]
    if dtype == "i64":
        assert_same(got, np.where(y >= 0, x ** np.maximum(y, 0), (np.abs(x) == 1) * x ** (y % 2)))
    else:
        wanted = (x.astype(Wide) ** y.astype(Wide)).astype(x.dtype).astype(Wide)
        bound = BOUNDS["**"][device.target.startswith("gfx")]
        assert_within(got, wanted, bound * ulp(wanted, x.dtype), np.stack([x, y], 1), "a power")


@with_each_math_library
@arithmetic_types
def test_angles_signs_and_kinds_of_number(device, dtype):
    x, y = pairs(dtype)
    angle, signed, *kinds = device.signs(x, y)
    wanted = np.arctan2(x.astype(angle.dtype).astype(Wide), y.astype(angle.dtype).astype(Wide))
    bound = BOUNDS["atan2"][device.target.startswith("gfx")]
    assert_within(angle, wanted, bound * ulp(wanted, angle.dtype), np.stack([x, y], 1), "atan2")
    assert_same(signed[y == y], np.copysign(x, y)[y == y])
    for got, right in zip(kinds, (np.isnan, np.isinf, np.isfinite), strict=True):
        assert_same(got, right(x))


@pytest.mark.parametrize("length", [0, 1, 2, 3000])
@pytest.mark.parametrize("correction", [0, 1, 2])
def test_any_all_and_a_corrected_variance(device, length, correction):
    x = np.zeros((4, length), np.float32)
    x[1], x[2, -1:], x[3] = np.arange(1, length + 1), np.nan, -0.0
    some, every, variance = device.truths(x, axis=1, c=correction)
    assert_same(some, x.any(1))
    assert_same(every, x.all(1))
    np.testing.assert_allclose(variance, x.var(1, np.float64, ddof=correction), rtol=1e-5)


@with_each_math_library
@arithmetic_types
def test_comparisons_and_choices(device, dtype):
    x, y = pairs(dtype)

    def as_bits(*conditions):
        return sum(condition << bit for bit, condition in enumerate(conditions)).astype(x.dtype)

    wanted = [
        np.maximum(x, y),
        np.minimum(x, y),
        np.minimum(np.maximum(x, y), 2),
        np.where(x != 0, y, 7),
        as_bits(x < y, x <= y, x > y, x >= y, x == y, x != y),
        as_bits((x != 0) & (y != 0), (x != 0) | (y != 0), x == 0, (x > -1) & (x < y)),
    ]
    for got, right in zip(device.choices(x, y), wanted, strict=True):
        assert_same(got, right)


@with_each_math_library
def test_a_shared_divisor_is_within_an_ulp_and_exact_where_it_can_be(device):
    whole = array(range(-500, 500))
    for divisor in (*extremes("f32"), *arguments("f32")[::150]):
        x = np.concatenate([arguments("f32"), whole * divisor])
        got, true = device.shared_divisor(x, s=float(divisor)), x.astype(Wide) / Wide(divisor)
        wanted = x / divisor
        assert_within(got, wanted.astype(Wide), ulp(true, x.dtype), x, f"dividing by {divisor}")
        assert_same(got[wanted == true], wanted[wanted == true], f"dividing by {divisor}")
