"""register_torch: the custom ops, and torch.compile through the module's own functions."""

import importlib
import re
import shutil

import numpy as np
import pytest
from module_builds import DEVICES, imported, kernels_build, kernels_for
from transformed_module import module_for

torch = imported("torch")
CompileCounter = imported("torch._dynamo.testing").CompileCounterWithBackend

pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def values(*shape, device, dtype=torch.float32):
    """Small integers, so that sums are exact in any order."""
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-8, 9, shape, generator=generator).to(device, dtype)


def test_opcheck(device):
    ops = kernels_for(device).register_torch()
    x, w = values(3, 5, 8, device=device), values(8, device=device)
    calls = [
        (ops.add.default, (x.transpose(0, 1), w), {}),
        (ops.sum.default, (x,), {}),
        (ops.sum.default, (x, (0, -1)), {"keepdims": True, "alpha": 2.0}),
        (ops.clamp.default, (x,), {"hi": 2.0}),
        (ops.max_with_index.default, (x, 1), {"nan": "ignore"}),
        (ops.add_rms_norm.default, (x, x, w), {"eps": 0.5}),
        (ops.add_rms_norm.default, (x, x), {}),
        (ops.add.numbers_1, (x, 2.0), {}),
        (ops.add.numbers_0_out, (3, x), {"out": x.clone()}),
        (ops.sum.out, (x, [0, 1]), {"beta": 1.0, "out": w.clone()}),
        (ops.add_rms_norm.out, (x, x, w), {"out": [x.clone(), x.clone()]}),
    ]
    for op, arguments, options in calls:
        assert set(torch.library.opcheck(op, arguments, options).values()) == {"SUCCESS"}


def test_the_ops_compute_what_the_functions_do(device):
    kernels = kernels_for(device)
    ops = kernels.register_torch()
    assert ops is kernels.register_torch() is getattr(torch.ops, kernels.__name__)
    x = values(3, 8, device=device)
    assert torch.equal(ops.sum(x, 1), x.sum(1))
    assert torch.equal(ops.clamp(x, lo=0), x.relu())
    assert torch.equal(ops.clamp(x, lo=None, hi=1), x.clamp(max=1))
    assert ops.copy(x, dtype=torch.float8_e4m3fn).dtype == torch.float8_e4m3fn
    assert torch.equal(ops.add(x, 2.0), x + 2)
    y = torch.zeros_like(x)
    ops.add(x, x, out=y)
    assert torch.equal(y, 2 * x) and y._version == 1


@pytest.mark.parametrize("label", [(2, 3), (3,), (2, 1, 3), ()], ids=str)
def test_fake_shapes_follow_a_per_row_input(device, label):
    op = module_for(device).register_torch().heated.default
    arguments = values(1, 4, 3, device=device), torch.ones(label, device=device), 1
    assert torch.library.opcheck(op, arguments, test_utils="test_faketensor")


def test_numbers_compile_without_a_graph_break(device):
    kernels = kernels_for(device)
    kernels.register_torch()

    def shifted(x, by):
        return kernels.add_rms_norm(kernels.add(by, x), 0.5)

    x, compiled = (
        values(3, 8, device=device),
        torch.compile(shifted, fullgraph=True, backend="aot_eager"),
    )
    for by in (1, 2, 2.5, 3.5):
        assert all(map(torch.equal, compiled(x, by), shifted(x, by)))


def layer(kernels, x, r, w):
    y, _ = kernels.add_rms_norm(x + 1, r, w, eps=0.5, out=(None, r))
    peak, place = kernels.max_with_index(r, axis=-1, keepdims=True, dtype=("f32", None))
    total = kernels.sum(kernels.clamp(r - peak, lo=-4), 0)
    kernels.sum(x, 0, beta=2, out=total)
    return y, place, total, kernels.copy(x, dtype="fp8").float(), kernels.copy(x > 0)


def test_compile_takes_the_whole_graph_and_any_shape(device):
    kernels = kernels_for(device)
    kernels.register_torch()
    # Inductor's C++ for a CPU is slow to compile; aot_eager traces the very same graph.
    backend = "aot_eager" if device == "cpu" else "inductor"
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend=backend)
    for shape, stance in [((3, 8), "default"), ((5, 33), "fail_on_recompile")]:
        x, w = values(*shape, device=device), values(shape[1], device=device)
        r, expected_r = x.flip(0), x.flip(0)
        with torch.compiler.set_stance(stance):
            found = compiled(kernels, x, r, w)
        expected = layer(kernels, x, expected_r, w)
        torch.testing.assert_close((*found, r), (*expected, expected_r), rtol=0, atol=0)


