"""The derived expressions, against finite differences and known values, in f64.

The verifier shares these expressions with the kernels, so it cannot see a wrong rule.
"""

import json
import time
from math import inf, nan

import numpy as np
import pytest
from gradient_samples import (
    SMOOTH_SAMPLES,
    Sample,
    defined,
    evaluate,
    random_definition,
    spec_of,
)

from codegen.diagnostics import InputError
from codegen.instances.choosing import choose_instances
from codegen.language import primitives as p
from codegen.language.operands import Extent, Role
from codegen.matrix import parse_matrix


@pytest.mark.parametrize("name", SMOOTH_SAMPLES)
def test_against_finite_differences(name):
    sample, rng = Sample(*SMOOTH_SAMPLES[name]), np.random.default_rng(1)

    def loss(tensor, step):
        results = evaluate(sample.op, sample.inputs | {tensor: sample.inputs[tensor] + step})
        return sum((results[y] * weight).sum() for y, weight in sample.weights.items())

    for tensor, gradient in sample.gradients().items():
        for step in 1e-6 * rng.standard_normal((3, *gradient.shape)):
            change = (loss(tensor, step) - loss(tensor, -step)) / 2
            assert change == pytest.approx((gradient * step).sum(), 1e-5, 1e-12)


def gradient_at(expression, row, given=1.0):
    """That of `a`, whose rows are all `row`."""
    sample = Sample(defined(expression, "a"), lambda _, shape: np.full(shape, row, float))
    sample.weights = {y: np.full(weight.shape, given) for y, weight in sample.weights.items()}
    return sample.gradients()["a"][0].tolist()


@pytest.mark.parametrize(
    ("expression", "row", "wanted"),
    [
        ("elu(a)", 800, 1),
        ("dropout(a, 3, p=1)", 2, 0),
        ("where(a > 0, sqrt(a), 0)", [-1, 0, 4, nan, -inf], [0, 0, 0.25, 0, 0]),
        (
            "where(a > 0, where(a < 9, sqrt(a * (9 - a)), 1), a)",
            [-1, 0, 4.5, 9, 10],
            [1, 1, 0, 0, 0],
        ),
        (
            "where(a > 4, sqrt(a), 0) + where(a == 4, 2 * sqrt(a), 0)",
            [-1, 0, 1, 4, 16],
            [0, 0, 0, 0.5, 0.125],
        ),
        *((text, 0, 0) for text in ("maximum(log(a), 0)", "minimum(1 / a, 5)", "relu(log(a))")),
        *((f"clamp({text}, 1, 2)", 0, 0) for text in ("sqrt(a)", "1 / a")),
        ("max(sqrt(a))", [0, 1, 4, 0, 1], [0, 0, 0.25, 0, 0]),
        ("min(1 / a)", [0, 1, 2, 0, 1], [0, 0, -0.25, 0, 0]),
        ("where(a != 0, a * rsqrt(mean(a * a)), 0)", 0, 0),
        ("where(sum(a) > 0, softmax(log(a)), 0)", 0, 0),
        ("where(index < 2, cumsum(sqrt(a)), 0)", [1, 1, 0, -1, 0], [1, 0.5, 0, 0, 0]),
    ],
)
def test_a_branch_not_taken_gives_exactly_0(expression, row, wanted):
    assert gradient_at(expression, row) == np.broadcast_to(wanted, 5).tolist()


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        *((text, 0) for text in ("norm2(a)", "sqrt(mean(a ** 2))", "sqrt(var(a))")),
        ("sum(abs(a) ** 3) ** (1 / 3)", 0),
        ("a / maximum(norm2(a), 1e-12)", 1e12),
        ("sqrt(a)", inf),
        ("where(a == 0, sqrt(a), 0)", inf),
    ],
)
def test_a_root_at_0(expression, wanted):
    assert gradient_at(expression, 0) == [wanted] * 5


@pytest.mark.parametrize("first", [1e20, inf])
def test_a_large_gradient_of_a_cumsum_spoils_no_later_one(first):
    assert gradient_at("cumsum(a)", 0, [first, 1, 1, 1, 1]) == [first, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("name", "choices"), [("layer_norm", 0), ("softmax", 0), ("swiglu", 0), ("relu", 1), ("elu", 2)]
)
def test_only_a_branch_costs_a_choice(name, choices):
    [made] = spec_of(name).derivations
    assert sum(node.kind is p.WHERE for node in made.passes[-1].nodes) == choices


