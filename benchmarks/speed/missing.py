"""What the cases' formulas need and PyTorch lacks, such as 4-bit codes and `random`."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor


def nibbles(packed: Tensor) -> Tensor:
    return torch.stack([packed & 15, packed >> 4], -1).flatten(-2)


def from_f4(packed: Tensor) -> Tensor:
    codes = nibbles(packed).int()
    bits = (codes & 8) << 28 | (codes & 7) << 22
    return bits.view(torch.float32) * 2.0**126


def to_f4(x: Tensor) -> Tensor:
    """Ties go to the even code."""
    size = x.abs()
    steps = [size > 0.25, size >= 0.75, size > 1.25, size >= 1.75, size > 2.5, size >= 3.5]
    codes = sum(steps, (size > 5) + x.signbit().to(torch.uint8) * 8)
    return codes[..., ::2] | codes[..., 1::2] << 4


def uniform(seed: Tensor, shape: Sequence[int]) -> Tensor:
    """Philox4x32-10, for a seed and positions that fit 32 bits."""
    low, key = 2**32 - 1, [int(seed), 0]
    a = torch.arange(prod(shape) // 4, device=seed.device)
    b = c = d = torch.zeros_like(a)
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, c = (second >> 32 & low) ^ b ^ key[0], (first >> 32 & low) ^ d ^ key[1]
        b, d = second & low, first & low
        key = [key[0] + 0x9E3779B9 & low, key[1] + 0xBB67AE85 & low]
    return ((torch.stack([a, b, c, d], 1) >> 9) + 0.5).view(shape) / 2**23


def scan(a: torch.Tensor, b: torch.Tensor, axis: int) -> torch.Tensor:
    """h = a * h + b. Each round doubles the number of steps that an element has composed."""
    a, b, distance = a.movedim(axis, 0), b.movedim(axis, 0), 1
    while distance < len(b):
        b = torch.cat([b[:distance], a[distance:] * b[:-distance] + b[distance:]])
        a = torch.cat([a[:distance], a[distance:] * a[:-distance]])
        distance *= 2
    return b.movedim(0, axis)


def top_p(x: torch.Tensor, p: float) -> torch.Tensor:
    ordered = x.sort(1, descending=True).values
    last = (ordered.softmax(1).cumsum(1) < p).sum(1, keepdim=True)
    return x.where(x >= ordered.gather(1, last), -torch.inf).softmax(1)
