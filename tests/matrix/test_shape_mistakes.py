"""Each mistake in an op's shapes, or in a problem for one, gets its place, cause and cure."""

import pytest

from codegen.matrix import parse_matrix
from tests.matrix.matrix_samples import assert_one_mistake, with_op

XY = 'shapes: {x: "A B", y: "A B"}'
PICKS = 'shapes: {x: "[2] B", y: "B"}'


def shaped(x, y="B", rest="outputs: {y: x}"):
    return f'shapes: {{x: "{x}", y: "{y}"}}, {rest}'


@pytest.mark.parametrize(
    ("body", "cause", "cure"),
    [
        (shaped("A§, B"), "',' cannot stand here", "with spaces between them"),
        (shaped("§(A B"), "is never closed", "as in"),
        (shaped("(A §(B))"), "'(' cannot stand here", "as in"),
        (shaped("B (§)"), "nothing stands before", "write 1"),
        (shaped("(B §...)"), "cannot be merged", "a name"),
        (shaped("(§2 B)"), "needs a name, or brackets", "[2]"),
        (shaped("B §B"), "has 'B' twice", "a name of its own"),
        (shaped("§x", "x"), "already names an input", "write it as 'X'"),
        (shaped("§lambda", "lambda"), "a keyword of Python", "choose another"),
        ('shapes: {x: "B", §z: "B", y: "B"}, outputs: {y: x}', "unknown tensor 'z'", "use x or y"),
        ('shapes: §{x: "B"}, outputs: {y: x}', "has none for 'y'", "every tensor"),
        ("shapes: {x: §[V], y: B}, outputs: {y: x}", "expected a shape in quotes", "[V] D"),
        (f'{XY}, outputs: {{y: "x + §Z"}}', "unknown name 'Z'", "add it"),
        (f'{XY}, outputs: {{y: "x + len(§Z)"}}', "unknown axis 'Z'", "from `shapes`"),
        (f'{XY}, outputs: {{y: "§len(A + 1)"}}', "takes the name of an axis", "len(N)"),
        (
            f"{XY}, lengths: {{§Z: 4}}, outputs: {{y: x}}",
            "is in no shape and no expression",
            "remove",
        ),
        (shaped("B", "B §K"), "gives the length of 'K'", "under `lengths`"),
        (shaped("(§A B)", "A B"), "gives the length of 'A'", "under `lengths`"),
        (shaped("B", "§... B"), "gives the length of '...'", "an input's shape"),
        (
            shaped("B", "B K", 'lengths: {§K: "len(K) + 1"}, outputs: {y: x}'),
            "length of 'K'",
            "other lengths",
        ),
        (shaped("B", "B K", 'lengths: {K: "§2 - 3"}, outputs: {y: x}'), "is -1", "0 or more"),
        (
            shaped("B", "B K", 'lengths: {K: "§len(B) / 2"}, outputs: {y: x}'),
            "no integer formula",
            "//",
        ),
        (
            shaped("B", "B K", 'lengths: {K: "§B + 1"}, outputs: {y: x}'),
            "no integer formula",
            "len(N)",
        ),
        (shaped("A B", "B", "outputs: {§y: x}"), "lacks the kept axis 'A'", "under `axis`"),
        (
            shaped("A B", "B", 'axis: A, outputs: {§y: "x - max(x)"}'),
            "lacks the reduced axis 'A'",
            "reduce",
        ),
        (
            shaped("A B", "[2] B", 'outputs: {"§y[0]": x}').replace('"§', '§"'),
            "lacks the kept axis 'A'",
            "+=",
        ),
        (
            'shapes: {x: §"[V] B", y: "B"}, outputs: {y: x}',
            "is used with no subscript",
            "remove the brackets",
        ),
        ('shapes: {x: §"[V] B", y: "B"}, outputs: {y: B}', "and no subscript", "remove them"),
        (shaped("B", "[2] B", "outputs: {§y: x}"), "and no subscript", '"y[i]"'),
        (f'{XY}, outputs: {{y: "§x[0]"}}', "and 1 subscripts here", "in brackets"),
        (f'{PICKS}, outputs: {{y: "§x[0, 1]"}}', "and 2 subscripts here", "one for each"),
        (f'{PICKS}, outputs: {{y: "§x[1 + 1]"}}', "has no place 2", "from 0 to 1"),
        (f'{PICKS}, outputs: {{y: "x[§..., 0]"}}', "has no '...' here", "remove it"),
        (shaped("B", "[2] B", 'outputs: {"y[0]": x, §"y[1] +=": x}'), "some have not", "all alike"),
        (f'{XY}, axis: §-1, outputs: {{y: "softmax(x)"}}', "reduces axes by name", "from `shapes`"),
        (f'{XY}, axis: §Z, outputs: {{y: "softmax(x)"}}', "unknown axis 'Z'", "use A or B"),
        (f"{XY}, axis: §A, outputs: {{y: x}}", "is elementwise", "remove `axis`"),
        ('axis: §A, outputs: {y: "sum(x)"}', "has no `shapes`", "add them"),
        ("lengths: §{K: 1}, outputs: {y: x}", "and no `shapes`", "give each tensor"),
    ],
)
def test_in_an_op(body, cause, cure):
    assert_one_mistake(with_op(f"inputs: [x], {body}"), cause, cure)


