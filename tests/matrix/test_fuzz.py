"""Seeded fuzzing: any file gives a spec or located mistakes, and expressions keep their meaning."""

import json
import random
import re

import pytest
import yaml
from matrix_samples import CLEAN

from codegen.diagnostics import InputError
from codegen.dtypes import BY_NAME
from codegen.language.vocabulary import ARITY
from codegen.matrix import parse_matrix

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 4))]

SCRAPS = [
    *"[]{}:,-&*!|>'\"#%@`?\\\t\n\r \0\x1b\x85\xa0\ufeff\ud800é🚀()^~=.0",
    *("&a ", "*a", "<<: ", "---\n", "...\n", "!!str ", "? ", "null", "1e999", "-1", "\\U99999999"),
]
VALUES = [None, True, 0, -1, 1e99, "", "x", "auto", "f32", "*", [], [[]], {}, {"x": {}}, [1, 2]]
LEAVES = [
    "a",
    "b",
    "s",
    "index",
    "count",
    "inf",
    "pi",
    "out_max",
    "0",
    "1",
    "2",
    "0.5",
    "3e9",
    "1e300",
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<", ">=", "==", "!=", "and", "or"]


def outcome(text):
    """The spec, or None if the file was properly refused."""
    try:
        return parse_matrix(text)
    except InputError as error:
        for mistake in error.mistakes:
            assert mistake.message.isprintable(), text
            assert min(mistake.where.line, mistake.where.column) >= 1, text
        return None


def mangled(text, rng):
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(text) + 1)
        start = rng.randrange(len(text) + 1)
        scrap = rng.choice(["", rng.choice(SCRAPS), text[start : start + rng.randint(1, 30)]])
        text = text[:place] + scrap + text[place + rng.choice([0, 0, 1, 5]) :]
    return text


def random_expression(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(LEAVES)
    parts = [random_expression(rng, depth - 1) for _ in range(3)]
    name = rng.choice([*ARITY, *BY_NAME])
    special = {
        "like": f"like({parts[0]}, b)",
        "rank": f"rank({parts[0]}, 3)",
        "threshold": f"threshold({parts[0]}, {parts[1]}, s)",
        "random": f"random(i32({parts[0]}) << u4({parts[1]}), ~position ^ i64({parts[2]}))",
    }
    return rng.choice(
        [
            f"({parts[0]} {rng.choice(OPERATORS)} {parts[1]})",
            f"({rng.choice(['-', '+', 'not '])}{parts[0]})",
            special.get(name) or f"{name}({', '.join(parts[: ARITY.get(name, 1)])})",
        ]
    )


def with_expression(text, types="f32", other="f32"):
    op = {"inputs": ["a", "b"], "scalars": {"s": 1}, "outputs": {"y": text}}
    entry = {"ops": "f", "dtypes": {"in": {"a": types, "b": other}, "out": other}}
    return json.dumps({"ops": {"f": op}, "matrix": entry}, ensure_ascii=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_mangled_files(seed):
    rng, accepted = random.Random(seed), 0
    for _ in range(600):
        text = mangled(CLEAN, rng)
        encoded = text.encode(rng.choice(["utf-8", "utf-16"]), errors="surrogatepass")
        accepted += bool(outcome(rng.choice([text, encoded, encoded[: rng.randrange(900)]])))
    assert 0 < accepted < 300


@pytest.mark.parametrize("seed", SEEDS)
def test_values_of_the_wrong_kind(seed):
    def slots(value):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield value, key
                yield from slots(value[key])

    rng, accepted, clean = random.Random(seed), 0, json.dumps(yaml.safe_load(CLEAN))
    for _ in range(600):
        data = json.loads(clean)
        for holder, key in rng.sample(list(slots(data)), rng.randint(1, 2)):
            holder[key] = rng.choice(VALUES)
        accepted += bool(outcome(json.dumps(data)))
    assert 0 < accepted < 300


@pytest.mark.parametrize("seed", SEEDS)
def test_valid_expressions_are_typed_and_read_back_from_their_formulas(seed):
    rng = random.Random(seed)
    for _ in range(500):
        text, dtypes = random_expression(rng, 4), rng.choices(list(BY_NAME), k=2)
        [variant] = parse_matrix(with_expression(text, *dtypes)).variants
        formula = variant.op.formulas[0].removeprefix("y = ")
        [again] = parse_matrix(with_expression(formula, *dtypes)).variants
        assert (again.op, again.typed) == (variant.op, variant.typed), text


@pytest.mark.parametrize("seed", SEEDS)
def test_mangled_expressions_put_only_inert_text_into_formulas(seed):
    rng, accepted = random.Random(seed), 0
    for _ in range(1000):
        if spec := outcome(with_expression(mangled(random_expression(rng, 3), rng))):
            [formula] = spec.variants[0].op.formulas
            assert re.fullmatch(r"[\w ().,+\-*/%<>=!&|^~]+", formula, re.ASCII), formula
            assert not re.search(r"/\*|\*/", formula), formula
            accepted += 1
    assert 0 < accepted < 500
