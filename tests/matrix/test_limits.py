"""Input past a limit is refused quickly and in little memory; input at a limit is read."""

import subprocess
import sys
from pathlib import Path

import pytest
from matrix_samples import with_op

from codegen.diagnostics import InputError
from codegen.language import vocabulary
from codegen.matrix import builtin_ops, limits, parse_matrix

# The caps only turn a hang or a blow-up into a failure: each case needs a small part of them.
CAPPED_READER = """
import resource, sys
from pathlib import Path
from codegen.diagnostics import InputError
from codegen.instances.choosing import choose_instances
from codegen.matrix import read_matrix

resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
try:
    choose_instances(read_matrix(Path(sys.argv[1])))
except InputError as error:
    print(error)
"""


def listed(pattern, count, separator=", "):
    return separator.join(pattern.replace("@", str(number)) for number in range(count))


def expression(text):
    return with_op(f'inputs: x, outputs: {{y: "{text}"}}', "sum")


def doubling(first, next_level):
    levels = (f"x-{n}: &a{n} {next_level.replace('@', f'*a{n - 1}')}\n" for n in range(1, 60))
    return f"x-0: &a0 {first}\n" + "".join(levels)


def chain_of_lets(count, step):
    lets = ", ".join(f"v{n + 1}: '{step.replace('@', f'v{n}')}'" for n in reversed(range(count)))
    return with_op(f"inputs: v0, let: {{{lets}}}, outputs: {{y: v{count}}}", "sum")


def sweep(count):
    blocks = ", ".join(f"[{n + 1}, 64]" for n in range(count))
    return f"{{block_warps: 1, block_tile: [{blocks}], warp_tile: 64, thread_tile: 1}}"


PAIRS = "[" + ", ".join(f"[1, {n + 1}]" for n in range(300)) + "]"
PLAIN_OPS = [name for name, op in builtin_ops().items() if not op.uses("out_max")]

TOO_MUCH = {
    "file size": lambda: "#" * (limits.MAX_FILE_BYTES + 1),
    "flow nesting": lambda: "[" * 1_000_000,
    "block nesting": lambda: "- " * 1_000_000,
    "aliases": lambda: doubling("[a, a]", "[@, @]"),
    "merges": lambda: doubling("{a: 1}", "{<<: [@, @]}"),
    "aliased text": lambda: f"x-a: &a {'x' * 2**20}\nx-b: [{listed('*a', 100)}]",
    "expression length": lambda: expression("x + " * 100_000 + "x"),
    "parentheses": lambda: expression("(" * 2000 + "x" + ")" * 2000),
    "signs": lambda: expression("-" * 4000 + "x"),
    "terms": lambda: expression("x+" * 2000 + "x"),
    "powers": lambda: expression("x**" * 1300 + "x"),
    "nodes": lambda: chain_of_lets(vocabulary.MAX_NODES, "@ + @"),
    "reducers": lambda: expression(listed("sum(x + @)", 17, " + ")),
    "passes": lambda: expression("threshold(x * " * 6 + "x" + ", 1, 2)" * 6),
    "inputs": lambda: with_op(f"inputs: [{listed('x@', 17)}], outputs: {{y: x0}}"),
    "outputs": lambda: with_op(f"inputs: x, outputs: {{{listed('y@: x', 9)}}}"),
    "scalars": lambda: with_op(f"inputs: x, scalars: {{{listed('s@: 1', 17)}}}, outputs: {{y: x}}"),
    "sweep": lambda: (
        f"tiles: {{t: {{block_warps: &p {PAIRS}, block_tile: *p, warp_tile: *p, thread_tile: *p}}}}"
    ),
    "excludes": lambda: f"matrix: {{ops: sum, dtypes: f32, exclude: [{listed('op: max', 1001)}]}}",
    "instances": lambda: (
        f"tiles: {{t: {sweep(4000)}}}\n"
        f"matrix: {{ops: [{', '.join(PLAIN_OPS)}], dtypes: [f32, f16, bf16, f64], tiles: t}}"
    ),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_under_caps_on_time_and_memory(case, tmp_path):
    path = tmp_path / "m.yaml"
    path.write_text(TOO_MUCH[case]())
    command = [sys.executable, "-c", CAPPED_READER, path]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"{path}:")
    assert "limit" in result.stdout.replace(str(path), "")


@pytest.mark.parametrize("form", ["exp(@)", "-@", "@ + x", "x ** @", "not @", "(x < @)"])
def test_the_deepest_expression_is_read(form):
    text = "x"
    for _ in range(vocabulary.MAX_EXPRESSION_DEPTH):
        text = form.replace("@", text)
    [variant] = parse_matrix(expression(text)).variants
    assert len(variant.op.nodes) == vocabulary.MAX_EXPRESSION_DEPTH + 1
    with pytest.raises(InputError, match="nests deeper than the limit"):
        parse_matrix(expression(form.replace("@", text)))


def test_lets_that_double_at_each_step_stay_shared():
    [variant] = parse_matrix(chain_of_lets(vocabulary.MAX_NODES - 1, "@ + @")).variants
    assert len(variant.typed.nodes) == vocabulary.MAX_NODES


@pytest.mark.parametrize(
    "text", ["9 ** 9 ** 9 ** 9", "0x" + "f" * 4000, "9" * 4000, "1 ** 9 ** 19"]
)
def test_huge_literals_are_not_worked_out_exactly(text):
    [variant] = parse_matrix(expression(f"x * {text}")).variants
    assert all(len(str(node.constant.value)) < 30 for node in variant.typed.nodes)


def test_ten_thousand_instances():
    ops = ", ".join(PLAIN_OPS[:50])
    text = f"tiles: {{t: {sweep(100)}}}\nmatrix: {{ops: [{ops}], dtypes: [f32, i8], tiles: t}}"
    found = parse_matrix(text).variants
    assert sum(len(variant.choices) for variant in found) == 10_000
    assert [choice.tile.label for choice in found[0].choices] == [f"t_{n}" for n in range(100)]
