"""Each op of examples/quantisation.yaml against PyTorch and ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from module_builds import DEVICES, example_for, imported

from tests.semantics.philox import positions, uniform

torch = imported("torch")

pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture
def library(device):
    return example_for("quantisation", "quantisation", device)


def blocks(size):
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(5, 7, size, generator=generator) * torch.logspace(-2, 2, 7)[:, None]
    x[1, 2] = 0
    return x.bfloat16()


def in_blocks(x):
    return x.cpu().view(5, 7, -1)


def to_f4(x):
    """The packed codes, and their values."""
    rounded = x.numpy().astype(ml_dtypes.float4_e2m1fn)
    codes = torch.from_numpy(rounded.view(np.uint8))
    return codes[..., ::2] | codes[..., 1::2] << 4, torch.from_numpy(rounded.astype(np.float32))


def there_and_back(library, x):
    q, scale = library.mxfp4_quant(x.flatten(1))
    return q, scale, library.mxfp4_dequant(q, scale)


@pytest.mark.parametrize("compiled", [False, True])
def test_mxfp4(library, device, compiled):
    run, x = there_and_back, blocks(32)
    if compiled:
        library.register_torch()
        run = torch.compile(run, fullgraph=True, dynamic=True, backend="aot_eager")
    q, scale, y = map(in_blocks, run(library, x.to(device)))
    power = (x.double().abs().amax(-1, keepdim=True).log2().floor() - 2).clamp(min=-127).exp2()
    codes, values = to_f4(x / power)
    assert scale.dtype == torch.float8_e8m0fnu and torch.equal(scale.double(), power)
    assert torch.equal(q, codes)
    assert torch.equal(y, (values * power).bfloat16())


def test_the_scale_of_mxfp4_steps_exactly_at_a_power_of_two(library, device):
    powers = torch.arange(-123, 128).exp2().float()
    for largest, wanted in (powers, powers / 4), (powers.nextafter(0 * powers), powers / 8):
        _, scale = library.mxfp4_quant(largest[:, None].repeat(1, 32).to(device))
        assert torch.equal(scale.cpu().float()[:, 0], wanted)


def test_nvfp4_of_a_tensor_of_zeros(library, device):
    q, scale = library.nvfp4_quant(torch.zeros(2, 16).to(device, torch.bfloat16), 0)
    assert not q.any() and not scale.float().any() and not library.nvfp4_dequant(q, scale, 0).any()


def test_pytorchs_own_packed_type(library, device):
    q, scale, y = there_and_back(library, blocks(32).to(device))
    typed = torch.zeros_like(q).view(torch.float4_e2m1fn_x2)
    library.mxfp4_quant(blocks(32).flatten(1).to(device), out=(typed, None))
    assert torch.equal(typed.view(torch.uint8), q)
    assert torch.equal(library.mxfp4_dequant(typed, scale), y)
    op = library.register_torch().mxfp4_dequant.default
    checks = torch.library.opcheck(op, (q, scale), test_utils="test_faketensor")
    assert set(checks.values()) == {"SUCCESS"}


def test_nvfp4(library, device):
    x, unit = blocks(16), 0.25
    q, scale = library.nvfp4_quant(x.flatten(1).to(device), unit)
    wanted = (x.float().abs().amax(-1, keepdim=True) / (6 * unit)).to(torch.float8_e4m3fn).float()
    codes, values = to_f4(torch.where(wanted == 0, 0, x.double() / (wanted * unit)))
    assert torch.equal(in_blocks(scale).float(), wanted) and torch.equal(in_blocks(q), codes)
    y = library.nvfp4_dequant(q, scale, unit)
    assert torch.equal(in_blocks(y), (values * wanted * unit).bfloat16())


def test_weights_with_group_scales_and_zero_points(library, device):
    codes = torch.randint(16, (6, 3, 128), dtype=torch.uint8).to(device)
    zero, scale = codes[..., :1].flip(0), torch.rand(6, 3, 1).half().to(device)
    q = (codes[..., ::2] | codes[..., 1::2] << 4).flatten(1)
    y = library.int4_dequant(q, zero[..., 0], scale[..., 0])
    assert torch.equal(y, ((codes.float() - zero) * scale).half().flatten(1))
    with pytest.raises(ValueError, match="has two elements to a byte"):
        library.int4_dequant(q[:, :3], zero[:, :2, 0], scale[:, :2, 0])


def test_stochastic_rounding_picks_a_neighbour_in_proportion(library, device):
    patterns = np.random.default_rng(0).integers(0, 0x7F7F0000, 4000).astype(np.uint32)
    powers = np.arange(1, 255, dtype=np.uint32) << 23
    patterns = np.concatenate([patterns, powers, powers - 1, np.uint32([0, 1, 0x7F800000])])
    up = uniform(3, positions(patterns.shape)) < (patterns & 0xFFFF) / 2**16
    wanted = ((patterns >> 16) + up << 16).view(np.float32)
    x = torch.from_numpy(patterns.view(np.float32)).to(device)
    assert torch.equal(library.stochastic_bf16(x, 3).float().cpu(), torch.from_numpy(wanted))
    x = torch.full((20000,), -1 - 2.0**-9, device=device)
    mean = library.stochastic_bf16(x, 3).double().mean().item()
    assert mean == pytest.approx(x[0].item(), abs=1e-4)
