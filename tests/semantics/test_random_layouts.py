"""Seeded random ops on random shapes, strides, axes and broadcasts, against NumPy."""

import random
from functools import cache

import numpy as np
import pytest

from tests.semantics.arrays import TYPES, assert_guards_intact, assert_same, placed, poisoned
from tests.semantics.devices import as_tuple
from tests.semantics.draws import random_axes, random_layout, random_shape
from tests.semantics.libraries import RANDOM_OPS, device_with, merged, random_ops
from tests.semantics.random_ops import evaluate, matrix_of

MORE_OPS = [typed for seed in (2, 3, 4) for typed in random_ops(seed)]


def random_input(rng, shape, dtype, broadcasts):
    """An axis that is broadcast has a length of 1, a stride of 0, or is left out."""
    own = [1 if broadcasts and rng.random() < 0.3 else length for length in shape]
    generator = np.random.default_rng(rng.getrandbits(32))
    values = generator.uniform(-2, 2, own) if dtype[0] == "f" else generator.integers(-40, 41, own)
    x = placed(np.asarray(values, TYPES[dtype]), *random_layout(rng, own))
    while x.shape[:1] == (1,) and rng.random() < 0.5:
        x = x[0, ...]
    return np.broadcast_to(x, shape) if rng.random() < 0.3 else x


def assert_right(got, op, inputs, shape, axes, context):
    def reference(dtype):
        wide = {name: x.astype(dtype) for name, x in inputs.items()}
        outputs = zip(evaluate(op, wide, shape, axes), op.definition["outputs"], strict=True)
        one_a_row = [1 if axis in axes else length for axis, length in enumerate(shape)]
        return [np.broadcast_to(y, shape if name == "y" else one_a_row) for y, name in outputs]

    if inputs["a"].dtype.kind == "i":
        for y, exact in zip(got, reference(np.int64), strict=True):
            limits = np.iinfo(y.dtype)
            wanted = np.clip(exact, limits.min, limits.max).astype(y.dtype)
            assert_same(y, wanted.reshape(y.shape), context)
        return
    # NumPy's own error in f32 shows how much this op magnifies a rounding.
    for y, exact, rough in zip(got, reference(np.float64), reference(np.float32), strict=True):
        tolerance = 1e-5 * (1 + np.abs(exact).max()) + 8 * np.abs(rough - exact).max()
        tolerance *= 1 if y.dtype == np.float32 else 1e-7
        assert np.abs(y - exact.reshape(y.shape)).max() <= tolerance, context


def check_random_call(device, op, dtype, seed):
    rng = random.Random(f"{op.name} {seed}")
    shape = random_shape(rng)
    axes = random_axes(rng, shape) if op.stages else ()
    kept = [length for axis, length in enumerate(shape) if axis not in axes]
    inputs = {
        name: random_input(rng, kept if op.is_per_row(name) else shape, dtype, rng.random() < 0.5)
        for name in op.inputs
    }
    inputs["a"] = np.broadcast_to(inputs["a"], shape)
    options = {"axis": axes, "keepdims": rng.random() < 0.5} if op.stages else {}
    layouts = {name: (x.shape, x.strides) for name, x in inputs.items()}
    context = f"seed {seed}: {op.definition} {options} on {layouts}"

    results = as_tuple(getattr(device, op.name)(*inputs.values(), **options))
    assert_right(results, op, inputs, shape, axes, context)

    instances = device.instances(op.name, inputs.values(), results)
    out = tuple(poisoned(y.shape, y.dtype, *random_layout(rng, y.shape)) for y in results)
    shuffled = rng.sample(instances, len(instances))
    taken = (
        i for i in shuffled if device.attempt(i, *inputs.values(), out=out, **options) is not None
    )
    context += f" by {next(taken).name} into {[y.strides for y in out]}"
    assert_right(out, op, inputs, shape, axes, context)
    for y in out:
        assert_guards_intact(y)


def typed_ops(ops):
    return pytest.mark.parametrize(("op", "dtype"), ops, ids=[op.name for op, _ in ops])


def calls_for(op):
    """Fewer where the CPU executor is slow: on an op of several passes."""
    return 100 if op.stages > 1 else 600


@typed_ops(RANDOM_OPS)
def test_a_random_op_agrees_with_numpy(device, op, dtype):
    first = {"host32": 0, "gfx942": 1000}.get(device.target, 2000)
    for seed in range(first, first + calls_for(op)):
        check_random_call(device, op, dtype, seed)


@cache
def device_with_more_ops():
    return device_with("random_ops", merged(matrix_of(MORE_OPS)), "host32")


@pytest.mark.full
@typed_ops(MORE_OPS)
def test_more_random_ops(op, dtype):
    for seed in range(calls_for(op)):
        check_random_call(device_with_more_ops(), op, dtype, seed)
