"""The graph drives emission: what has one meaning is emitted once, and compiled once."""

import json
import re
import shutil

import pytest

from tests import builds
from tests.commands import emitted, library_of

TILE = "{block_warps: [1, 2], block_tile: [1, 512], warp_tile: [1, 256], thread_tile: [1, 4]}"
DEFINITIONS = f"""\
tiles:
  one: {TILE}
  other: {TILE}
  streamed: {{<<: {TILE}, streaming: true}}
ops:
  total: {{inputs: v, let: {{all: sum(v)}}, outputs: {{t: all}}}}
  my_softmax:
    inputs: logits
    let: {{top: max(logits)}}
    outputs: {{p: exp(logits - top) / sum(exp(logits - max(logits)))}}
  my_norm:
    inputs: [h, gain]
    scalars: {{epsilon: 1e-6}}
    let: {{squares: h * h, r: rsqrt(mean(squares) + epsilon)}}
    outputs: {{normed: h * r * gain}}
  cube: {{inputs: x, outputs: {{y: x * x * x}}}}
  plus_one: {{inputs: x, outputs: {{y: x + 1}}}}
  plus_two: {{inputs: x, outputs: {{y: x + 2}}}}
"""


def matrix(*entries):
    return DEFINITIONS + "matrix:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries)


def parts(*entries):
    """The files that hold kernels and what they are made of."""
    files = emitted(matrix(*entries)).items()
    return {path: text for path, text in files if re.match(r"src/\w+/", path)}


def count(files, folder):
    return sum(path.startswith(f"src/{folder}/") for path in files)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ops: sum, dtypes: f32, tiles: one", "ops: sum, dtypes: f32, tiles: other"),
        ("ops: sum, dtypes: f16", "ops: total, dtypes: f16"),
        ("ops: copy, dtypes: f16", "ops: copy, dtypes: bf16"),
        ("ops: copy, dtypes: f32", "ops: copy, dtypes: i32"),
        ("ops: softmax, dtypes: [f32, bf16]", "ops: my_softmax, dtypes: [f32, bf16]"),
        ("ops: rms_norm, dtypes: [f32, bf16]", "ops: my_norm, dtypes: [f32, bf16]"),
        ("ops: sum, dtypes: f32", "ops: sum, dtypes: f32, nan: ignore"),
    ],
)
def test_two_entries_with_one_meaning_get_the_very_same_kernels(first, second):
    assert parts(first) == parts(second) == parts(first, second)
    sizes = [len(library_of(matrix(*some)).instances) for some in ([first], [first, second])]
    assert sizes[1] == 2 * sizes[0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ops: plus_one, dtypes: f32", "ops: plus_two, dtypes: f32"),
        ("ops: neg, dtypes: f16", "ops: neg, dtypes: bf16"),
        ("ops: copy, dtypes: f16", "ops: copy, dtypes: {in: f16, out: bf16}"),
        ("ops: max, dtypes: f32", "ops: max, dtypes: f32, nan: ignore"),
        ("ops: sum, dtypes: f32", "ops: sum, dtypes: {in: f32, acc: f64}"),
        ("ops: sum, dtypes: f32, tiles: one", "ops: sum, dtypes: f32, tiles: streamed"),
    ],
)
def test_two_meanings_get_two_kernels(first, second):
    kernels = [{i.kernel.name for i in library_of(matrix(e)).instances} for e in (first, second)]
    assert kernels[0].isdisjoint(kernels[1])


def test_a_shape_serves_all_its_policies_and_a_functor_all_its_dtypes():
    files = parts("ops: cube, dtypes: [f32, f16, bf16], tiles: [one, other, streamed]")
    folders = ("shapes", "policies", "functors", "problems")
    assert [count(files, folder) for folder in folders] == [1, 2, 1, 3]
    assert "".join(files.values()).count("::info()") == 2 * 3


def test_split_reductions_share_a_second_pass_if_accumulator_and_output_are_equal():
    entries = (
        "ops: [sum, sum_squares, norm1], dtypes: [f32, {in: f16, out: f32}]",
        "ops: [sum, max], dtypes: f16",
    )
    instances = library_of(matrix(*entries)).instances
    seconds = {i.name.split(".auto")[0]: i.second_pass for i in instances if i.second_pass}
    others = {seconds.pop("sum.f16"), seconds.pop("max.f16")}
    assert len(seconds) == 6
    assert len(set(seconds.values())) == 1
    assert len(others | set(seconds.values())) == 3
    assert "".join(parts(*entries).values()).count("policy::SecondPass>") == 3


def test_one_more_op_or_tile_leaves_the_others_files_as_they_are():
    entry = "ops: [sum, softmax], dtypes: f32"
    before = parts(entry)
    for more in ("ops: [absmax, cube], dtypes: f32", f"{entry}, tiles: one"):
        assert parts(entry, more).items() > before.items()


def test_a_sweep_is_spread_over_units_that_include_only_their_own_policies():
    sweep = {"block_warps": 1, "warp_tile": 64, "thread_tile": 1}
    sweep["block_tile"] = [[1, 64 * n] for n in range(1, 21)]
    entry = {"ops": "neg", "dtypes": "f32", "tiles": "sweep"}
    files = emitted(json.dumps({"tiles": {"sweep": sweep}, "matrix": entry}))
    units = [text for path, text in files.items() if path.startswith("src/kernels/")]
    assert [text.count("::info()") for text in units] == [8, 8, 4]
    assert [text.count('#include "policies/') for text in units] == [8, 8, 4]


# 12 instances on 5 kernels: sum, sum_squares, their one second pass, a 16-bit copy and cube.
COMPILED = (
    "ops: [sum, total, sum_squares], dtypes: f32, tiles: [one, other]",
    "ops: copy, dtypes: [f16, bf16], tiles: [one, other]",
    "ops: cube, dtypes: f32, tiles: [one, other]",
)


def test_the_library_holds_each_kernel_once():
    builds.need("nm", shutil.which("nm"))
    library = builds.build("sharing", matrix(*COMPILED))
    assert len(library_of(matrix(*COMPILED)).instances) == 12
    symbols = builds.run("nm", "-C", "--defined-only", library.folder / "lib/libkernels.so").stdout
    entries = [line for line in symbols.splitlines() if re.search(r" [tT] .*::entry<", line)]
    problems = sorted(re.search(r"problems::(\w+)_[0-9a-f]{16}", line)[1] for line in entries)
    assert problems == ["copy_b16", "op_mul_f32", "sum_f32", "sum_finish_f32", "sum_squares_f32"]


def test_one_more_op_rebuilds_only_that_op_and_the_tables():
    def objects(*entries):
        folder = builds.build("sharing", matrix(*entries)).folder
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*.o")}

    before = objects(*COMPILED)
    assert objects(*COMPILED) == before
    after = objects(*COMPILED, "ops: neg, dtypes: f32, tiles: one")
    rebuilt = sorted(path.name for path, time in after.items() if before.get(path) != time)
    assert re.fullmatch(r"neg_f32_\w+\.cpp\.o", rebuilt[0])
    assert rebuilt[1:] == ["programs.cpp.o", "registry.cpp.o"]
