"""Ops to differentiate, and a NumPy interpreter of their nodes in f64."""

import json
import math
from functools import partial

import numpy as np

from codegen.language import primitives as p
from codegen.language import vocabulary
from codegen.language.operands import Extent
from codegen.matrix import builtin_ops, parse_matrix
from tests.semantics.random_ops import SMOOTH, random_op

SHAPE = (3, 5)


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


_erf = np.vectorize(math.erf, otypes=[float])
_FUNCTIONS = {
    **{"neg": np.negative, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"floordiv": np.floor_divide, "pow": np.power, "erf": _erf, "sigmoid": _sigmoid},
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
    **{"eq": np.equal, "ne": np.not_equal, "cast": np.asarray, "like": np.asarray},
    **{name: getattr(np, f"logical_{name}") for name in ("and", "or", "not")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "atan2": np.arctan2,
    "rsqrt": lambda x: x**-0.5,
    "relu": partial(np.maximum, 0),
    "silu": lambda x: x * _sigmoid(x),
    "gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "softplus": partial(np.logaddexp, 0),
    "clamp": lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi),
    "random": lambda seed, n: (seed + n) * 0.618 % 1,
    "index": lambda: np.arange(SHAPE[1]),
    "position": lambda: np.arange(math.prod(SHAPE)).reshape(SHAPE),
    "count": lambda: SHAPE[1],
}
# Each scan's first state, and its step.
_STEPS = {
    **{"cumsum": (0, np.add), "cumprod": (1, np.multiply), "scan": (0, lambda h, a, b: a * h + b)},
    **{"cummax": (-np.inf, np.maximum), "cummin": (np.inf, np.minimum)},
}


def _apply(node, *args):
    """Each value is a matrix whose rows are the op's, and a condition is 0 or 1."""
    name, way = node.kind.name, -1 if node.reverse else 1
    if node.kind is p.THRESHOLD:
        return threshold(*(np.broadcast_to(arg, SHAPE) for arg in args))
    if node.reduces:
        return getattr(np, name)(np.broadcast_to(args[0], SHAPE), 1, keepdims=True)
    if node.scans:
        h, step = _STEPS[name]
        y, terms = np.empty(SHAPE), [np.broadcast_to(arg, SHAPE) for arg in args]
        for t in range(SHAPE[1])[::way]:
            after = step(h, *(term[:, t] for term in terms))
            y[:, t], h = h if node.exclusive else after, after
        return y
    return (_FUNCTIONS.get(name) or getattr(np, name))(*args)


def threshold(v, w, total):
    above = ((v[:, None] >= v[:, :, None]) * w[:, None]).sum(2)
    return np.where(above >= total, v, v.min(1, keepdims=True)).max(1, keepdims=True)


def evaluate(op, tensors):
    values = []
    for node in op.nodes:
        if node.kind is p.INPUT:
            value = tensors[op.inputs[node.slot]]
        elif node.kind in (p.NUMBER, p.SCALAR):
            value = op.scalars[node.slot][1] if node.kind is p.SCALAR else node.constant.value
        else:
            with np.errstate(all="ignore"):
                value = _apply(node, *(values[arg] for arg in node.args))
        values.append(np.asarray(value, np.float64))
    outputs = zip(op.operands[len(op.inputs) :], op.results, strict=True)
    return {y.name: np.broadcast_to(values[at], shape_of(y)) for y, at in outputs}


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


class Sample:
    """An op with seeded inputs. Its loss is the sum of its outputs times `weights`."""

    def __init__(self, op, draw):
        [self.made] = spec_of(op).derivations
        self.op, rng = self.made.op, np.random.default_rng(0)
        shapes = {operand.name: shape_of(operand) for operand in self.op.operands}
        self.inputs = {name: draw(rng, shapes[name]) for name in self.op.inputs}
        outputs = (y for y in self.op.outputs if y in self.made.gradient_of.values())
        self.weights = {y: rng.standard_normal(shapes[y]) for y in outputs}

    def gradients(self):
        """Of each input, by the derived ops."""
        made, weights = self.made, self.weights
        tensors = self.inputs | (evaluate(made.saving, self.inputs) if made.saving else {})
        tensors |= {name: weights[y] for name, y in made.gradient_of.items() if y in weights}
        got = {made.gradient_of[name]: x for name, x in evaluate(made.passes[-1], tensors).items()}
        return {name: got.get(name, np.zeros_like(x)) for name, x in self.inputs.items()}


def fractions(rng, shape):
    return rng.uniform(0.05, 0.95, shape)


def normal(rng, shape):
    return rng.standard_normal(shape)


def random_definition(seed):
    return random_op(seed, SMOOTH, seed % 4, seed % 3 > 0 or seed % 4 == 0).definition


CALLS = [
    f"{name}({', '.join('abc'[:arity])})"
    for name, arity in vocabulary.ARITY.items()
    if p.PRIMITIVES[name].derivative and name != "acosh"
]
OPERATORS = ["-a", "a ** 2", "a ** 0.5", "2 ** a", "f64(a)", "acosh(1 + a)", "where(a < b, a, c)"]
OPERATORS += [f"a {sign} b" for sign in ("+", "-", "*", "/", "//", "%", "**")]
LEFT_OF_ZERO = [
    f"{f}(-a)" for f in ("abs", "sin", "atanh", "silu", "gelu", "gelu_tanh", "softplus")
]
SCANS = ["cumsum(a, reverse=True)", "cumsum(a) * cumsum(a * b, reverse=True)"]
SCANS += [
    f"tanh({call}, {ways}))"
    for call in ("cumsum(a", "cumprod(a", "cummax(a", "cummin(a", "scan(a, b")
    for ways in ("reverse=True", "exclusive=True", "reverse=True, exclusive=True")
]
SCANS += ["scan(mean(a), b)", "scan(sigmoid(a), scan(b, c, reverse=True))"]
SHORTHANDS = ["var(a, correction=1)", "where(all(isfinite(a)), a, b)", "copysign(a, b)"]
MAXIMA_THAT_STAY = [
    *("exp(a - max(a))", "log(sum(exp(a - max(a))))"),
    *("sum(a - max(a)) + max(a)", "(a - max(a)) * b"),
]
# Branches that nest, meet again, and cross reducers and scans.
BRANCHES = [
    "where(a > 0, where(b > 0, sin(a * c), exp(a * c)), a * c)",
    "where(a > 0, sin(b * c), 0) + where(b > 0, cos(b * c), 0)",
    "maximum(sin(a * b), relu(a * b))",
    "where(b > 0, a * rsqrt(mean(a * a)), c)",
    "where(b > 0, cumsum(sin(a)), 0)",
    "where(c > 0, scan(a, b), 0)",
    "where(sum(b) > 0, cumsum(a * c) / sum(exp(a)), max(a * c))",
]
NO_GRADIENT = ("argmax", "argmin", "row_quant", "any", "all", "isnan", "isinf", "isfinite")
BUILT_IN = sorted(builtin_ops().keys() - {*NO_GRADIENT, "dropout", "topk", "acosh"})

# By name, an op and how to draw inputs at which it is smooth.
SMOOTH_SAMPLES = {
    **{text: (defined(text), fractions) for text in CALLS + OPERATORS + LEFT_OF_ZERO},
    **{text: (defined(text), normal) for text in SCANS + SHORTHANDS + MAXIMA_THAT_STAY + BRANCHES},
    **{name: (name, fractions) for name in BUILT_IN},
    **{f"random {seed}": (random_definition(seed), normal) for seed in range(60)},
}
