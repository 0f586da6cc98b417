"""Whatever `generate` accepts compiles without a warning, and passes the C++ verifier."""

import random
import shutil

import pytest

from codegen.dtypes import BY_NAME
from codegen.matrix.ops import builtin_ops
from tests.builds import GPU_TARGET, build, need, run, tilewright, verify_small_cases
from tests.consumers.consuming import compiler
from tests.semantics.libraries import SLIM, matrix_file, merged
from tests.semantics.random_ops import WILD, matrix_of, random_op

DTYPES = list(BY_NAME)

# Composable Kernel's own: block_warps, block_tile, warp_tile and thread_tile.
ROW_TILES = {
    "square": ([4, 1], [128, 128], [32, 128], [8, 8]),
    "long": ([2, 2], [2, 1024], [1, 512], [1, 8]),
    "tall": ([1, 1], [256, 1], [256, 1], [1, 1]),
}
FLAT_TILES = {"scalar": (8, 2048, 64, 1), "vector": (1, 256, 256, 4)}


def every_builtin():
    """Each once, with the dtypes in turn. This is a check of the formulas, so one tile will do."""
    entries = []
    for number, op in enumerate(builtin_ops()):
        dtype = (*DTYPES, "f32", "bf16")[number % (len(DTYPES) + 2)]
        stated = {"in": dtype, "out": "i8"} if op == "row_quant" else dtype
        stated = {"in": {"x": dtype, "seed": "i64"}} if op == "dropout" else stated
        entries.append({"ops": op, "dtypes": stated, "tiles": "slim"})
    return {"tiles": SLIM, "matrix": entries}


def every_dtype(ops=("sub", "sum", "rms_norm")):
    """For each op, each dtype as its input and as its output, through each `acc` that may be.

    Each dtype gets the `auto` kernels of one of the ops, and a single tile for the others.
    """
    entries = []
    for turn, op in enumerate(ops):
        for number, dtype in enumerate(DTYPES):
            accs = ("f32", "f64") if BY_NAME[dtype].is_float else ("i32", "i64", "f32", "f64")
            out = DTYPES[(7 * number + 3 * turn + 1) % len(DTYPES)]
            types = {"in": dtype, "acc": accs[(number + turn) % len(accs)], "out": out}
            tiles = "auto" if number % len(ops) == turn else "slim"
            entries.append({"ops": op, "dtypes": types, "tiles": tiles})
    return {"tiles": SLIM, "matrix": entries}


def named_tiles():
    """In either order, and the second of each pair streaming."""
    keys, tiles = ("block_warps", "block_tile", "warp_tile", "thread_tile"), {}
    for name, numbers in (ROW_TILES | FLAT_TILES).items():
        tiles[f"{name}_n"] = dict(zip(keys, numbers, strict=True))
        tiles[f"{name}_m"] = {**tiles[f"{name}_n"], "order": "m_fastest", "streaming": True}
    for_rows = [name for name in tiles if name[:-2] in ROW_TILES]
    entries = [
        {"ops": "sum", "dtypes": "f32", "tiles": for_rows, "atomic": True},
        {"ops": "max", "dtypes": "f32", "tiles": for_rows, "atomic": True, "nan": "ignore"},
        {"ops": "min_with_index", "dtypes": "bf16", "tiles": for_rows, "nan": "ignore"},
        {"ops": "softmax", "dtypes": "f16", "tiles": for_rows},
        {"ops": "add", "dtypes": ["f16", "f64"], "tiles": list(tiles)},
    ]
    return {"tiles": tiles, "matrix": entries}


def widest_rows():
    """The most inputs and outputs, in the families that reduce."""
    inputs = list("abcdefghijklmnop")
    pairs = [f"{a} + {b}" for a, b in zip(inputs[::2], inputs[1::2], strict=True)]
    reducers = ("sum", "max", "argmin", "min") * 2
    reduced = {f"y{i}": f"{reducers[i]}({pair})" for i, pair in enumerate(pairs)}
    scaled = {f"y{i}": f"({pair}) * max(a)" for i, pair in enumerate(pairs)} | {"y7": "min(o + p)"}
    types = {"in": dict(zip(inputs, DTYPES[1:] * 2, strict=False))}
    ops = {
        "widest_reduce": {"inputs": inputs, "outputs": reduced},
        "widest_rowwise": {"inputs": inputs, "outputs": scaled, "per_row": ["n"]},
    }
    return {"ops": ops, "matrix": [{"ops": list(ops), "dtypes": types}]}


