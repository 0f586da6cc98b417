"""A call of an op is its formula pasted in, and lists of dtypes give a variant each."""

import pytest
from language_samples import make_op

from codegen.matrix import parse_matrix
from tests.commands import library_of


@pytest.mark.parametrize(
    ("call", "pasted"),
    [
        ("square(x + 1)", "(x + 1) * (x + 1)"),
        ("sub(b=x, a=w)", "w - x"),
        ("rms_norm(x, w, eps=s)", "x * rsqrt(mean(x * x) + s) * w"),
        ("rms_norm(x)", "x * rsqrt(mean(x * x) + 1e-5) * 1"),
        ("mean_var(x).var", "var(x)"),
        ("add_rms_norm(w, x).h", "like(w + x, x)"),
        ("neg(square(w))", "-(w * w)"),
    ],
)
def test_a_call_gives_the_nodes_of_its_formula(call, pasted):
    assert make_op(call, inputs="x w").nodes == make_op(pasted, inputs="x w").nodes


def test_an_op_that_only_calls_another_shares_its_kernels():
    library = library_of("""
        ops:
          outer: {inputs: v, outputs: {p: inner(v)}}
          inner: {inputs: x, outputs: {y: softmax(x)}}
        matrix: {ops: [outer, softmax], dtypes: bf16}
    """)
    outer, builtin = ([i.kernel for i in offering.instances] for offering in library.offerings)
    assert outer == builtin


def test_a_function_keeps_its_meaning_beside_an_op_of_its_name():
    spec = parse_matrix("""
        ops:
          exp: {inputs: x, outputs: {y: x + 1}}
          f: {inputs: x, outputs: {y: exp(x)}}
        matrix: {ops: f, dtypes: f32}
    """)
    assert spec.variants[0].op.nodes == make_op("exp").nodes


def test_a_list_gives_a_variant_for_each_member_and_a_subscript_sets_no_type():
    spec = parse_matrix("""
        ops:
          f: {inputs: [id, t, w], outputs: {y: "t[id] * w"}}
        matrix: {ops: f, dtypes: {in: {"*": [f16, i8], id: i64}}}
    """)
    found = [(*v.typed.inputs, v.typed.acc, *v.typed.outputs) for v in spec.variants]
    assert [" ".join(map(str, types)) for types in found] == [
        "i64 f16 f16 f32 f16",
        "i64 i8 i8 i32 i8",
    ]
