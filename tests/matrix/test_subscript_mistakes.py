"""A mistake in a subscript, a call of an op or a default gets its place, its cause and a cure."""

import pytest
from matrix_samples import DTYPES, OTHERS, assert_one_mistake, with_subscripts


@pytest.mark.parametrize(
    ("expression", "phrase"),
    [
        ("x[§w]", "is a float; give its inputs integer dtypes"),
        ("x[§i / 2]", "divide with //"),
        ("§rows(x, w)", "is a float"),
        ("x[..., §-1]", "does not count from the end; write count - 1"),
        ("x[i, §1 - 3]", "the subscript -2 is padding"),
        ("§rows(x, -1)", "pass the place as an integer scalar"),
        ("§x[i][i]", "write t[i, j] for t[i][j]"),
        ("§(x + 1)[i]", "only a tensor's name"),
        ("§s[i]", "'s' is no input"),
        ("x[§i:]", "pass a view"),
        ("x[§i, i, i, i, i]", "1 to 4 subscripts, not 5"),
        ("x[§i, ...]", "t[..., i] for the last"),
        ("x + §x[i]", "elsewhere as x alone"),
        ("x[i] + §x[i, i]", "subscript it alike everywhere"),
        ("x§[i", "never closed"),
        ("§f(x, w, i)", "(f -> f)"),
        ("rms_norm(x, w, §i)", "write rms_norm(x, w, eps=...)"),
        ("§add(x)", "needs its input 'b'"),
        ("rms_norm(x, §x=w)", "given 'x' twice"),
        ("rms_norm(x, §epsilon=1)", "did you mean 'eps'?"),
        ("softmax(x, §axis=1)", "runs over the axes of this op's call"),
        ("§mean_var(x)", "as in mean_var(...).mean"),
        ("§mean_var(x).std", "use mean or var"),
        ("§add_rms_norm(x, w + 1).y", "casts to the type of its input 'r'"),
        ("§rows(x + 1, i)", "subscripts its input 't', and is given an expression"),
        ("§stores(x, i)", "so it is no value"),
    ],
)
def test_in_an_expression(expression, phrase):
    assert_one_mistake(
        with_subscripts(f'scalars: {{s: 1}}, outputs: {{y: "{expression}"}}'), phrase
    )


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ('outputs: {§"y +=": x}', "only a subscripted output takes +="),
        ('outputs: {§"y[i] -=": x}', "write y[i] +="),
        ('outputs: {"y[§w]": x}', "is a float"),
        ('outputs: {"y[§-1]": x}', "does not count from the end"),
        ('let: {last: -1}, outputs: {y: "x[§last]"}', "does not count from the end"),
        ('outputs: {"y[§q]": x}', "unknown name 'q'"),
        ('outputs: {"§y[i] + 1": x}', "is no output"),
        ('fill: {§w: 1}, outputs: {y: "x[i] * w"}', "remove it from `fill`"),
        ('defaults: {§x: 1}, outputs: {y: "x[i]"}', "remove its default"),
        ("defaults: {§v: 1}, outputs: {y: x}", "unknown input 'v'"),
        ("defaults: {w: §one}, outputs: {y: x}", "a number for 'w'"),
        ("scalars: {p: §i32(1)}, outputs: {y: x}", "i64(16)"),
        ("scalars: {p: §i64(1.5)}, outputs: {y: x}", "i64(16)"),
    ],
)
def test_in_an_op(body, phrase):
    assert_one_mistake(with_subscripts(body), phrase)


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ('outputs: {"y[i] +=": f16(x)}', "+= takes f32, f64, i32 or i64"),
        ("defaults: {i: 0.5}, outputs: {y: x}", "is i32 here, which cannot hold 0.5"),
    ],
)
def test_in_the_dtypes(body, phrase):
    assert_one_mistake(with_subscripts(body, dtypes=f"§{DTYPES}"), phrase)


CALLEES = """\
  padded: {inputs: [t, i], fill: {t: 5}, outputs: {y: "t[i]"}}
  tempered: {inputs: [x, t], per_row: t, outputs: {y: "softmax(x / t)"}}
  down: {inputs: x, axis: 0, outputs: {y: "sum(x)"}}
  gelu: {inputs: x, outputs: {y: "2 * gelu(x)"}}
"""


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (
            'outputs: {y: "§padded(x, i) + x[i + 1]"}',
            "the fill 5, and elsewhere this op has no fill",
        ),
        (
            'fill: {x: 1}, outputs: {y: "§rows(x, i)"}',
            "no fill, and elsewhere this op has the fill 1",
        ),
        ('outputs: {y: "rows(x, i) + §padded(x, i)"}', "state the same `fill` in each"),
        ('outputs: {y: "§tempered(x, w)"}', "under this op's `per_row`"),
        ('outputs: {y: "§down(x)"}', "give this op `axis: [0]` too"),
        ('axis: 1, outputs: {y: "x - §down(x)"}', "give this op `axis: [0]` too"),
        ('outputs: {y: "§row_quant(x).scale"}', "follows the type of its output 'q'"),
        ('outputs: {y: "1 + §gelu(x)"}', "'gelu' is ambiguous"),
    ],
)
def test_a_call_that_would_change_what_the_callee_means(body, phrase):
    assert_one_mistake(with_subscripts(body, OTHERS + CALLEES), phrase)


def test_a_cycle_of_ops_shows_its_path():
    other = '  g: {inputs: x, outputs: {y: "1 + §f(x, x, x)"}}\n'
    assert_one_mistake(with_subscripts('outputs: {y: "g(x)"}', other), "(f -> g -> f)")
