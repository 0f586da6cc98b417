"""The gradients of the examples' ops that have shapes, against PyTorch's autograd in f64."""

from functools import partial

import formulas
import pytest
from agreement import agree
from module_builds import DEVICES, differentiable, imported

torch = imported("torch")
F = torch.nn.functional

pytestmark = [pytest.mark.parametrize("device", DEVICES), pytest.mark.full]

POOLS = [f"{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)]
VISION = (*POOLS, "group_norm", "pad2d", "concat", "causal_conv", "bilinear")
LLM = "swiglu_packed", "causal_softmax", "cross_entropy", "temperature_softmax"
INDEXED = "rotary_qkv", "rotary_qkv_interleaved", "qk_norm_rotary_cache", "moe_unpermute"


@pytest.fixture
def normal(device):
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.float64).to(device)


@pytest.fixture
def vision(device):
    return differentiable("vision", VISION, device)


@pytest.fixture
def llm(device):
    return differentiable("llm", LLM, device)


@pytest.fixture
def indexed(device):
    return differentiable("subscripts", INDEXED, device)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("op", POOLS)
def test_pools(vision, normal, op, channels_last):
    size, window = (9, 8, 7)[: int(op[-2])], {"k": 3, "step": 2, "pad": 1, "gap": 2}
    x = normal(2, *size, 4).movedim(-1, 1) if channels_last else normal(2, 4, *size)
    agree(partial(getattr(vision, op), **window), partial(getattr(formulas, op[:-2]), **window), x)


def test_group_norm(vision, normal):
    x, w, b = normal(3, 12, 5, 2), normal(12), normal(12)
    agree(partial(vision.group_norm, groups=4), lambda x, w, b: F.group_norm(x, 4, w, b), x, w, b)
    # An input of rank 0 stands for any shape.
    agree(partial(vision.group_norm, groups=4), lambda x, w: F.group_norm(x, 4) * w, x, normal())


def test_padding_and_concatenation(vision, normal):
    agree(partial(vision.pad2d, left=3, top=-1), partial(F.pad, pad=(3, 1, -1, 1)), normal(2, 5, 6))
    a, b = normal(3, 4, 9), normal(4, 5)
    agree(vision.concat, lambda a, b: torch.cat([a, b.expand(3, 4, 5)], -1), a, b)


def test_causal_conv_and_bilinear(vision, normal):
    agree(vision.causal_conv, formulas.causal_conv, normal(2, 5, 11), normal(5, 4), normal(5))
    resized = partial(F.interpolate, size=(16, 3), mode="bilinear")
    agree(partial(vision.bilinear, width=3), resized, normal(2, 3, 5, 7))


def test_softmaxes(llm, normal, device):
    agree(llm.causal_softmax, formulas.causal_softmax, normal(2, 3, 5, 9), normal(3))
    x, heat = normal(2, 4, 9), normal(4).exp()
    agree(llm.temperature_softmax, lambda x, t: (x / t[:, None]).softmax(-1), x, heat)
    label = torch.tensor([3, -100, 0, 8], device=device)
    agree(
        llm.cross_entropy, partial(F.cross_entropy, reduction="none"), x[0], label, tolerance=1e-6
    )


def test_literal_subscripts_need_no_atomics(llm, normal):
    torch.use_deterministic_algorithms(True)
    try:
        agree(llm.swiglu_packed, lambda x: F.silu(x[..., :7]) * x[..., 7:], normal(2, 3, 14))
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("op", ["rotary_qkv", "rotary_qkv_interleaved"])
def test_rotary_in_place(indexed, normal, device, op):
    def in_place(x, *others):
        packed = x * 1
        return getattr(indexed, op)(packed, *others, out=packed)

    pos = torch.tensor([4, 0, 4], device=device)
    agree(in_place, getattr(formulas, op), normal(3, 3 * 2 * 8), pos, normal(6, 4), normal(6, 4))


def test_norm_rotary_and_cache(indexed, normal, device):
    def ours(*inputs):
        cache = torch.zeros(3, 2, 8, dtype=torch.int8, device=device)
        outs = None, cache, torch.zeros(3, 2, device=device)
        y, _, scales = indexed.qk_norm_rotary_cache(
            *inputs, torch.arange(3, device=device), out=outs
        )
        return torch.cat([y, scales], 1)

    def theirs(*inputs):
        y = formulas.qk_norm_rotary(*inputs, kv_heads=1)
        return torch.cat([y, y.view(3, 4, 8)[:, 2:].abs().amax(-1) / 127], 1)

    pos, tables = torch.tensor([4, 0, 2], device=device), (normal(6, 4), normal(6, 4))
    agree(ours, theirs, normal(3, 4 * 8), normal(8), normal(8), pos, *tables, tolerance=1e-6)


def test_a_compiled_gradient(indexed, normal, device):
    indexed.register_torch()
    ours = torch.compile(indexed.moe_unpermute, fullgraph=True, dynamic=True, backend="aot_eager")
    place = torch.tensor([[0, 5], [2, 2], [4, 1]], dtype=torch.int32, device=device)
    agree(ours, lambda y, at, w: (y[at] * w[..., None]).sum(1), normal(6, 9), place, normal(3, 2))
