"""Every promotion, cast and default type is the one that docs/numerics.md gives."""

import math

import pytest
from language_samples import make_op, make_typed, spelt

from codegen.diagnostics import InputError
from codegen.dtypes import DTYPES, I64
from codegen.language.literals import fold
from codegen.language.lowering import lower
from codegen.language.primitives import PRIMITIVES
from codegen.language.types import assign_types
from codegen.language.vocabulary import ARITY, REDUCERS
from codegen.matrix import builtin_ops


@pytest.mark.parametrize(
    ("dtypes", "acc"),
    [
        *[("f16 bf16", "f32"), ("f8e4m3", "f32"), ("f32 f64", "f64"), ("i64 f16", "f32")],
        *[("i8 u8", "i32"), ("i8 i32", "i64"), ("i64", "i64")],
    ],
)
def test_the_default_acc(dtypes, acc):
    assert make_typed("x", dtypes).acc.name == acc


@pytest.mark.parametrize(
    ("text", "dtypes", "outputs"),
    [
        ("sum", "f16", "f16"),
        ("sum", "i8", "i64"),
        ("cumsum", "bool", "i64"),
        ("sum", "i32", "i64"),
        ("sum", "f8e4m3", "f32"),
        ("prod", "u8", "i64"),
        ("max", "i8", "i8"),
        ("absmax", "f8e5m2", "f8e5m2"),
        ("mean_var", "i8", "f32 f32"),
        ("mean_var", "i32", "f64 f64"),
        ("max_with_index", "bf16", "bf16 i64"),
        ("add", "i8 i8", "i8"),
        ("add", "bf16 f32", "bf16"),
        ("div", "u8 u8", "f32"),
        ("exp", "i64", "f64"),
        ("exp", "f8e4m3", "f8e4m3"),
        ("round", "i8", "i8"),
        ("softmax", "f8e4m3", "f32"),
        ("add_rms_norm", "bf16 f32 bf16", "bf16 f32"),
        ("x // 2", "i8", "i8"),
        ("x * 0.5", "i8", "f32"),
        ("x > 0", "f16", "f16"),
        ("u8(x > 0)", "f16", "u8"),
        ("index", "f16", "i64"),
        *[
            ("argmax(x) + 1", "bf16", "i64"),
            ("sum(x > 0)", "f16", "i64"),
            ("position", "u8", "i64"),
        ],
        *[("where(index < 3, x, 0)", "i16", "i16"), ("x + index", "f16", "f16")],
    ],
)
def test_default_output_types(text, dtypes, outputs):
    typed = make_typed(text, dtypes)
    assert " ".join(map(str, typed.outputs)) == outputs
    assert typed.default_outputs


def test_out_sets_only_the_outputs_that_are_no_cast_or_index():
    typed = make_typed("max_with_index", "f16", out="i8")
    assert (str(typed.outputs), typed.default_outputs) == ("(i8, i64)", False)
    assert make_typed("sum", "i8", out="i64").default_outputs


@pytest.mark.parametrize(
    ("text", "dtypes", "nodes"),
    [
        ("x + 1", "f16", "add:f32(x:f32, 1.0:f32)"),
        ("x + 1", "i8", "add:i32(x:i32, 1:i32)"),
        ("x + 2 ** 40", "i8", "add:i64(convert:i64(x:i32), 1099511627776:i64)"),
        ("x * (1 / 4)", "i64", "mul:f64(convert:f64(x:i64), 0.25:f64)"),
        ("x * (0.1 + 0.2)", "f32", "mul:f32(x:f32, 0.30000000000000004:f32)"),
        ("x + 1 / 0", "f32", "add:f32(x:f32, convert:f32(div:f64(1.0:f64, 0.0:f64)))"),
        ("x + maximum(2, 1.0)", "i8", "add:f32(convert:f32(x:i32), 2.0:f32)"),
        ("x * s", "i8", "mul:f32(convert:f32(x:i32), scalar:f32(0))"),
        ("x * s", "i64", "mul:f64(convert:f64(x:i64), scalar:f64(0))"),
        ("index == w", "f16 i64", "eq:i32(index:i64, w:i64)"),
        ("x + w // 2", "f16 i64", "add:f32(x:f32, convert:f32(floordiv:i64(w:i64, 2:i64)))"),
        ("sum(x * x)", "u8", "sum:i64(convert:i64(mul:i32(x:i32, x:i32)))"),
        ("sum(x > 0)", "f32", "sum:i64(convert:i64(gt:i32(x:f32, 0.0:f32)))"),
        ("mean(x)", "f16", "div:f32(sum:f32(x:f32), convert:f32(count:i64))"),
        ("var(x)", "i8", "var:f32(convert:f32(x:i32))"),
        ("f16(x) + 1", "f64", "add:f64(convert:f64(round_to:f32(x:f64, f16)), 1.0:f64)"),
        ("like(x, w)", "f32 i8", "round_to:i32(x:f32, i8)"),
        ("x ** 2", "i8", "mul:i32(x:i32, x:i32)"),
        ("x ** -1", "i8", "pow:f32(convert:f32(x:i32), -1.0:f32)"),
        ("floor(x)", "i64", "x:i64"),
        ("not x", "f32", "not:i32(ne:i32(x:f32, 0.0:f32))"),
        ("where(x > 0, 1, 0.5)", "i8", "where:f32(gt:i32(x:i32, 0:i32), 1.0:f32, 0.5:f32)"),
        ("clamp(x, 0, 6)", "i8", "minimum:i32(maximum:i32(x:i32, 0:i32), 6:i32)"),
    ],
)
def test_promotions(text, dtypes, nodes):
    assert spelt(make_typed(text, dtypes)) == nodes


