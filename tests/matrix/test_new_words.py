"""Mistakes with bits, chance and order, and which updates may be in place."""

import pytest
from matrix_samples import assert_one_mistake, ops_of, with_subscripts

from codegen.language.updates import updated_by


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