def test_compile_takes_an_axis_and_a_scalar_that_vary(device):
    kernels = kernels_for(device)
    kernels.register_torch()

    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def blend(x, y, axis, beta):
        return kernels.sum(x, axis, beta=beta, out=y)

    x = values(4, 4, device=device)
    for axis, beta in [(0, 2.0), (1, 3.0), (1, 0.0)]:
        assert torch.equal(blend(x, x[0].clone(), axis, beta), x.sum(axis) + beta * x[0])


def compiled_once_for_all(function, device, x, numbers):
    """The first number is a constant in its graph, and the second becomes a symbol."""
    counter = CompileCounter("aot_eager" if device == "cpu" else "inductor")
    compiled = torch.compile(function, fullgraph=True, backend=counter)
    for number in numbers:
        torch.testing.assert_close(compiled(x, number), function(x, number), rtol=0, atol=0)
    return counter.frame_count


@pytest.mark.parametrize("way", ["module", "torch.ops"])
def test_a_float_that_varies_is_compiled_once(device, way):
    kernels = kernels_for(device)
    ops = kernels.register_torch()
    ops = kernels if way == "module" else ops

    def function(x, number):
        total = x[0].clone()
        ops.sum(ops.add(x, number), 0, alpha=1 - number, beta=number, out=total)
        return total, ops.clamp(x, hi=2 * number)

    numbers = [0.1 * n for n in range(1, 10)]
    assert compiled_once_for_all(function, device, values(3, 8, device=device), numbers) == 2


def test_a_seed_that_varies_is_compiled_once_for_each_half_of_its_range(device):
    kernels = kernels_for(device)
    kernels.register_torch()

    def function(x, seed):
        return kernels.dropout(x, seed, p=0.5), kernels.noise(x, 0, seed=seed)

    seeds = [5, 6, 7, 2**63, 2**63 - 1, 2**64 - 1, 2**63 + 5]
    assert compiled_once_for_all(function, device, values(64, device=device), seeds) == 3


def test_compile_takes_numpys_scalars(device):
    kernels = kernels_for(device)
    kernels.register_torch()

    @torch.compile(backend="aot_eager")
    def shifted(x, by):
        return kernels.clamp(kernels.add(x, by), hi=by)

    x = values(8, device=device)
    for by in np.sqrt(4.0), np.float32(3), np.int64(1):
        assert torch.equal(shifted(x, by), (x + float(by)).clamp(max=float(by)))


def test_a_tuple_for_dtype_with_a_4_bit_output(device):
    kernels = kernels_for(device)
    kernels.register_torch()

    @torch.compile(fullgraph=True, backend="aot_eager")
    def there_and_back(x):
        q, positive = kernels.halves(x, dtype=("i4", None))
        return kernels.widen(q), positive

    x = values(3, 8, device=device).clamp(max=7)
    torch.testing.assert_close(there_and_back(x), (x, x > 0), rtol=0, atol=0)


def test_a_custom_op_takes_no_tensor_for_a_scalar(device):
    x = values(4, device=device)
    with pytest.raises(RuntimeError, match="'number' for argument 'alpha'"):
        kernels_for(device).register_torch().sum.default(x, alpha=x[0])


MISTAKES = {
    "`lo` must be a number, not an array": lambda k, x: k.clamp(x, lo=x[0]),
    'as in packed(x, "i4")': lambda k, x: k.neg(x.byte()),
    "ops: sum, dtypes: [{in: f64}]": lambda k, x: k.sum(x.double()),
    "so it needs an `out`": lambda k, x: k.sum(x, out=(None,), beta=1),
    "not 'nonsense'": lambda k, x: k.copy(x, out=x.clone(), dtype="nonsense"),
    "each of its 2 outputs": lambda k, x: k.max_with_index(x, out=x.sum()),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_compile_refuses_what_an_eager_call_does(device, message):
    kernels = kernels_for(device)
    kernels.register_torch()
    call = MISTAKES[message]
    for function in (call, torch.compile(call, fullgraph=True, backend="eager")):
        with pytest.raises(Exception, match=re.escape(message)):
            function(kernels, values(4, device=device))


@pytest.mark.parametrize("library", ["quantized", "prim", "load_library"])
def test_names_that_pytorch_uses_itself(device, library, tmp_path, monkeypatch):
    shutil.copytree(kernels_build(device).folder / "python/kernels", tmp_path / library)
    monkeypatch.syspath_prepend(tmp_path)
    kernels = importlib.import_module(library)
    ops = kernels.register_torch()
    assert ops is getattr(torch.ops, f"tilewright_{library}")
    x = values(3, 8, device=device)
    assert torch.equal(ops._name(x, x), 2 * x)
    compiled = torch.compile(lambda x: kernels.name(x, x), fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(x), 2 * x)
