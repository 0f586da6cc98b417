"""What a call may do with memory: work in place, share a buffer, and ask for a workspace."""

import numpy as np
import pytest

from tests.semantics.arrays import (
    assert_guards_intact,
    assert_same,
    assert_same_bits,
    memory_of,
    noise,
    placed,
    poisoned,
)
from tests.semantics.c_calls import CInterface, described
from tests.semantics.libraries import not_emulated

# From part of a warp a row, through registers, shared memory and clusters, to split rows.
ROW_LENGTHS = [1, 3, 33, 500, 4097, 16384, 50001, 300000, 2**20 + 3]


@pytest.mark.parametrize("length", ROW_LENGTHS)
@pytest.mark.parametrize("axis", [1, 0], ids=["rows", "columns"])
@pytest.mark.parametrize("crossed", [False, True], ids=["y onto x", "y onto r"])
def test_in_place_is_as_if_all_inputs_were_read_first(device, length, axis, crossed):
    shape = (max(2, 300 // length), length)[:: 1 if axis else -1]
    x, r, w = noise(shape, seed=1), noise(shape, seed=2), noise((), seed=3)
    instances = device.instances("add_rms_norm", (x, r, w), (x, r))
    compared = 0
    for instance in instances if length < 100000 else [None]:

        def run(*inputs, instance=instance, **options):
            if instance is None:
                return device.add_rms_norm(*inputs, w, axis=axis, **options)
            return device.attempt(instance, *inputs, w, axis=axis, **options)

        if wanted := run(x, r):
            inputs = placed(x), placed(r)
            got = run(*inputs, out=inputs[::-1] if crossed else inputs)
            for output, right in zip(got, wanted, strict=True):
                assert_same_bits(output, right, str(instance))
                assert_guards_intact(output)
            compared += 1
    assert compared


@pytest.mark.parametrize("length", ROW_LENGTHS)
def test_softmax_in_place(device, length):
    x = noise((2, length))
    wanted = device.softmax(x)
    assert_same_bits(device.softmax(x, out=x), wanted)


def test_in_place_beside_a_transposed_input(device):
    a, b = noise((130, 130), seed=1), noise((130, 130), seed=2).T
    wanted = a + b
    for name, _ in device.every("add", a, b, out=a):
        assert_same(a, wanted, name)


# Each gives an input and an output in one buffer of shape (12, 12).
SHARING = {
    "column blocks": lambda m: (m[:, :6], m[:, 6:]),
    "even and odd": lambda m: (m.ravel()[::2], m.ravel()[1::2]),
    "halves": lambda m: (m[:6], m[:5:-1]),
}
OVERLAPPING = {
    "shifted": lambda m: (m.ravel()[1:], m.ravel()[:-1]),
    "one element": lambda m: (m.ravel()[:72], m.ravel()[71:143]),
    "reversed": lambda m: (m[::-1], m),
    "a broadcast row": lambda m: (np.broadcast_to(m[0], m.shape), m),
    "column blocks": lambda m: (m[:, :7], m[:, 5:]),
}


@pytest.mark.parametrize("views", SHARING.values(), ids=SHARING)
def test_views_that_only_share_a_buffer_are_accepted(device, views):
    x, out = views(noise((12, 12)))
    before = x.copy()
    device.relu(x, out=out)
    assert_same(out, np.maximum(before, 0))
    assert_same(x, before)


def assert_refused(call, buffer):
    before = memory_of(buffer).copy()
    with pytest.raises(ValueError, match="overlap"):
        call()
    assert_same(memory_of(buffer), before)


@pytest.mark.parametrize("views", OVERLAPPING.values(), ids=OVERLAPPING)
@pytest.mark.parametrize("op", ["relu", "softmax"])
def test_any_other_overlap_with_an_input_is_refused(device, views, op):
    x, out = views(noise((12, 12)))
    assert_refused(lambda: getattr(device, op)(x, out=out), x)


def test_a_row_output_may_not_lie_in_an_input(device):
    x = noise((12, 12))
    assert_refused(lambda: device.sum(x, axis=1, out=x[:, 0]), x)


def test_an_output_of_another_size_may_not_start_on_an_input(device):
    x = noise(64)
    assert_refused(lambda: device.copy(x, out=x.view(noise(0, "bf16").dtype)[:64]), x)


def test_two_outputs_may_not_overlap(device):
    x, out = noise((4, 8)), poisoned((4, 8))
    assert_refused(lambda: device.add_rms_norm(x, x, x[0], out=(out, out)), out)


@pytest.mark.parametrize("strides", [(0, 1), (8, 0), (7, 1), (1, 1)], ids=str)
def test_an_output_may_not_overlap_itself(device, strides):
    out = poisoned((4, 8), strides=strides)
    assert_refused(lambda: device.relu(noise((4, 8)), out=out), out)


def large_problems():
    """Shapes of 2^10 to 2^34 elements, from all kept to all reduced, and their axes."""
    for total in range(10, 35, 3):
        for kept in range(0, total + 1, 2):
            rows, length = 2**kept + (kept > 2), 2 ** (total - kept) + 1
            yield (rows, length), (1,)
            yield (length, rows), (0,)
            yield (7, length, rows), (1,)
            yield (length, rows, 7), (0, 2)


@pytest.mark.parametrize(
    ("op", "dtype", "outputs"),
    [
        ("sum", "f32", ["f32"]),
        ("argmax", "i8", ["i64"]),
        ("var", "f32", ["f32"]),
        ("min_with_index", "f32", ["f32", "i64"]),
        ("softmax", "bf16", ["bf16"]),
    ],
)
@not_emulated
def test_a_workspace_is_under_a_hundredth_of_the_input_and_a_megabyte(device, op, dtype, outputs):
    c, needing = CInterface(device), 0
    x = noise(0, dtype)
    instances = device.instances(op, [x], [noise(0, name) for name in outputs])
    for shape, axes in large_problems():
        kept = [length for axis, length in enumerate(shape) if axis not in axes or op == "softmax"]
        tensors = [described(shape, dtype)], [described(kept, name) for name in outputs]
        for name in (None, *(instance.name.encode() for instance in instances)):
            size = c.workspace_size(op, *tensors, axes, instance=name)
            assert size is not None or name, f"nothing can run {shape}"
            assert (size or 0) < np.prod(shape) * x.itemsize / 100 + 10**6, (shape, axes, name)
            needing += bool(size)
    assert needing


@not_emulated
def test_elementwise_ops_need_no_workspace(device):
    c = CInterface(device)
    for shape, _ in large_problems():
        straight = described(shape, "f32")
        turned = described(shape, "f32", [int(np.prod(shape[:a])) for a in range(len(shape))])
        for second in (straight, turned):
            assert c.workspace_size("add", [straight, second], [straight]) == 0
