"""The same call gives the same bits, and with `batch_invariant` so does the same row."""

import numpy as np
import pytest

from tests.semantics.arrays import assert_same_bits, noise, placed, poisoned
from tests.semantics.c_calls import CInterface, described
from tests.semantics.libraries import GPU, not_emulated, only_on

SPLIT = [((300001,), 0), ((3, 100000), 1), ((20000, 9), 0), ((50, 3, 2000), (0, 2))]


@pytest.mark.parametrize(("shape", "axis"), SPLIT, ids=str)
@pytest.mark.parametrize("op", ["sum", "var", "softmax"])
def test_the_order_of_threads_and_blocks_does_not_show(device, monkeypatch, op, shape, axis):
    x, results = noise(shape), []
    for seed in range(3):
        monkeypatch.setenv("TILEWRIGHT_SEED", str(seed + 1))  # the CPU executor's order
        results.append(getattr(device, op)(x, axis=axis))
        assert_same_bits(results[-1], results[0])


@not_emulated
def test_atomics_run_only_when_the_caller_allows_them(device):
    x = noise(2**20)
    atomic = next(i for i in device.module.instances("sum") if i.atomic)
    for options in ({}, {"deterministic": False, "batch_invariant": True}):
        with pytest.raises(ValueError, match="deterministic"):
            device.sum(x, instance=atomic.name, **options)

    # Only atomics can split a row with no workspace.
    c, tensors = CInterface(device), ([described((2**26,), "f32")], [described((), "f32")])
    assert c.workspace_size("sum", *tensors, [0]) > 0
    assert c.workspace_size("sum", *tensors, [0], nondeterministic=1) == 0


# Each op with its dtype, and how many weights follow its first input.
INVARIANT_OPS = [("sum", "f32", 0), ("var", "f32", 0), ("softmax", "f32", 0)]
INVARIANT_OPS += [("layer_norm", "f32", 2), ("softmax", "bf16", 0)]
invariant_ops = pytest.mark.parametrize(("op", "dtype", "weights"), INVARIANT_OPS)


def assert_invariant(device, op, dtype, weights, length, batches):
    """Repeats a few rows through calls with these numbers of rows, offsets and paddings."""
    # With so few distinct rows each lands at many places, and at each alignment.
    rows = noise((3, length), dtype)
    others = [noise(length, dtype, seed) for seed in range(weights)]

    def run(x, **options):
        return getattr(device, op)(x, *others, axis=1, batch_invariant=True, **options)

    alone = np.concatenate([run(row[np.newaxis].copy()) for row in rows])
    for count, offset, padding in batches:
        which = np.arange(count) % 3
        x = placed(rows[which], (length + padding, 1), offset)
        out = poisoned((count, *alone.shape[1:]), dtype, offset=2 * offset)
        assert_same_bits(run(x, out=out), alone[which], f"{count} rows from {offset}")


FEW = [(1, 1, 0), (1, 2, 0), (7, 0, 0), (7, 1, 0), (7, 3, 5)]


@invariant_ops
@pytest.mark.parametrize("length", [3, 8, 46, 128, 769, 4096, 20001, 70000, 300001])
def test_a_row_has_the_same_bits_in_any_batch(device, op, dtype, weights, length):
    many = [(4096, 0, 0), (4096, 1, 1)] if length <= (4096 if device.is_gpu else 46) else []
    some = [(67, 1, 0)] if length <= 4096 else []
    few = FEW if length < 100000 else FEW[::3]
    assert_invariant(device, op, dtype, weights, length, few + some + many)


@only_on(pytest.param("host32", marks=pytest.mark.full), GPU)
@pytest.mark.parametrize("op", ["sum", "softmax"])
@pytest.mark.parametrize("length", [769, 20001])
def test_so_has_a_long_one_among_thousands(device, op, length):
    assert_invariant(device, op, "f32", 0, length, [(4096, 1, 0)])


def test_a_row_of_several_axes_or_in_a_batch_of_several(device):
    x = noise((2, 3, 20, 50))
    for op in ("sum", "softmax"):
        run = getattr(device, op)
        whole = run(x.transpose(1, 0, 2, 3), axis=(2, 3), batch_invariant=True)
        alone = run(x[1, 2].ravel(), axis=0, batch_invariant=True)
        assert_same_bits(np.ravel(whole[2, 1]), np.ravel(alone), op)


@pytest.mark.parametrize("op", ["sum", "softmax"])
def test_batch_invariance_needs_contiguous_rows(device, op):
    with pytest.raises(ValueError, match="contiguous"):
        getattr(device, op)(noise((8, 8)), axis=0, batch_invariant=True)
