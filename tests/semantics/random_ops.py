"""Writes seeded random ops, and works out what they give with NumPy."""

import random
import string
from dataclasses import dataclass

import numpy as np

from codegen.dtypes import BY_NAME
from codegen.language import vocabulary


@dataclass(frozen=True)
class Dialect:
    """A part of the op language. In its forms each {} is an operand."""

    forms: tuple[str, ...]
    reducers: tuple[str, ...]
    extras: tuple[str, ...] = ()  # leaves besides the op's own names


def _calls(*names):
    return tuple(f"{name}({', '.join(['{}'] * vocabulary.ARITY.get(name, 1))})" for name in names)


def _infix(symbols):
    return tuple(f"({{}} {symbol} {{}})" for symbol in symbols.split())


# Wrapping integers: the order of a reduction cannot show, so the results equal NumPy's exactly.
EXACT = Dialect(
    forms=(
        *_infix("+ + + - - *"),
        *_calls("abs", "maximum", "minimum"),
        *("(-{})", "({} * 3)", "({} // 3)", "({} % 1009)", "({} // ({} % 5 - 2))"),
        *("where({} < {}, {}, {})", "clamp({}, -20, 30)", "({} + sign({}))"),
    ),
    reducers=(*_calls("sum", "sum", "max", "min", "argmax", "argmin"), "prod(2 * {} + 1)"),
)

# No steps and no poles, so a rounding error stays small.
SMOOTH = Dialect(
    forms=(
        *_infix("+ + - - *"),
        *_calls("abs", "maximum", "minimum", "tanh", "sin", "atan", "sigmoid", "silu", "softplus"),
        *("(0.5 * {})", "({} / (1 + abs({})))", "sqrt(1 + {} ** 2)", "exp(-abs({}))"),
    ),
    reducers=(*_calls("mean", "mean", "max", "min", "var"), "sum({} / count)"),
)

# The whole language. Only the C++ verifier can judge its results.
WILD = Dialect(
    forms=(
        *_infix("+ - * / // % ** and or") * 3,
        *_infix("< <= > >= == !="),
        *_calls(*vocabulary.FRACTIONAL, *vocabulary.EXACT, *BY_NAME),
        *_calls("maximum", "minimum", "clamp", "where") * 2,
        *_calls("atan2", "copysign", *vocabulary.TESTS),
        *("(-{})", "(not {})", "like({}, a)", "({} ** 2)", "({} ** 0.5)"),
        *("(i16({}) << u4({}))", "(~u32({}) ^ i8({}))", "({} * random(7, position))"),
    ),
    reducers=(
        *_calls(*(name for name in vocabulary.REDUCERS if vocabulary.ARITY[name] == 1)),
        "threshold({0}, 1, 2)",
        "sum(exp({0} - max({0})))",
    ),
    extras=("0", "1", "-1", "2", "0.0", "0.1", "1e30", "inf", "pi", "4294967296", "s"),
)


@dataclass(frozen=True)
class RandomOp:
    name: str
    stages: int
    definition: dict  # as under `ops:` in a matrix file

    @property
    def inputs(self):
        return self.definition["inputs"]

    def is_per_row(self, name):
        return name in self.definition.get("per_row", ())


def random_op(seed, dialect, stages, full_shape):
    """An op with `stages` dependent passes. Its output y has the full shape, and z has not."""
    rng = random.Random(f"{seed} {stages} {full_shape}")
    elements = list("abc"[: rng.randint(1, 3)])
    rows = ["p"] if stages and rng.random() < 0.5 else []
    definition = {"inputs": elements + rows, "per_row": list(rows), "let": {}, "outputs": {}}
    if "s" in dialect.extras:
        definition["scalars"] = {"s": 1.5}
    if stages and dialect is not SMOOTH:
        elements += ["index"]
        rows += ["count"]

    def expression(needed, others):
        others = [*others, *dialect.extras]
        parts = [*needed, *rng.choices(others, k=rng.randint(1, 2))]
        while len(parts) > 1 or rng.random() < 0.3:
            form = rng.choice(dialect.forms)
            parts += rng.choices(others, k=max(0, form.count("{}") - len(parts)))
            rng.shuffle(parts)
            parts.append(form.format(*(parts.pop() for _ in range(form.count("{}")))))
        return parts[0]

    latest = []
    for letter in string.ascii_lowercase[:stages]:
        taken = [expression(["a", *latest], elements + rows) for _ in range(rng.randint(1, 2))]
        latest = [f"r{letter}{number}" for number in range(len(taken))]
        for name, argument in zip(latest, taken, strict=True):
            definition["let"][name] = rng.choice(dialect.reducers).format(argument)
        rows += latest
    # An expression may hide what it is made of, so the outputs show each reducer plainly too.
    if full_shape:
        full_inputs = [name for name in elements if name != "index"]
        y = expression([*full_inputs, *latest], elements + rows)
        definition["outputs"]["y"] = " - ".join([y, "a", *latest])
    if stages:
        definition["outputs"]["z"] = " + ".join([expression(latest, rows), *definition["let"]])
    name = f"random{seed}_{stages}{'full' if full_shape else 'row'}"
    return RandomOp(name, stages, {key: value for key, value in definition.items() if value})


def matrix_of(typed_ops):
    """The matrix for pairs of an op and its `dtypes` value."""
    ops = {op.name: op.definition for op, _ in typed_ops}
    entries = [{"ops": op.name, "dtypes": dtypes} for op, dtypes in typed_ops]
    return {"ops": ops, "matrix": entries}


def _sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("abs", "maximum", "minimum", "where", "sign")},
    **{name: getattr(np, name) for name in ("tanh", "sin", "sqrt", "exp")},
    "atan": np.arctan,
    "clamp": np.clip,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: np.logaddexp(0, x),
}


def as_rows(x, axes):
    """`x` with its kept axes first, then one axis that counts the reduced ones as `index` does."""
    axes = sorted(axes)
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: x.ndim - len(axes)], -1)


def evaluate(op, inputs, shape, axes):
    """The outputs of an EXACT or SMOOTH op. Those with a value a row keep all their axes."""
    axes = sorted(axes)
    one_row = [length if axis in axes else 1 for axis, length in enumerate(shape)]
    count = int(np.prod(one_row))
    names = {**_FUNCTIONS, "index": np.arange(count).reshape(one_row)}
    names["count"] = inputs["a"].dtype.type(count)

    def reducer(name):
        function = getattr(np, name)
        return lambda x: np.expand_dims(
            function(as_rows(np.broadcast_to(x, shape), axes), -1), axes
        )

    names |= {name: reducer(name) for name in vocabulary.REDUCERS if name != "threshold"}
    kept = [length for axis, length in enumerate(shape) if axis not in axes]
    for name, x in inputs.items():
        per_row = op.is_per_row(name)
        names[name] = np.expand_dims(np.broadcast_to(x, kept), axes) if per_row else x
    with np.errstate(all="ignore"):
        for name, text in op.definition.get("let", {}).items():
            names[name] = eval(text, names)
        return [np.asarray(eval(text, names)) for text in op.definition["outputs"].values()]
