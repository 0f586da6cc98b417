"""`tilewright compare` passes right ops, even in bf16, and finds small mistakes in wrong ones."""

import importlib.util
import re

import pytest

from codegen.comparison.guesses import guessed_problems
from codegen.matrix import read_matrix
from tests.builds import GPU_TARGET, ROOT, need, tilewright

MATRIX = """
ops:
  norm:
    inputs: [x, r, w]
    scalars: {eps: 1e-6}
    let: {h: "like(x + r, r)"}
    outputs: {y: "(h - mean(h)) * rsqrt(var(h) + eps) * w", rstd: "f32(rsqrt(var(h) + eps))"}
  lookup:
    inputs: [table, id, slot]
    shapes: {table: "[V] D", id: T, slot: T, cache: "[B] [P] D"}
    outputs: {"cache[slot // len(P), slot % len(P)]": "table[id]"}
  nibbles: {inputs: [q, s], outputs: {y: "i4(q * s)"}}
  mask: {inputs: [x, m], outputs: {y: "where(m, -65504, relu(x))", sign: "bool(x > 0)"}}
  affine: {inputs: [x, n], scalars: {s: 1, eps: 1e-5}, outputs: {y: "x * s + n % 3 + eps"}}
  update:
    inputs: [pool, slot, u]
    unique: [slot]
    shapes: {pool: "[P] D", slot: T, u: T D, y: "[P] D"}
    outputs: {"y[slot]": "pool[slot] / 2 + u"}
  count: {inputs: [x, id], outputs: {"y[id] +=": x}}
tiles:
  small: {block_warps: 1, block_tile: 64, warp_tile: 64, thread_tile: 2}
matrix:
  - {ops: [norm, softmax], dtypes: bf16, tiles: small, backward: true}
  - {ops: [var, argmax, log], dtypes: bf16, tiles: small}
  - {ops: row_quant, dtypes: {in: bf16, out: i8}, tiles: fixed}
  - {ops: lookup, dtypes: {in: {table: f16, "*": i64}}, tiles: small}
  - {ops: nibbles, dtypes: {in: {q: f4e2m1, s: f16}}, tiles: small}
  - {ops: mask, dtypes: {in: {x: f16, m: bool}}, tiles: small}
  - ops: [affine, update, count]
    dtypes: {in: {x: f32, pool: f32, u: f32, "*": i32}}
    tiles: small
problems:
  - {op: count, shape: {x: [30, 4], id: [30, 1], y: [40, 4]}}
  - {op: norm, shape: {x: [2, 4096], r: [2, 4096], w: 4096}}
  - {op: var, shape: [3, 32000], axes: 1}
  - {op: row_quant, shape: [64, 512], strides: [520, 1], offset: 8}
"""

RIGHT = """
import torch

def norm(x, r, w, eps):
    h = (x + r).float()
    rstd = torch.rsqrt(h.var(-1, correction=0, keepdim=True) + eps)
    return ((h - h.mean(-1, keepdim=True)) * rstd).to(torch.bfloat16) * w, rstd

def softmax(x):
    return x.softmax(-1, dtype=torch.float32)

def var(x, dim):
    return x.var(dim, correction=0)

def argmax(x):
    return x.argmax()

def row_quant(x):
    scale = x.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
    return (x / scale).round().to(torch.int8)

def lookup(table, id, slot, cache):
    cache.flatten(0, 1)[slot] = table[id]

def nibbles(q, s):
    return (q * s).round()

def mask(x, m):
    return x.relu().masked_fill(m, torch.finfo(x.dtype).min), x > 0

def affine(x, n, s, eps=1e-5):
    return x * s + n % 3 + eps

def update(pool, slot, u):
    pool[slot] = pool[slot] / 2 + u

def count(x, id, y):
    return y.index_add(0, id[:, 0], x)
"""


@pytest.fixture
def compare(here):
    def compared(source, *flags, matrix=MATRIX, target="host32"):
        if "--numpy" not in flags:
            need("torch", importlib.util.find_spec("torch"))
        (here / "instances.yaml").write_text(matrix)
        (here / "reference.py").write_text(source)
        done = tilewright("compare", "reference.py", "--target", target, *flags, check=False)
        assert {path.name for path in here.iterdir()} == {"instances.yaml", "reference.py"}
        return done

    return compared


