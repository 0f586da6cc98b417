"""Each op of examples/subscripts.yaml against PyTorch."""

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
    assert torch.equal(indexed.embedding(table, ids[:, None]), y.bfloat16())
    dw = torch.zeros_like(table, dtype=torch.float32)
    indexed.embedding_backward(dy, ids[:, None], out=dw, deterministic=False)
    check(dw, torch.autograd.grad(y, leaf, dy.double())[0], torch.float32, terms=1)


def rotated(x, angle):
    turn = torch.complex(angle.cos().double(), angle.sin().double())
    z = torch.complex(*x.chunk(2, -1)) * turn
    return torch.cat([z.real, z.imag], -1)


@pytest.mark.parametrize("normalises", [False, True])
def test_rotary_by_position_in_place(indexed, normal, shuffled, normalises):
    x, w, angle = normal(TOKENS, HEADS, 128), normal(128), normal(50, 64).float()
    pos, halves = shuffled(50)[:TOKENS], x.chunk(2, -1)
    exact = F.rms_norm(x.double(), (128,), w.double(), 1e-6) if normalises else x.double()
    op, weights = (indexed.qk_norm_rotary, w.chunk(2)) if normalises else (indexed.rotary, ())
    op(*halves, *weights, pos[:, None, None], angle.cos(), angle.sin(), out=halves)
    check(x, rotated(exact, angle[pos, None]), torch.bfloat16, terms=1)


def write_cache(indexed, k, v, slot, keys, values):
    indexed.cache_write(k, v, slot[:, None, None], 0.5, out=(keys, values))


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
    inputs = cache, table, seq[:, None, None], pos[:, None, None]
    assert torch.equal(indexed.cache_gather(*inputs, page=4), wanted)
    op = indexed.register_torch().cache_gather.default
    assert set(torch.library.opcheck(op, inputs, {"page": 4}).values()) == {"SUCCESS"}


def test_moe_permute_and_unpermute(indexed, normal, shuffled):
    x, place = normal(TOKENS, 1, 200), shuffled(TOKENS * 4).view(TOKENS, 4, 1).int()
    y = indexed.moe_permute(x, place, out=normal(TOKENS * 4, 200))
    assert torch.equal(y, x[place.flatten().argsort() // 4, 0])
    y, weight = normal(TOKENS * 4, 200), normal(TOKENS, 4, 1).float()
    exact = (y[place[..., 0]].double() * weight).sum(1)
    check(indexed.moe_unpermute(y, place, weight), exact, torch.bfloat16, terms=1)


def test_moe_smoothquant(indexed, normal, shuffled):
    x, smooth = normal(1, TOKENS, 520), normal(5, 520).float()
    expert = (shuffled(2 * TOKENS) % 5).view(2, TOKENS).int()
    q, scale = indexed.moe_smoothquant(x, smooth, expert[..., None])
    y = x.double() * smooth[expert]
    exact_scale = y.abs().amax(-1) / 127
    check(scale, exact_scale, torch.float32)
    assert (q - y / exact_scale[..., None]).abs().max() <= 0.5 + 127e-6


def test_padded_windows(indexed, normal, device):
    image = normal(2, 8, 9, 7).half()  # N, C, H, W; the window is 3 x 3, with stride 2
    x = image.permute(2, 3, 0, 1)

    def starts(length):
        return torch.arange(-1, length - 1, 2, device=device)[:, None].int()

    window = torch.arange(3, device=device).int()
    i, j = (starts(9) + window).view(5, 1, 3, 1, 1, 1), (starts(7) + window).view(1, 4, 1, 3, 1, 1)
    columns = indexed.img2col(x, i, j).permute(4, 5, 2, 3, 0, 1).reshape(2, 72, 20)
    assert torch.equal(columns, F.unfold(image, 3, padding=1, stride=2))
    assert torch.equal(indexed.max_pool(x, i, j).permute(2, 3, 0, 1), F.max_pool2d(image, 3, 2, 1))
    mean = indexed.avg_pool(x, i, j).permute(2, 3, 0, 1)
    check(mean, F.avg_pool2d(image.double(), 3, 2, 1), torch.float16, terms=1)
