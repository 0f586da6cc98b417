"""Entries expand to the variants that they name: products, overlaps and excludes."""

import pytest
from matrix_samples import CLEAN, WIDE, assert_one_mistake

from codegen.matrix import parse_matrix

TILES = f"""
tiles:
  wide: {WIDE}
  twin: {WIDE}
  sweep: {{block_warps: [[1, 1], [1, 3], [1, 2]], block_tile: 512, warp_tile: 64, thread_tile: 1}}
"""


def variants(*entries):
    return parse_matrix(f"{TILES}matrix: [{', '.join(entries)}]").variants


def labels(variant):
    return [choice.tile.label if choice.tile else "auto" for choice in variant.choices]


def signatures(found):
    return [" ".join(map(str, (v.op.name, *v.typed.inputs, "->", *v.typed.outputs))) for v in found]


def test_the_clean_file():
    spec = parse_matrix(CLEAN)
    assert spec.name == "fast"
    assert signatures(spec.variants) == [
        "gated bf16 f32 -> f8e4m3 f32",
        *["max f16 -> f16"] * 2,
        *["max f32 -> f32"] * 2,
        *["max i8 -> i32"] * 2,
        "sum f16 -> f16",
        "sum f32 -> f32",
        "sum i8 -> i32",
    ]
    assert [variant.ignore_nan for variant in spec.variants[1:3]] == [False, True]
    assert labels(spec.variants[-1]) == ["auto", "sweep_0", "sweep_1", "sweep_3", "wide"]
    [dropped] = spec.dropped
    assert dropped.name == "sweep"
    assert (dropped.shape.block_warps, dropped.shape.block_tile) == ((2, 2), (1, 2048))


def test_defaults():
    spec = parse_matrix("matrix: {ops: sum, dtypes: f32}")
    [variant] = spec.variants
    assert (spec.name, variant.ignore_nan, labels(variant)) == ("kernels", False, ["auto"])
    assert not variant.choices[0].atomic


@pytest.mark.parametrize("step", [1, -1])
def test_overlapping_entries_give_each_tile_once_and_keep_atomic(step):
    entries = [
        "{ops: sum, dtypes: f16, tiles: [wide, auto], atomic: true}",
        "{ops: sum, dtypes: {in: half, acc: f32, out: f16}, tiles: [twin, wide]}",
    ]
    [variant] = variants(*entries[::step])
    assert labels(variant) == ["auto", "twin", "wide"]
    assert [choice.atomic for choice in variant.choices] == [True, False, True]


def test_variants_that_differ_only_in_acc_are_refused():
    text = "matrix:\n- {ops: sum, dtypes: f32}\n- {ops: sum, dtypes: §{in: f32, acc: f64}}"
    assert_one_mistake(text, "acc f64 here and acc f32 on line 2")
    assert len(variants("{ops: sum, dtypes: [f32, {in: f32, acc: f64, out: f64}]}")) == 2


def test_a_single_out_leaves_casts_and_indices_alone():
    found = variants("{ops: [argmax, max_with_index, row_quant], dtypes: {in: f16, out: i8}}")
    assert signatures(found) == [
        "argmax f16 -> i64",
        "max_with_index f16 -> i8 i64",
        "row_quant f16 -> i8 f32",
    ]


def test_each_op_takes_the_names_that_it_has():
    found = variants("{ops: [softmax, rms_norm], dtypes: {in: {w: f32, x: f16}}}")
    assert signatures(found) == ["rms_norm f16 f32 -> f16", "softmax f16 -> f16"]


def test_a_users_op_shadows_a_built_in_one_but_no_function():
    text = "ops: {sum: {inputs: v, outputs: {s: 2 * sum(v)}}}\nmatrix: {ops: sum, dtypes: f32}"
    assert parse_matrix(text).variants[0].op.formulas == ("s = 2 * sum(v)",)
    assert variants("{ops: sum, dtypes: f32}")[0].op.formulas == ("y = sum(x)",)


@pytest.mark.parametrize(
    ("rules", "removed"),
    [
        ("[]", lambda op, dtype, tile, nan: False),
        ("{op: max}", lambda op, dtype, tile, nan: op == "max"),
        ("{op: '*max', dtype: HALF}", lambda op, dtype, tile, nan: op != "sum" and dtype == "f16"),
        ("{dtype: 'BF*'}", lambda op, dtype, tile, nan: dtype == "bf16"),
        ("{dtype: 'fp8*'}", lambda op, dtype, tile, nan: dtype == "f8e5m2"),
        ("{dtype: [f16, bf16]}", lambda op, dtype, tile, nan: dtype != "f8e5m2"),
        ("{tile: sweep}", lambda op, dtype, tile, nan: tile != "auto"),
        ("{tile: sweep_2}", lambda op, dtype, tile, nan: tile == "sweep_2"),
        ("{tile: auto, nan: ignore}", lambda op, dtype, tile, nan: tile == "auto" and nan),
        ("[{op: sum}, {nan: 'i*'}]", lambda op, dtype, tile, nan: op == "sum" or nan),
        ("{op: softmax}", lambda op, dtype, tile, nan: False),
    ],
)
def test_excludes(rules, removed):
    def instances(more):
        entry = "ops: [sum, max, argmax], dtypes: [f16, bf16, f8e5m2], tiles: [auto, sweep]"
        return {
            (variant.op.name, variant.typed.inputs[0].name, label, variant.ignore_nan)
            for variant in variants(f"{{{entry}, nan: [propagate, ignore]{more}}}")
            for label in labels(variant)
        }

    everything = instances("")
    assert len(everything) == 3 * 3 * 3 * 2
    assert instances(f", exclude: {rules}") == {one for one in everything if not removed(*one)}


def test_an_exclude_touches_only_its_own_entry():
    found = variants(
        "{ops: [sum, max], dtypes: f32, exclude: {op: sum}}", "{ops: sum, dtypes: f32}"
    )
    assert signatures(found) == ["max f32 -> f32", "sum f32 -> f32"]


def test_an_excluded_combination_need_not_be_valid():
    entry = "{ops: [row_quant, add, neg], dtypes: {in: {x: f16}}, exclude: {op: [row_quant, add]}}"
    assert signatures(variants(entry)) == ["neg f16 -> f16"]


def test_a_matrix_that_selects_nothing_is_refused():
    assert_one_mistake("matrix: §{ops: sum, dtypes: f32, exclude: {op: '*'}}", "every instance")


def test_order_and_streaming_can_be_swept():
    tile = WIDE.replace("}", ", order: [n_fastest, m_fastest], streaming: [false, true, no]}")
    text = f"tiles: {{t: {tile}}}\nmatrix: {{ops: sum, dtypes: f32, tiles: t}}"
    tiles = [choice.tile for choice in parse_matrix(text).variants[0].choices]
    assert [(tile.label, tile.m_fastest, tile.streaming) for tile in tiles] == [
        ("t_0", False, False),
        ("t_1", False, True),
        ("t_2", True, False),
        ("t_3", True, True),
    ]
