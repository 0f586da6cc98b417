"""The problems of a matrix: what they mean, the instances that they give, and their mistakes."""

import json
import re
from pathlib import Path

import pytest

from codegen.fixed.gpus import gpu_of
from codegen.matrix import parse_matrix
from tests.builds import ROOT
from tests.commands import emitted, invoke, library_of
from tests.fixed import pinned_tiles
from tests.matrix.matrix_samples import assert_one_mistake

ENTRIES = """\
ops:
  embedding: {inputs: [table, id], outputs: {y: "table[id]"}}
  put: {inputs: [x, i], outputs: {"y[i]": x}}
  loss: {inputs: [x, label], per_row: [label], outputs: {y: "max(x) - x[..., label]"}}
matrix:
  - {ops: [softmax, layer_norm, add, topk], dtypes: f16}
  - {ops: sum, dtypes: [f32, bf16]}
  - {ops: neg, dtypes: i4}
  - {ops: [embedding, put, loss], dtypes: {in: {table: f16, x: f16, "*": i64}}}
"""


def with_problems(*problems, entries=ENTRIES):
    return entries + "problems:\n" + "".join(f"  - {problem}\n" for problem in problems)


def fixed_of(*problems, **options):
    return [i for i in library_of(with_problems(*problems, **options)).instances if i.fixing]


@pytest.mark.parametrize(
    ("problem", "phrase"),
    [
        ("{op: §sofmax, shape: 8}", "did you mean 'softmax'?"),
        ("{op: softmax, dtype: §f32, shape: 8}", "has no f32 for op 'softmax'; add it there"),
        ("{op: softmax, out: §f32, shape: 8}", "or use dtype: {x: f16, y: f16}"),
        ("{op: softmax, nan: §ignore, shape: 8}", "this NaN policy"),
        ("§{op: sum, shape: 8}", "several dtypes; say which, as in dtype: {x: bf16"),
        ("{op: add, shape: §{a: 8}}", "'b' of op 'add' has no default"),
        ("{op: add, shape: {a: [2, 8], b: §7}}", "does not broadcast against [2, 8]"),
        ("{op: add, shape: 8, axes: §0}", "is elementwise; remove `axes`"),
        ("{op: add, shape: [2, 8], strides: {b: §1}}", "1 strides; give one for each axis"),
        ("{op: add, shape: [2, 8], strides: {y: §[0, 1]}}", "its elements would overlap"),
        ("{op: add, shape: 8, offset: {§c: 1}}", "unknown tensor 'c'"),
        ("{op: add, shape: 8, offset: §-1}", "a whole number from 0"),
        ("{op: add, shape: 8, §ofset: 1}", "did you mean 'offset'?"),
        (f"{{op: add, shape: §[{2**30}, {2**30}]}}", "no device has that much memory"),
        ("{op: softmax, shape: [2, 8], axes: §2}", "give `axes` from -2 to 1"),
        ("{op: softmax, shape: [2, 8], axes: §[1, -1]}", "named twice"),
        ("{op: neg, shape: §[4, 7]}", "its last axis must be contiguous"),
        ("{op: embedding, shape: §[4, 1]}", "'table' of op 'embedding' is subscripted"),
        ("{op: embedding, shape: {table: §[], id: [4, 1]}}", "subscripted along 1 axes"),
        ("{op: embedding, shape: {table: [9, 4], id: §4}}", "at its end, as in [4, 1]"),
        ("{op: put, shape: {x: [4, 8], i: [4, 1], y: §[9, 7]}}", "does not broadcast"),
        ("{op: loss, shape: [4, 8], axes: §0}", "so it reduces the last axis"),
        ("§missing.yaml", "there is no file of problems missing.yaml; record it first"),
    ],
)
def test_a_mistake_gets_its_place_cause_and_cure(problem, phrase):
    assert_one_mistake(with_problems(problem), phrase)


def test_tiles_fixed_needs_a_problem():
    matrix = "matrix: [{ops: add, dtypes: [f32, §f16], tiles: fixed}]\n"
    marked = with_problems("{op: add, dtype: f32, shape: 8}", entries=matrix)
    assert_one_mistake(marked, "add(f16, f16) has `tiles: fixed` and no problem")


def test_problems_come_from_a_file_beside_the_matrix_and_keep_its_lines(here):
    (here / "model").mkdir()
    (here / "model/m.yaml").write_text(with_problems("run.yaml", "{op: add, shape: 8}"))
    (here / "model/run.yaml").write_text("problems:\n  - {op: softmax, shape: [4, 64]}\n")
    rows = json.loads(invoke("list", "model/m.yaml", "--json").out)
    assert [row["op"] for row in rows if row["tile"] == "fixed"] == ["add", "softmax"]
    (here / "model/run.yaml").write_text("problems:\n  - {op: softmax, shape: [4, x]}\n")
    assert invoke("list", "model/m.yaml", status=2).err.startswith("model/run.yaml:2:30: ")


def test_an_input_that_is_left_out_has_its_default():
    (problem,) = parse_matrix(
        with_problems("{op: layer_norm, shape: {x: [4, 64], w: 64}}")
    ).problems
    assert [tensor.shape for tensor in problem.tensors] == [(4, 64), (64,), (), (4, 64)]


