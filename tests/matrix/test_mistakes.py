"""Each mistake is reported once, at its line and column, with the cause and a cure."""

import pytest
from matrix_samples import CLEAN, WIDE, assert_one_mistake, mistakes_in, with_op

from codegen.mistakes import MAX_MISTAKES

# Each case puts one mistake into the clean file, behind a §.
EDITS = [
    ("version: 1", "version: §2\nnovelty: 1", "upgrade Tilewright"),
    ("version: 1", "version: §one", "expected version 1"),
    ("version: 1", "version: §0", "expected version 1"),
    ("matrix:", "§matrx:", "did you mean 'matrix'?"),
    ("name: fast", "§defaults: &d 1", "starts with x-"),
    ("name: fast", "name: fast\n§name: slow", "repeated (first on line 2)"),
    ("    inputs:", "    §input:", "did you mean 'inputs'?"),
    ("[x, gate]", "[x, gate, §x]", "already names an input"),
    ("{eps: 0.00001}", "{eps: 1, §x: 2}", "already names an input"),
    ("rstd:", "§x:", "already names an input"),
    ("{eps: 0.00001}", "{eps: §tiny}", "a number as default of 'eps'"),
    ("{eps: 0.00001}", "{eps: §nan}", "a number as default of 'eps'"),
    ("{eps: 0.00001}", "§[eps]", "names with defaults"),
    ("per_row: [gate]", "per_row: [§gat]", "did you mean 'gate'?"),
    ("per_row: [gate]", "per_row: §[x, gate]", "every input"),
    ("axis: -1", "axis: §12", "from -12 to 11"),
    ("axis: -1", "axis: [1, §1]", "repeated"),
    ("block_tile: [128, 128]", "block_tile: §[128, 192]", "try 128 or 256"),
    ("block_tile: [128, 128]", "block_tile: [128, §0]", "from 1 to 65536"),
    ("block_tile: [128, 128]", "block_tile: [128, §1.5]", "whole number"),
    ("block_tile: [128, 128]", "block_tile: §[1, 2, 3]", "list of pairs"),
    ("order: n_fastest", "order: §n_fast", "did you mean 'n_fastest'?"),
    ("  sweep:", f"  §sweep_1: {WIDE}\n  sweep:", "member of the sweep 'sweep'"),
    ("  sweep:", f"  §auto: {WIDE}\n  sweep:", "cannot name a tile"),
    ("[sum, max]", "[sum, §mxa]", "unknown op 'mxa'; did you mean 'max'?"),
    ("[sum, max]", "§transpose", "use copy"),
    ("[sum, max]", "§AMAX", "use absmax"),
    ("[sum, max]", "§matmul", "'matmul'; there are only reductions"),
    ("[sum, max]", "§Sum", "did you mean 'sum'?"),
    ("[sum, max]", "§sum, max", "brackets"),
    ("[sum, max]", "§[]", "empty"),
    ("[gated]", "[§gatd]", "did you mean 'gated'?"),
    ("[f32, f16,", "[f32, §bfloat61,", "did you mean 'bf16'?"),
    ("[f32, f16,", "[f32, §int128,", "'int128'; use f64, f32"),
    ("[f32, f16,", "[f32, §uint64,", "'uint64'; use f64, f32"),
    ("acc: i32", "acc: §f16", "acc cannot be f16"),
    ("{in: {x: bf16,", "§{acc: i64, in: {x: bf16,", "float inputs need acc f32 or f64"),
    ("{in: i8, acc", "{§inn: i8, acc", "did you mean 'in'?"),
    ("{in: i8, acc", "{§in:i8, acc", "space after the colon"),
    ("{x: bf16, gate: f32}", "§{x: bf16}", "no dtype for gate"),
    ("{x: bf16, gate: f32}", "{x: bf16, §gates: f32}", "did you mean 'gate'?"),
    ("{x: bf16, gate: f32}", "[§{x: bf16}]", "one for each input"),
    ("{z: f8e4m3}", "{rstd: §f16}", "it is f32 and not f16"),
    ("wide, sweep]", "§wdie, sweep]", "did you mean 'wide'?"),
    ("[propagate, ignore]", "§omit", "use propagate or ignore"),
    ("atomic: true", "atomic: §maybe", "true or false"),
    ("{op: sum, nan", "{§ops: sum, nan", "did you mean 'op'?"),
    ("{op: sum, nan", "{op: §smu, nan", "matches no op"),
    ("{op: sum, nan", "{tile: §'z*', nan", "matches no tile"),
    ("{op: sum, nan: ignore}", "§{}", "incomplete"),
    ("{op: sum, nan: ignore}", "§{op: , nan: ignore}", "incomplete"),
    ("  - ops: [gated]\n   ", "  - §ops:\n   ", "has no `ops`"),
]

