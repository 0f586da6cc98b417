"""A module for the tests of transforms, in PyTorch and in JAX, and each op's formula in both."""

from functools import cache

from module_builds import module_alone, target_of

MATRIX = """
name: transformed
ops:
  heated: {inputs: [x, t], per_row: [t], outputs: {y: "softmax(x * t)", top: "max(x)"}}
  tilted: {inputs: [x, w, t], per_row: [t], outputs: {y: "x * w * t"}}
  packed_glu:
    inputs: [x, s]
    shapes: {x: "B ... ([2] D)", s: "... B", y: "B ... D"}
    outputs: {y: "x[0] * x[1] * s"}
  embedding:
    inputs: [table, id]
    shapes: {table: "[V] D", id: "...", y: "... D"}
    outputs: {y: "table[id]"}
  decay:
    inputs: [pool, slot, x]
    unique: [slot]
    shapes: {pool: "[P] D", slot: T, x: T D, y: "[P] D"}
    outputs: {"y[slot]": "pool[slot] / 2 + x"}
  added: {inputs: [x, id], outputs: {"y[id] +=": x}}
  ramp: {inputs: [x], scalars: {step: i64(1)}, outputs: {y: "x + step * position"}}
  halves: {inputs: [x], outputs: {q: "i4(x)"}}
tiles:
  small: {block_warps: 1, block_tile: 64, warp_tile: 64, thread_tile: 2}
matrix:
  - {ops: [mul, rms_norm, heated, tilted, packed_glu], dtypes: f32, tiles: small, backward: true}
  - {ops: [embedding, added], dtypes: {in: {"*": f32, id: i32}}, tiles: small, backward: true}
  - {ops: decay, dtypes: {in: {"*": f32, slot: i32}}, tiles: small}
  - {ops: [ramp, argmax, topk, halves], dtypes: f32, tiles: small}
  - {ops: neg, dtypes: [bf16, {in: i4, out: f32}], tiles: small}
  - {ops: norm2, dtypes: f32, tiles: small, backward: true}
  - {ops: sum, dtypes: f32}
"""


@cache
def module_for(device):
    return module_alone("transformed", "transformed", MATRIX, target_of(device))


def cases(ops, xp):
    """Each has a function of ours, the same in `xp`, and its inputs' shapes."""

    def softmax(x, axis):
        return xp.exp(x) / xp.exp(x).sum(axis, keepdims=True)

    def rms(x, w):
        return x / xp.sqrt((x * x).mean(-1, keepdims=True) + 0.5) * w

    def ids():
        return xp.asarray([[4, 0], [4, 2]], dtype=xp.int32)

    return {
        "broadcast": (ops.mul, lambda a, b: a * b, [(4, 1), (2, 1, 5)]),
        "single values": (ops.mul, lambda a, b: a * b, [(), ()]),
        "a number": (lambda x: ops.mul(x, 3.0), lambda x: x * 3, [(4, 5)]),
        "a weight": (lambda x, w: ops.rms_norm(x, w, eps=0.5), rms, [(2, 4, 5), (5,)]),
        "all axes": (ops.norm2, lambda x: xp.sqrt((x * x).sum()), [(4, 5)]),
        "keepdims": (
            lambda x: ops.norm2(x, (0, -1), keepdims=True, alpha=2),
            lambda x: 2 * xp.sqrt((x * x).sum((0, 2), keepdims=True)),
            [(2, 4, 5)],
        ),
        "one value a row": (
            lambda x, t: ops.heated(x, t, 0)[0],
            lambda x, t: softmax(x * t, 0),
            [(2, 4, 5), (5,)],
        ),
        "a row's value with all axes": (
            lambda x, t: ops.heated(x, t)[0] + ops.tilted(x, x[0], t),
            lambda x, t: softmax(x * t, -1) + x * x[0] * t,
            [(4, 5), (4, 1)],
        ),
        "shapes": (
            ops.packed_glu,
            lambda x, s: x[..., :3] * x[..., 3:] * s[:, None, None],
            [(2, 4, 6), (2,)],
        ),
        "a table": (lambda t: ops.embedding(t, ids()), lambda t: t[ids()], [(5, 3)]),
    }


NAMES = list(cases(type("Ops", (), {"__getattr__": lambda *_: None})(), None))


def batchings(count):
    """The axis of the batch in each of so many inputs; None for one that all members share."""
    return [(0,), (-1,)] if count == 1 else [(0, 0), (-1, None), (None, 0)]


def with_batch(shape, axis):
    return shape if axis is None else (3, *shape) if axis == 0 else (*shape, 3)
