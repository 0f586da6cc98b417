"""Expressions become the nodes that they mean, and an op's family follows from them."""

import pytest
from language_samples import make_op, spelt

from codegen.language.op import Family
from codegen.language.operands import Extent
from codegen.language.vocabulary import EXACT, FRACTIONAL
from codegen.matrix import builtin_ops


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("x - w - 1", "sub(sub(x, w), 1)"),
        ("x + w * 2 % 3 // 4 / s", "add(x, div(floordiv(mod(mul(w, 2), 3), 4), scalar(0)))"),
        ("x ** w ** -2", "pow(x, pow(w, -2))"),
        ("-2 ** x", "neg(pow(2, x))"),
        ("+x * - -1.5", "mul(x, 1.5)"),
        ("-inf * pi", "mul(-inf, 3.141592653589793)"),
        ("1 + 1.0 + 0.0 + -0.0", "add(add(add(1, 1.0), 0.0), -0.0)"),
        ("0x10 + 1_0 + 1e-5", "add(add(16, 10), 1e-05)"),
        ("9223372036854775807", "9223372036854775807"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("9223372036854775808", "9.223372036854776e+18"),
        ("-9223372036854775809", "-9.223372036854776e+18"),
        ("0 < x <= w != 1", "and(and(lt(0, x), le(x, w)), ne(w, 1))"),
        ("x or w or not x and w", "or(or(x, w), and(not(x), w))"),
        ("Half(x) + int8(like(x, w))", "add(cast(x, f16), cast(like(x, 1), i8))"),
        ("where(index == count, out_max, 0)", "where(eq(index, count), out_max, 0)"),
    ],
)
def test_nodes(text, nodes):
    assert spelt(make_op(text, inputs="x w")) == nodes


def test_a_name_is_a_function_only_where_it_is_called():
    assert spelt(make_op("max(max)", inputs="max")) == "max(x)"


def test_equal_subexpressions_stand_once():
    op = make_op("exp(x) / sum(exp(x))", "sum(exp((x)))")
    assert [node.kind.name for node in op.nodes] == ["input", "exp", "sum", "div"]
    assert op.results == (3, 2)


def test_lets_in_any_order_leave_no_trace_in_the_nodes():
    op = make_op("e / t", let={"t": "sum( e )", "unused": "sum(x)", "e": "exp(x-1)"})
    assert op.nodes == make_op("exp(x - 1) / sum(exp(x - 1))").nodes
    assert op.formulas == ("e = exp(x - 1)", "t = sum(e)", "y0 = e / t")


def test_an_output_may_share_a_lets_name():
    assert spelt(make_op("y0 + 1", let={"y0": "-x"})) == "add(neg(x), 1)"


def test_a_comment_never_reaches_the_formulas():
    assert make_op('x  # */ """ \\\n + 1').formulas == ("y0 = x + 1",)


@pytest.mark.parametrize(
    ("outputs", "family", "row_outputs"),
    [
        (["silu(x) * s", "1"], Family.ELEMENTWISE, (False, False)),
        (["sqrt(sum(x * x)) / count", "argmax(x)"], Family.REDUCE, (True, True)),
        (["sum(x * index)", "s"], Family.REDUCE, (True, True)),
        (["sum(x - max(x))"], Family.ROWWISE, (True,)),
        (["x", "sum(x)"], Family.ROWWISE, (False, True)),
        (["x * index"], Family.ROWWISE, (False,)),
        (["x / count"], Family.ROWWISE, (False,)),
    ],
)
def test_families(outputs, family, row_outputs):
    op = make_op(*outputs)
    per_row = tuple(operand.extent is Extent.ROW for operand in op.operands[len(op.inputs) :])
    assert (op.family, per_row) == (family, row_outputs)


def test_a_per_row_input_refers_to_the_reduced_axes():
    assert make_op("sum(x) * w", inputs="x w", per_row="w").family is Family.REDUCE
    assert make_op("sum(x) * w", inputs="x w").family is Family.ROWWISE
    assert make_op("x * w", inputs="x w", per_row="w").family is Family.ROWWISE


def test_which_ops_take_alpha_and_beta():
    assert make_op("sum(x)").call_scalars == (("s", 1.0), ("alpha", 1.0), ("beta", 0.0))
    for name in ("argmax", "mean_var", "logsumexp", "copy"):
        assert not make_op(name).blends
    assert make_op("sum(x)", scalars={"beta": 2}).call_scalars == (("beta", 2.0),)
    assert not make_op("sum(alpha)", inputs="alpha").blends


def test_the_built_in_ops_and_their_families():
    names = {
        Family.REDUCE: "sum prod mean max min absmax sum_squares norm1 norm2 var argmax argmin "
        "mean_var max_with_index min_with_index absmax_with_index any all",
        Family.ELEMENTWISE: "copy neg square add sub mul div maximum minimum scale axpby "
        "leaky_relu elu clamp fma add4 bias_gelu swiglu dropout atan2 copysign "
        "isnan isinf isfinite " + " ".join(FRACTIONAL + EXACT),
        Family.ROWWISE: "softmax log_softmax logsumexp rms_norm layer_norm add_rms_norm row_quant "
        "cumsum cumprod cummax cummin scan topk",
    }
    assert {name: op.family for name, op in builtin_ops().items()} == {
        name: family for family in names for name in names[family].split()
    }
