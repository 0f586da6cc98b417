"""Holds a tensor to an exact result."""

from module_builds import imported

torch = imported("torch")

# What is allowed for the arithmetic in f32, relative to the terms that it combines.
ARITHMETIC = 1e-5


def check(found, exact, dtype, terms=0.0):
    """`found` must be `exact` after one rounding. `terms` is the size of what cancels in it."""
    assert (found.dtype, found.shape) == (dtype, exact.shape)
    info = torch.finfo(dtype)
    rounding = exact.abs().clamp(min=info.smallest_normal) * info.eps / 2
    excess = (found.double() - exact).abs() - rounding - ARITHMETIC * (exact.abs() + terms)
    assert excess.max() <= 0
