"""Mistakes with bits, chance and order; and users' names, which win over those words."""

import pytest
from matrix_samples import assert_one_mistake, with_subscripts

from codegen.language import primitives as p
from codegen.language.updates import updated_by
from codegen.matrix import builtin_ops
from codegen.matrix.document import load
from codegen.matrix.ops import read_ops
from codegen.mistakes import Mistakes

WORDS = ["rank", "random", "position", "cumsum", "i16", "u32", "e8m0", "i4", "uint16", "packed"]
WORDS += ["scan", "cummax", "threshold", "any", "all", "trunc", "isnan", "atan2"]


@pytest.mark.parametrize(
    ("expression", "phrase"),
    [
        ("§x & 15", "an operand of a bit operator of op 'f' is a float"),
        ("~§w", "cast it with i64(...)"),
        ("i << §1.0", "is a float"),
        ("§x ^ 2", "a power is **"),
        ("random(§s, position)", "declare the scalar as an integer: s: i64(...)"),
        ("§dropout(x, w)", "an argument of random of op 'f' is a float"),
        ("§random(i)", "write random(seed, n)"),
        ("§rank(x)", "write rank(v, k)"),
        ("rank(x, §0)", "from 1 to 256"),
        ("rank(x, §257)", "from 1 to 256"),
        ("rank(x, §i)", "name a scalar such as {k: i64(8)}"),
        ("rank(x, §s)", "name a scalar such as {k: i64(8)}"),
        ("cumsum(x, §reverse=i)", "which is True or False"),
        ("cumsum(x, §axis=1)", "write cumsum(v, reverse=True)"),
        ("cumsum(x, reverse=True, §reverse=False)", "twice"),
        ("scan(x, w, §exclusive=1)", "write scan(a, b, reverse=True)"),
        ("§scan(x)", "write scan(a, b)"),
        ("var(x, §ddof=1)", "write var(v, correction=1)"),
        ("var(x, correction=§w)", "the correction of var has one value a row"),
        ("§threshold(x, 3)", "write threshold(v, w, total)"),
        ("threshold(x, 1, §w)", "under this op's `per_row`"),
        ("§topk(x).value", "so it is no value"),
    ],
)
def test_a_mistake(expression, phrase):
    assert_one_mistake(
        with_subscripts(f'scalars: {{s: 1}}, outputs: {{y: "{expression}"}}'), phrase
    )


def ops_of(text):
    mistakes = Mistakes()
    ops = read_ops(load(text.encode(), "ops.yaml", mistakes), builtin_ops(), mistakes)
    assert not mistakes.count, mistakes.error()
    return ops


@pytest.mark.parametrize(
    "text",
    [
        "f: {inputs: [x, NAME], outputs: {y: x + NAME}}",
        "f: {inputs: x, scalars: {NAME: 2}, outputs: {y: x + NAME}}",
        "f: {inputs: x, let: {NAME: 2 * x}, outputs: {y: x + NAME}}",
        "f: {inputs: x, outputs: {NAME: x}}",
        "NAME: {inputs: x, outputs: {y: 2 * x}}\nf: {inputs: x, outputs: {y: NAME(x)}}",
    ],
)
@pytest.mark.parametrize("word", WORDS)
def test_a_users_name_means_what_any_other_would(word, text):
    own, plain = (ops_of(text.replace("NAME", name))["f"] for name in (word, "mine"))
    assert (own.nodes, own.family) == (plain.nodes, plain.family)


def test_a_let_may_be_called_bool():
    op = ops_of("f: {inputs: x, let: {bool: x > 0}, outputs: {y: bool * x}}")["f"]
    assert op.uses(p.GT) and not op.uses(p.CAST)


def test_an_op_may_use_the_function_whose_name_it_has():
    assert ops_of('rank: {inputs: x, outputs: {y: "rank(x, 3)"}}')["rank"].uses(p.RANK)


def test_a_shorthand_ignores_the_users_names():
    text = 'f: {inputs: [b, a], outputs: {y: "isnan(b) + var(b, correction=1)"}}'
    assert {node.slot for node in ops_of(text)["f"].nodes if node.kind is p.INPUT} == {0}


def test_unique_names_what_a_subscript_reads():
    text = 'unique: [§w], outputs: {"y[i]": "x[i] * w"}'
    assert_one_mistake(with_subscripts(text), "no subscript reads it")


@pytest.mark.parametrize(
    ("unique", "store", "value", "allowed"),
    [
        ("i", "y[i]", "x[i] + 1", True),
        ("i", "y[i, 0]", "x[i, 1] + x[i, 2]", True),
        ("i, j", "y[i // 4, j]", "x[i // 4, j]", True),
        ("", "y[i]", "x[i]", False),
        ("i", "y[i, j]", "x[i, j]", False),
        ("i, j", "y[i]", "x[j]", False),
        ("i", "y[i]", "x[i] + x[i + 1]", False),
        ("i", "y[i + argmax(j)]", "x[i + argmax(j)]", False),
        ("i", "y[i]", "j[x[i]]", False),
        ("", "y[0]", "x[0] + i", False),
    ],
)
def test_which_updates_may_be_in_place(unique, store, value, allowed):
    text = f'f: {{inputs: [x, i, j], unique: [{unique}], outputs: {{"{store}": "{value}"}}}}'
    assert updated_by(ops_of(text)["f"], 3) == [0] * allowed
