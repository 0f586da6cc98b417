"""Inputs of the kinds that have broken other GPU libraries, on every instance that takes them."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

from tests.semantics import c_calls
from tests.semantics.arrays import (
    array,
    assert_guards_intact,
    assert_same,
    assert_same_bits,
    noise,
    placed,
    poisoned,
    small_integers,
)
from tests.semantics.libraries import GPU, not_emulated, only_on


def case(name, op, inputs, wanted, **options):
    return pytest.param(op, inputs, wanted, options, id=name)


def ones(shape):
    return np.ones(shape, np.float32)


def from_bytes(dtype):
    return array([0x80, 0x38], "u8").view(array(0, dtype).dtype)


LARGE = 1700000000123456789  # no f64

# fmt: off
EXACT = [
    case("max of -inf", "max", [array([-inf, -inf])], array(-inf)),
    case("min of inf", "min", [array([inf])], array(inf)),
    case("a tie", "argmax", [array([0, 1, 1, 1])], array(1, "i64")),
    case("argmax of the identity", "argmax", [array([-inf])], array(0, "i64")),
    case("NaN beats inf", "argmax", [array([nan, inf])], array(0, "i64")),
    case("maximum with NaN", "maximum", [array([1, nan]), array([nan, 1])], array([nan, nan])),
    case("relu of NaN", "relu", [array(nan)], array(nan)),
    case("f16 sum", "sum", [array([32000] * 4 + [-32000] * 4, "f16")], array(0, "f16")),
    case("f16 mean", "mean", [array([40000] * 3, "f16")], array(40000, "f16")),
    case("i8 add", "add", [array(100, "i8"), array(100, "i8")], array(127, "i8")),
    case("i8 sum", "sum", [array([100, 100], "i8")], array(200, "i64")),
    case("i8 sum into i8", "sum", [array([100, 100], "i8")], array(127, "i8"), dtype="i8"),
    case("gelu_tanh overflows inside", "gelu_tanh", [array(12)], array(12)),
    case("a scalar beyond f16", "scale", [array(0.01, "f16")], array(655.5, "f16"), alpha=65536),
    case("idle lanes", "max", [array([-5] * 33, "i64")], array(-5, "i64")),
    case("all of four axes", "sum", [ones((15, 12, 3, 5))], array(2700)),
    case("three warps", "sum", [array(range(1, 49))], array(1176)),
    case("no rows", "min", [ones((0, 2))], array([]), axis=1),
    case("an empty row", "sum", [ones((1, 0))], array([0]), axis=1),
    case("not truncated", "copy", [array(1.005859375)], array(1.0078125, "bf16"), dtype="bf16"),
    case("rounded once", "copy", [array(1.0625 + 2**-20)], array(1.125, "f8e4m3"), dtype="f8e4m3"),
    case("to even", "copy", [array(9)], array(8, "f8e5m2"), dtype="f8e5m2"),
    case("fnuz bytes", "copy", [from_bytes("f8e4m3fnuz")], array([nan, 0.5]), dtype="f32"),
    case("softmax far down", "softmax", [array([-1e9, -1e9])], array([0.5, 0.5])),
    case("softmax far up", "softmax", [array([1000, 1000])], array([0.5, 0.5])),
    case("softmax masked", "softmax", [array([-inf, 0])], array([0, 1])),
    case("softmax all masked", "softmax", [array([-inf, -inf])], array([nan, nan])),
    case("logsumexp all masked", "logsumexp", [array([-inf, -inf])], array(-inf)),
    case("logsumexp of nothing", "logsumexp", [ones((2, 0))], array([-inf, -inf])),
    case("one value", "layer_norm", [1000.1 * ones(768), ones(1), ones(1)], ones(768)),
    case("one large value", "layer_norm", [1e10 * ones(5120), ones(1), ones(1)], ones(5120)),
    case("a user's mean and var", "centred", [1000.1 * ones((777, 3))], 0 * ones((777, 3)), axis=0),
    case("an infinite mean", "centred", [array([inf, 1])], array([nan, -inf])),
    case("squares that just fit", "var", [array([2**63, -(2**63)])], array(2**126)),
    case("no bounds", "clamp", [array(LARGE, "i64")], array(LARGE, "i64")),
    case("one bound", "clamp", [array([LARGE, 1], "i64")], array([LARGE, 2], "i64"), lo=1.5),
    case("a NaN bound", "clamp", [array(LARGE, "i64")], array(0, "i64"), lo=nan),
    case("a masked max", "largest_odd", [array([LARGE, LARGE + 1], "i64")], array(LARGE, "i64")),
    case("a product in two passes", "scaled_softmax", [array([1e10] * 2)], array([0.5] * 2), s=3),
]
# fmt: on


@pytest.mark.parametrize(("op", "inputs", "wanted", "options"), EXACT)
def test_exact_result(device, op, inputs, wanted, options):
    for name, got in device.every(op, *inputs, **options):
        assert_same(got, wanted, name)


def test_the_byte_0x80_is_minus_zero_in_the_ocp_format(device):
    assert_same_bits(device.copy(from_bytes("f8e4m3"), dtype="f32"), array([-0.0, 1]))


@pytest.mark.parametrize("op", ["mul", "scale"])
def test_a_16_bit_product_keeps_the_sign_of_zero(device, op):
    x, zeros = array([-1, 1] * 20, "f16"), array([0] * 40, "f16")
    inputs, options = ([x, zeros], {}) if op == "mul" else ([x], {"alpha": 0})
    for name, got in device.every(op, *inputs, **options):
        assert_same_bits(got, x * zeros, name)


def test_variance_under_a_large_mean(device):
    for name, got in device.every("var", array([10000, 10001, 10002])):
        assert_allclose(got, 2 / 3, rtol=3e-7, err_msg=name)


def test_integer_division_rounds_down(device):
    for name, got in device.every("floor_divide", array(1, "i32"), array(-2, "i32")):
        assert_same(got, array([-1, -1], "i32"), name)


@pytest.mark.parametrize("gap", [1, 64, 5000], ids=["lanes", "warps", "blocks"])
def test_partial_sums_of_squares_are_not_squared_again(device, gap):
    x = np.zeros(200 * gap, np.float32)
    x[::gap] = range(1, 201)
    for name, got in device.every("sum_squares", x):
        assert_same(got, array(2686700), name)


@pytest.mark.parametrize("axis", [0, 1], ids=["column", "row"])
def test_a_sum_goes_on_past_the_last_f32_that_counts_by_ones(device, axis):
    x = ones((1, 2**25) if axis else (2**25, 1))
    assert_same(device.sum(x, axis=axis), array([2**25]))


def test_so_do_the_sums_of_columns_side_by_side(device):
    x = np.broadcast_to(ones(2), (2**25, 2))
    assert_same(device.sum(x, axis=0), array([2**25] * 2))


@pytest.mark.parametrize("rows", [1, 65, 192, 193, 194])
@pytest.mark.parametrize("length", [129, 193, 1025])
def test_rows_one_longer_than_a_tile(device, rows, length):
    out = poisoned((rows,))
    for name, _ in device.every("sum", ones((rows, length)), axis=1, out=out):
        assert_same(out, array([length] * rows), name)
        assert_guards_intact(out)


@not_emulated
def test_the_stated_workspace_is_enough_and_needs_no_clearing(device):
    c, shape = c_calls.CInterface(device), (65536, 33)
    tensors = [c_calls.described(shape, "f32")], [c_calls.described(shape[1:], "f32")]
    size = c.workspace_size("sum", *tensors, [0])
    assert size > 0
    workspace, out = poisoned((size,), "u8"), poisoned(shape[1:])
    for seed in (1, 2):
        x = small_integers(shape, seed=seed)
        assert c.run("sum", x, out, [0], workspace) == c_calls.OK
        assert_same(out, x.sum(0))
        assert_guards_intact(workspace)

    before = out.copy()
    assert c.run("sum", x + 1, out, [0], workspace[:-1]) == c_calls.WORKSPACE_TOO_SMALL
    assert_same(out, before)


@pytest.mark.parametrize("length", [4096, 2**20])
def test_an_atomic_sum_replaces_what_the_output_held(device, length):
    results = {}
    for name, got in device.every("sum", ones(length), out=array(1000), deterministic=False):
        results[name] = float(got)
    assert any(name.endswith(".atomic") for name in results)
    assert set(results.values()) == {length}, results


@only_on("host32", GPU)
def test_the_sum_of_an_image_of_bytes_passes_32_bits(device):
    assert_same(device.sum(np.full((2160, 3840, 3), -128, np.int8)), array(-3185049600, "i64"))


@only_on("host32", GPU)  # on host32 the pages between the values are never touched
def test_offsets_past_32_bits(device):
    stride = 2**30 + 1
    x = np.zeros(2 * stride + 1, np.int8)[::stride]
    x[-1] = 7
    assert_same(device.max(x), array(7, "i8"))


@only_on(pytest.param("host32", marks=pytest.mark.full), GPU)
def test_an_index_past_32_bits(device):
    x = np.zeros(2**31 + 1, np.int8)
    x[-1] = 1
    assert_same(device.argmax(x), array(2**31, "i64"))


def test_a_transposed_output(device):
    x, out = small_integers((2, 3, 4)), poisoned((2, 4), strides=(1, 2))
    for name, _ in device.every("sum", x, axis=1, out=out):
        assert_same(out, x.sum(1), name)


@pytest.mark.parametrize("length", [46, 769])
@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("padding", [0, 1])
def test_misaligned_rows(device, length, offset, padding):
    shape, strides = (9, length), (length + padding, 1)
    x = placed(small_integers(shape, "bf16"), strides, offset)
    wide, out = x.astype(np.float32), poisoned(shape, "bf16", strides, offset)
    for name, got in device.every("sum", x, axis=1):
        assert_same(got, wide.sum(1).astype(x.dtype), name)
    for name, _ in device.every("add", x, x, out=out):
        assert_same(out, (2 * wide).astype(x.dtype), name)
        assert_guards_intact(out)
    for name, _ in device.every("softmax", x, out=out):
        wanted = np.exp(wide) / np.exp(wide).sum(1, keepdims=True)
        assert_allclose(out.astype(np.float32), wanted, rtol=2**-8 + 2**-14, err_msg=name)
        assert_guards_intact(out)


@only_on(pytest.param("host32", marks=pytest.mark.full), GPU)
@pytest.mark.parametrize("long_axis", [0, 1])
def test_a_transpose_of_more_tiles_than_a_grid_has_along_y(device, long_axis):
    shape = (65536 * 256 + 1, 17)[:: 1 - 2 * long_axis]
    x = np.resize(np.arange(127, dtype=np.int8), shape[0] * shape[1]).reshape(shape)
    assert np.array_equal(device.copy(x.T), x.T)


def test_a_harmful_overlap_is_refused_before_any_write(device):
    a = noise((40, 40))
    with pytest.raises(ValueError, match="overlaps"):
        device.add(a, a.T, out=a)
    assert_same_bits(a, noise((40, 40)))


@pytest.mark.parametrize("length", [3000, 40000, 600000])
def test_softmax_of_many_masked_tiles_and_then_a_zero(device, length):
    x = np.full(length, -inf, np.float32)
    x[-1] = 0
    for name, got in device.every("softmax", x):
        assert_same(got, np.exp(x), name)


def test_log_softmax_subtracts_the_maximum_first(device):
    for name, got in device.every("log_softmax", array([1e8, 1e8])):
        assert_allclose(got, [-np.log(2)] * 2, rtol=3e-7, err_msg=name)


def test_a_row_past_48_kib(device):
    x, r, w = noise((3, 16384), seed=1), noise((3, 16384), seed=2), noise(16384, seed=3)
    s = (x + r).astype(np.float64)
    wanted = s / np.sqrt((s * s).mean(1, keepdims=True) + 1e-5) * w
    for name, (y, h) in device.every("add_rms_norm", x, r, w):
        assert_same(h, x + r, name)
        assert_allclose(y, wanted, rtol=1e-5, err_msg=name)


@only_on(pytest.param("host32", marks=pytest.mark.full), GPU)
def test_more_rows_than_a_launch_has_threads_for_a_block_each(device):
    block, w, b = noise((1021, 3)), array([1, 2, 3]), array([4, 5, 6])
    wide, shape = block.astype(np.float64), (2**23 + 1, 3)
    wanted = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-5)
    got = device.layer_norm(np.resize(block, shape), w, b)
    assert np.abs(got - np.resize((wanted * w + b).astype(np.float32), shape)).max() < 1e-4


def test_quantising_zeros(device):
    for name, (q, scale) in device.every("row_quant", np.zeros((2, 70), np.float32)):
        assert_same(q, array(np.zeros((2, 70)), "f8e4m3"), name)
        assert_same(scale, array([1e-12] * 2) / np.float32(448), name)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        *(((64, 4, 280, 82), axes) for axes in ("0123", "012", "013", "023", "123", *"0123")),
        ((3328, 4096), "1"),
        ((128, 128, 8), "12"),
        ((32, 256, 16, 16), "23"),
        ((16, 32, 32, 128), "12"),
        ((3,) * 12, "012"),
    ],
    ids=str,
)
def test_composable_kernels_reductions(device, shape, axes):
    axes = tuple(map(int, axes))
    x = np.resize(small_integers(10007), shape)
    assert_same(device.sum(x, axis=axes), x.sum(axes))


@pytest.mark.parametrize("shape", [32, 513, 516, 1024, (4, 16, 32, 32)], ids=str)
def test_composable_kernels_additions(device, shape):
    a, b = noise(shape, seed=1), noise(shape, seed=2)
    for name, got in device.every("add", a, b):
        assert_same(got, a + b, name)


@pytest.mark.parametrize("shape", [(8, 2, 3, 4, 5, 8), (1,) * 6], ids=str)
@pytest.mark.parametrize("order", ["543210", "015234", "205314", "120345"])
def test_composable_kernels_permutes(device, shape, order):
    x = noise(shape, "f16").transpose(*map(int, order))
    for name, got in device.every("copy", x):
        assert_same_bits(got, x, name)
