"""Each op of examples/llm.yaml against a PyTorch formula in f64."""

import pytest
from module_builds import DEVICES, imported, llm_for
from rounding import check

torch = imported("torch")
F = torch.nn.functional

pytestmark = pytest.mark.parametrize("device", DEVICES)

# Rows for part of a warp, for a block with a ragged end, and too long for registers.
SHAPES = [(9, 64), (3, 4099), (2, 70_001)]
shapes = pytest.mark.parametrize("shape", SHAPES, ids=str)


@pytest.fixture
def llm(device):
    return llm_for(device)


@pytest.fixture
def normal(device):
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator).to(device, torch.bfloat16)


def check_quantised(q, scale, exact):
    exact_scale = exact.abs().amax(-1) / 448
    check(scale, exact_scale, torch.float32)
    check(q, exact / exact_scale[..., None], torch.float8_e4m3fn)


@shapes
def test_gemma_rms_norm(llm, normal, shape):
    x, w = normal(*shape), normal(shape[1])
    exact = F.rms_norm(x.double(), shape[1:], 1 + w.double(), 1e-6)
    check(llm.gemma_rms_norm(x, w), exact, torch.bfloat16)


@shapes
def test_add_rms_norm_quant_with_the_residual_in_place(llm, normal, shape):
    x, r, w = normal(*shape), normal(*shape), normal(shape[1])
    h = x + r
    q, scale, _ = llm.add_rms_norm_quant(x, r, w, out=(None, None, r))
    assert torch.equal(r, h)
    check_quantised(q, scale, F.rms_norm(h.double(), shape[1:], w.double(), 1e-5))


def test_swiglu_quant_in_groups_of_128(llm, normal):
    x = normal(5, 2 * 11 * 128)
    gate, up = x.double().chunk(2, -1)
    check(llm.swiglu_packed(x), F.silu(gate) * up, torch.bfloat16)
    q, scale = llm.swiglu_quant(x)
    assert q.shape == gate.shape
    check_quantised(q.view(5, 11, 128), scale, (F.silu(gate) * up).view(5, 11, 128))


@shapes
def test_causal_softmax(llm, normal, device, shape):
    x, slope = normal(2, *shape), torch.tensor([2**-4, 2**-12], device=device)
    keys = torch.arange(shape[1], device=device)
    distance = keys[-shape[0] :, None] - keys
    for given, bias in (slope, slope.double()[:, None, None] * distance), (None, 0):
        exact = (x.double() * 0.375 - bias).masked_fill(distance < 0, -torch.inf).softmax(-1)
        y = llm.causal_softmax(x.masked_fill(distance < 0, torch.nan), given, scale=0.375)
        check(y, exact, torch.bfloat16)


@shapes
def test_temperature_softmax(llm, normal, device, shape):
    x, temperature = normal(*shape), torch.linspace(0.3, 2, shape[0], device=device)
    exact = (x.double() / temperature.double()[:, None]).softmax(-1)
    check(llm.temperature_softmax(x, temperature), exact, torch.float32)


@shapes
def test_cross_entropy(llm, normal, device, shape):
    x = normal(*shape)
    label = torch.linspace(0, shape[1] - 1, shape[0], device=device).long()
    label[1::3] = -100
    exact = F.cross_entropy(x.double(), label, reduction="none")
    check(llm.cross_entropy(x, label), exact, torch.float32)
    label[0] = shape[1]
    assert llm.cross_entropy(x, label).isnan().tolist() == [True] + [False] * (shape[0] - 1)


@shapes
def test_softmax_backward(llm, normal, shape):
    y, dy = normal(*shape).softmax(-1), normal(*shape)
    exact = torch.ops.aten._softmax_backward_data(dy.double(), y.double(), -1, torch.float64)
    check(llm.softmax_backward(y, dy), exact, torch.bfloat16, terms=y.double())


@shapes
def test_rms_norm_backward(llm, normal, shape):
    x, w, dy = normal(*shape), normal(shape[1]), normal(*shape)
    leaves = x.double().requires_grad_(), w.double().requires_grad_()
    y = F.rms_norm(leaves[0], shape[1:], leaves[1], 1e-5)
    exact_dx, exact_dw = torch.autograd.grad(y, leaves, dy.double())
    dx, rstd = llm.rms_norm_backward(x, w, dy)
    check(dx, exact_dx, torch.bfloat16, terms=1)
    check(llm.rms_norm_backward_weight(x, dy, rstd), exact_dw, torch.float32, terms=1)


def test_rotary_in_place_on_the_halves_of_each_head(llm, normal):
    x, angle = normal(7, 4, 128), normal(7, 64).float()
    x1, x2 = x.chunk(2, -1)
    cos, sin = angle.cos(), angle.sin()
    exact = torch.complex(x1.double(), x2.double()) * torch.complex(cos, sin)[:, None]
    llm.rotary(x, cos, sin, out=x)
    check(x, torch.cat([exact.real, exact.imag], -1), torch.bfloat16, terms=1)
