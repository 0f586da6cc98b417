"""A call that requires grad: it gives what it gives without, however it is made."""

import shutil
import sys
from pathlib import Path

import pytest
from gradient_module import gradients, leaf, module_for
from module_builds import DEVICES, imported

from tests.builds import run

torch = imported("torch")
CompileCounter = imported("torch._dynamo.testing").CompileCounterWithBackend


@pytest.fixture(params=DEVICES)
def kernels(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    module = module_for(request.param)
    module.register_torch()
    torch.set_default_device(None if request.param == "cpu" else request.param)
    yield module
    torch.set_default_device(None)


@pytest.fixture(params=["eager", "compiled"])
def made(request):
    """Turns a function into the one to call."""
    if request.param == "eager":
        return lambda function: function
    return lambda function: torch.compile(function, fullgraph=True, backend="aot_eager")


@pytest.mark.parametrize("is_named", [False, True])
def test_a_4_bit_input_counts_its_elements(kernels, made, is_named):
    def loss(q, s):
        return kernels.weighted(kernels.packed(q, "i4") if is_named else q, s)

    q = torch.tensor([0x21, 0x43], dtype=torch.uint8)
    for shape, wanted in ((), 15), ((4,), [0.5, 2, 4.5, 8]):
        s = torch.ones(shape, requires_grad=True)
        y = made(loss)(q, s)
        assert (y.item(), torch.autograd.grad(y, s)[0].tolist()) == (7.5, wanted)


def test_a_4_bit_input_with_one_value_a_row(kernels, made):
    q, w = torch.tensor([0x21, 0x43], dtype=torch.uint8), torch.ones(3, requires_grad=True)
    made(lambda w: kernels.by_rows(torch.ones(4, 3), w, q))(w).sum().backward()
    assert w.grad.tolist() == [10, 10, 10]


@pytest.mark.parametrize("is_named", [False, True])
def test_a_4_bit_out_beside_an_output_with_a_gradient(kernels, made, is_named):
    def square(x, q):
        return kernels.halved(x, out=(None, kernels.packed(q, "i4") if is_named else q))[0]

    x, q = torch.arange(1.0, 5).requires_grad_(), torch.zeros(2, dtype=torch.uint8)
    made(square)(x, q).sum().backward()
    assert (q.tolist(), x.grad.tolist()) == ([0x21, 0x43], [2, 4, 6, 8])


def test_alpha_and_beta_apply_before_the_result_is_rounded(kernels, made):
    def blends(x, y):
        return (
            kernels.sum(x, alpha=1 / 4096),
            kernels.sum(x, beta=-8, out=y * 50000),
            kernels.norm2(x * 128, alpha=1 / 8192),
        )

    x = torch.full((4096,), 100, dtype=torch.float16, requires_grad=True)
    y = torch.ones((), dtype=torch.float16, requires_grad=True)
    found = made(blends)(x, y)
    # 50000 is 49984 in f16.
    assert [z.item() for z in found] == [100, 409600 - 8 * 49984, 100]
    assert all(map(torch.equal, found, blends(x.detach(), y.detach())))
    slope = torch.autograd.grad(found[0] + found[2], x)[0]
    assert slope.unique().tolist() == [2 / 4096]


def test_one_dtype_is_for_the_outputs_that_the_matrix_types(kernels, made):
    x = leaf(3, 4)
    found = made(lambda x: kernels.extremes(x, 1, dtype="f64"))(x)
    assert all(map(torch.equal, found, kernels.extremes(x.detach(), 1)))
    assert found[0].grad_fn


def test_a_variant_of_integers_does_not_hide_one_with_a_gradient(kernels):
    x = leaf(3, dtype=torch.float16)
    kernels.times(x, 2).sum().backward()
    assert x.grad.tolist() == [2, 2, 2]


@pytest.mark.parametrize("way", ["module", "torch.ops"])
def test_a_number_is_not_rounded_to_its_inputs_dtype(kernels, made, way):
    times = kernels.times if way == "module" else kernels.register_torch().times
    x = torch.tensor([2**-10, 0], dtype=torch.float16, requires_grad=True)
    y = made(lambda x: times(x, 65536.0))(x)
    assert y.tolist() == [64, 0]
    assert torch.autograd.grad(y, x, torch.full_like(x, 2**-12))[0].tolist() == [16, 16]


def test_numbers_that_vary_are_compiled_once_and_keep_their_bits(kernels):
    def function(x, w, number, seed):
        y = kernels.gated(kernels.mul(x, number), x, w, eps=number)[0]
        return kernels.mean(kernels.counted(y, w, seed), 0, alpha=number)

    counter = CompileCounter("inductor" if leaf().is_cuda else "aot_eager")
    compiled, x, w = torch.compile(function, fullgraph=True, backend=counter), leaf(4, 8), leaf(8)
    for step in range(1, 6):
        inputs = x, w, 0.1 * step, 2**63 + step
        torch.testing.assert_close(
            gradients(compiled, inputs), gradients(function, inputs), rtol=1e-14, atol=1e-15
        )
    assert counter.frame_count == 2


@pytest.mark.parametrize("way", ["module", "torch.ops"])
def test_an_op_with_a_gradient_has_no_forward_mode_either(kernels, way):
    mul = kernels.mul if way == "module" else kernels.register_torch().mul
    with pytest.raises(NotImplementedError, match="there is no forward mode"):
        torch.func.jacfwd(lambda x: mul(x, x))(leaf(3))


TRAINS = """
import torch, kernels
kernels.register_torch()
x = torch.ones(2, dtype=torch.float64, requires_grad=True)
torch.compile(lambda x: kernels.mul(x, 3.0), fullgraph=True)(x).sum().backward()
print(x.grad.tolist())
"""


@pytest.mark.full
def test_a_gradient_that_a_rebuild_adds_is_not_hidden_by_pytorchs_cache(tmp_path):
    package = Path(module_for("cpu").__file__).parent
    derived = shutil.copytree(package, tmp_path / "kernels") / "_derived.py"
    options = {"cwd": tmp_path, "env": {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}}
    derived.write_text(derived.read_text() + "DERIVED = {}\n")
    assert "mul has no gradient" in run(sys.executable, "-c", TRAINS, check=False, **options).stderr
    shutil.copy(package / derived.name, derived)
    assert run(sys.executable, "-c", TRAINS, **options).stdout == "[3.0, 3.0]\n"
