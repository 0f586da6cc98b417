"""A clean matrix that uses every key, and ways to look at what the reader makes of a file."""

from dataclasses import replace

import pytest

from codegen.diagnostics import InputError
from codegen.matrix import builtin_ops, parse_matrix
from codegen.matrix.document import load
from codegen.matrix.ops import read_ops
from codegen.mistakes import Mistakes

CLEAN = """\
version: 1
name: fast
ops:
  gated:
    inputs: [x, gate]
    per_row: [gate]
    axis: -1
    scalars: {eps: 0.00001}
    let: {r: "rsqrt(mean(x * x) + eps)"}
    outputs: {z: "x * r * silu(gate)", rstd: "f32(r)"}
tiles:
  wide: {block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}
  sweep:
    block_warps: [[1, 4], [2, 2]]
    block_tile: [[1, 2048], [4, 4096]]
    warp_tile: [1, 512]
    thread_tile: [1, 8]
    order: n_fastest
    streaming: true
matrix:
  - ops: [sum, max]
    dtypes: [f32, f16, {in: i8, acc: i32, out: i32}]
    tiles: [auto, wide, sweep]
    nan: [propagate, ignore]
    atomic: true
    exclude: [{op: sum, nan: ignore}]
  - ops: [gated]
    dtypes: [{in: {x: bf16, gate: f32}, out: {z: f8e4m3}}]
"""

WIDE = "{block_warps: [4, 1], block_tile: [128, 128], warp_tile: [32, 128], thread_tile: [8, 8]}"

# For `with_subscripts`.
OTHERS = """\
  rows: {inputs: [t, i], outputs: {y: "t[i]"}}
  stores: {inputs: [x, i], outputs: {"y[i]": x}}
"""
DTYPES = '{in: {"*": f32, i: i32}}'


def meaning(text):
    """The spec of a file, without the places where things were written."""
    spec = parse_matrix(text)

    def choices(variant):
        return [(c.tile and replace(c.tile, where=None), c.atomic) for c in variant.choices]

    variants = [(v.op, v.typed, v.ignore_nan, choices(v)) for v in spec.variants]
    return spec.name, variants, spec.dropped


def ops_of(text):
    mistakes = Mistakes()
    ops = read_ops(load(text.encode(), "ops.yaml", mistakes), builtin_ops(), mistakes)
    assert not mistakes.count, mistakes.error()
    return ops


def mistakes_in(text):
    with pytest.raises(InputError) as caught:
        parse_matrix(text, "m.yaml")
    return caught.value.mistakes


def assert_one_mistake(marked, *phrases):
    """`marked` has a § just before the place that the mistake must name."""
    lines = marked[: marked.index("§")].split("\n")
    [mistake] = mistakes_in(marked.replace("§", ""))
    assert str(mistake.where) == f"m.yaml:{len(lines)}:{len(lines[-1]) + 1}", mistake
    for phrase in phrases:
        assert phrase in mistake.message


def with_op(body, name="f"):
    return f"ops:\n  {name}: {{{body}}}\nmatrix: [{{ops: sum, dtypes: f32}}]\n"


def with_subscripts(body, others=OTHERS, dtypes=DTYPES):
    """A matrix of one op `f`, whose input `i` is an integer, beside ops that `f` may call."""
    op = f"  f: {{inputs: [x, w, i], {body}}}\n"
    return f"ops:\n{op}{others}matrix: [{{ops: f, dtypes: {dtypes}}}]\n"