def wild_ops(count):
    """Random ops in the whole language, on random dtypes."""
    kinds = [(0, True), (1, False), (0, True), (1, True), (0, True), (2, False), (3, True)]
    ops = []
    for seed in range(count):
        rng, op = random.Random(seed), random_op(seed, WILD, *kinds[seed % len(kinds)])
        ops.append((op, {"in": {name: rng.choice(DTYPES) for name in op.inputs}}))
    return matrix_of(ops)


# Files that define an op of the same name cannot share a library.
ON_THE_GPU = {
    "plain": [
        *map(matrix_file, ("odd_ops", "covering")),
        *(every_dtype(["sum"]), named_tiles(), widest_rows()),
    ],
    "subscripts": [*map(matrix_file, ("subscripts", "narrow"))],
    "gradients": [*map(matrix_file, ("scans", "thresholds", "gradients"))],
}


def verify(key, target, *matrices):
    """`build` fails on a warning, and on any instance that is wrong or that ran no case."""
    library = build(key, merged(*matrices), target, command="verify")
    assert 'status="notrun"' not in (library.folder / "ctest.xml").read_text()


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("covering", "host64"),
        ("subscripts", "host32"),
        pytest.param("scans", "host64", marks=pytest.mark.full),
        pytest.param("thresholds", "host32", marks=pytest.mark.full),
    ],
)
def test_a_matrix_file(name, target):
    verify(name, target, matrix_file(name))


@pytest.mark.full
@pytest.mark.parametrize(("make", "target"), [(named_tiles, "host64"), (widest_rows, "host32")])
def test_the_extremes_of_tiles_and_operands(make, target):
    verify(make.__name__, target, make())


MANY_FORMULAS = {
    "odd_ops": matrix_file("odd_ops"),
    "narrow": matrix_file("narrow"),
    "gradients": matrix_file("gradients"),
    "odd_subscripts": matrix_file("odd_subscripts"),
    "every_builtin": every_builtin(),
    "every_dtype": every_dtype(),
    "wild_ops": wild_ops(14),
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ("odd_ops", "narrow") else pytest.mark.full)
        for name in MANY_FORMULAS
    ],
)
def test_many_formulas(name):
    verify_small_cases(build(name, merged(MANY_FORMULAS[name])))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ON_THE_GPU)
def test_on_the_gpu(name):
    verify(f"on_gpu_{name}", GPU_TARGET, *ON_THE_GPU[name])


@pytest.mark.parametrize("name", ON_THE_GPU)
def test_the_matrices_for_the_gpu_are_valid(name, here):
    (here / "instances.yaml").write_text(merged(*ON_THE_GPU[name]))
    assert ".auto." in tilewright("list").stdout


@pytest.fixture(scope="module")
def many_functors(tmp_path_factory):
    """A source file that includes the functors of many ops. They are no templates."""
    folder = tmp_path_factory.mktemp("functors")
    (folder / "instances.yaml").write_text(merged(wild_ops(500), matrix_file("odd_ops")))
    tilewright("generate", cwd=folder)
    headers = sorted((folder / "generated/src/functors").iterdir())
    assert len(headers) > 500
    (folder / "all.cpp").write_text("".join(f'#include "{header}"\n' for header in headers))
    return folder


@pytest.mark.parametrize("family", ["gcc", "clang", "nvcc"])
def test_no_compiler_warns_of_a_functor(many_functors, family):
    if family == "nvcc":
        need("nvcc", shutil.which("nvcc"))
        command = ["nvcc", "-x", "cu", "-c", "-arch=sm_90", "--expt-relaxed-constexpr"]
    else:
        command = [compiler(family, "c++"), "-fsyntax-only", "-Wall", "-Wextra"]
    done = run(*command, "-std=c++17", "-Igenerated/include", "all.cpp", cwd=many_functors)
    assert not done.stderr
