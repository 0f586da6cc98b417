"""Each op of examples/recurrences.yaml, and its gradient, against a loop in PyTorch."""

import pytest
from agreement import agree
from module_builds import DEVICES, differentiable, example_for, imported
from rounding import check

torch = imported("torch")
F = torch.nn.functional

pytestmark = pytest.mark.parametrize("device", DEVICES)

OPS = "gated_recurrence", "selective_states", "selective_output", "discounted_returns"


@pytest.fixture
def ops(device):
    return example_for("recurrences", "recurrences", device)


@pytest.fixture
def in_f64(device):
    return differentiable("recurrences", OPS, device)


@pytest.fixture
def normal(device):
    generator = torch.Generator().manual_seed(0)

    def made(*shape, dtype=torch.bfloat16):
        return torch.randn(shape, generator=generator).to(device, dtype)

    return made


def looped(a, b, h=0):
    """The recurrence along axis 1."""
    return torch.stack([h := a[:, t] * h + b[:, t] for t in range(b.shape[1])], 1)


def gated(x, gate, first):
    return looped(gate, (1 - gate) * x, first)


def selective(u, delta, a, b, c, d, z):
    step = F.softplus(delta, threshold=1e9)[..., None]
    h = looped((step * a).exp(), step * b[:, :, None] * u[..., None])
    return ((h * c[:, :, None]).sum(-1) + d * u) * F.silu(z)


def in_two_launches(ops):
    def run(u, delta, a, b, c, d, z):
        return ops.selective_output(u, z, ops.selective_states(u, delta, a, b), c, d)

    return run


def returns(reward, done, gamma=0.99):
    return looped(gamma * (~done).flip(1).double(), reward.flip(1)).flip(1)


@pytest.mark.parametrize(("steps", "channels"), [(1, 8), (700, 64), (2500, 3)])
def test_gated_recurrence(ops, normal, steps, channels):
    x, gate = normal(2, steps, channels), (normal(2, steps, channels) + 2).sigmoid()
    first = normal(2, channels)
    exact = gated(x.double(), gate.double(), first.double())
    check(ops.gated_recurrence(x, gate, first), exact, torch.bfloat16, terms=1)
    exact = gated(x.double(), gate.double(), 0)
    check(ops.gated_recurrence(x, gate), exact, torch.bfloat16, terms=1)


def mamba_inputs(normal, steps, narrow, wide):
    u, delta, z = (normal(2, steps, 12, dtype=narrow) for _ in range(3))
    b, c = (normal(2, steps, 16, dtype=narrow) for _ in range(2))
    return u, delta, -normal(12, 16, dtype=wide).exp(), b, c, normal(12, dtype=wide), z


def test_selective_scan(ops, normal):
    inputs = mamba_inputs(normal, 300, torch.bfloat16, torch.float32)
    exact = selective(*(x.double() for x in inputs))
    check(in_two_launches(ops)(*inputs), exact, torch.bfloat16, terms=10)


def test_discounted_returns(ops, normal):
    reward, done = normal(5, 1500, dtype=torch.float32), normal(5, 1500) > 2.5
    exact = returns(reward.double(), done)
    check(ops.discounted_returns(reward, done), exact, torch.float32, terms=10)


def test_a_decode_step_shifts_its_state_in_the_pool(ops, normal, device):
    x, w, b = normal(4, 6, 72), normal(4, 72), normal(72)
    pool = normal(9, 3, 72)
    slot, before = torch.tensor([7, -1, 0, 3], dtype=torch.int32, device=device), pool.clone()
    steps = [ops.conv_step(x[:, t], pool, slot, w, b, out=(None, pool))[0] for t in range(6)]

    real = slot >= 0
    history = torch.cat([before[slot[real]], x[real]], 1)
    exact = F.conv1d(history.mT.double(), w.T[:, None].double(), b.double(), groups=72)
    check(torch.stack(steps, 1)[real], F.silu(exact).mT, torch.bfloat16, terms=1)
    before[slot[real]] = history[:, -3:]
    assert torch.equal(pool, before)


@pytest.mark.full
def test_the_gradients(in_f64, normal):
    x, gate, first = (normal(*shape).double() for shape in [(2, 90, 3), (2, 90, 3), (2, 3)])
    gate = gate.clamp(0, 1)  # half of them are 0
    agree(in_f64.gated_recurrence, gated, x, gate, first)
    agree(in_f64.discounted_returns, returns, x[..., 0], gate[..., 0] == 1)
    inputs = mamba_inputs(normal, 20, torch.float64, torch.float64)
    agree(in_two_launches(in_f64), selective, *inputs)