@pytest.mark.parametrize("seed", range(60))
def test_the_formulas_of_a_derived_op_give_it_again(seed):
    derived = spec_of(random_definition(seed)).derivations[0].passes[-1]
    lines = dict(line.split(" = ") for line in derived.formulas)
    outputs = {name: lines.pop(name) for name in derived.outputs}
    written = {"inputs": derived.inputs, "let": lines, "outputs": outputs}
    written["per_row"] = derived.names(Role.INPUT, Extent.ROW)
    matrix = {"ops": {"g": written}, "matrix": {"ops": "g", "dtypes": "f64"}}
    [again] = parse_matrix(json.dumps(matrix)).variants
    assert again.op.nodes == derived.nodes


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "rms_norm", "layer_norm"])
def test_a_norms_gradient_takes_one_pass_and_saves_only_rows(name):
    [made] = spec_of(name).derivations
    assert max(node.depth for node in made.passes[-1].nodes) == 1
    assert made.saved == made.saving.names(Role.OUTPUT, Extent.ROW)
    assert [*made.sums] == list(made.op.inputs[1:])


@pytest.mark.parametrize(
    ("op", "dtypes", "phrase"),
    [
        ("argmax", "f32", "argmax(x) has no derivative"),
        (defined("f32(i32(a + b)) * 2"), "f32", "i32(a + b) has no derivative"),
        (defined("where(a > b, 1, 2)"), "f32", "a > b has no derivative"),
        ("add", "i32", "no float output follows from a float input"),
        ("row_quant", {"in": "f32", "out": "f8e4m3"}, "write its number"),
        (
            "mul",
            ["f32", {"in": {"a": "f32", "b": "i32"}}],
            "'b' of op 'mul' has a gradient in only",
        ),
        (defined("+".join("abcdefghi"), " ".join("abcdefghi")), "f32", "9 outputs"),
    ],
)
def test_an_op_with_no_gradient_is_refused(op, dtypes, phrase):
    with pytest.raises(InputError) as caught:
        spec_of(op, dtypes)
    [mistake] = caught.value.mistakes
    assert phrase in mistake.message and mistake.where.file == "instances.yaml"


def test_names_that_are_taken():
    [made] = spec_of(defined("shape * sum(d_y * shape)", "shape d_y")).derivations
    assert made.passes[-1].outputs == ("d_shape", "d_d_y") and "d_y_2" in made.passes[-1].inputs
    with pytest.raises(InputError, match="needs the name of op 'exp_backward'"):
        spec_of("exp", exp_backward=defined("a"))


def test_an_integer_dtype_beside_a_float_one_gets_no_gradient():
    variants = spec_of("neg", ["f32", "i32"]).variants
    assert [v.typed.inputs[0].name for v in variants if v.op.name == "neg_backward"] == ["f32"]


def chain(step, length, ending="{}"):
    lets = {f"v{n + 1}": step.format(f"v{n}") for n in range(length)}
    return {"inputs": "v0", "let": lets, "outputs": {"y": ending.format(f"v{length}")}}


@pytest.mark.parametrize(("step", "length"), [("{0} * {0}", 26), ("{} + 1", 1000)])
def test_the_refusal_of_a_long_chain_is_short(step, length):
    with pytest.raises(InputError, match=r"no gradient: i32\(.{1,130}\) has no derivative"):
        spec_of(chain(step, length, "f32(i32({}))"))


def test_a_chain_is_derived_in_linear_time():
    def seconds(length):
        start = time.process_time()
        for offering in choose_instances(spec_of(chain("gelu_tanh({})", length, "softmax({})"))):
            assert offering.instances[0].kernel.problem.functor.form.carried
        return time.process_time() - start

    assert seconds(400) < 24 * seconds(50)


def test_no_gradient_passes_through_a_threshold():
    assert gradient_at("a * (a >= threshold(a, 1, 2)) + threshold(a, a, 1)", [1, 5, 2, 4, 3]) == [
        0,
        1,
        0,
        1,
        0,
    ]
