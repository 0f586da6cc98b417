"""The options of a call, its errors, and what the module says of itself."""

import inspect
import math
import re
import shutil
import sys

import numpy as np
import pytest
from module_builds import imported, kernels_build, kernels_for
from numpy.testing import assert_allclose, assert_array_equal

from tests.builds import ROOT, run

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) % 7
X.flags.writeable = False
NIBBLES = np.array([0x21, 0xF3], np.uint8)  # 1, 2, 3 and -1 in i4


@pytest.fixture
def kernels():
    return kernels_for()


def assert_identical(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert_array_equal(found, expected)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, np.int64(1), (0, 2), (2, -3), ()], ids=repr)
def test_axes_are_numpys(kernels, axis, keepdims):
    expected = X.sum(axis, keepdims=keepdims)
    assert_identical(kernels.sum(X, axis, keepdims=keepdims), expected)
    out = np.empty_like(expected)
    assert kernels.sum(X, axis=axis, keepdims=keepdims, out=out) is out
    assert_array_equal(out, expected)


def test_axes_may_be_a_list(kernels):
    assert_array_equal(kernels.sum(X, [0, 1]), X.sum((0, 1)))


def test_rank_0_and_empty_arrays(kernels):
    assert kernels.sum(np.array(3, np.float32), -1) == 3
    assert_array_equal(kernels.sum(np.ones((2, 0), np.float32), 1), [0, 0])
    assert kernels.add(X[:0], X[0]).shape == (0, 3, 4)


def normalised(h, w, axis, eps):
    return h / np.sqrt((h * h).mean(axis, keepdims=True) + eps) * w


@pytest.mark.parametrize("options", [{}, {"axis": None}, {"axis": 1}, {"eps": 3}], ids=repr)
def test_a_rowwise_op_takes_the_last_axis_unless_told(kernels, options):
    y, h = kernels.add_rms_norm(X, X, X[0, 1], **options)
    assert_array_equal(h, 2 * X)
    expected = normalised(h, X[0, 1], options.get("axis", -1), options.get("eps", 1e-5))
    assert_allclose(y, expected, rtol=1e-6)


def test_some_outputs_are_given_and_the_rest_allocated(kernels):
    r = X.copy()
    y, h = kernels.add_rms_norm(X, r, X[0, 1], out=(None, r))
    assert h is r
    assert_array_equal(r, 2 * X)
    assert_allclose(y, normalised(r, X[0, 1], -1, 1e-5), rtol=1e-6)


def test_scalars_and_inputs_by_name(kernels):
    assert_array_equal(kernels.clamp(x=X, hi=np.float32(4)), np.minimum(X, 4))
    assert_array_equal(kernels.clamp(X, lo=2), np.maximum(X, 2))


def test_alpha_and_beta(kernels):
    out = np.full((2, 3), 10, np.float32)
    assert_array_equal(kernels.sum(X, 2, alpha=2, beta=-1, out=out), 2 * X.sum(2) - 10)
    assert_array_equal(kernels.sum(X, 2, alpha=0.5), X.sum(2) / 2)


def test_nan_policy(kernels):
    x = np.array([1, np.nan, 5], np.float32)
    assert_array_equal(kernels.max_with_index(x), (np.nan, 1))
    assert kernels.max_with_index(x, nan="ignore") == (5, 2)


def test_the_output_type_comes_from_out_then_dtype_then_the_default(kernels):
    assert kernels.copy(X).dtype == np.float32
    q = kernels.copy(X, dtype="f8e4m3")
    assert q.dtype.name == "float8_e4m3fn"
    assert_array_equal(q.astype(np.float32), X)
    for dtype in ("FP8", "float8_e4m3fn", q.dtype, q.dtype.type):
        assert kernels.copy(X, dtype=dtype).dtype == q.dtype
    assert kernels.copy(X, out=q, dtype="f32") is q


@pytest.mark.parametrize("dtype", [np.float32, ("f32", None), [None, "i64"]], ids=repr)
def test_dtype_for_several_outputs(kernels, dtype):
    value, index = kernels.max_with_index(X, 1, dtype=dtype)
    assert_identical(value, X.max(1))
    assert_identical(index, X.argmax(1))


def test_every_listed_instance_can_be_named(kernels):
    x = np.ones((64, 8), np.float32)
    ran = []
    for instance in kernels.instances("sum"):
        assert (instance.op, instance.inputs, instance.acc) == ("sum", ("f32",), "f32")
        for axis in (0, 1):
            try:
                y = kernels.sum(x, axis, instance=instance.name, deterministic=False)
            except ValueError as error:
                assert f"{instance.name} cannot run this call" in str(error)
            else:
                assert_array_equal(y, x.sum(axis))
                ran.append(instance)
    assert set(ran) == set(kernels.instances("sum")) < set(kernels.instances())
    atomic = next(instance for instance in ran if instance.atomic)
    with pytest.raises(ValueError, match="it is atomic"):
        kernels.sum(x, instance=atomic.name)