EXPRESSIONS = [
    ("x §is x", "write =="),
    ("1 + §sqr(x)", "did you mean 'sqrt'?"),
    ("1 + §softmx(x)", "did you mean 'softmax'?"),
    ("§pow(x, 2)", "a ** b"),
    ("§exp(x, 2)", "exp takes 1 argument, not 2"),
    ("§where(x, 2)", "where takes 3 arguments, not 2"),
    ("§f16()", "f16 takes 1 argument, not 0"),
    ("§max(x, 0)", "maximum(a, b)"),
    ("sum(x, §axis=1)", "no named arguments"),
    ("  x + §alpah", "did you mean 'alpha'?"),
    ("x + §q", "add it to the op's"),
    ("x + §y", "cannot use an output"),
    ("x + §exp", "it is a function"),
    ("like(x, §alpha)", "an input's name"),
    ("§x if x else 0", "where(condition, a, b)"),
    ("§np.exp(x)", "plain name"),
    ("x + §'a'", "not part of the op language"),
    ("x + §True", "not part of the op language"),
    ("x + §1j", "not part of the op language"),
    ("§(lambda: 1)()", "not part of the op language"),
    ("x > 0 §&& x < 1", "write 'and'"),
    ("x > 0 §? x : 0", "where(condition, a, b)"),
    ("x * §0.5f", "no suffix"),
    ("exp§(x", "never closed"),
    ("x + §* 2", "invalid syntax"),
    ("x §\u00d7 2", "U+00D7"),
    ("§\uff58", "U+FF58"),
]


@pytest.mark.parametrize(("old", "new", "phrase"), EDITS)
def test_one_slip_is_one_mistake(old, new, phrase):
    assert old in CLEAN
    assert_one_mistake(CLEAN.replace(old, new, 1), phrase)


@pytest.mark.parametrize(("expression", "phrase"), EXPRESSIONS)
def test_a_mistake_in_an_expression(expression, phrase):
    body = f'inputs: x, scalars: {{alpha: 1}}, outputs: {{y: "{expression}"}}'
    assert_one_mistake(with_op(body), phrase)


@pytest.mark.parametrize(
    "written",
    [
        "x + §q * x",
        "'x + §q * x'",
        "&q !!str x + §q",
        '"x +\\n\\t§q"',
        "x +\n        §q +\n        x",
        ">-  # q\n        x +\n\n        §q\n",
        "|\n        x + # q\n          §q * x\n",
    ],
)
def test_the_column_is_right_in_every_style_of_scalar(written):
    op = f"ops:\n  f:\n    inputs: x\n    outputs:\n      y: {written}\n"
    assert_one_mistake(op + "matrix: {ops: f, dtypes: f32}", "unknown name 'q'")


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("inputs: x, let: {a: x + §a}, outputs: {y: a}", "(a -> a)"),
        ("inputs: x, let: {a: b, b: c, c: 1 + §a}, outputs: {y: a}", "(a -> b -> c -> a)"),
        ("inputs: x, let: {a: b, b: §a}, outputs: {y: x}", "(a -> b -> a)"),
        ("inputs: x, let: {unused: §q}, outputs: {y: x}", "unknown name 'q'"),
        ("inputs: x, axis: §0, outputs: {y: x}", "elementwise"),
        ("inputs: x, outputs: §{}", "no output"),
        ("inputs: x, outputs: §x", "names with expressions"),
        ("inputs: x, outputs: {y: §[x]}", "an expression"),
        ("inputs: x, outputs: {y: §' '}", "empty"),
        ("inputs: §[], outputs: {y: 1}", "empty"),
        ("inputs: x, outputs: {y: maximum(x, §0)}", "quote the expression"),
    ],
)
def test_a_mistake_in_an_op(body, phrase):
    assert_one_mistake(with_op(body), phrase)


def test_mistakes_come_together_in_the_order_of_the_file():
    text = CLEAN
    for old, new in [
        ("[sum, max]", "[sum, mxa]"),
        ("f16, {", "f17, {"),
        ("x * x", "x @ 2"),
        ("silu(gate)", "sillu(gat)"),
        ("[128, 128]", "[128, 192]"),
        ("atomic:", "atomc:"),
        ("name: fast", "name: fast\nname: int"),
    ]:
        text = text.replace(old, new, 1)
    assert [mistake.where.line for mistake in mistakes_in(text)] == [3, 10, 11, 11, 13, 22, 23, 26]


def test_a_flood_of_mistakes_is_cut_short():
    names = ", ".join(f"op{number}" for number in range(5000))
    mistakes = mistakes_in(f"matrix: {{ops: [{names}], dtypes: f32}}")
    assert len(mistakes) == MAX_MISTAKES + 1
    assert "stopped after" in mistakes[-1].message


def test_a_message_quotes_no_control_character_and_no_long_text():
    [mistake] = mistakes_in('matrix: {ops: "\\e[2J\\n' + "x" * 5000 + '", dtypes: f32}')
    assert mistake.message.isprintable()
    assert len(mistake.message) < 200


def test_an_op_with_an_axis_and_no_output_that_can_be_read():
    body = "inputs: [x, n], per_row: n, axis: 0, outputs: §7"
    assert_one_mistake(with_op(body), "expected")


def test_a_refused_name_is_never_suggested():
    text = with_op('inputs: x, scalars: {"e\\ufeffps": 1}, outputs: {y: "x * eps"}')
    messages = [mistake.message for mistake in mistakes_in(text)]
    assert any("unknown name 'eps'" in message for message in messages)
    assert all(message.isprintable() for message in messages)


@pytest.mark.parametrize("release", ["v2.5", "2026.01", "2.5-beta", "[2]", "1.2.3.4.5", "'2\"'"])
def test_a_release_that_a_wheel_could_not_have(release):
    assert_one_mistake(f"release: §{release}\nmatrix: {{ops: sum, dtypes: f32}}", "such as 2.5.1")
