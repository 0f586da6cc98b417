"""`codegen.load` builds what changed, and imports it into the running process."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml

import codegen
from codegen.diagnostics import InputError
from tests.builds import GPU_TARGET, need, run

MATRIX = """
name: mine
ops:
  scaled:
    inputs: [x]
    let: {m: "max(x)", d: "x - m", big: "x > 1", unused: "2 * m"}
    outputs: {y: "d * FACTOR"}
  outer: {inputs: [x], outputs: {y: "scaled(x) + 1"}}
matrix:
  - {ops: scaled, dtypes: {in: f16, out: f16}, tiles: fixed}
  - {ops: outer, dtypes: f16, tiles: fixed}
problems:
  - {op: scaled, shape: [4, 8]}
  - {op: outer, shape: [4, 8]}
"""
X = np.arange(32, dtype=np.float16).reshape(4, 8) / 3
D = X.astype(np.float32) - X.max(1, keepdims=True)
SMALL = {"small": {"block_warps": 1, "block_tile": 64, "warp_tile": 64, "thread_tile": 2}}


def matrix(factor):
    return MATRIX.replace("FACTOR", str(factor))


def load(source, **options):
    return codegen.load(source, target="host32", **options)


def test_each_module_keeps_its_own_kernels_and_the_folder_stays_clean(here):
    path, modules = here / "instances.yaml", {}
    for factor in 2, 4, 2:
        path.write_text(matrix(factor))
        modules[len(modules), factor] = load("instances.yaml")
    for (_, factor), module in modules.items():
        assert np.array_equal(module.scaled(X), (D * factor).astype(np.float16))
    assert list(here.iterdir()) == [path]


def test_an_edit_compiles_no_runtime_whatever_the_librarys_name(cache):
    def runtime():
        parts = ("kernels_runtime", "kernels_python")
        found = (path for part in parts for path in cache.glob(f"*/build/*/{part}.dir/**/*.o"))
        return {path: path.stat().st_mtime_ns for path in found}

    load(yaml.safe_load(matrix(2)))
    before = runtime()
    fresh = np.random.default_rng().integers(2**30)  # so that no earlier run has built it
    other = load(yaml.safe_load(matrix(4)) | {"name": f"other_{fresh}"})
    assert other.scaled(X)[0, 0] == np.float16(4 * D[0, 0])
    assert before and runtime() == before


CHILD = """
import sys, codegen, numpy as np
ops = codegen.load(sys.argv[1], target="host32")
print(ops.scaled(np.arange(32, dtype="f2").reshape(4, 8))[0, 0])
"""


def test_processes_share_the_cache_and_record_under_the_matrixs_name(here):
    factors = [int(n) for n in np.random.default_rng().integers(2, 250, 2)] * 2

    def child(factor):
        variables = {"MINE_RECORD": str(here / "calls.yaml")}
        return float(run(sys.executable, "-c", CHILD, f"{factor}.yaml", env=variables).stdout)

    for factor in factors:
        (here / f"{factor}.yaml").write_text(matrix(factor))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(child, factors)) == [-7 * factor for factor in factors]
    assert [p["op"] for p in yaml.safe_load((here / "calls.yaml").read_text())["problems"]] == [
        "scaled"
    ]


def test_lets_are_shown_unrounded_and_callers_do_not_see_them():
    ops = load(yaml.safe_load(matrix(2)), show={"scaled": ["d", "m", "big", "unused"]})
    y, d, m, big, unused = ops.scaled(X)
    assert (y.dtype, d.dtype, big.dtype.kind) == (np.float16, np.float32, "i")
    assert np.array_equal(d, D) and np.array_equal(big, X > 1)
    assert np.array_equal(m, X.max(1)) and np.array_equal(unused, 2 * m)
    assert np.array_equal(ops.outer(X), (2 * D + 1).astype(np.float16))


def test_a_shown_let_keeps_the_ops_axes_and_shapes():
    lets = {"square": "x * x", "total": "sum(square)"}
    plain = {"inputs": ["x"], "let": lets, "outputs": {"y": "sqrt(total)"}}
    named = plain | {"shapes": {"x": "A (G B)", "y": "G A"}, "lengths": {"G": 2}, "axis": "B"}
    entry = {"ops": ("plain", "named"), "dtypes": "f32", "tiles": "small"}
    source = {"ops": {"plain": plain, "named": named}, "tiles": SMALL, "matrix": [entry]}
    ops = load(source, show={"plain": "square", "named": ["square", "total"]})
    x = np.arange(24, dtype=np.float32).reshape(3, 8)
    y, square = ops.plain(x)
    assert y == np.sqrt((x * x).sum()) and np.array_equal(square, x * x)
    y, square, total = ops.named(x)
    assert np.array_equal(square, (x * x).reshape(3, 2, 4).swapaxes(0, 1))
    assert np.array_equal(total, square.sum(2)) and np.array_equal(y, np.sqrt(total))


@pytest.mark.parametrize(
    ("factor", "show", "words"),
    [
        ("z", None, r"m\.yaml:7:23: unknown name 'z'"),
        (2, {"scaled": ["bog"]}, "op 'scaled' has no let 'bog'; .*big"),
        (2, {"scalde": ["d"]}, "defines no op 'scalde'; .*scaled"),
        (2, {"softmax": ["e"]}, "defines no op 'softmax'"),
    ],
)
def test_a_mistake(here, factor, show, words):
    (here / "m.yaml").write_text(matrix(factor))
    with pytest.raises(InputError, match=words) as caught:
        load(here / "m.yaml", show=show)
    assert len(caught.value.mistakes) == 1


def test_a_mapping_may_hold_numpys_values_and_its_mistakes_quote_it():
    source = yaml.safe_load(matrix(2))
    source["matrix"][1]["dtypes"], source["problems"][0]["shape"] = np.float16, np.array(X.shape)
    assert load(source) is load(yaml.safe_load(matrix(2)))
    source["ops"]["outer"] |= {"scalars": {"low": -np.inf}, "outputs": {"y": "z"}}
    with pytest.raises(InputError, match=r'^the matrix, at `"y": "z"`: unknown name .*$'):
        load(source)


@pytest.mark.full
def test_with_nvcc():
    need("nvcc", shutil.which("nvcc"))
    assert codegen.load(yaml.safe_load(matrix(2)), target="sm_90").targets() == ["sm_90"]


@pytest.mark.gpu
def test_on_the_gpu():
    import torch

    x = torch.from_numpy(X).cuda()
    modules = {n: codegen.load(yaml.safe_load(matrix(n)), target=GPU_TARGET) for n in (2, 4)}
    for factor, ops in modules.items():
        assert np.array_equal(ops.scaled(x).cpu().numpy(), (D * factor).astype(np.float16))
