"""The derived expressions against PyTorch's autograd, in f64. It also says what a kink gives."""

import importlib.util
from functools import partial

import numpy as np
import pytest
from gradient_samples import SHAPE, SMOOTH_SAMPLES, Sample, defined, shape_of

from codegen.language import primitives as p
from tests.builds import need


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
        "cumprod": lambda x: x.expand(SHAPE).cumprod(1),
        "cummax": lambda x: x.expand(SHAPE).cummax(1).values,
        "cummin": lambda x: x.expand(SHAPE).cummin(1).values,
        "scan": recurrence,
        "index": lambda: torch.arange(SHAPE[1]),
        "count": lambda: torch.tensor(SHAPE[1]),
        "cast": lambda x: x,
        "like": lambda x: x,
    }
    return others.get(kind.name) or getattr(torch, kind.name, None) or getattr(nn, kind.name)


def recurrence(a, b):
    states = [0]
    for factor, term in zip(a.expand(SHAPE).T, b.expand(SHAPE).T, strict=True):
        states.append(factor * states[-1] + term)
    return torch.stack(states[1:], 1)


def evaluate(op, tensors):
    values = []
    for node in op.nodes:
        if node.kind is p.INPUT:
            value = tensors[op.inputs[node.slot]]
        elif node.kind in (p.NUMBER, p.SCALAR):
            number = op.scalars[node.slot][1] if node.kind is p.SCALAR else node.constant.value
            value = torch.tensor(number, dtype=torch.float64)
        else:
            turned = (lambda x: x.expand(SHAPE).flip(1)) if node.reverse else (lambda x: x)
            value = function_of(node.kind)(*(turned(values[arg]) for arg in node.args))
            if node.exclusive:
                first = {p.CUMPROD: 1, p.CUMMAX: -np.inf, p.CUMMIN: np.inf}.get(node.kind, 0)
                value = torch.nn.functional.pad(value, (1, -1), value=first)
            value = turned(value)
        values.append(value.double())
    outputs = zip(op.operands[len(op.inputs) :], op.results, strict=True)
    return {y.name: values[at].expand(shape_of(y)) for y, at in outputs}


def check(op, draw):
    sample = Sample(op, draw)
    inputs = {name: torch.tensor(x, requires_grad=True) for name, x in sample.inputs.items()}
    results = evaluate(sample.op, inputs)
    loss = sum((results[y] * torch.tensor(weight)).sum() for y, weight in sample.weights.items())
    wanted = torch.autograd.grad(loss, [*inputs.values()], materialize_grads=True)
    for got, own in zip(sample.gradients().values(), wanted, strict=True):
        np.testing.assert_allclose(got, own, rtol=1e-9, atol=1e-11, equal_nan=False)


@pytest.mark.parametrize("name", SMOOTH_SAMPLES)
def test_where_an_op_is_smooth(name):
    check(*SMOOTH_SAMPLES[name])


@pytest.mark.parametrize(
    "expression",
    [
        *("relu(a)", "abs(a)", "maximum(a, b)", "minimum(a, b)", "clamp(a, b, c)"),
        *("max(a)", "min(a)", "prod(a)", "prod(a * b)", "abs(a) ** (2 * abs(b))"),
        *("cumprod(a)", "cummax(a)", "cummin(a)", "scan(a, b)", "copysign(a, b)", "atan2(a, b)"),
    ],
)
def test_kinks_follow_pytorch(expression):
    check(defined(expression), lambda rng, shape: rng.integers(-1, 2, shape).astype(float))
