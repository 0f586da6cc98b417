"""PyTorch's versions of the examples' ops, where that has none of its own."""

from module_builds import imported

torch = imported("torch")
F = torch.nn.functional


def rotary(x, pos, cos, sin):
    (a, b), c, s = x.chunk(2, -1), cos[pos, None], sin[pos, None]
    return torch.cat([a * c - b * s, b * c + a * s], -1)


def rotary_qkv(x, pos, cos, sin):
    qk, v = x.split(x.shape[1] // 3 * 2, 1)
    turned = rotary(qk.unflatten(1, (-1, 2 * cos.shape[1])), pos, cos, sin)
    return torch.cat([turned.flatten(1), v], 1)


def rotary_qkv_interleaved(x, pos, cos, sin):
    halves = x.unflatten(1, (-1, cos.shape[1], 2)).mT.flatten(1)
    return rotary_qkv(halves, pos, cos, sin).unflatten(1, (-1, 2, cos.shape[1])).mT.flatten(1)


def qk_norm_rotary(x, wq, wk, pos, cos, sin, kv_heads):
    heads = x.unflatten(1, (-1, len(wq)))
    q, k, v = heads.split([heads.shape[1] - 2 * kv_heads, kv_heads, kv_heads], 1)
    q, k = (rotary(F.rms_norm(t, w.shape, w, 1e-6), pos, cos, sin) for t, w in ((q, wq), (k, wk)))
    return torch.cat([q, k, v], 1).flatten(1)


def causal_softmax(x, slope):
    keys = torch.arange(x.shape[-1], device=x.device)
    distance = keys[-x.shape[-2] :, None] - keys
    return (x - slope[:, None, None] * distance).masked_fill(distance < 0, -torch.inf).softmax(-1)


def causal_conv(x, w, b):
    return F.silu(F.conv1d(F.pad(x, (w.shape[1] - 1, 0)), w[:, None], b, groups=len(w)))


def avg_pool(x, k, step, pad, gap):
    """PyTorch's own has no dilation."""
    rank, channels = x.ndim - 2, x.shape[1]
    weights = x.new_full((channels, 1, *[k] * rank), k**-rank)
    return getattr(F, f"conv{rank}d")(x, weights, None, step, pad, gap, channels)


def max_pool(x, k, step, pad, gap):
    return getattr(F, f"max_pool{x.ndim - 2}d")(x, k, step, pad, gap)


def img2col(x, k, step, pad, gap):
    return (
        F.unfold(x, k, gap, pad, step).unflatten(1, (x.shape[1], -1)).permute(0, 3, 2, 1).flatten(2)
    )
