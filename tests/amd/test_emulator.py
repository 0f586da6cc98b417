"""The emulator itself: what it refuses, its poison and its order, and results that are known."""

import functools
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from amd_builds import SIX, emulator, need_compiler

from tests.builds import LAUNCHER, run

FAULT, UNKNOWN = 1, 3
each_target = pytest.mark.parametrize("target", SIX.split(","))


@functools.cache
def program(name, *flags):
    """Compiles a file of this folder for all targets, and links it to the emulator."""
    source, path = Path(__file__).with_name(f"{name}.hip"), emulator().with_name(name)
    flags += "-O2", "-nogpuinc", "-nogpulib", f"--offload-arch={SIX}"
    run(*LAUNCHER[1:], need_compiler(SIX), "-xhip", source, *flags, "-c", "-o", f"{path}.o")
    run("c++", f"{path}.o", emulator(), "-lamdhip64", "-Wl,-rpath,$ORIGIN", "-o", path)
    return path


def launch(kernel, *words, blocks=1, threads=1, shared=0, target="gfx942", seed=0, status=0):
    """The words afterwards; with a `status`, the message."""
    env = {"TILEWRIGHT_EMULATE": target, "TILEWRIGHT_SEED": str(seed)}
    done = run(program("probes"), kernel, blocks, threads, shared, *words, env=env, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr if status else list(map(int, done.stdout.split()))


@pytest.mark.parametrize(
    ("kernel", "says"),
    [
        ("unknown_opcode", "the opcode in `v_cubeid_f32"),
        ("unknown_encoding", "the encoding in `.long 0xffffffff`"),
        ("unknown_modifier", "the modifier mul"),
    ],
)
def test_what_it_does_not_know_stops_the_program(kernel, says):
    message = launch(kernel, 0, status=UNKNOWN)
    assert message.startswith(f"cannot emulate {says}") and kernel in message


def test_an_unknown_target_stops_it_too():
    assert "the target gfx906" in launch("load", 0, target="gfx906", status=UNKNOWN)


@each_target
def test_an_access_must_lie_inside_an_allocation(target):
    assert launch("load", 4, 7, target=target) == [7, 7]
    assert launch("store", 7, 0, target=target) == [7, 1 << 24]
    for kernel, offset in ("load", 5), ("load", -1), ("store", 8), ("store", -1):
        message = launch(kernel, offset, 0, target=target, status=FAULT)
        assert "not inside an allocation" in message and f"` of {kernel}" in message


@pytest.mark.parametrize("word", [4, -1])
def test_an_access_must_lie_inside_the_blocks_shared_memory(word):
    message = launch("load_shared", word, shared=16, status=FAULT)
    assert "outside the 16 bytes of the block's shared memory" in message


@each_target
def test_each_thread_has_its_own_scratch_memory(target):
    assert launch("scratch", 7, 0, 3, threads=3, target=target) == [7, 10, 23]
    assert "scratch memory" in launch("scratch", 100, target=target, status=FAULT)


def test_registers_and_shared_memory_start_as_poison():
    poisons = {0xFFFFFFFF, 0x7B7B7B7B, 0xFBFBFBFB}
    assert {w for seed in range(12) for w in launch("unset_registers", 0, 0, seed=seed)} == poisons
    assert {launch("load_shared", 3, shared=16, seed=seed)[0] for seed in range(12)} == poisons


@pytest.mark.parametrize(("blocks", "threads"), [(1, 256), (4, 1)], ids=["waves", "blocks"])
def test_the_order_follows_the_seed(blocks, threads):
    def order(seed):
        return tuple(launch("order", *[0] * 5, blocks=blocks, threads=threads, seed=seed)[1:])

    orders = set(map(order, range(8)))
    assert len(orders) > 2 and len({frozenset(one) for one in orders}) == 1
    assert len(set(order(5))) == 4 and order(5) == order(5)


@pytest.mark.parametrize(
    ("shape", "says"),
    [
        ({"threads": 257}, "257 threads"),
        ({"blocks": 0}, "0 blocks"),
        ({"blocks": 2**24, "threads": 256}, "16777216 blocks"),
        ({"shared": 65537}, "65537 bytes of shared memory"),
        ({"shared": 163841, "target": "gfx950"}, "163841 bytes of shared memory"),
    ],
)
def test_a_launch_that_the_gpu_would_refuse(shape, says):
    assert says in launch("load", 0, status=FAULT, **shape)


@pytest.mark.parametrize("target", ["gfx942", "gfx1201"])
@pytest.mark.parametrize("bits", [32, 64])
def test_division_is_rounded_right_over_the_whole_range(bits, target):
    kind, rng = np.finfo(f"f{bits // 8}"), np.random.default_rng(0)
    pairs = rng.integers(0, 2**bits, (8192, 2), f"u{bits // 8}").view(kind.dtype)
    edges = [0, np.inf, np.nan, 1, -3, kind.max, kind.tiny, kind.smallest_subnormal, 1 / kind.tiny]
    with np.errstate(all="ignore"):
        pairs[:81] = [(a, b) for a in edges for b in edges]
        # Quotients that are subnormal, and nearly ties.
        steps = rng.integers(1, 2**kind.nmant, 2048) >> rng.integers(0, kind.nmant, 2048)
        pairs[-2048:, 0] = pairs[-2048:, 1] * (steps + 0.5) * kind.smallest_subnormal
        wanted = pairs[:, 0] / pairs[:, 1]
    words = launch(f"divide_f{bits}", *pairs.view("u4").flat, blocks=32, threads=256, target=target)
    found = np.array(words, "u4").view(kind.dtype)[::2]
    # The compiler's sequence only approaches the quotient, so an exact tie may go either way.
    for place in np.flatnonzero((found != wanted) & ~(np.isnan(found) & np.isnan(wanted))):
        a, b, one, other = map(Fraction, map(float, [*pairs[place], found[place], wanted[place]]))
        assert a / b == (one + other) / 2 and abs(one - other) == float(kind.smallest_subnormal)
    assert (np.signbit(found) == np.signbit(wanted))[wanted == wanted].all()


def test_4_bit_floats():
    values = np.arange(-32, 32, dtype="f4").reshape(-1, 2)
    rows = np.column_stack([values, np.full((32, 2), 4, "f4")])
    words = launch("through_fp4", *rows.view("u4").flat, threads=32, target="gfx950")
    found, wanted = (
        np.array(words, "u4").reshape(-1, 4),
        (values / 4).astype(ml_dtypes.float4_e2m1fn),
    )
    np.testing.assert_array_equal(found[:, :2].view("f4"), wanted.astype("f4") * 4)
    codes = wanted.view("u1").astype("u4")
    np.testing.assert_array_equal(found[:, 3], 0xFFFF00FF | codes[:, 0] << 8 | codes[:, 1] << 12)


@each_target
def test_whole_families_of_instructions_agree_with_the_host(target):
    exact = "-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing"
    exact += "-Xarch_host", "-ffloat16-excess-precision=none"
    scans = "-Xarch_device", "-mllvm=-amdgpu-atomic-optimizer-strategy=DPP"
    done = run(program("families", *exact, *scans), env={"TILEWRIGHT_EMULATE": target})
    *differences, total = done.stdout.splitlines()
    assert not differences[:5] and int(total.split()[1]) > 300_000