def failed(done):
    return set(re.findall(r"^DIFFERS  (\w+)", done.stdout, re.MULTILINE))


def test_right_ops_pass(compare):
    done = compare(RIGHT)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(
        r"ok +norm\.bf16 .*: y \S+, rstd \S+, d_x \S+, d_r \S+, d_w \S+\n", done.stdout
    )
    assert "scale not returned" in done.stdout
    assert "has no function for them: log\n" in done.stdout
    assert done.stdout.count("ok  ") == 22


def test_small_mistakes_are_found(compare):
    mistakes = {
        " + eps)": ")",
        "x.softmax(-1,": "x.softmax(0,",
        "x.var(dim, correction=0)": "x.var(dim)",
        "x.argmax()": "x.argmax(-1)",
        ").round().to": ").to",
        "table[id]": "table[slot % 11]",
        "x.relu()": "x.clamp(0, 6)",
        "x * s + n": "x / s + n",
        "pool[slot] = pool": "pool[slot] += pool",
        "y.index_add(0, id[:, 0], x)": "y.index_put((id[:, 0],), y[id[:, 0]] + x)",
        "(q * s).round()": "q.unknown",
    }
    wrong = RIGHT
    for right, mistake in mistakes.items():
        assert wrong.count(right) == 1
        wrong = wrong.replace(right, mistake)
    done = compare(wrong)
    assert done.returncode == 1
    assert failed(done) == set(re.findall(r"def (\w+)", RIGHT)), done.stdout
    assert re.search(
        r"y\[\d, \d+\] is \S+, and the function's is \S+, with inputs near", done.stdout
    )
    assert "'y' has the shape [], and the function's [6]; check the axes" in done.stdout
    assert re.search(r"raised AttributeError.* at line 26", done.stdout)


@pytest.mark.full
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("affine = lambda x, n, s, eps=1e-4: x * s + n % 3 + eps", "DIFFERS  affine.f64"),
        ("affine = lambda x, n, s, eps: x * s + n.fmod(3) + eps", "DIFFERS  affine.f64"),
        ("affine = lambda x, n: {'y': x}", "the function gives (dict); return y"),
        ("from torch import add as affine", "DIFFERS  affine.f32"),
    ],
)
def test_other_mistakes(compare, source, words):
    done = compare(source)
    assert done.returncode == 1 and words in done.stdout, done.stdout + done.stderr


@pytest.mark.full
def test_a_gradient_alone_may_differ(compare):
    done = compare(RIGHT.replace("h.mean(-1, keepdim=True)", "h.detach().mean(-1, keepdim=True)"))
    assert (done.returncode, failed(done)) == (1, {"norm"})
    assert re.findall(r"^ +(\w+)\[", done.stdout, re.MULTILINE)[:2] == ["d_x", "d_r"]


@pytest.mark.parametrize(
    ("correction", "logarithm"), [(0, "np.log(x).astype('f2')"), (1, "x * np.nan")]
)
def test_numpy(compare, correction, logarithm):
    source = f"import numpy as np\nlog = lambda x: {logarithm}\n"
    source += f"def var(x, axis):\n    return x.astype(np.float32).var(axis, ddof={correction})\n"
    done = compare(source, "--numpy")
    assert (done.returncode, failed(done)) == (correction, {"var", "log"} if correction else set())


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def other(x): pass", "no function with the name of an op; define one, such as affine"),
        ("\nimport missing_package", "reference.py:2: running it raised ModuleNotFoundError"),
    ],
)
def test_a_file_that_cannot_be_used(compare, source, words):
    done = compare(source, "--numpy")
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.yaml")), ids=lambda path: path.stem)
def test_the_examples_ops_get_default_shapes(path):
    variants = read_matrix(path).variants
    assert not [variant.op.name for variant in variants if not any(guessed_problems(variant))]


@pytest.mark.gpu
def test_on_the_gpu_it_also_times(compare):
    done = compare(RIGHT, target=GPU_TARGET)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"us, \S+ of the floor; the function \S+ us; compiled \S+ us", done.stdout)