def test_a_stated_acc_is_where_arithmetic_happens():
    assert spelt(make_typed("sum", "f16", acc="f64")) == "sum:f64(convert:f64(x:f32))"
    assert spelt(make_typed("sum", "i32", acc="i32")) == "sum:i32(x:i32)"
    assert spelt(make_typed("sum", "i8", acc="i32")) == "sum:i32(x:i32)"
    assert spelt(make_typed("sum", "i8", acc="f32")) == "sum:f32(convert:f32(x:i32))"


@pytest.mark.parametrize(
    ("text", "dtype", "small"),
    [
        *[("sum(x)", "u16", True), ("sum(x * x)", "u8", True), ("sum(x > 0)", "f32", True)],
        *[("sum(x)", "i32", False), ("sum(x * x * x)", "u8", False), ("sum(x ** 9)", "i8", False)],
    ],
)
def test_only_small_terms_are_added_in_32_bits_first(text, dtype, small):
    form = lower(make_op(text), make_typed(text, dtype), ignore_nan=False).form
    assert [node.reducer.small for node in form.nodes if node.reduces] == [small]


@pytest.mark.parametrize(("out", "largest"), [("f8e4m3", 448), ("f8e4m3fnuz", 240), ("i8", 127)])
def test_out_max(out, largest):
    assert spelt(make_typed("x / out_max", "f16", out=out)) == f"div:f32(x:f32, {largest}.0:f32)"


def test_refusals():
    with pytest.raises(InputError, match="state `out`"):
        make_typed("row_quant", "f16")
    with pytest.raises(InputError, match="float inputs need acc f32 or f64"):
        make_typed("sum", "f16", acc="i32")
    with pytest.raises(InputError, match="acc cannot be f16"):
        make_typed("sum", "f16", acc="f16")


def test_arguments_have_their_nodes_type_in_every_built_in_op():
    own_types = ("convert", "round_to", "argmax", "argmin", "lt", "le", "gt", "ge", "eq", "ne")
    for op in builtin_ops().values():
        for dtype in DTYPES:
            inputs = [I64 if name == "seed" else dtype for name in op.inputs]
            nodes = assign_types(op, inputs, None, [dtype] * len(op.outputs)).nodes
            for node in (n for n in nodes if n.kind.name not in (*own_types, "rank", "random")):
                operands = node.args[1:] if node.kind.name == "where" else node.args
                assert all(nodes[arg].dtype == node.dtype for arg in operands), (op.name, dtype)


@pytest.mark.parametrize(
    ("kind", "values", "result"),
    [
        *[("floordiv", [1, -2], -1), ("mod", [1, -2], -1), ("floordiv", [1, 0], 0)],
        *[("div", [1, 2], 0.5), ("div", [1, 0], None), ("log", [-1], None), ("exp", [1e9], None)],
        *[("pow", [3, 39], 3**39), ("pow", [2, 64], 2.0**64), ("pow", [2, -1], 0.5)],
        *[("round", [2.5], 2.0), ("round", [-0.5], -0.0), ("floor", [-7], -7), ("sign", [-3], -1)],
        *[("lt", [1, 2], 1), ("and", [2, 0.5], 1), ("sub", [math.inf, math.inf], None)],
        *[("gelu_tanh", [12], 12.0), ("sigmoid", [-1e4], 0.0), ("softplus", [1e4], 1e4)],
        *[("where", [0.5, 1, 2], 1), ("where", [1, 1, 2.5], 1.0), ("clamp", [7, 0, 6], 6)],
    ],
)
def test_literals(kind, values, result):
    assert repr(fold(PRIMITIVES[kind].fold, values)) == repr(result)


def test_every_function_of_literals_is_worked_out():
    scans = {"cumsum", "cumprod", "cummax", "cummin", "scan", "rank"}
    shorthands = {"isnan", "isinf", "isfinite"}
    for name in ARITY.keys() - {"like", "random", *scans, *shorthands, *REDUCERS}:
        values = [1.5 if name == "acosh" else 0.5] * ARITY[name]
        assert fold(PRIMITIVES[name].fold, values) is not None, name


@pytest.mark.parametrize(
    ("text", "dtypes", "fast"),
    [
        ("softmax", "bf16", ["div", "exp"]),
        ("softmax", "f32", []),
        ("swiglu", "f16 f16", ["silu"]),
        ("exp", "f8e4m3", []),
        ("exp(x) - 1", "f16", []),
        ("exp(x) > 2", "f16", []),
        ("f16(exp(x)) * x", "f16", []),
        ("sum(exp(x) * w)", "f16 f16", []),
        ("exp(x / w)", "f16 f16", ["exp"]),
        ("log_softmax", "f16", []),
        ("sum(exp(x))", "f16", []),  # beta may subtract from it
    ],
)
def test_fast_forms_stand_only_where_no_output_can_show_them(text, dtypes, fast):
    typed = make_typed(text, dtypes)
    assert sorted(node.kind.name for node in typed.nodes if node.fast) == fast


def test_a_value_that_a_wide_output_shares_is_not_fast():
    f16 = make_typed("x", "f16").inputs
    typed = assign_types(make_op("exp(x)", "f32(exp(x))"), f16, None, [None, None])
    assert not any(node.fast for node in typed.nodes)