@pytest.mark.parametrize(
    ("problem", "lengths"),
    [
        ("{op: softmax, shape: [16, 12, 197, 197]}", (197, 16 * 12 * 197)),
        ("{op: softmax, shape: [1, 4096]}", (4096, 1)),
        ("{op: softmax, shape: [8, 16, 100], axes: 1}", (16, 100, 8)),
        ("{op: add, shape: {a: [1, 7, 3, 64], b: [7, 1, 64]}}", (64, 3, 7)),
        ("{op: sum, dtype: f32, shape: [4, 5, 6], strides: [1, 4, 20], axes: [0, 1]}", (20, 6)),
        ("{op: sum, dtype: f32, shape: [4, 5]}", (20, 1)),
        ("{op: embedding, shape: {table: [99, 64], id: [5, 1]}}", (64, 5)),
    ],
)
def test_the_slowest_kept_axis_is_the_last(problem, lengths):
    (instance,) = fixed_of(problem)
    assert instance.fixing.layout.lengths == lengths


def test_a_name_and_its_kernel_do_not_depend_on_other_problems():
    own, other = "{op: softmax, shape: [64, 200]}", "{op: softmax, shape: [4, 100]}"
    (alone,) = fixed_of(own)
    assert alone.name.startswith("softmax.f16.fixed.")
    assert alone.name in {instance.name for instance in fixed_of(other, own)}
    path = f"src/kernels/{alone.kernel.name}.cpp"
    assert emitted(with_problems(own))[path] == emitted(with_problems(other, own))[path]


def test_problems_share_what_is_the_same():
    spelt_twice = "{op: softmax, shape: [64, 200]}", "{op: softmax, shape: [8, 8, 200]}"
    assert len(fixed_of(*spelt_twice)) == 1
    first, second = fixed_of(*(f"{{op: softmax, shape: [{n}, 256]}}" for n in (100000, 100016)))
    assert first.kernel is second.kernel
    assert len(fixed_of(spelt_twice[0], "{op: softmax, shape: [64, 200], offset: 1}")) == 2


def test_tiles_fixed_builds_no_other_kernel_unless_a_problem_needs_it(here):
    entries = "matrix: [{ops: [softmax, topk], dtypes: f16, tiles: fixed}]\n"
    problems = "{op: softmax, shape: [4, 64]}", "{op: topk, shape: [4, 64]}"
    Path("instances.yaml").write_text(with_problems(*problems, entries=entries))
    said = invoke("list").out
    assert "softmax.f16.auto" not in said
    assert "topk.f16.auto.ordered_rows" in said
    assert "instances.yaml:4:5: topk [4, 64] has no fixed instance: ranking" in said


@pytest.mark.parametrize(
    ("op", "layout", "fixed"),
    [
        ("softmax", "shape: [512, 50257]", 0),
        ("softmax", "shape: [512, 50260]", 1),
        ("softmax", "shape: [8, 50257]", 1),
        ("softmax", "shape: [262144, 197]", 1),
        ("sum", "shape: [16384, 4096], axes: 0", 0),
        ("sum", "shape: [1024, 65535], axes: 0", 0),
        ("sum", "shape: [1024, 65536], axes: 0", 1),
        ("copy", "shape: [8191, 8193], strides: [1, 8191]", 0),
        ("copy", "shape: [8192, 8192], strides: [1, 8192]", 1),
        ("cumsum", "shape: [1000, 64], axes: 0", 0),
        ("cumsum", "shape: [64, 1000], axes: 1", 1),
    ],
)
def test_what_a_tile_would_not_speed_up_stays_with_auto(op, layout, fixed):
    matrix = f"matrix: {{ops: {op}, dtypes: f16}}\nproblems: {{op: {op}, {layout}}}"
    assert sum(bool(instance.fixing) for instance in library_of(matrix).instances) == fixed


def test_only_gpus_with_clusters_of_16_take_the_tile_for_those():
    names = "sm_89", "sm_90a", "sm_100", "sm_103", "sm_120", "gfx942"
    assert [gpu_of(name).cluster for name in names] == [1, 16, 16, 16, 1, 1]


def test_the_tiles_are_those_of_the_table():
    assert pinned_tiles.table() == pinned_tiles.TABLE.read_text()


def test_each_recorded_call_of_the_llama_example_gets_an_instance():
    said = invoke("list", str(ROOT / "examples/llama/instances.yaml")).out
    assert "add_rms_norm.bf16.fixed." in said
    assert re.findall(r"(\w+) \[.*has no fixed instance", said) == ["sample"]


def test_a_users_own_tile_called_fixed_keeps_its_meaning():
    tile = "tiles: {fixed: {block_warps: 1, block_tile: 256, warp_tile: 256, thread_tile: 4}}\n"
    (instance,) = library_of(tile + "matrix: [{ops: neg, dtypes: f32, tiles: fixed}]").instances
    assert instance.tile.name == "fixed"


def test_a_problem_also_fixes_what_its_gradient_calls():
    entries = "matrix: [{ops: rms_norm, dtypes: bf16, backward: true}]\n"
    found = fixed_of("{op: rms_norm, shape: {x: [32, 512], w: 512}}", entries=entries)
    assert {i.variant.op.name: i.fixing.problem.axes for i in found} == {
        "rms_norm": (1,),
        "rms_norm_forward": (1,),
        "rms_norm_backward_to_x": (1,),
        "rms_norm_backward_sum_w": (0,),
    }