def test_a_reducer_needs_an_axis():
    text = with_op(f'inputs: [x], {XY}, outputs: {{y: "softmax(x)"}}', "§f")
    assert_one_mistake(text, "names no reduced axis", "`axis: [B]`")


def test_per_row_follows_from_the_shapes():
    body = 'inputs: [x, t], per_row: §t, shapes: {x: "B", t: "", y: "B"}, outputs: {y: "x * t"}'
    assert_one_mistake(with_op(body), "lacks the reduced axes", "remove `per_row`")


CALLEE = (
    '  g: {inputs: [x], shapes: {x: "A B", y: "A B"}, axis: B, outputs: {y: "x - max(x) + A"}}\n'
)


def calling(body):
    return f"ops:\n{CALLEE}  f: {{inputs: [x], {body}}}\nmatrix: {{ops: [f, g], dtypes: f32}}\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('outputs: {y: "§g(x)"}', "g has shapes, and op 'f' has none"),
        (shaped("C B", "C B", 'axis: B, outputs: {y: "§g(x)"}'), "uses the axis 'A'"),
        (f'{XY}, axis: A, outputs: {{y: "§g(x)"}}', "g reduces ['B'], and op 'f' ['A']"),
    ],
)
def test_a_called_op_must_mean_what_it_does_alone(body, cause):
    assert_one_mistake(calling(body), cause)


def test_a_called_op_takes_its_axes_by_name():
    f, g = parse_matrix(calling(shaped("B A", "A B", 'axis: B, outputs: {y: "g(x)"}'))).variants
    assert f.typed.nodes == g.typed.nodes


PROBLEMS = """\
ops:
  f:
    inputs: [x, w]
    scalars: {groups: i64(4), cut: i64(0)}
    shapes: {x: "... (G C) [W]", w: "C", y: "... G C J"}
    lengths: {G: groups, J: "len(W) - cut"}
    outputs: {y: "x[J] * w"}
matrix: {ops: f, dtypes: f32}
problems:
  - {op: f, %s}
"""


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("shape: {x: §[10, 3], w: 2}", "has 10 along (G C), which is no multiple of 4: G is 4 by"),
        ("shape: {x: [8, 3], w: §1}", "must be 2: C is 2 in 'x' of shape [8, 3]"),
        ("shape: {x: §8, w: 2}", 'must have 2 or more axes, for "... (G C) [W]"'),
        ("shape: §{x: [8, 3], w: 2}, scalars: {cut: 4}", "the length of J comes to -1"),
        ("shape: §[8, 3]", "'w' of op 'f' needs a shape for \"C\""),
        ("shape: {x: [8, 3], w: 2}, scalars: §{cut: 0.5}", "give a whole number"),
    ],
)
def test_in_a_problem(problem, cause):
    assert_one_mistake(PROBLEMS % problem, cause)
