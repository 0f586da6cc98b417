"""Holds an op's values and gradients to those of a formula in PyTorch."""

from module_builds import imported

torch = imported("torch")


def agree(ours, theirs, *inputs, tolerance=1e-11):
    """Values and gradients, for all float inputs at once and then for the first alone."""
    floats = [place for place, x in enumerate(inputs) if x.is_floating_point()]
    for wanted in floats, floats[:1]:
        leaves = [x.clone().requires_grad_(place in wanted) for place, x in enumerate(inputs)]
        found = []
        for function in ours, theirs:
            y = function(*leaves).double()
            given = torch.arange(y.numel(), device=y.device).view(y.shape).double().sin()
            found.append((y, *torch.autograd.grad(y, [leaves[at] for at in wanted], given)))
        torch.testing.assert_close(*found, rtol=tolerance, atol=tolerance)
