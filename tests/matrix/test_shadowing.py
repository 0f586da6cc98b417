"""A user's name shadows the language's, or its use is refused. It never means something else."""

import pytest
from matrix_samples import assert_one_mistake, ops_of

from codegen.diagnostics import InputError
from codegen.dtypes import DTYPES
from codegen.emit.project import emitted_files
from codegen.instances.choosing import choose_instances
from codegen.instances.library import Library
from codegen.language import primitives as p
from codegen.language.vocabulary import ARITY, CONSTANTS, CONTEXT
from codegen.matrix import parse_matrix

# `nan` and the keywords of C++, such as `bool`, are refused because generated code needs them.
VALUES = [name for name in (*CONSTANTS, *CONTEXT) if name != "nan"]
CASTS = [dtype.name for dtype in DTYPES if dtype.name != "bool"]
SHAPES = "shapes: {x: B NAME, y: B NAME}, axis: NAME"
ROLES = {
    "input": "inputs: [x, NAME], outputs: {y: VALUE}",
    "scalar": "inputs: x, scalars: {NAME: 2}, outputs: {y: VALUE}",
    "let": "inputs: x, let: {NAME: 2 * x}, outputs: {y: VALUE}",
    "axis": f"inputs: x, {SHAPES}, outputs: {{y: VALUE}}",
}


def calling(name, called=None):
    """A matrix with an op of this name, and an op `f` that makes one call."""
    ops = f"  {name}: {{inputs: x, outputs: {{y: 2 * x}}}}\n"
    ops += f"  f: {{inputs: x, outputs: {{y: {called or name}(x)}}}}\n"
    return f"ops:\n{ops}matrix: {{ops: f, dtypes: f32}}"


def nodes_of(matrix):
    return parse_matrix(matrix).variants[0].op.nodes


def kernel_sources(body):
    spec = parse_matrix(f"ops: {{f: {{{body}}}}}\nmatrix: {{ops: f, dtypes: f32, backward: true}}")
    files = emitted_files(Library(spec, choose_instances(spec)))
    return {path: text for path, text in files.items() if path.startswith("src/functors/")}


@pytest.mark.parametrize("role", ROLES)
def test_a_name_gives_the_kernels_and_gradients_that_any_other_would(role):
    """`var`, `isinf` and the derivatives of `mean` and `erf` use `count`, `inf` and `pi`."""
    value = '"erf(x) * NAME + mean(x * x) + var(x, correction=1) + isinf(x)"'
    body = ROLES[role].replace("VALUE", value)
    plain = kernel_sources(body.replace("NAME", "mine"))
    assert len(plain) > 1
    for word in [*VALUES, "erf", "mean", "rank", "f16", "i4"]:
        assert kernel_sources(body.replace("NAME", word)) == plain, word


def test_a_called_op_keeps_the_languages_meaning():
    text = "g: {inputs: x, outputs: {y: x / count}}\n"
    text += "f: {inputs: x, scalars: {count: 2}, outputs: {y: g(x)}}"
    op = ops_of(text)["f"]
    assert op.uses(p.COUNT) and not op.uses(p.SCALAR)


def test_a_call_means_the_users_op_or_is_refused():
    plain, refused = nodes_of(calling("mine")), 0
    for word in [*ARITY, *CASTS]:
        try:
            assert nodes_of(calling(word)) == plain, word
        except InputError:
            refused += 1
    # These are the functions and casts of format 1. One more would refuse a stored matrix.
    assert refused == 57


@pytest.mark.parametrize("word", ["gelu", "f16", "fp16", "half", "Float_16"])
def test_an_ambiguous_call_is_refused_however_the_cast_is_spelt(word):
    assert_one_mistake(calling(word, f"§{word}"), f"'{word}' is ambiguous")


@pytest.mark.parametrize(("op", "cast"), [("u16", "uint16"), ("f16", "half"), ("half", "f16")])
def test_another_spelling_of_a_cast_is_still_the_cast(op, cast):
    assert nodes_of(calling(op, cast)) == nodes_of(calling("mine", cast))


def test_a_let_may_be_called_bool():
    op = ops_of("f: {inputs: x, let: {bool: x > 0}, outputs: {y: bool * x}}")["f"]
    assert op.uses(p.GT) and not op.uses(p.CAST)


def test_an_op_may_use_the_function_whose_name_it_has():
    assert ops_of('rank: {inputs: x, outputs: {y: "rank(x, 3)"}}')["rank"].uses(p.RANK)


def test_a_shorthand_ignores_the_users_names():
    text = 'f: {inputs: [b, a], outputs: {y: "isnan(b) + var(b, correction=1)"}}'
    assert {node.slot for node in ops_of(text)["f"].nodes if node.kind is p.INPUT} == {0}