def test_bytes_are_packed_where_the_call_says_so_or_an_own_op_takes_nothing_else(kernels):
    assert kernels.neg(kernels.packed(NIBBLES, "i4")).tolist() == [-1, -2, -3, 1]
    x = kernels.widen(NIBBLES)
    assert x.tolist() == [1, 2, 3, -1]
    assert_array_equal(kernels.halves(x, out=(np.zeros(2, "u1"), None))[0], NIBBLES)
    assert_array_equal(kernels.neg(-x, out=np.zeros(2, "u1"), dtype="i4"), NIBBLES)


def test_a_bool_output_is_allocated(kernels):
    positive = kernels.halves(X)[1]
    assert positive.dtype == bool and positive.tolist() == (X > 0).tolist()


@pytest.mark.parametrize("seed", [2**63, 2**64 - 1, np.uint64(2**63 + 12345)], ids=repr)
def test_a_seed_may_have_64_bits(kernels, seed):
    signed = int(seed) - 2**64
    assert_array_equal(kernels.dropout(X, seed, p=0.5), kernels.dropout(X, signed, p=0.5))
    assert_array_equal(kernels.noise(X, 0, seed=seed), kernels.noise(X, 0, seed=signed))


def test_targets(kernels):
    assert kernels.targets() == ["host32"]


