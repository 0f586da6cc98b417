"""Which calls take a fixed instance, what the others are told, and how a run's are recorded."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import yaml

from codegen.matrix import parse_matrix
from tests.builds import build, load, run
from tests.commands import library_of

ENTRIES = """\
ops:
  embedding: {inputs: [table, id], outputs: {y: "table[id]"}}
matrix:
  - {ops: [softmax, mul], dtypes: f16, tiles: fixed}
  - {ops: rms_norm, dtypes: f32, tiles: fixed, backward: true}
  - {ops: embedding, dtypes: {in: {table: f32, id: i64}}, tiles: fixed}
  - {ops: sum, dtypes: f32}
"""
MATRIX = f"""{ENTRIES}\
problems:
  - {{op: softmax, shape: [2, 256]}}
  - {{op: softmax, shape: [64, 64, 256]}}
  - {{op: mul, shape: {{a: [16, 64], b: []}}}}
  - {{op: rms_norm, shape: {{x: [4, 6, 64], w: 64}}}}
  - {{op: embedding, shape: {{table: [50, 32], id: [80000, 1]}}}}
  - {{op: sum, shape: [8, 30, 64], axes: 1}}
"""
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def library():
    return build("fixed_dispatch", MATRIX, "host32", "--python")


@pytest.fixture(scope="module")
def ops(library):
    return load(library)


def script(library, text, **environment):
    """In a process of its own, since the library reads its environment once."""
    environment["PYTHONPATH"] = str(library.folder / "python")
    return run(sys.executable, "-c", f"import numpy as np, kernels\n{text}", env=environment)


def picks(library, text):
    said = script(library, text, KERNELS_LOG="1").stderr
    return [line.split("-> ")[1].split(",")[0].split("_")[0] for line in said.splitlines()]


def normal(*shape, dtype=np.float32):
    return RNG.standard_normal(shape).astype(dtype)


def test_one_problem_serves_every_batch_size_and_a_call_takes_the_nearest(library, ops):
    calls = "for n in (1, 2, 80, 100, 9000): kernels.softmax(np.zeros((n, 256), 'f2'))"
    assert picks(library, calls) == [f"softmax.f16.fixed.{n}x256" for n in (2, 2, 2, 4096, 4096)]
    for shape in (256,), (1, 256), (3, 67, 256):
        x = normal(*shape, dtype=np.float16)
        e = np.exp(x.astype(np.float64))
        np.testing.assert_allclose(
            ops.softmax(x), e / e.sum(-1, keepdims=True), rtol=1e-3, atol=1e-7
        )


def test_any_other_call_runs_as_it_does_without_problems(library):
    calls = """
x = np.ones((5, 30, 64), 'f4')
for view, options in (x, {}), (x[::-1], {}), (x[:, :29], {}), (x[:, ::2], {}), (x, {'axis': 2}):
    y = kernels.sum(view, **{'axis': 1} | options)
    assert (y == view.sum(**{'axis': 1} | options)).all()
"""
    kinds = [name.split(".")[2] for name in picks(library, calls)]
    assert kinds == ["fixed", "auto", "auto", "auto", "auto"]


def test_a_number_goes_where_the_problem_has_rank_0_and_keeps_its_precision(ops):
    a = np.array([1e-3, 0, 1 / 3] * 7, np.float16)
    wanted = (a.astype(np.float32) * 65536).astype(np.float16)
    np.testing.assert_array_equal(ops.mul(a, 65536.0), wanted)
    np.testing.assert_array_equal(ops.mul(a, np.array(2, np.float16)), 2 * a)


def test_a_table_may_have_any_length_but_must_be_aligned_as_stated(ops):
    table, ids = normal(7, 32), np.array([[6], [-1], [0]])
    np.testing.assert_array_equal(ops.embedding(table, ids), table[ids[:, 0]] * (ids >= 0))
    with pytest.raises(TypeError, match=r"strides: \{table: \[33, 1\]\}"):
        ops.embedding(normal(7, 33)[:, :32], ids)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[: 4 * 250].reshape(4, 250),
        lambda x: x[1 : 1 + 4 * 256].reshape(4, 256),
        lambda x: x[: 4 * 256].reshape(256, 4).T,
    ],
    ids=["length", "offset", "strides"],
)
def test_tiles_fixed_refuses_with_the_line_that_would_serve(view, ops):
    x = view(np.zeros(2000, np.float16))
    with pytest.raises(TypeError, match="add to the matrix's `problems`") as caught:
        ops.softmax(x)
    line = str(caught.value).splitlines()[-1]
    (tensor, _) = parse_matrix(f"{MATRIX}{line}\n").problems[6].tensors
    stated = (tensor.shape, tuple(2 * s for s in tensor.strides), 2 * tensor.offset)
    assert stated == (x.shape, x.strides, x.ctypes.data % 16)


def test_a_batch_invariant_call_takes_no_fixed_instance(ops):
    with pytest.raises(TypeError, match="a batch_invariant one needs `tiles: auto`"):
        ops.softmax(normal(2, 256, dtype=np.float16), batch_invariant=True)


@pytest.mark.parametrize(("rows", "fixed"), [(24, 3), (5, 2)])
def test_autograd_takes_fixed_instances_and_serves_any_batch(library, rows, fixed):
    pytest.importorskip("torch")
    calls = f"""
import torch
x, w = (torch.randn(n, requires_grad=True) for n in (({rows}, 64), 64))
given = torch.randn({rows}, 64)
ours = torch.autograd.grad(kernels.rms_norm(x, w), (x, w), given)
theirs = torch.autograd.grad(torch.nn.functional.rms_norm(x, (64,), w, 1e-5), (x, w), given)
torch.testing.assert_close(ours, theirs)
"""
    said = script(library, calls, KERNELS_LOG="1").stderr
    assert (said.count(".fixed."), len(said.splitlines())) == (fixed, 3)


def test_runs_at_once_record_each_distinct_call_once(library, tmp_path):
    recorded = tmp_path / "run.yaml"
    calls = """
for n in (*range(2, 40), 70, 3000):
    kernels.sum(np.ones((n, 3, 64), 'f4'), axis=1)
    kernels.sum(np.ones((n, 66), 'f4')[:, 1:65], axis=1, keepdims=True)
kernels.sum(np.ones((0, 3), 'f4'), axis=1)
kernels.sum(np.ones((2, 5), 'f4'), axis=1, batch_invariant=True)
try:
    kernels.mul(np.ones((2, 8), 'f2'), np.ones(8, 'f2'))
except TypeError:
    pass
"""
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: script(library, calls, KERNELS_RECORD=str(recorded)), range(4)))
    problems = yaml.safe_load(recorded.read_text())["problems"]
    shapes = sorted(next(iter(problem["shape"].values())) for problem in problems)
    assert shapes == [[2, 3, 64], [2, 8], [2, 64], [3000, 3, 64], [3000, 64]]
    matrix = MATRIX.replace("problems:\n", f"problems:\n  - {recorded}\n")
    added = {i.name for i in library_of(matrix).instances} - {
        i.name for i in library_of(MATRIX).instances
    }
    assert len(added) == len(problems)


def test_a_file_that_cannot_be_written_fails_the_call(library, tmp_path):
    call = "try: kernels.sum(np.ones(3, 'f4'))\nexcept ValueError as error: print(error)"
    said = script(library, call, KERNELS_RECORD=str(tmp_path / "no/run.yaml")).stdout
    assert f"which KERNELS_RECORD names: {os.strerror(2)}" in said
