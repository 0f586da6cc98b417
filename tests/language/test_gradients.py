"""The derived expressions, against PyTorch's autograd and finite differences, in f64.

The verifier shares these expressions with the kernels, so only this can see a wrong rule.
"""

import importlib.util
import json
from functools import partial

import pytest

from codegen.diagnostics import InputError
from codegen.language import primitives as p
from codegen.language import vocabulary
from codegen.language.operands import Extent, Role
from codegen.matrix import builtin_ops, parse_matrix
from tests.builds import need
from tests.semantics.random_ops import SMOOTH, random_op

SHAPE = (3, 5)


@pytest.fixture(scope="module", autouse=True)
def _torch():
    need("torch", importlib.util.find_spec("torch"))
    global torch
    import torch


def function_of(kind):
    """Each value is a matrix whose rows are the op's, and a condition is 0 or 1."""
    nn = torch.nn.functional
    rows = {"max": torch.amax, "min": torch.amin, "var": partial(torch.var, correction=0)}
    if kind.typing is p.Typing.REDUCER:
        reduce = rows.get(kind.name) or getattr(torch, kind.name)
        return lambda x: reduce(x.expand(SHAPE), 1, keepdim=True)
    others = {
        "floordiv": lambda a, b: torch.div(a, b, rounding_mode="floor"),
        "mod": torch.remainder,
        "and": torch.logical_and,
        "or": torch.logical_or,
        "gelu_tanh": partial(nn.gelu, approximate="tanh"),
        "where": lambda c, a, b: torch.where(c != 0, a, b),
        "cumsum": lambda x: x.expand(SHAPE).cumsum(1),
        "index": lambda: torch.arange(SHAPE[1]),
        "count": lambda: torch.tensor(SHAPE[1]),
        "cast": lambda x: x,
        "like": lambda x: x,
    }
    return others.get(kind.name) or getattr(torch, kind.name, None) or getattr(nn, kind.name)


def evaluate(op, tensors):
    values = []
    for node in op.nodes:
        if node.kind is p.INPUT:
            value = tensors[op.inputs[node.slot]]
        elif node.kind in (p.NUMBER, p.SCALAR):
            number = op.scalars[node.slot][1] if node.kind is p.SCALAR else node.constant.value
            value = torch.tensor(number, dtype=torch.float64)
        else:
            value = function_of(node.kind)(*(values[arg] for arg in node.args))
        values.append(value.double())
    outputs = zip(op.operands[len(op.inputs) :], op.results, strict=True)
    return {y.name: values[at].expand(shape_of(y)) for y, at in outputs}


def shape_of(operand):
    return SHAPE if operand.extent is Extent.FULL else (SHAPE[0], 1)


def spec_of(op, dtypes="f64", **others):
    """`op` is the name of a built-in op, or a definition."""
    ops, name = (others, op) if isinstance(op, str) else ({"f": op, **others}, "f")
    entries = [{"ops": name, "dtypes": dtypes, "backward": True}]
    entries += [{"ops": other, "dtypes": "f32"} for other in others]
    return parse_matrix(json.dumps({"ops": ops, "matrix": entries}))


def defined(expression, inputs="a b c"):
    return {"inputs": inputs.split(), "outputs": {"y": expression}}


def check(op, draw, smooth=True):
    [made] = spec_of(op).derivations
    op = made.op
    torch.manual_seed(0)
    tensors = {o.name: draw(shape_of(o)).double() for o in op.operands}
    inputs = {name: tensors[name].clone().requires_grad_() for name in op.inputs}
    weights = {
        y: torch.randn_like(tensors[y]) for y in op.outputs if y in made.gradient_of.values()
    }

    def loss(inputs):
        results = evaluate(op, inputs)
        return sum((results[y] * weight).sum() for y, weight in weights.items())

    wanted = torch.autograd.grad(loss(inputs), [*inputs.values()], materialize_grads=True)
    wanted = dict(zip(inputs, wanted, strict=True))
    tensors |= evaluate(made.saving, tensors) if made.saving else {}
    tensors |= {name: weights[y] for name, y in made.gradient_of.items() if y in weights}
    got = {made.gradient_of[name]: x for name, x in evaluate(made.passes[-1], tensors).items()}
    for name in op.inputs:
        own = got.get(name, torch.zeros_like(wanted[name]))
        torch.testing.assert_close(own, wanted[name], rtol=1e-9, atol=1e-11)
        if smooth:
            step = 1e-6 * torch.randn_like(own)
            up, down = (loss(inputs | {name: inputs[name] + way}) for way in (step, -step))
            assert ((up - down) / 2).item() == pytest.approx((own * step).sum().item(), 1e-5, 1e-12)
    return made


CALLS = [
    f"{name}({', '.join('abc'[:arity])})"
    for name, arity in vocabulary.ARITY.items()
    if p.PRIMITIVES[name].derivative and name != "acosh"
]
OPERATORS = ["-a", "a ** 2", "a ** 0.5", "2 ** a", "f64(a)", "acosh(1 + a)", "where(a < b, a, c)"]
OPERATORS += [f"a {sign} b" for sign in ("+", "-", "*", "/", "//", "%", "**")]


@pytest.mark.parametrize("expression", CALLS + OPERATORS)
def test_each_rule(expression):
    check(defined(expression), lambda shape: 0.05 + 0.9 * torch.rand(shape))


@pytest.mark.parametrize("name", ["abs", "sin", "atanh", "silu", "gelu", "gelu_tanh", "softplus"])
def test_a_rule_left_of_zero(name):
    check(defined(f"{name}(-a)"), torch.rand)


@pytest.mark.parametrize(
    "expression",
    [
        *("relu(a)", "abs(a)", "maximum(a, b)", "minimum(a, b)", "clamp(a, b, c)"),
        *("max(a)", "min(a)", "prod(a)", "prod(a * b)", "abs(a) ** (2 * abs(b))"),
    ],
)
def test_kinks_follow_pytorch(expression):
    check(defined(expression), lambda shape: torch.randint(-1, 2, shape), smooth=False)


NO_GRADIENT = ("argmax", "argmin", "row_quant")


@pytest.mark.parametrize(
    "name", sorted(builtin_ops().keys() - {*NO_GRADIENT, "dropout", "topk", "acosh"})
)
def test_each_built_in_op(name):
    check(name, lambda shape: 0.05 + 0.9 * torch.rand(shape))


@pytest.mark.parametrize("seed", range(60))
def test_random_ops_and_their_formulas(seed):
    op = random_op(seed, SMOOTH, seed % 4, seed % 3 > 0 or seed % 4 == 0)
    derived = check(op.definition, torch.randn).passes[-1]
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
    "expression",
    [
        "exp(a - max(a))",
        "log(sum(exp(a - max(a))))",
        "sum(a - max(a)) + max(a)",
        "(a - max(a)) * b",
    ],
)
def test_a_maximum_that_does_not_cancel(expression):
    check(defined(expression), torch.randn)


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