def writable(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def transposed_onto_itself(kernels):
    a = writable(4, 4)
    kernels.add(a, a.T, out=a)


MISTAKES = [
    (lambda k: k.sum(X.astype("f2")), TypeError, "- {ops: sum, dtypes: [{in: f16}]}"),
    (lambda k: k.copy(X, dtype="i8"), TypeError, "- {ops: copy, dtypes: [{in: f32, out: i8}]}"),
    (lambda k: k.sum(X.astype("u8")), TypeError, "sum: 'x' has dtype uint64"),
    (lambda k: k.sum(X.astype(">f4")), TypeError, "sum: 'x' has dtype >f4"),
    (lambda k: k.add(X, [1.0]), TypeError, "add: 'b' must be an array"),
    (lambda k: k.add(X, X, out=3), TypeError, "add: 'y' must be an array"),
    (lambda k: k.copy(X, dtype="f33"), TypeError, "`dtype` must be one of f64, f32"),
    (lambda k: k.copy(X, out=X.copy(), dtype="nonsense"), TypeError, "not 'nonsense'"),
    (lambda k: k.copy(X, out=X.copy(), dtype=("f32",) * 2), TypeError, "each of its 1 outputs"),
    (lambda k: k.copy(X, dtype=float), TypeError, "`dtype` must be one of"),
    (lambda k: k.copy(X, dtype=complex), TypeError, "`dtype` must be one of"),
    (lambda k: k.max_with_index(X, dtype=(None, "i32")), TypeError, "'index' is always i64"),
    (lambda k: k.max_with_index(X, out=writable()), TypeError, "each of its 2 outputs"),
    (lambda k: k.copy(X > 0, out=X > 0), TypeError, "{in: bool, out: bool}"),
    (lambda k: k.sum(X, 1.0), TypeError, "`axis` must be an integer"),
    (lambda k: k.sum(X, True), TypeError, "`axis` must be an integer"),
    (lambda k: k.sum(X, instance=1), TypeError, "`instance` must be an instance's name"),
    (lambda k: k.clamp(X, lo="1"), TypeError, "clamp: `lo` must be a number, not '1'"),
    (lambda k: k.clamp(X, lo=X[0, 0, 0, ...]), TypeError, "not an array; pass its item()"),
    (lambda k: k.sum(X, np.array(1)), TypeError, "such as the array's item()"),
    (lambda k: k.neg(NIBBLES), TypeError, "neg: 'x' is u8, for which the op was not generated"),
    (lambda k: k.neg(X, out=writable(2, 3, 2, dtype="u1")), TypeError, 'as in packed(y, "i4")'),
    (lambda k: k.either(NIBBLES), TypeError, 'as in packed(q, "i4")'),
    (lambda k: k.dropout(X, 2**64), ValueError, "`seed` must be a seed of at most 64 bits"),
    (lambda k: k.noise(X, 2**63), ValueError, "'shift' is i64 here, which cannot hold"),
    (lambda k: k.add(X, X, axis=0), TypeError, "unexpected keyword argument 'axis'"),
    (lambda k: k.sum(X, 3), ValueError, "axis 3 is out of range for rank 3"),
    (lambda k: k.sum(X, 2**32), ValueError, "`axis` must be within the rank"),
    (lambda k: k.sum(X, (0,) * 40), ValueError, "axis 0 is repeated"),
    (lambda k: k.sum(writable(*[1] * 20)), ValueError, "has rank 20; the most is 12"),
    (lambda k: k.add(X, writable(5)), ValueError, "input 'b' of shape (5"),
    (lambda k: k.add(X, X, out=writable(3, 4)), ValueError, "output 'y' has shape (3, 4)"),
    (lambda k: k.add(X, X, out=X), ValueError, "output 'y' is read-only"),
    (lambda k: k.sum(X, 2, out=writable(2, 3, 1)), ValueError, "keepdims=False it must have 2"),
    (lambda k: k.sum(X, 2, keepdims=True, out=writable(2, 3)), ValueError, "it must have 3"),
    (lambda k: k.sum(X, beta=1), ValueError, "so it needs an `out`"),
    (lambda k: k.sum(X, nan="skip"), ValueError, "`nan` must be 'propagate' or 'ignore'"),
    (lambda k: k.sum(X, instance="best"), ValueError, "sum has no instance 'best'"),
    (lambda k: k.sum(X, 0, batch_invariant=True), ValueError, "needs each row"),
    (lambda k: k.sum(writable(3, dtype="f4,u1")["f0"]), ValueError, "are not whole elements"),
    (lambda k: k.max_with_index(writable(2, 0), 1), ValueError, "no max, min or index of nothing"),
    (lambda k: k.instances("sun"), ValueError, "no op 'sun'"),
    (transposed_onto_itself, ValueError, "overlap"),
]


@pytest.mark.parametrize(("call", "error", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_named(kernels, call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call(kernels)


def test_a_call_keeps_no_reference(kernels):
    x, out = X.copy(), writable(2, 3)
    before = sys.getrefcount(x), sys.getrefcount(out)
    kernels.sum(x, 2, out=out)
    with pytest.raises(ValueError):
        kernels.sum(x, 1, out=out)
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before
    made, plain = kernels.sum(x, 2), x.sum(2)
    assert sys.getrefcount(made) == sys.getrefcount(plain)


def test_signatures_and_docstrings(kernels):
    parameters = inspect.signature(kernels.add_rms_norm).parameters
    assert list(parameters)[:5] == ["x", "r", "w", "axis", "eps"]
    assert (parameters["axis"].default, parameters["eps"].default) == (-1, 1e-5)
    assert inspect.signature(kernels.clamp).parameters["lo"].default == -math.inf
    assert "value = max(x)" in kernels.max_with_index.__doc__
    assert 'f32 -> f32, i64, nan="ignore"' in kernels.max_with_index.__doc__


def test_the_stub_declares_what_the_module_defines(kernels):
    stub = {"__name__": "stub", "__package__": kernels.__name__}
    exec((kernels_build().folder / "python/kernels/__init__.pyi").read_text(), stub)
    assert stub["__all__"] == kernels.__all__
    for name in {instance.op for instance in kernels.instances()}:
        declared, defined = (inspect.signature(f) for f in (stub[name], getattr(kernels, name)))
        assert list(declared.parameters) == list(defined.parameters)
        for parameter in declared.parameters.values():
            assert parameter.annotation is not parameter.empty
            assert parameter.default in (..., defined.parameters[parameter.name].default)


def test_build_says_where_the_package_is():
    built = kernels_build()
    assert f"put {built.folder / 'python'} on PYTHONPATH" in built.output


def test_the_package_can_be_copied_and_imports_no_framework(tmp_path):
    shutil.copytree(kernels_build().folder / "python", tmp_path, dirs_exist_ok=True)
    script = (
        "import kernels; print(kernels.targets(), 'libkernels' in open('/proc/self/maps').read())"
    )
    assert run(sys.executable, "-S", "-c", script, cwd=tmp_path).stdout == "['host32'] False\n"


RELOADS = """
import importlib, os, shutil, sys
import kernels

importlib.reload(kernels)
extension = kernels._native.__file__
os.replace(shutil.copy(extension, "linked"), extension)  # as a linker does
for forget in (False, True):
    for name in [name for name in sys.modules if forget and name.startswith("kernels")]:
        del sys.modules[name]
    try:
        importlib.import_module("kernels") if forget else importlib.reload(kernels)
    except ImportError as error:
        print(error)
"""


def test_a_reload_after_a_rebuild_is_refused(tmp_path):
    shutil.copytree(kernels_build().folder / "python", tmp_path, dirs_exist_ok=True)
    printed = run(sys.executable, "-c", RELOADS, cwd=tmp_path).stdout
    assert printed.count("restart Python to run the new kernels") == 2


@pytest.mark.parametrize(
    ("package", "array", "old", "oldest"),
    [("torch", "Tensor", "2.5.1+cu124", "2.6"), ("numpy", "ndarray", "1.21.6", "1.22")],
)
def test_too_old_a_framework_is_refused(tmp_path, package, array, old, oldest):
    source = f"__version__ = '{old}'\nclass {array}:\n    __dlpack__ = None\n"
    (tmp_path / f"{package}.py").write_text(source)
    script = f"import kernels, {package}; kernels.sum({package}.{array}())"
    env = {"PYTHONPATH": str(kernels_build().folder / "python")}
    done = run(sys.executable, "-c", script, cwd=tmp_path, env=env, check=False)
    assert f"kernels needs {package} {oldest} or later, not {old}" in done.stderr


def test_the_samples_in_the_docs_run(kernels, monkeypatch):
    imported("torch")
    monkeypatch.setitem(sys.modules, "kernels", kernels)
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert samples
    names = {"__name__": __name__}
    for sample in samples:
        exec(sample, names)
