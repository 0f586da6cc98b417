"""Each op of examples/subscripts.yaml against PyTorch."""

import formulas
import pytest
from module_builds import DEVICES, example_for, imported
from rounding import check

torch = imported("torch")
F = torch.nn.functional

pytestmark = pytest.mark.parametrize("device", DEVICES)

TOKENS, HEADS, PAGE = 11, 3, 16


@pytest.fixture
def indexed(device):
    return example_for("subscripts", "indexed", device)


@pytest.fixture
def normal(device):
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator).to(device, torch.bfloat16)


@pytest.fixture
def shuffled(device):
    generator = torch.Generator().manual_seed(0)
    return lambda count: torch.randperm(count, generator=generator).to(device)


@pytest.mark.parametrize("width", [64, 1001])
def test_embedding_and_its_backward(indexed, normal, shuffled, width):
    table, ids, dy = normal(7, width), shuffled(TOKENS) % 7, normal(TOKENS, width)
    leaf = table.double().requires_grad_()
    y = F.embedding(ids, leaf)
    assert torch.equal(indexed.embedding(table, ids), y.bfloat16())
    dw = torch.zeros_like(table, dtype=torch.float32)
    indexed.embedding_backward(dy, ids, out=dw, deterministic=False)
    check(dw, torch.autograd.grad(y, leaf, dy.double())[0], torch.float32, terms=1)


def test_rotary_by_position_in_place(indexed, normal, shuffled):
    x, angle, pos = normal(TOKENS, HEADS, 128), normal(50, 64).float(), shuffled(50)[:TOKENS]
    exact = formulas.rotary(x.double(), pos, angle.cos().double(), angle.sin().double())
    assert indexed.rotary(x, pos, angle.cos(), angle.sin(), out=x) is x
    check(x, exact, torch.bfloat16, terms=1)


@pytest.mark.parametrize("op", ["rotary_qkv", "rotary_qkv_interleaved"])
def test_rotary_in_place_on_packed_qkv(indexed, normal, shuffled, op):
    x, angle, pos = normal(TOKENS, 3 * HEADS * 128), normal(50, 64).float(), shuffled(50)[:TOKENS]
    exact = getattr(formulas, op)(x.double(), pos, angle.cos().double(), angle.sin().double())
    getattr(indexed, op)(x, pos, angle.cos(), angle.sin(), out=x)
    check(x, exact, torch.bfloat16, terms=1)
    with pytest.raises(TypeError, match="may not write all of it; pass it as `out`"):
        getattr(indexed, op)(x, pos, angle.cos(), angle.sin())


def test_norm_rotary_quantisation_and_the_cache_write(indexed, normal, shuffled, device):
    x, wq, wk = normal(TOKENS, (5 + 2 * 2) * 128), normal(128), normal(128)
    angle, pos, slot = normal(50, 64).float(), shuffled(50)[:TOKENS], shuffled(20)[:TOKENS]
    inputs, slot[3] = (x, wq, wk, pos, angle.cos(), angle.sin(), slot), -1
    exact = formulas.qk_norm_rotary(
        *(t.double() if t.is_floating_point() else t for t in inputs[:6]), 2
    )
    cache = torch.full((20, 4, 128), 99, dtype=torch.int8, device=device)
    scales = torch.ones(20, 4, device=device)
    indexed.qk_norm_rotary_cache(*inputs, out=(x, cache, scales))
    check(x, exact, torch.bfloat16, terms=1)
    stored, written = exact.view(TOKENS, 9, 128)[slot >= 0, 5:], slot[slot >= 0]
    exact_scales = stored.abs().amax(-1) / 127
    check(scales[written], exact_scales, torch.float32)
    assert (cache[written] - stored / exact_scales[..., None]).abs().max() <= 0.5 + 1e-3
    cache[written], scales[written] = 99, 1
    assert (cache == 99).all() and (scales == 1).all()


def write_cache(indexed, k, v, slot, keys, values):
    indexed.cache_write(k, v, slot, 0.5, out=(keys, values))


@pytest.mark.parametrize("compiled", [False, True])
def test_cache_write_skips_padding(indexed, normal, shuffled, compiled):
    k, v, slot = normal(TOKENS, HEADS, 64), normal(TOKENS, HEADS, 64), shuffled(4 * PAGE)[:TOKENS]
    slot[2] = -1
    # Heads come before places in memory.
    caches = normal(2, 4, HEADS, PAGE, 64).to(torch.float8_e4m3fn).transpose(2, 3)
    wanted, real = caches.float(), slot >= 0
    wanted[:, slot[real] // PAGE, slot[real] % PAGE] = torch.stack([2 * k, v])[:, real].float()
    keys, values = (cache.clone() for cache in caches)
    write = write_cache
    if compiled:
        indexed.register_torch()
        write = torch.compile(write_cache, fullgraph=True, backend="aot_eager")
    write(indexed, k, v, slot, keys, values)
    assert torch.equal(
        torch.stack([keys.float(), values.float()]), wanted.to(torch.float8_e4m3fn).float()
    )


def test_cache_gather(indexed, normal, shuffled):
    cache, table = normal(6, 4, HEADS, 64), shuffled(6).view(2, 3).int()
    seq, pos = (shuffled(TOKENS) % 2).int(), shuffled(TOKENS).int()
    wanted = cache[table].flatten(1, 2)[seq, pos]
    inputs = cache, table, seq, pos
    assert torch.equal(indexed.cache_gather(*inputs), wanted)
    op = indexed.register_torch().cache_gather.default
    assert set(torch.library.opcheck(op, inputs).values()) == {"SUCCESS"}


def test_moe_permute_and_unpermute(indexed, normal, shuffled):
    x, place = normal(TOKENS, 200), shuffled(TOKENS * 4).view(TOKENS, 4).int()
    y = indexed.moe_permute(x, place, out=normal(TOKENS * 4, 200))
    assert torch.equal(y, x[place.flatten().argsort() // 4])
    y, weight = normal(TOKENS * 4, 200), normal(TOKENS, 4).float()
    exact = (y[place].double() * weight[..., None]).sum(1)
    check(indexed.moe_unpermute(y, place, weight), exact, torch.bfloat16, terms=1)


def test_moe_smoothquant(indexed, normal, shuffled):
    x, smooth = normal(TOKENS, 520), normal(5, 520).float()
    expert = (shuffled(2 * TOKENS) % 5).view(TOKENS, 2).int()
    q, scale = indexed.moe_smoothquant(x, smooth, expert)
    y = x.double() * smooth[expert.T]
    exact_scale = y.abs().amax(-1) / 127
    check(scale, exact_scale, torch.float32)
    assert (q - y / exact_scale[..., None]).abs().max() <= 0.5 + 127e-6
