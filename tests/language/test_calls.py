"""A call of an op is its formula pasted in, and lists of dtypes give a variant each."""

import math

import pytest
from language_samples import make_op

from codegen.language import primitives as p
from codegen.language.nodes import needed_by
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


CALLEES = """
  largest: {inputs: [t, i], fill: {t: -inf}, axis: 1, outputs: {y: "max(t[i])"}}
  halved: {inputs: x, outputs: {y: "i8(x * out_max / 2)"}}
"""


def variant_of(body, out="f32"):
    op = f"  f: {{inputs: [x, w, i], {body}}}\n"
    entry = f'{{ops: f, dtypes: {{in: {{"*": f32, i: i32}}, out: {out}}}}}'
    return parse_matrix(f"ops:{CALLEES}{op}matrix: {entry}").variants[0]


def numbers_in(typed, output):
    nodes = (typed.nodes[at] for at in needed_by(typed.nodes, [typed.results[output]]))
    return {node.constant.value for node in nodes if node.kind is p.NUMBER}


def test_a_callee_brings_its_fill_to_its_own_loads_alone():
    op = variant_of('axis: 1, outputs: {y: "largest(x, i) + sum(w[i])"}').op
    assert [operand.fill for operand in op.operands[:2]] == [-math.inf, None]


def test_a_callees_out_max_follows_the_output_that_stores_its_value():
    body = "outputs: {scale: row_quant(x).scale, q: row_quant(x).q, r: i8(row_quant(w).q)}"
    typed = variant_of(body, "f8e4m3").typed
    assert [max(numbers_in(typed, y)) for y in range(3)] == [448, 448, 127]
    assert numbers_in(variant_of("outputs: {y: halved(x) * w}").typed, 0) == {127, 2}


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
